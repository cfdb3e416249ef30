"""Tables of labelled text. Each row is made into a message."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TextIO

from filterd.sources.cells import (
    DELIMITERS,
    LABEL_COLUMNS,
    TITLE_ROWS,
    column_name,
    is_label,
    label,
    read_rows,
    sample_rows,
)
from filterd.sources.item import Item, SourceError

_TEXTS = ("text", "body", "message", "content")
# Where a table has several names for one field, the first in this order counts.
_NAMES = {
    "text": (
        *(of + name for of in ("", "email", "mail", "message", "sms") for name in _TEXTS),
        "sms",
        "email",
        "mail",
        "v2",
    ),
    "label": LABEL_COLUMNS,
    "subject": ("subject",),
    "sender": ("sender", "from"),
    "id": ("id", "messageid"),
}
_HTML = re.compile(r"<(?:html|body)\b", re.I)


class Layout(NamedTuple):
    delimiter: str
    skipped_rows: int  # titles and the header
    columns: dict[str, int]  # by field
    width: int


def find_layout(lines: Sequence[str]) -> Layout | None:
    """How a table that starts with these lines is laid out, if it is one."""
    samples = {delimiter: sample_rows(lines, delimiter) for delimiter in DELIMITERS}
    for number in range(TITLE_ROWS):
        for delimiter, rows in samples.items():
            if number >= len(rows):
                continue
            if columns := _named(rows[number], rows[number + 1 :]):
                return Layout(delimiter, number + 1, columns, len(rows[number]))
            if columns := _unnamed(rows[number:]):
                return Layout(delimiter, number, columns, len(rows[number]))
    return None


def _named(row: list[str], below: list[list[str]]) -> dict[str, int]:
    names = [column_name(cell) for cell in row]
    columns = {}
    for field, known in _NAMES.items():
        if name := next((name for name in known if name in names), None):
            columns[field] = names.index(name)
    if "text" not in columns and "subject" not in columns:
        return {}
    if len(row) == 1:  # a title, or a header that another delimiter would split
        return columns if not any(mark in cell for other in below[:1] for cell in other for mark in DELIMITERS) else {}
    # "ham,text" is a record whose text happens to be a column's name.
    return columns if len(columns) > 1 or not any(map(is_label, row)) else {}


def _unnamed(rows: list[list[str]]) -> dict[str, int]:
    """The label is first or last, and the text is the rest."""
    if len(rows[0]) > 1:
        for position in (0, -1):
            if is_label(rows[0][position]) and 2 * sum(is_label(row[position]) for row in rows) >= len(rows):
                return {"label": position, "rest": 0}
    return {}


def read_table(file: TextIO, name: str, layout: Layout | None) -> Iterator[Item]:
    if not layout:
        file.readline()  # fails first if the cause is the encoding
        raise SourceError(
            f"{name}: cannot tell its columns; give each row a label (spam or ham) and a text, "
            "or add a header that names them, such as id,subject,text,sender,label"
        )
    columns = layout.columns
    rows = islice(read_rows(file, name, layout.delimiter), layout.skipped_rows, None)
    for number, (line, cells) in enumerate(rows, 1):
        where = f"{name}, line {line}"
        if "rest" in columns:
            record = {"label": cells.pop(columns["label"]), "text": f"{layout.delimiter} ".join(cells)}
        else:
            if len(cells) > layout.width:
                if columns.get("text") != layout.width - 1:
                    raise SourceError(f"{where}: more cells than the header has; put text in quotation marks")
                cells[layout.width - 1 :] = [f"{layout.delimiter} ".join(cells[layout.width - 1 :])]
            record = {field: cells[position] for field, position in columns.items() if position < len(cells)}
        spam = label(record.get("label", ""), where)
        yield Item(f"{name}:{line}", _message(record), spam, id=record.get("id") or str(number))


def _message(record: dict[str, str]) -> bytes:
    text = record.get("text", "").replace("\r\n", "\n").replace("\r", "\n")
    fields = {"From": record.get("sender"), "Subject": record.get("subject")}
    fields["Content-Type"] = f"text/{'html' if _HTML.search(text) else 'plain'}; charset=utf-8"
    head = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in fields.items() if value)
    return f"{head}\n{text}\n".encode()
