"""Why a message got its score: each member's opinion, and the words and traits that weighed most."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from filterd.mail import Message
from filterd.model import features
from filterd.model.features import Features
from filterd.model.site import Site
from filterd.model.starter import Starter
from filterd.model.words import Hashes, hash_pairs

_SHOWN = 5
_SLIGHT = 0.01  # log-odds
_LONGEST_WORD = 30


def _percent(odds: float) -> str:
    return f"{50 + 50 * math.tanh(odds / 2):.1f}%"


def _weighed_words(message: Message, found: Features, terms: NDArray[np.float64]) -> Iterator[tuple[float, str]]:
    """Of each block, the few words at either end. Hashes cannot be undone, so the message is hashed again."""

    def extremes(hashes: Hashes, block: str) -> Iterator[tuple[float, int]]:
        places, first = np.unique(found.columns.searchsorted(features.block_columns(hashes, block)), return_index=True)
        order = terms[places].argsort()
        order = np.concatenate((order[:_SHOWN], order[_SHOWN:][-_SHOWN:]))
        return zip(terms[places[order]].tolist(), first[order].tolist(), strict=True)

    for block, folded in zip(features.WORDED_BLOCKS, features.wording(message), strict=True):
        words, hashes = folded.decode().split(), features.word_hashes(folded)
        where = "" if block == "text" else f" in {block}"
        for weight, n in extremes(hashes, block):
            yield weight, f'"{words[n][:_LONGEST_WORD]}"{where}'
        if block == "text":
            for weight, n in extremes(hash_pairs(hashes[: features.PAIRED_WORDS]), "pairs"):
                yield weight, f'"{words[n][:_LONGEST_WORD]} {words[n + 1][:_LONGEST_WORD]}"'


def _weighed_traits(found: Features, terms: NDArray[np.float64]) -> list[float]:
    """A pair of traits gives half its weight to each."""
    pairs = terms[found.columns.searchsorted(features.block_columns(features.trait_hashes(found.traits), "traits"))]
    return list((pairs.sum(axis=1) + pairs.diagonal()) / 2)


def _weightiest(weighed: list[tuple[float, str]], sign: int) -> str:
    ranked = sorted(((sign * weight, name) for weight, name in weighed if sign * weight > _SLIGHT), reverse=True)
    return ", ".join(name for _, name in ranked[:_SHOWN])


def explanation(message: Message, found: Features, starter: Starter, site: Site | None) -> str:
    share = site.starter_weight if site else 1
    terms = np.zeros(len(found.columns))
    terms[found.part("pairs", "text")] = share * starter.word_terms(found)
    said = {"starter": starter.odds(found)}
    if site:
        opinions = site.opinions(found)
        said = {name: blend.odds(opinions) for name, blend in site.combiner.alone.items()} | said
        # The slow members have no weight for each word; the linear ones stand in for them.
        for name, weight in (site.combiner.quick or site.combiner.full).weights.items():
            if name in site.linear:
                terms += weight * opinions.terms(name)
    words = list(_weighed_words(message, found, terms))
    traits = [
        (weight + share * starter.traits.get(trait, 0), trait)
        for weight, trait in zip(_weighed_traits(found, terms), found.traits, strict=True)
    ]
    parts = {
        "chance of spam": ", ".join(f"{name} {_percent(odds)}" for name, odds in said.items()),
        "spammy words": _weightiest(words, 1),
        "spammy traits": _weightiest(traits, 1),
        "harmless words": _weightiest(words, -1),
        "harmless traits": _weightiest(traits, -1),
    }
    return "; ".join(f"{title}: {text}" for title, text in parts.items() if text)
