"""HTML as a reader sees it.

Tags are found as HTML's tokeniser finds them, but no tree is built: the standard way to build one takes quadratic
time and memory on nesting that a sender chooses.
"""

import html
import re
from itertools import compress, count, repeat
from typing import NamedTuple

from filterd.mail import limits
from filterd.mail.hiding import hidden_runs
from filterd.mail.links import Anchor
from filterd.mail.styles import attribute_values

# No branch can fail once it has begun, so nothing is scanned twice. Groups: a tag's name, and any attributes.
_MARKUP = re.compile(
    r"""<(?:
        [sStT](?i:tyle(?<=style)|cript(?<=script)|itle(?<=title))(?=[\s>])(?!\s*/>)
            (?:[^<]++|<(?!/(?i:style|script|title)))*+(?:<[^>]*+>?)?
      | (/?[a-zA-Z][^\s/>]*+)(?:>|([^>=]*+(?:=\s*+(?:"[^"]*+"?+|'[^']*+'?+|[^\s>]*+)[^>=]*+)*+)>?+)
      | !--(?:-?>|(?:[^-]++|-(?!-!?>))*+(?:--!?>)?)
      | [!?/][^>]*+>?
    )""",
    re.X | re.A,
)
_STYLE_SHEET = re.compile(r"<[sS](?i:tyle)[^<>]*+>((?:<!--|[^<]++)*+)")
_LEADING_HREF = re.compile(r' (?:href|HREF)="([^"]*+)')  # a short cut for the usual case
_LONG_REFERENCE = re.compile(r"&#(?=\d{9})0*(\d{1,8})\d*")
_REFERENCE_IN_URL = re.compile(r"&(?:#\w+;?|\w+;)")
_DROPPED_FROM_URL = re.compile(r"[\t\r\n]")

_BREAK = "\0"  # white space in the source means nothing, so breaks are marked otherwise until it is collapsed
_BLOCKS = """address article aside blockquote body br caption center dd div dl dt fieldset figure footer form h1 h2 h3
    h4 h5 h6 header hr li main nav ol option p pre section table td th tr ul"""
_SPACING = {slash + name: _BREAK for name in _BLOCKS.split() for slash in ("", "/")} | {"img": " "}
_LINKING = frozenset(["a", "area", "base", "/a"])
_LONGEST_LINK_TEXT = 200


class _LowerCase(dict[str | None, str]):
    """Looking up a common tag's name is faster than making it anew. Comments and the like have none."""

    def __missing__(self, name: str) -> str:
        return name.lower()


_INLINE = "a b big em font head html i img input meta small span strong tbody u"
_COMMON = [slash + name for name in f"{_BLOCKS} {_INLINE}".split() for slash in ("", "/")]
_LOWER_CASE = _LowerCase({None: ""} | {written: name for name in _COMMON for written in (name, name.upper())})


class Page(NamedTuple):
    text: str
    hidden_text: str
    anchors: list[Anchor]


def read_html(source: str) -> Page:
    source = source.replace("\0", "")
    pieces = _MARKUP.split(source, limits.TAGS)
    if len(pieces) > 3 * limits.TAGS:
        rest = pieces.pop()
        pieces.append(" ".join(_MARKUP.split(rest)[::3]))
    names = list(map(_LOWER_CASE.__getitem__, pieces[1::3]))
    attributes = pieces[2::3]
    # From here, each tag's three slots hold its spacing, nothing, and the text after it.
    pieces[1::3] = map(_SPACING.get, names, repeat(""))
    pieces[2::3] = [""] * len(names)
    hidden: list[str] = []
    for number in hidden_runs(names, attributes, "".join(_STYLE_SHEET.findall(source))):
        slot = 3 * number + 1
        hidden += pieces[slot] or " ", pieces[slot + 2]
        pieces[slot] = pieces[slot + 2] = ""
    return Page(_tidy("".join(pieces)), _tidy("".join(hidden)) if hidden else "", _anchors(names, attributes, pieces))


def _anchors(names: list[str], attributes: list[str], pieces: list[str]) -> list[Anchor]:
    anchors = []
    numbers = list(compress(count(), map(_LINKING.__contains__, names)))
    for number, following in zip(numbers, [*numbers[1:], len(names)], strict=False):
        if names[number] == "/a" or not attributes[number]:
            continue
        usual = _LEADING_HREF.match(attributes[number])
        if href := usual[1] if usual else attribute_values(attributes[number]).get("href"):
            text = "".join(pieces[3 * number + 3 : 3 * following + 1]) if names[number] == "a" else ""
            text = " ".join(_unescape(text).replace(_BREAK, " ").split())
            anchors.append((_url(href), text[:_LONGEST_LINK_TEXT]))
    return anchors


def _url(written: str) -> str:
    if "&" in written and ("#" in written or ";" in written):
        # In an attribute, "&copy=1" is a query parameter and not a character reference.
        written = _REFERENCE_IN_URL.sub(lambda reference: _unescape(reference[0]), written)
    return (written if written.isprintable() else _DROPPED_FROM_URL.sub("", written)).strip()


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    text = text.replace("&nbsp;", " ")
    # int() refuses a very long number, which a browser reads past its leading zeros.
    return html.unescape(_LONG_REFERENCE.sub(r"&#\1", text) if "#" in text else text)


def _tidy(text: str) -> str:
    lines = " ".join(_unescape(text).split()).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
