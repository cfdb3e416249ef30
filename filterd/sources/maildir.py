"""Maildirs, with Maildir++ subfolders or nested ones."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from filterd.sources.item import Item
from filterd.sources.roles import Folder, Role, role_by_name

_OWN_FOLDERS = ("cur", "new", "tmp")
_HANDLED = re.compile("[SRPF]")  # seen, replied to, passed on or flagged


def is_maildir(path: Path) -> bool:
    return (path / "cur").is_dir() or (path / "new").is_dir()


def read_maildir(root: Path) -> Iterator[Item]:
    """Trash and Drafts are left out, unless one of them is `root`."""
    folders = [(_role(folder, root), folder) for folder in _folders(root)]
    for role, folder in sorted(folders, key=lambda entry: entry[0].value):
        if role is not Role.NEITHER or folder == root:
            yield from _messages(folder, Folder(role, folder != root, len(folders) > 1))


def _folders(folder: Path) -> Iterator[Path]:
    yield folder
    for child in sorted(folder.iterdir()):
        if child.name not in _OWN_FOLDERS and not child.is_symlink() and is_maildir(child):
            yield from _folders(child)


def _role(folder: Path, root: Path) -> Role:
    path = ".".join([root.resolve().name, *folder.relative_to(root).parts])
    if "&" in path:
        from imapclient import imap_utf7

        path = imap_utf7.decode(os.fsencode(path))
    return role_by_name(path.split(".")) or Role.KEPT


def _messages(path: Path, folder: Folder) -> Iterator[Item]:
    places = [place for place in (path / "cur", path / "new") if place.is_dir()]
    # A file's name starts with the time of its delivery.
    files = sorted((name, place) for place in places for name in os.listdir(place))
    for name, place in files:
        flags = name.partition(":2,")[2]
        if name.startswith(".") or "T" in flags:
            continue
        try:
            data = (place / name).read_bytes()
        except FileNotFoundError:  # a mail client has just moved it
            continue
        yield folder.item(str(place / name), data, seen=bool(_HANDLED.search(flags)))
