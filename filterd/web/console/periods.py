"""The stretches of time that the overview covers."""

from datetime import datetime, timedelta
from typing import NamedTuple

from starlette.requests import Request

NAMES = ("day", "week", "month")


class Period(NamedTuple):
    name: str
    span: str  # of one step: hour or day
    starts: list[datetime]  # of each step, oldest first

    @property
    def since(self) -> float:
        return self.starts[0].timestamp()


def chosen_period(request: Request) -> Period:
    name, hour = request.query_params.get("period", ""), datetime.now().replace(minute=0, second=0, microsecond=0)
    if days := {"week": 7, "month": 30}.get(name):
        return Period(name, "day", [hour.replace(hour=0) - timedelta(days=back) for back in reversed(range(days))])
    return Period(
        "day", "hour", [datetime.fromtimestamp(hour.timestamp() - 3600 * back) for back in reversed(range(24))]
    )
