"""Why a message got its score: each member's opinion, and the words and traits that weighed most."""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from filterd.mail import Message
from filterd.model import features
from filterd.model.combine import STARTER
from filterd.model.features import Features
from filterd.model.link_traits import named_brands
from filterd.model.site import Site
from filterd.model.starter import Starter
from filterd.model.trait_meanings import IN_FAVOUR, MEANINGS
from filterd.model.words import Hashes, hash_pairs

_SHOWN = 5
_SLIGHT = 0.01  # log-odds
_LONGEST_WORD = 30
_TITLE = re.compile(r" ?\b(Suspicious|Reassuring|Spammy words|Harmless words|Chance of spam): ")


def _percent(odds: float) -> str:
    return f"{50 + 50 * math.tanh(odds / 2):.1f}%"


def _weighed_words(
    message: Message, found: Features, starter: Starter, terms: NDArray[np.float64]
) -> Iterator[tuple[float, str]]:
    """Of each block, the few words at either end. Hashes cannot be undone, so the message is hashed again."""
    read = features.hashes_by_block(message, found.traits, starter.words[:, 0])

    def weights(hashes: Hashes, block: str) -> NDArray[np.float64]:
        places = found.columns.searchsorted(features.block_columns(hashes, block))
        return np.where(np.isin(hashes, read[block]), terms.take(places, mode="clip"), 0)

    def extremes(hashes: Hashes, *blocks: str) -> Iterator[tuple[float, int]]:
        distinct, first = np.unique(hashes, return_index=True)
        total = np.sum([weights(distinct, block) for block in blocks], axis=0)
        order = total.argsort()
        order = np.concatenate((order[:_SHOWN], order[_SHOWN:][-_SHOWN:]))
        return zip(total[order].tolist(), first[order].tolist(), strict=True)

    for block, folded in zip(features.WORDED_BLOCKS, features.wording(message), strict=True):
        words, hashes = [word[:_LONGEST_WORD] for word in folded.decode().split()], features.word_hashes(folded)
        if block == "text":
            yield from ((weight, f'"{words[n]}"') for weight, n in extremes(hashes, "text", "passage"))
            yield from (
                (weight, f'"{words[n]} {words[n + 1]}"') for weight, n in extremes(hash_pairs(hashes), "passage")
            )
        else:
            yield from ((weight, f'"{words[n]}" in {block}') for weight, n in extremes(hashes, block))


def _weighed_traits(found: Features, terms: NDArray[np.float64]) -> list[float]:
    """A pair of traits gives half its weight to each."""
    pairs = terms[found.columns.searchsorted(features.block_columns(features.trait_hashes(found.traits), "traits"))]
    return list((pairs.sum(axis=1) + pairs.diagonal()) / 2)


def _weightiest(weighed: list[tuple[float, str]], sign: int) -> list[str]:
    ranked = sorted(((sign * weight, name) for weight, name in weighed if sign * weight > _SLIGHT), reverse=True)
    return [name for _, name in ranked[:_SHOWN]]


def _in_words(traits: list[str], message: Message) -> str:
    text = "; ".join([MEANINGS[trait] for trait in traits])
    if "{" not in text:
        return text
    return text.format_map({f"{place}_brand": brand.title for place, brand in named_brands(message).items() if brand})


def _trait_parts(traits: list[tuple[float, str]], message: Message) -> dict[str, str]:
    return {
        "Suspicious": _in_words(_weightiest([each for each in traits if each[1] not in IN_FAVOUR], 1), message),
        "Reassuring": _in_words(_weightiest([each for each in traits if each[1] in IN_FAVOUR], -1), message),
    }


def _sentences(parts: dict[str, str]) -> str:
    return " ".join([f"{title}: {text}." for title, text in parts.items() if text])


def split_explanation(detail: str) -> list[tuple[str, str]]:
    """Each title and its text. The words of a message cannot hold a title, since they have no capitals or colons."""
    pieces = _TITLE.split(detail)
    return [(title, text.removesuffix(".")) for title, text in zip(pieces[1::2], pieces[2::2], strict=True)]


def brief_explanation(message: Message, found: Features, starter: Starter) -> str:
    """The traits alone, in the starter's order of weight, which is cheap enough for every message."""
    return _sentences(
        _trait_parts([(starter.traits[each], each) for each in found.traits if each in starter.traits], message)
    )


def explanation(message: Message, found: Features, starter: Starter, site: Site | None) -> str:
    said, terms, share = {STARTER: starter.odds(found)}, np.zeros(len(found.columns)), 1.0
    if site:
        opinions, weights = site.opinions(found, said[STARTER]), (site.combiner.quick or site.combiner.full).weights
        said = {name: blend.odds(opinions) for name, blend in site.combiner.alone.items()} | said
        share = weights.get(STARTER, 0)
        # The slow members have no weight for each word; the linear ones stand in for them.
        for name in weights.keys() & site.linear.keys():
            terms += weights[name] * opinions.terms(name)
    worded = found.part("passage", "subject")
    terms[worded] += share * starter.word_terms(found.columns[worded])
    words = list(_weighed_words(message, found, starter, terms))
    traits = [
        (weight + share * starter.traits[trait], trait)
        for weight, trait in zip(_weighed_traits(found, terms), found.traits, strict=True)
        if trait in starter.traits
    ]
    parts = _trait_parts(traits, message) | {
        "Spammy words": ", ".join(_weightiest(words, 1)),
        "Harmless words": ", ".join(_weightiest(words, -1)),
        "Chance of spam": ", ".join(f"{name} {_percent(odds)}" for name, odds in said.items()),
    }
    return _sentences(parts)
