"""How far an element that hides its content reaches."""

from collections.abc import Iterator, Sequence

from filterd.mail.styles import GONE, INVISIBLE, TINY, WHITE, hiding_attributes

# What may undo an inherited way of hiding: a word among the attributes, or an element with a style of its own.
_UNDOING_WORDS = [(TINY, "size"), (TINY, "font:"), (INVISIBLE, "visibility"), (WHITE, "color"), (~GONE, "class")]
_UNDOING_ELEMENTS = {"a": WHITE, "table": TINY | WHITE}
_VOID = frozenset(["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"])
# Clients drop or merge these, and their attributes with them.
_NOT_HIDING = frozenset(["html", "head", "body"])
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
    hiding = hiding_attributes(attributes, style_sheet)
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
            ways = stack[-1][1] & ~_UNDOING_ELEMENTS.get(name, 0) if stack else 0
            if ways > GONE and written:
                lower = written.lower()
                for undone, word in _UNDOING_WORDS:
                    if word in lower:
                        ways &= ~undone
            if stack or (written in hiding and name not in _NOT_HIDING):
                stack.append((name, ways | hiding.get(written, 0)))
                open_count[name] = open_count.get(name, 0) + 1
        if stack and stack[-1][1]:
            yield number


def _pop(stack: list[tuple[str, int]], open_count: dict[str, int]) -> str:
    name = stack.pop()[0]
    open_count[name] -= 1
    return name
