"""Which elements of an HTML part a reader cannot see."""

import re
from collections.abc import Iterator, Sequence

# Ways to hide, as bits. A descendant can undo all but the first.
_GONE, _TINY, _INVISIBLE, _WHITE = 1, 2, 4, 8

_END = r"""\s*+(?:[;"'!}]|$)"""
_ZERO = rf"\s*+:\s*+0(?:\.0*)?[a-z%]{{0,3}}{_END}"
_WHITE_COLOUR = r"(?:#?fff(?:fff)?\b|white\b|transparent|rgb\(255, ?255, ?255\))"
# Each pattern starts with a literal, so that a whole document is searched quickly.
_SIGNS = [
    (_GONE, re.compile(r"display\s*+:\s*+none")),
    (_GONE, re.compile(rf"opacity(?<!-opacity){_ZERO}")),
    (_GONE, re.compile(rf"height(?<!line-height)(?<!min-height){_ZERO}(?=[^\0]{{0,300}}overflow\s*:\s*hidden)")),
    (_GONE, re.compile(r"-\d{4}(?:(?<=left:-....)|(?<=left: -....)|(?<=dent:-....)|(?<=dent: -....))")),
    (_GONE, re.compile(r"""hidden(?<=\shidden)(?<!:\shidden)(?:=|\s*+/?(?:\0|$)|\s++[\w-]++=)""")),
    (_INVISIBLE, re.compile(r"visibility\s*+:\s*+hidden")),
    (_TINY, re.compile(rf"font-size(?:{_ZERO}|\s*+:\s*+[01](?:\.\d+)?p[xt])")),
    (_WHITE, re.compile(rf"""color(?<![\w-]color)\s*+[:=]["'\s]*+{_WHITE_COLOUR}""")),
]
_UNDOING = [(_TINY, "size"), (_INVISIBLE, "visibility"), (_WHITE, "color")]
_BACKDROP = re.compile(rf"""(?:gcolor|ackground(?:-color|-image)?)\s*+[:=]["'\s]*+(?!{_WHITE_COLOUR})""")

_AT_RULE = re.compile(r"@[^{};@]*+\{(?:[^{}@]*+\{[^{}]*+\})*+")
_SIMPLE_SELECTOR = re.compile(r"[a-z]*([.#][\w-]+)")
_CLASS_OR_ID = re.compile(r"""\s(class|id)\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""")

_VOID = frozenset(["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"])
_ENDED_BY = {
    "p": {"p", "div", "table", "ul", "ol", "h1", "h2", "h3", "h4", "blockquote", "center", "hr"},
    "a": {"a"},
    "li": {"li"},
    "td": {"td", "th", "tr"},
    "th": {"td", "th", "tr"},
    "tr": {"tr"},
}


def hidden_runs(names: Sequence[str], attributes: Sequence[str], style_sheet: str) -> Iterator[int]:
    """The number of each tag that hidden text follows. Names are in lower case, an end tag's with its slash."""
    hiding = _hiding_attributes(attributes, style_sheet.lower())
    if not hiding:
        return
    # Only the elements inside one that hides are tracked: (name, the ways in which its content is hidden).
    stack: list[tuple[str, int]] = []
    open_count: dict[str, int] = {}
    for number, written in enumerate(attributes):
        if not stack and written not in hiding:
            continue
        name = names[number]
        if name.startswith("/"):
            name = name[1:]
            # The end of a cell or block that started further out ends everything in it.
            if open_count.get(name) or name in ("td", "tr", "table", "div", "li", "body"):
                while stack and _pop(stack, open_count) != name:
                    pass
        elif name and name not in _VOID:
            while stack and name in _ENDED_BY.get(stack[-1][0], ()):
                _pop(stack, open_count)
            ways = stack[-1][1] if stack else 0
            if ways > _GONE and written:
                lower = written.lower()
                ways &= ~sum(way for way, word in _UNDOING if word in lower or "class" in lower)
            if stack or written in hiding:
                stack.append((name, ways | hiding.get(written, 0)))
                open_count[name] = open_count.get(name, 0) + 1
        if stack and stack[-1][1]:
            yield number


def _pop(stack: list[tuple[str, int]], open_count: dict[str, int]) -> str:
    name = stack.pop()[0]
    open_count[name] -= 1
    return name


def _hiding_attributes(attributes: Sequence[str], style_sheet: str) -> dict[str, int]:
    """The ways in which each distinct run of attributes hides its element, for those that do."""
    distinct = list(set(attributes))
    joined = "\0".join(distinct).lower()
    # On any backdrop but the client's own, white text may well be legible.
    signs = _SIGNS[:-1] if _BACKDROP.search(joined) or _BACKDROP.search(style_sheet) else _SIGNS
    hiding: dict[str, int] = {}
    for way, sign in signs:
        number = position = 0
        for found in sign.finditer(joined):
            number += joined.count("\0", position, found.start())
            position = found.start()
            hiding[distinct[number]] = hiding.get(distinct[number], 0) | way
    if selectors := _hiding_selectors(style_sheet, signs):
        for written, lower in zip(distinct, joined.split("\0"), strict=True):
            for kind, *values in _CLASS_OR_ID.findall(lower) if "class" in lower or "id" in lower else ():
                for value in "".join(values).split():
                    if way := selectors.get(("#" if kind == "id" else ".") + value, 0):
                        hiding[written] = hiding.get(written, 0) | way
    return hiding


def _hiding_selectors(style_sheet: str, signs: Sequence[tuple[int, re.Pattern[str]]]) -> dict[str, int]:
    """Classes and ids that the style sheet hides on every screen."""
    selectors: dict[str, int] = {}
    rules = _AT_RULE.sub("", style_sheet)
    signs = [(way, sign) for way, sign in signs if sign.search(rules)]
    for rule in rules.split("}") if signs else ():
        written, _, declarations = rule.partition("{")
        if ways := sum({way for way, sign in signs if sign.search(declarations)}):
            for selector in written.replace("<!--", "").split(","):
                if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                    selectors[simple[1]] = ways
    return selectors
