"""What rules report."""

from typing import NamedTuple


class Reason(NamedTuple):
    name: str
    points: float
    detail: str
