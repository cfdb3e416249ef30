"""Private files and folders. What root creates goes to the owner of the folder it is in, who has to use it."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path


def hand_over(file: int | Path, folder: Path) -> None:
    if os.geteuid() == 0:
        owner = folder.stat()
        os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=isinstance(file, int))


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        hand_over(folder, folder.parent)


def make_private_if_empty(folder: Path) -> None:
    """A folder that already holds other things may be shared on purpose; our files are private either way."""
    with contextlib.suppress(OSError):
        if not any(folder.iterdir()) and not folder.stat().st_mode & stat.S_ISVTX:
            folder.chmod(0o700)


def create_file(path: Path, content: bytes = b"", *, replace: bool = False) -> None:
    """Make the file appear whole or not at all. One that is already there stays, unless `replace`."""
    if path.exists() and not replace:
        return
    make_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            hand_over(descriptor, path.parent)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        with contextlib.suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
