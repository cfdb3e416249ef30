"""The CSS properties that decide whether text can be seen. A value that is not understood shows it."""

import math
import re
from functools import lru_cache
from typing import Any

from tinycss2.color3 import RGBA, parse_color

from filterd.mail.html.css import plain_declarations

Colour = tuple[float, ...]  # red, green, blue and opacity from 0 to 1; empty if it is not known
Declared = dict[str, Any]

WHITE: Colour = (1, 1, 1, 1)
USUAL_SIZE, SMALLEST_SIZE = 16.0, 3.0  # pixels
_PIXELS = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": 16, "vw": 10, "vh": 10}
_SHARES = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_LENGTH = re.compile(r"([+-]?(?:\d{1,9}\.?\d{0,9}|\.\d{1,9}))([a-z]*|%)")
_FONT_SIZE = re.compile(r"(?:(?:normal|bold|italic|[1-9]00) +)*([^\s/]+)\S* +\S")
_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?|overflow|position|left|top"
    r"|(?:max-)?(?:height|width)|text-(?:indent|shadow)|animation(?:-name)?|all)\s*+:\s*+([^;!]{0,200}+)(!\s*important)?"
)
_SIX_DIGITS = re.compile(r"#[0-9a-f]{6}")
_INHERITING = ("inherit", "unset", "currentcolor")
_FAINTEST = 0.05  # opacity
_SAME_COLOUR = 0.07
_FAR_OFF = -1000  # pixels
_LONGEST_CACHED = 1000

# Each way of hiding is a flag that is true when it hides, so that a rule for some screens can clear it but not set it.
SHOWN: Declared = {
    **dict.fromkeys(("removed", "invisible", "faded", "clips", "moved", "left", "top", "text-indent"), False),
    **dict.fromkeys(("height", "max-height", "width", "max-width"), False),
    "size": (USUAL_SIZE, 0),
    "color": (),
    "background": (),
}


def read_block(block: str) -> tuple[Declared, Declared]:
    """The normal declarations and the important ones. Neither may be changed."""
    return _cached_block(block) if len(block) <= _LONGEST_CACHED else _read_block(block)


def _read_block(block: str) -> tuple[Declared, Declared]:
    normal: Declared = {}
    important: Declared = {}
    for name, value, is_important in _DECLARATION.findall(f";{plain_declarations(block)}"):
        (important if is_important else normal).update(declare(name, value.rstrip()))
    return normal, important


_cached_block = lru_cache(maxsize=512)(_read_block)  # a page repeats its styles many times


@lru_cache(maxsize=2048)
def declare(name: str, value: str) -> Declared:
    match name:
        case "display":
            return {"removed": value == "none"} | ({} if value == "none" else {"box": value != "inline"})
        case "visibility":
            return {"invisible": None if value in _INHERITING else value in ("hidden", "collapse")}
        case "opacity":
            number, unit = _length(value)
            return {"faded": unit in ("", "%") and number * _SHARES.get(unit, 1) <= _FAINTEST}
        case "font-size":
            return {"size": _font_size(value)}
        case "font":
            return {"size": _font_size(size[1] if (size := _FONT_SIZE.match(value)) else value + "?")}
        case "color":
            return {"color": None if value in _INHERITING else read_colour(value)}
        case "background" | "background-color":
            colour = read_colour(value)
            if value in ("none", "inherit") or colour[3:] == (0,):
                return {"background": None}
            return {"background": colour} if colour else {"backdrop unknown": True}
        case "background-image" | "text-shadow":
            return {} if value == "none" else {"backdrop unknown": True}
        case "overflow":
            return {"clips": value in ("hidden", "clip")}
        case "position":
            return {"moved": value in ("absolute", "fixed", "relative")}
        case "left" | "top" | "text-indent":
            return {name: _pixels(value) <= _FAR_OFF}
        case "height" | "max-height" | "width" | "max-width":
            return {name: 0 <= _pixels(value) <= 1}
    return {} if value == "none" else {"all": True}  # an animation or a reset may bring anything back


def only_showing(declared: Declared) -> Declared:
    """What a rule comes to that holds on some screens, since the others go without it."""
    return {
        name: SHOWN.get(name, value)
        for name, value in declared.items()
        if not (name in SHOWN and value is True) and value is not None and not (name == "size" and shrinks(declared))
    }


def shrinks(declared: Declared) -> bool:
    """Whether text of the usual size becomes too small to read."""
    pixels, share = declared.get("size") or (USUAL_SIZE, 0)
    return bool(pixels + share * USUAL_SIZE < SMALLEST_SIZE)


def is_gone(declared: Declared, is_box: bool) -> bool:
    """Whether nothing inside can be seen, whatever it declares. Inline elements and table cells are never clipped."""
    get = declared.get
    return bool(
        get("removed")
        or get("faded")
        or (get("moved") and (get("left") or get("top")))
        or (is_box and get("text-indent"))
        or (is_box and get("clips") and (get("height") or get("max-height") or get("width") or get("max-width")))
    )


def blends_in(colour: Colour, background: Colour) -> bool:
    if not colour:
        return False
    if colour[3] <= _FAINTEST:
        return True
    return background[3:] == (1,) and math.dist(colour[:3], background[:3]) <= _SAME_COLOUR


def _length(value: str) -> tuple[float, str]:
    found = _LENGTH.fullmatch(value)
    return (float(found[1]), found[2]) if found else (1, "?")


def _pixels(value: str) -> float:
    number, unit = _length(value)
    scale = _PIXELS.get(unit) or _SHARES.get(unit, 0) * USUAL_SIZE * (unit != "%" or not number)
    return number * scale if scale or (not number and not unit) else float("inf")


def _font_size(value: str) -> tuple[float, float]:
    """In pixels, and as a share of the parent's."""
    number, unit = (1, "em") if value in ("inherit", "inherit?", "unset", "smaller", "larger") else _length(value)
    if number >= 0 and unit in _SHARES:
        return 0, number * _SHARES[unit]
    return min(_pixels(value), USUAL_SIZE * 100) if number >= 0 else USUAL_SIZE, 0


@lru_cache(maxsize=1024)
def read_colour(value: str) -> Colour:
    if _SIX_DIGITS.fullmatch(value):  # the usual form, of which mail has more than the cache holds
        return (*[channel / 255 for channel in bytes.fromhex(value[1:])], 1.0)
    try:
        colour = parse_color(value)
    except ValueError:
        return ()
    return tuple(colour) if isinstance(colour, RGBA) else ()


def legacy_colour(written: str | None) -> Colour:
    """HTML's colour attributes need no "#", and know no transparency."""
    value = (written or "").strip().lower()[:30]
    if len(value) == 6 and not value.strip("0123456789abcdef"):
        value = f"#{value}"
    return () if value == "transparent" or "(" in value else read_colour(value)
