"""Telling what a SOURCE is, and handing it to the right reader."""

import contextlib
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from filterd.sources.index import is_index, read_index
from filterd.sources.item import Item, SourceError
from filterd.sources.maildir import is_maildir, read_maildir
from filterd.sources.mbox import read_mbox
from filterd.sources.numeric import NumericTable, find_numeric_layout, read_numeric
from filterd.sources.roles import Folder, Role, role_by_name
from filterd.sources.table import find_layout, read_table

FORMATS = ("message", "mbox", "maildir", "folder", "index", "csv", "tsv", "numeric")

_SAMPLE_BYTES = 256 * 1024
_MBOX_START = re.compile(rb"From (?! *:).*\n(?:>From .*\n)?[!-9;-~]+:")
_FIRST_FIELD = re.compile(rb"[\w-]+:")
_NOT_MAIL = re.compile(rb"PK\x03\x04|%PDF|\xd0\xcf\x11\xe0|\xfd7zXZ|BZh\d1AY|!BDN|\x28\xb5\x2f\xfd|(?s:.{257})ustar")
_INDEX_FILE = re.compile(r"\..*|.*\.msf|dovecot[.-].*")  # what mail programs keep beside the mail


def read_source(source: str, format: str | None = None) -> Iterator[Item]:
    """The messages of a SOURCE, one at a time. `format` is one of FORMATS, and is worked out if not given."""
    if is_url(source):
        from filterd.sources.imap import read_imap

        yield from read_imap(source, None, None, {})
    elif source != "-" and os.path.isdir(source):
        if format not in (None, "maildir", "folder"):
            raise SourceError(f"{source} is a folder, so it cannot be read as {format}; leave out --format")
        if format == "maildir" and not is_maildir(Path(source)):
            raise SourceError(f"{source} is not a Maildir, having neither cur nor new; leave out --format")
        yield from _read_folder(Path(source), [Path(source).resolve().name], format != "folder")
    else:
        with _opened(source) as file:
            yield from _read_file(file, source, format or _format_of(file, source))


def read_numeric_source(source: str, format: str | None, features: list[str] | None = None) -> NumericTable | None:
    """The table, if the SOURCE is a numeric one. A pipe can be read only once, so it must be declared to be one."""
    if format != "numeric" and (format not in (None, "csv", "tsv") or not os.path.isfile(source)):
        return None
    with _opened(source) as file:
        if format != "numeric" and _format_of(file, source) != "numeric":
            return None
        layout = find_numeric_layout(_first_lines(file))
        return read_numeric(_as_text(file), source, layout, features)


def is_url(source: str) -> bool:
    return source.lower().startswith(("imap://", "imaps://"))


def _read_file(file: BinaryIO, source: str, format: str) -> Iterator[Item]:
    if format == "message":
        yield Item(source, file.read())
    elif format == "mbox":
        yield from read_mbox(file, source, Folder(role_by_name([_mailbox_name(source)])))
    elif format == "index":
        yield from read_index(_as_text(file), source, Path(source).parent)
    elif format in ("csv", "tsv"):
        layout = find_layout(_first_lines(file))
        yield from read_table(_as_text(file), source, layout)
    elif format == "numeric":
        raise SourceError(
            f"{source} holds numbers, not mail; only `filterd evaluate` reads it (piped: --format numeric)"
        )
    else:
        raise SourceError(f"{source} is a file, so it cannot be read as a {format}; leave out --format")


def _read_folder(folder: Path, names: list[str], maildirs: bool) -> Iterator[Item]:
    if maildirs and is_maildir(folder):
        for item in read_maildir(folder):
            yield replace(item, in_subfolder=True, may_be_sent=item.sent) if len(names) > 1 else item
        return
    here = _folder_named(names)
    for entry in sorted(os.scandir(folder), key=lambda entry: _natural_order(entry.name)):
        if _INDEX_FILE.fullmatch(entry.name) or role_by_name([_mailbox_name(entry.name)]) is Role.NEITHER:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _read_folder(Path(entry.path), [*names, _mailbox_name(entry.name)], maildirs)
        elif entry.is_file() and entry.stat().st_size:
            with _opened(entry.path) as file:
                format = _guess(file, entry.path)
                if format == "mbox":
                    yield from read_mbox(file, entry.path, _folder_named([*names, _mailbox_name(entry.name)]))
                elif format == "message":
                    yield here.item(entry.path, file.read(), seen=True)


def _folder_named(names: list[str]) -> Folder:
    """Folders such as 2026/01 only sort the mail, while ham and spam are mail folders of their own."""
    role = role_by_name(names)
    stands_apart = role is not role_by_name(names[:1])
    return Folder(role, stands_apart, stands_apart)


def _natural_order(name: str) -> list[str]:
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def _mailbox_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".gz").removesuffix(".mbox").removesuffix(".sbd")


def _format_of(file: BinaryIO, source: str) -> str:
    format = _guess(file, source)
    if format == "empty":
        raise SourceError(f"{source} is empty; give a message, a mailbox or a table")
    if format == "binary":
        raise SourceError(f"{source} is not mail or text; unpack it, or export it as mbox or CSV")
    return format


def _guess(file: BinaryIO, source: str) -> str:
    start = file.read(512)
    file.seek(0)
    suffix = os.path.splitext(source.lower().removesuffix(".gz"))[1]
    if _NOT_MAIL.match(start):
        return "binary"
    if suffix == ".mbox" or (_MBOX_START.match(start) and suffix not in (".eml", ".csv", ".tsv")):
        return "mbox"
    if not start:
        return "empty"
    if suffix == ".eml" or (_FIRST_FIELD.match(start) and suffix not in (".csv", ".tsv")):
        return "message"
    lines = _first_lines(file)
    if is_index(lines, Path(source).parent):
        return "index"
    if find_numeric_layout(lines):
        return "numeric"
    is_table = suffix in (".csv", ".tsv") or b"\0" in start[:8] or find_layout(lines)
    return "csv" if is_table else "message"


def _first_lines(file: BinaryIO) -> list[str]:
    sample = file.read(_SAMPLE_BYTES)
    file.seek(0)
    return io.StringIO(sample.decode("utf-8-sig", "replace"), newline="").readlines()[:2000]


def _as_text(file: BinaryIO) -> TextIO:
    return io.TextIOWrapper(file, encoding="utf-8-sig", newline="")


@contextlib.contextmanager
def _opened(source: str) -> Iterator[BinaryIO]:
    """The file or standard input, uncompressed and seekable."""
    try:
        with contextlib.ExitStack() as stack:
            file = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
            if source == "-" or not file.seekable():
                piped, file = file, cast(BinaryIO, stack.enter_context(tempfile.SpooledTemporaryFile(2**24)))
                shutil.copyfileobj(piped, file)
                file.seek(0)
            is_gzipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield cast(BinaryIO, stack.enter_context(gzip.open(file))) if is_gzipped else file
    except UnicodeDecodeError:
        raise SourceError(f"{source} is not UTF-8 text; save it again as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SourceError(f"{source} is a damaged gzip file ({error}); get a whole copy") from None
    except OSError as error:
        raise SourceError(f"cannot read {source}: {error.strerror}; check the path and its permissions") from None
