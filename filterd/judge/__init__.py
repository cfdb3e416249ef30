"""Rules, then the model, then policy: the one path to a verdict."""

from filterd.judge.headers import verdict_headers
from filterd.judge.judge import Judge
from filterd.judge.verdict import Action, Verdict

__all__ = ["Action", "Judge", "Verdict", "verdict_headers"]
