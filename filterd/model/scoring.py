"""A loaded model, and what it makes of a message."""

import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filterd.mail import Message
from filterd.model.explain import brief_explanation, explanation
from filterd.model.features import FEATURE_VERSION, Features
from filterd.model.file import StaleModel, mapped, unpack
from filterd.model.site import Site
from filterd.model.starter import Starter

FLAG_ODDS = math.log(10)  # flagging is the cheaper mistake from ten to one
POINTS_PER_ODDS = 0.8  # near 5 points. With the curve below, 10 points is about 10,000 to one
_STARTER_HEADROOM, _HEADROOM = 3.0, 10.0


class Assessment(NamedTuple):
    points: float
    detail: str


class Model:
    """The starter, with or without what a site taught. A site's model carries its own copy of the starter."""

    def __init__(self, data: bytes | mmap.mmap, name: object = "the model") -> None:
        description, self.arrays = unpack(data, name)
        if description["feature_version"] != FEATURE_VERSION:
            raise StaleModel(f"{name} was made for another release's features; run `filterd retrain`")
        self.version: str = description["version"]
        self.info: dict[str, Any] = description["info"]
        self.rule_points: Mapping[str, float] = description["rule_points"]
        self.starter = Starter(words=self.arrays["starter.words"], **description["starter"])
        self.site = Site.from_json(description["site"], self.arrays) if "site" in description else None

    def odds(self, found: Features) -> float:
        """Log-odds of spam."""
        odds = self.starter.odds(found)
        return self.site.combiner.odds(self.site.opinions(found, odds)) if self.site else odds

    def assess(self, message: Message, explain: bool = False) -> Assessment:
        found = self.starter.features(message)
        above = (self.odds(found) - FLAG_ODDS) * POINTS_PER_ODDS
        # Points level off without ever tying, so that rules still count and messages still sort.
        room = _HEADROOM if self.site or above < 0 else _STARTER_HEADROOM
        detail = (
            explanation(message, found, self.starter, self.site)
            if explain
            else brief_explanation(message, found, self.starter)
        )
        return Assessment(5 + room * math.tanh(above / room), detail)


def load_model(path: Path | str) -> Model:
    return Model(mapped(Path(path)), path)
