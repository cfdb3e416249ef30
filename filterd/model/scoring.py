"""A loaded model, and what it makes of a message."""

import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filterd.mail import Message
from filterd.model.combine import Blend, Combiner
from filterd.model.features import FEATURE_VERSION, Features, features
from filterd.model.file import StaleModel, mapped, unpack
from filterd.model.members import Opinions, weighted

STARTER = "starter"
FLAG_ODDS = math.log(10)  # flagging is the cheaper mistake from ten to one


class Assessment(NamedTuple):
    points: float
    detail: str


class Model:
    def __init__(self, data: bytes | mmap.mmap, name: object = "the model") -> None:
        description, self.arrays = unpack(data, name)
        if description["feature_version"] != FEATURE_VERSION:
            raise StaleModel(f"{name} was made for another release's features; run `filterd retrain`")
        self.version: str = description["version"]
        self.info: dict[str, Any] = description["info"]
        self.rule_points: Mapping[str, float] = description["rule_points"]
        self._biases: Mapping[str, float] = description["linear"]
        method, alone, full, quick, unsure = description["combiner"]
        alone = {member: Blend(*blend) for member, blend in alone.items()}
        self.combiner = Combiner(method, alone, Blend(*full), quick and Blend(*quick), unsure)

    def opinions(self, found: Features) -> Opinions:
        found = weighted(found, self.arrays)
        sums = (found.values @ self.arrays["linear"].take(found.columns, axis=0)).tolist()
        linear = {name: total + bias for (name, bias), total in zip(self._biases.items(), sums, strict=True)}
        return Opinions(linear, found, self.arrays)

    def odds(self, found: Features) -> float:
        return self.combiner.odds(self.opinions(found))

    def assess(self, message: Message, explain: bool = False) -> Assessment:
        above = self.odds(features(message)) - FLAG_ODDS
        room = 3 if self.version == STARTER and above > 0 else 10
        return Assessment(5 + room * math.tanh(0.7 * above / room), "")


def load_model(path: Path | str) -> Model:
    return Model(mapped(Path(path)), path)
