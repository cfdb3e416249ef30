"""Tables of numbers with the label last, such as Spambase. Only `evaluate` can use them."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TextIO

from filterd.sources.cells import DELIMITERS, TITLE_ROWS, column_name, label, read_rows, sample_rows
from filterd.sources.item import SourceError

_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")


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
                header = rows[number - 1] if number and len(rows[number - 1]) == len(row) else []
                if header and sum(map(bool, map(_NUMBER.fullmatch, header))) > len(header) / 2:
                    return NumericLayout(delimiter, number - 1, [], len(row))  # a damaged record, to be reported
                return NumericLayout(delimiter, number, header, len(row))
    return None


def _is_record(row: list[str]) -> bool:
    numbers = row[:-1] if row[-1].lower() in ("ham", "spam") else row
    return len(row) > 1 and all(_NUMBER.fullmatch(cell) and not cell.endswith(",") for cell in numbers)


def read_numeric(file: TextIO, name: str, layout: NumericLayout | None, trained: list[str] | None) -> NumericTable:
    """`trained` has the features of the training table when this one is to be tested, and may then lack labels."""
    if not layout:
        raise SourceError(f"{name} is not a numeric table; each row needs numbers and then a label, 1 or 0")
    first = int(bool(layout.header) and column_name(layout.header[0]) == "id")
    count = len(trained) if trained else layout.width - first - 1
    if layout.width - first not in (count, count + 1) or not count:
        raise SourceError(f"{name} has {layout.width - first} columns; it needs {count or 1} features, then the label")
    features = layout.header[first : first + count] or [f"feature {number + 1}" for number in range(count)]
    if trained and features != trained and sorted(features) == sorted(trained):
        raise SourceError(f"{name} has its columns in another order than the training table; put them in the same")
    table = NumericTable(features, array("d"), [], [], [])
    marks: set[str] = set()
    for line, cells in islice(read_rows(file, name, layout.delimiter), layout.skipped_rows, None):
        where = f"{name}, line {line}"
        if len(cells) != layout.width:
            raise SourceError(f"{where}: {len(cells)} cells where the first row has {layout.width}; mend that row")
        numbers = cells[first : first + count]
        written = "".join(numbers)
        marks.update(mark for mark in ".," if mark in written)
        if len(marks) > 1:
            raise SourceError(f"{where}: numbers have both points and commas; save them without thousands separators")
        table.values.extend(_number(cell, where) for cell in numbers)
        table.labels.append(label("".join(cells[first + count :]), where))
        table.lines.append(line)
        table.ids.append(cells[0] if first else str(len(table.lines)))
    return table


def _number(cell: str, where: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SourceError(f"{where}: {cell[:40]!r} is not a number; give every feature a value")
    return value
