"""A verdict in SpamAssassin's headers."""

from filterd.config import Config
from filterd.judge.verdict import Verdict

_MAX_STARS = 50


def verdict_headers(verdict: Verdict, config: Config) -> list[tuple[str, str]]:
    required = float(config.actions.tag)
    score = _rounded(verdict, required)
    tests = ",".join([reason.name for reason in verdict.reasons])
    headers = [
        ("X-Spam-Status", f"{'Yes' if verdict.spam else 'No'}, score={score} required={required} tests={tests}"),
        ("X-Spam-Score", str(score)),
        ("X-Spam-Level", "*" * min(int(score), _MAX_STARS)),
    ]
    return [("X-Spam-Flag", "YES"), *headers] if verdict.spam else headers


def _rounded(verdict: Verdict, required: float) -> float:
    """To a tenth, but never across the threshold, nor up to a whole number at which a Sieve rule may act."""
    tenths = round(verdict.score * 10)
    if (tenths % 10 == 0 and tenths > 0 and tenths / 10 > verdict.score) or (
        not verdict.spam and tenths / 10 >= required
    ):
        tenths -= 1
    if verdict.spam and tenths / 10 < required:
        tenths += 1
    return tenths / 10
