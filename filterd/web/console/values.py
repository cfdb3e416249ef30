"""Reading what was typed into a filter."""

import math

from starlette.exceptions import HTTPException
from starlette.requests import Request

from filterd.config.times import read_time


def time_given(request: Request, name: str) -> float | None:
    try:
        return read_time(text) if (text := request.query_params.get(name)) else None
    except ValueError as error:
        raise HTTPException(400, f"{name}: {error}") from None


def score_given(request: Request, name: str) -> float | None:
    text = request.query_params.get(name, "").strip()
    try:
        if math.isfinite(score := float(text.replace(",", ".") or 0)):
            return score if text else None
    except ValueError:
        pass
    raise HTTPException(400, f"{text!r} is not a score; write a number such as 7.5")
