"""The secrets that open the console and the API: one file each, in the state folder."""

import hmac
import secrets
from pathlib import Path

from filterd.config import Config
from filterd.config.ownership import create_file, make_private_if_empty

SCOPES = ("admin", "learn", "check")


def create_token(config: Config, scope: str, *, replace: bool = False) -> None:
    make_private_if_empty(config.state_dir)
    create_file(_path(config, scope), f"{secrets.token_urlsafe(32)}\n".encode(), replace=replace)


def create_tokens(config: Config) -> None:
    for scope in SCOPES:
        create_token(config, scope)


def read_token(config: Config, scope: str) -> str:
    """Read anew each time, so that replacing one takes effect at once. Empty if there is none."""
    try:
        return _path(config, scope).read_text().strip()
    except FileNotFoundError:
        return ""


def opens(config: Config, offered: str, scope: str) -> bool:
    """The admin token opens every scope."""
    return any(same(offered, read_token(config, each)) for each in {scope, "admin"})


def same(offered: str, secret: str) -> bool:
    return bool(secret) and hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def sign(key: str, text: str) -> str:
    """Empty without a key, which is the same as nothing."""
    return key and hmac.new(key.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def _path(config: Config, scope: str) -> Path:
    return config.state_dir / "tokens" / scope
