"""The ways in which attributes and style sheets hide an element. In doubt, it is visible."""

import re
from collections.abc import Sequence

# Ways to hide, as bits. A descendant can undo all but the first.
GONE, TINY, INVISIBLE, WHITE = 1, 2, 4, 8

Style = dict[str, str]

_WHITE = r"(?:#?fff(?:fff)?\b|white\b|transparent|rgb\(255, ?255, ?255\))"
# These pick out the few elements worth a closer look. Each starts with a literal, which is searched for quickly.
_HINTS = [
    re.compile(hint)
    for hint in (
        r"display\s*+:\s*+none",
        "hidden",
        r"opacity\s*+:\s*+0",
        r"font-size\s*+:\s*+[01](?!\d)",
        r"-\d{4}px",
        rf"""color(?<![\w-]color)\s*+[:=]["'\s]*+{_WHITE}""",
    )
]
_BACKDROPS = [
    re.compile(rf"""{name}\s*+[:=]["'\s]*+(?!{_WHITE})""") for name in ("background(?:-color|-image)?", "bgcolor")
]
_NAMING = re.compile(r"""=(?:(?<=\sclass=)|(?<=\sid=))(?:"([^"\0]*+)|'([^'\0]*+)|([^\s\0]*+))""")

_ATTRIBUTE = re.compile(r"""([^\s/][^\s/=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_CSS_ASIDE = re.compile(r"""/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|"[^"]*+"?|'[^']*+'?|url\([^)]*+\)?|<!--|-->|!important""")
_AT_RULE = re.compile(r"@[^{};@]*+\{(?:[^{}@]*+\{[^{}]*+\})*+")
_SIMPLE_SELECTOR = re.compile(r"[a-z]*([.#][\w-]+)")
_ZERO = re.compile(r"0(?:\.0*)?[a-z%]{0,3}")
_TOO_SMALL = re.compile(rf"{_ZERO.pattern}|[01](?:\.\d+)?p[xt]")
_FAR_AWAY = re.compile(r"-\d{4,}px")
_IS_WHITE = re.compile(_WHITE)
_DECIDING = frozenset(["display", "opacity", "visibility", "font", "font-size", "color"])


def attribute_values(written: str) -> dict[str, str]:
    """By lower-case name. Of two with one name, the first counts."""
    return {name.lower(): a or b or c for name, a, b, c in reversed(_ATTRIBUTE.findall(written))}


def hiding_attributes(attributes: Sequence[str], style_sheet: str) -> dict[str, int]:
    """The ways in which each distinct run of attributes hides its element, for those that do."""
    distinct = list(filter(None, set(attributes)))
    joined, style_sheet = "\0".join(distinct).lower(), style_sheet.lower()
    # On any backdrop but the client's own, white text may well be legible.
    has_backdrop = any(backdrop.search(joined) or backdrop.search(style_sheet) for backdrop in _BACKDROPS)
    hints, possible = (_HINTS[:-1], ~WHITE) if has_backdrop else (_HINTS, ~0)
    places = [found.start() for hint in hints for found in hint.finditer(joined)]
    rules = _rules(style_sheet, hints) if style_sheet else {}
    if names := {selector[1:] for selector, style in rules.items() if _ways(style) & possible}:
        places += [at.start() for at in _NAMING.finditer(joined) if names.intersection("".join(at.groups("")).split())]
    hiding: dict[str, int] = {}
    number = counted = 0
    for place in sorted(places):
        number += joined.count("\0", counted, place)
        counted = place
        if distinct[number] not in hiding:
            hiding[distinct[number]] = _ways(_style(distinct[number], rules)) & possible
    return {written: ways for written, ways in hiding.items() if ways}


def _style(written: str, rules: dict[str, Style]) -> Style:
    given = attribute_values(written.lower())
    style = {"display": "none"} if "hidden" in given else {}
    if "color" in given:
        style["color"] = given["color"]
    for selector in [*("." + name for name in given.get("class", "").split()), "#" + given.get("id", "")]:
        style |= rules.get(selector, {})
    return style | _declarations(_CSS_ASIDE.sub("", given.get("style", "")))


def _declarations(css: str) -> Style:
    return {name.strip(): value.strip() for name, _, value in [entry.partition(":") for entry in css.split(";")]}


def _rules(style_sheet: str, hints: Sequence[re.Pattern[str]]) -> dict[str, Style]:
    """What the style sheet says of classes and ids on every screen, if any of it may hide."""
    rules: dict[str, Style] = {}
    css = _AT_RULE.sub("", style_sheet)
    if any(hint.search(css) for hint in hints):
        for rule in _CSS_ASIDE.sub("", css).split("}"):
            selectors, _, declarations = rule.partition("{")
            if simple := [found[1] for s in selectors.split(",") if (found := _SIMPLE_SELECTOR.fullmatch(s.strip()))]:
                style = {name: value[:40] for name, value in _declarations(declarations).items() if name in _DECIDING}
                for selector in simple:
                    rules.setdefault(selector, {}).update(style)
    return rules


def _ways(style: Style) -> int:
    get = style.get
    gone = (
        get("display") == "none"
        or _ZERO.fullmatch(get("opacity", ""))
        or (get("overflow") == "hidden" and _ZERO.fullmatch(get("max-height") or get("height", "")))
        or (get("position") == "absolute" and _FAR_AWAY.fullmatch(get("left") or get("top", "")))
    )
    return (
        GONE * bool(gone)
        + TINY * bool("font" not in style and _TOO_SMALL.fullmatch(get("font-size", "")))
        + INVISIBLE * (get("visibility") == "hidden")
        + WHITE * bool(_IS_WHITE.fullmatch(get("color", "")))
    )
