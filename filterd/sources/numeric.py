"""Tables of numbers with the label last, such as Spambase. Only `evaluate` can use them."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TextIO

from filterd.sources.cells import DELIMITERS, LABEL_COLUMNS, TITLE_ROWS, column_name, label, read_rows, sample_rows
from filterd.sources.item import SourceError

_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"(?<![\d,])[1-9]\d{0,2},\d{3}\b")


class NumericLayout(NamedTuple):
    delimiter: str
    skipped_rows: int
    header: list[str]  # empty if there is none
    width: int


@dataclass(frozen=True)
class NumericTable:
    features: list[str]
    values: "array[float]"  # row after row
    labels: list[bool | None]
    lines: list[int]
    ids: list[str]


def find_numeric_layout(lines: Sequence[str]) -> NumericLayout | None:
    # Comma last: with any other delimiter, a comma is a decimal mark.
    for delimiter in DELIMITERS.replace(",", "") + " ,":
        rows = sample_rows(lines, delimiter)
        for number, row in enumerate(rows[:TITLE_ROWS]):
            if _is_record(row) and 2 * sum(map(_is_record, rows[number:])) > len(rows) - number:
                header = next((above for above in rows[:number] if len(above) == len(row)), [])
                if header and sum(map(bool, map(_NUMBER.fullmatch, header))) > len(header) / 2:
                    return NumericLayout(
                        delimiter, rows.index(header), [], len(row)
                    )  # a damaged record, to be reported
                return NumericLayout(delimiter, rows.index(header) + 1 if header else number, header, len(row))
    return None


def _is_record(row: list[str]) -> bool:
    numbers = row[:-1] if row[-1].lower() in ("ham", "spam") else row
    return len(row) > 1 and all(_NUMBER.fullmatch(cell) and not cell.endswith(",") for cell in numbers)


def read_numeric(file: TextIO, name: str, layout: NumericLayout | None, trained: list[str] | None) -> NumericTable:
    """`trained` has the features of the training table when this one is to be tested, and may then lack labels."""
    if not layout:
        raise SourceError(f"{name} is not a numeric table; each row needs numbers and then a label, 1 or 0")
    id_at, label_at, positions = _columns(name, layout, trained)
    features = [layout.header[at] if layout.header else f"feature {at + 1}" for at in positions]
    table = NumericTable(features, array("d"), [], [], [])
    marks: set[str] = set()
    for line, cells in islice(read_rows(file, name, layout.delimiter), layout.skipped_rows, None):
        where = f"{name}, line {line}"
        if len(cells) != layout.width:
            raise SourceError(f"{where}: {len(cells)} cells where the first row has {layout.width}; mend that row")
        numbers = [cells[at] for at in positions]
        written = " ".join(numbers)
        marks.update(mark for mark in ".," if mark in written)
        if len(marks) > 1 or ("," in written and layout.delimiter in ",\t" and _GROUPED.search(written)):
            raise SourceError(f"{where}: a comma may mark decimals or thousands here; write numbers such as 1234.5")
        table.values.extend(_number(cell, where) for cell in numbers)
        table.labels.append(None if label_at is None else label(cells[label_at], where))
        table.lines.append(line)
        table.ids.append(str(len(table.lines)) if id_at is None else cells[id_at])
    return table


def _columns(name: str, layout: NumericLayout, trained: list[str] | None) -> tuple[int | None, int | None, list[int]]:
    """Where the id, the label and the features are. The label is last unless the header names it."""
    names = [column_name(cell) for cell in layout.header]
    id_at = names.index("id") if "id" in names else None
    positions = [at for at in range(layout.width) if at != id_at]
    label_at = None
    if not trained or len(positions) > len(trained):
        named = [names.index(known) for known in LABEL_COLUMNS[:3] if known in names]
        label_at = named[0] if named and names[-1] not in LABEL_COLUMNS else positions[-1]
        positions.remove(label_at)
    if not positions or (trained and len(positions) != len(trained)):
        raise SourceError(f"{name} has {len(positions)} features; give it {len(trained) if trained else 'at least 1'}")
    if trained and names and sorted(layout.header[at] for at in positions) == sorted(set(trained)):
        positions = [layout.header.index(feature) for feature in trained]
    return id_at, label_at, positions


def _number(cell: str, where: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SourceError(f"{where}: {cell[:40]!r} is not a number; give every feature a value")
    return value
