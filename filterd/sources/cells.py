"""The rows of a CSV or TSV file, however it was saved."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, TextIO

from filterd.sources.item import SourceError

DELIMITERS = "\t,;|"
TITLE_ROWS = 10  # how far down the header or the first record may be

Row = tuple[int, list[str]]  # its line number, and its cells without empty ones at the end

LABEL_COLUMNS = (
    "label",
    "spam",
    "isspam",
    "spamham",
    "hamspam",
    "class",
    "category",
    "target",
    "emailtype",
    "type",
    "v1",
)

_LABELS = {
    **dict.fromkeys(["spam", "junk", "1", "+1", "true", "yes"], True),
    **dict.fromkeys(["ham", "not spam", "non-spam", "nonspam", "0", "-1", "false", "no"], False),
}
_EMPTY_FRACTION = re.compile(r"(?<=\d)(?:[.,]0*)?(?:e[+-]?0+)?$")  # as in 1.0 and 1.00E+00
_SWALLOWED_ROW = re.compile(r"\n(?:ham|spam|[01])\t", re.I)
_LONGEST_CELL = 100 * 2**20
# Follows the last line, to show an unclosed quote: csv's strict mode would also refuse a space after a closed one.
_END = "\uffff"


def is_label(cell: str) -> bool:
    return _plain(cell) in _LABELS


def label(cell: str, where: str) -> bool | None:
    """True for spam, and None for an empty cell."""
    if cell and not is_label(cell):
        raise SourceError(f"{where}: {cell[:40]!r} is not a label; write spam or ham, or 1 or 0")
    return _LABELS.get(_plain(cell))


def _plain(cell: str) -> str:
    return _EMPTY_FRACTION.sub("", cell.lower()) if len(cell) < 20 else ""


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.lower())


def sample_rows(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """The first rows of a file as they would be with this delimiter, for telling what it holds."""
    csv.field_size_limit(_LONGEST_CELL)
    rows = map(_tidy, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return [row for row in rows if row][: 2 * TITLE_ROWS]


def read_rows(file: TextIO, name: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty."""
    csv.field_size_limit(_LONGEST_CELL)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if delimiter == "\t" and not _uses_quoting(file) else csv.QUOTE_MINIMAL
    file.seek(0)
    reader = csv.reader(chain(file, [_END]), delimiter=delimiter, quoting=quoting, skipinitialspace=delimiter != "\t")
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise csv.Error("a quotation mark is never closed")
            if tidy := _tidy(cells):
                yield line, tidy
            line = reader.line_num + 1
    except csv.Error as error:
        raise SourceError(f"{name}, line {line}: {error}; mend that row") from None


def _uses_quoting(file: TextIO) -> bool:
    """Spreadsheets quote cells in TSV, while corpora leave quotation marks as text."""
    file.seek(0)
    try:
        rows = csv.reader(file, delimiter="\t", strict=True)
        return not any("\n" in cell and _SWALLOWED_ROW.search(cell) for row in rows for cell in row)
    except csv.Error:
        return False


def _tidy(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
