"""What one check found."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Status = Literal["ok", "note", "warning", "failed"]

# As Nagios and its successors read them.
EXIT_STATUS: dict[Status, int] = {"ok": 0, "note": 0, "warning": 1, "failed": 2}


class CheckResult(NamedTuple):
    check: str
    status: Status
    detail: str
    remedy: str = ""


def exit_status(results: Iterable[CheckResult]) -> int:
    return max(EXIT_STATUS[result.status] for result in results)


def from_error(check: str, error: Exception) -> CheckResult:
    """For filterd's own errors, whose text is the cause, a semicolon and the remedy."""
    cause, _, remedy = str(error).rpartition("; ")
    return CheckResult(check, "failed", cause or remedy, remedy if cause else "correct that")


def cause_of(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error)
