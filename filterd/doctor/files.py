"""Whether the daemon's user may use its files, and whether there is room for more."""

import contextlib
import os
import pwd
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from filterd.config import Config
from filterd.doctor.next_hops import used_next_hops
from filterd.doctor.result import CheckResult

_READ, _WRITE = os.R_OK, os.R_OK | os.W_OK
_LEAST_ROOM = 100 * 2**20
_COMFORTABLE = 5  # times the least


def check_permissions(config: Config, config_file: Path | None) -> Iterator[CheckResult]:
    """Changes the whole process's user for a moment, so no other thread may be running."""
    state, problems = config.state_dir, []
    owner = state.stat().st_uid if state.exists() else os.geteuid()
    user = _name(owner)
    if os.geteuid() not in (0, owner) and not os.access(state, _WRITE | os.X_OK):
        yield CheckResult("permissions", "failed", f"{state} belongs to {user}", f"run this as root or as {user}")
        return
    own, others = dict(_own_files(config)), dict(_other_files(config, config_file))
    with _acting_as(owner):
        user = _name(os.geteuid())
        for path, mode in (own | others).items():
            if not os.access(path, mode, effective_ids=True):
                detail = f"the user {user} cannot {'write to' if mode & os.W_OK else 'read'} {path}"
                remedy = f"make sure that it exists, and give {user} access to it and to the folders above it"
                if path in own:
                    remedy = f"run chown -R {user} and chmod -R u+rwX on {shlex.quote(str(state))}, and check its mount"
                problems.append(CheckResult("permissions", "failed", detail, remedy))
    secrets = [*state.glob("tokens/*"), *state.glob("filterd.sqlite")]
    if exposed := next((path for path in secrets if _is_open_to_all(path, state)), None):
        remedy = f"run chmod 700 {shlex.quote(str(state))}"
        problems.append(CheckResult("permissions", "warning", f"every user can read {exposed}", remedy))
    yield from problems or [CheckResult("permissions", "ok", f"the user {user} can use filterd's files")]


def check_disk(config: Config) -> Iterator[CheckResult]:
    folders = {_nearest_existing(folder).stat().st_dev: folder for folder in (*_maildirs(config), config.state_dir)}
    least = max(config.max_message_size, _LEAST_ROOM)
    for folder in folders.values():
        free = shutil.disk_usage(_nearest_existing(folder)).free
        detail = f"{free // 2**20:,} MiB are free for {folder}"
        if free < _COMFORTABLE * least:
            remedy = "free some space, or shorten `retention`; on a full disk, mail that must be stored is deferred"
            yield CheckResult("disk", "failed" if free < least else "warning", detail, remedy)
        else:
            yield CheckResult("disk", "ok", detail)


def _own_files(config: Config) -> Iterator[tuple[Path, int]]:
    """By name, since the folder may also hold backups or a volume's lost+found."""
    for pattern, mode in (("filterd.sqlite", _WRITE), ("*.lock", _READ), ("tokens/*", _READ), ("models", _WRITE)):
        yield from ((path, mode) for path in config.state_dir.glob(pattern))
    if config.state_dir.exists():
        yield config.state_dir, _WRITE | os.X_OK


def _other_files(config: Config, config_file: Path | None) -> Iterator[tuple[Path, int]]:
    hops = used_next_hops(config)
    read = [config_file, config.rules_dir, *(hop.tls.ca_file for hop in hops if hop.tls)]
    read += [path for each in config.listeners if each.tls for path in (each.tls.certificate, each.tls.key)]
    read += [path for account in config.feedback.imap for path in (account.password_file, account.ca_file)]
    if config.rules_dir:
        read += [path for path in config.rules_dir.glob("[!.]*") if path.suffix in (".txt", ".yaml", ".yml")]
    yield from ((path, _READ) for path in read if path)
    # A socket that is missing is the next hop's own failure.
    yield from ((hop.path, os.W_OK) for hop, _ in hops if hop.path and hop.path.is_socket())
    for maildir in _maildirs(config):
        yield from ((_nearest_existing(maildir / folder), _WRITE) for folder in ("new", ".Junk/new"))


def _maildirs(config: Config) -> list[Path]:
    return [hop.path for hop, _ in used_next_hops(config) if hop.protocol == "maildir" and hop.path]


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.exists(each))


def _is_open_to_all(path: Path, state: Path) -> bool:
    folders = [folder for folder in path.parents if folder.is_relative_to(state)]
    return bool(path.stat().st_mode & stat.S_IROTH) and all(each.stat().st_mode & stat.S_IXOTH for each in folders)


def _name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


@contextlib.contextmanager
def _acting_as(uid: int) -> Iterator[None]:
    """Root may do anything, which says nothing of the daemon."""
    if os.geteuid() != 0 or uid == 0:
        yield
        return
    try:
        account = pwd.getpwuid(uid)
        groups = [account.pw_gid, *os.getgrouplist(account.pw_name, account.pw_gid)]
    except KeyError:  # a container's user has only a number here
        groups = [uid]
    own_groups, own_group = os.getgroups(), os.getegid()
    try:
        os.setgroups(groups)
        os.setegid(groups[0])
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)
