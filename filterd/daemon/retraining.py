"""Retraining in a child process, on schedule or when the console asks."""

import asyncio
import logging
import signal
import sys
import tempfile
from subprocess import PIPE

from filterd.config import Config

_RETRAIN = ("nice", "-n", "19", sys.executable, "-P", "-m", "filterd", "retrain", "-c", "/dev/stdin")

_log = logging.getLogger(__name__)


class RetrainError(Exception):
    pass


async def retrain_in_child(config: Config) -> str:
    """Returns the outcome. The child gets the settings in force: the file may have changed since they were read."""
    with tempfile.TemporaryFile() as settings:
        settings.write(config.model_dump_json().encode())
        settings.seek(0)
        child = await asyncio.create_subprocess_exec(*_RETRAIN, stdin=settings, stdout=PIPE, stderr=PIPE)
    try:
        output, errors = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
    warnings, status = errors.decode(errors="replace").splitlines(), child.returncode or 0
    failure = warnings.pop() if status > 0 and warnings else f"it ended with status {status}"
    for warning in warnings:
        _log.warning("retrain: %s", warning)
    if status:
        raise RetrainError(failure if status > 0 else f"{_describe_kill(-status)}; the live model stays")
    _log.info("retrain: %s", outcome := output.decode().strip().rpartition("\n")[2])
    return outcome


def _describe_kill(number: int) -> str:
    if number == signal.SIGKILL:
        return "killed by SIGKILL, as happens when memory runs out (a retrain needs up to 1 GB)"
    return f"killed by signal {number} ({signal.strsignal(number)})"
