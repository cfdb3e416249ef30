"""Copy a whole store, between any two databases."""

import contextlib
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import LargeBinary, Table, delete, insert, select

from filterd.config.ownership import drafting, make_folder
from filterd.store import tables
from filterd.store.changes import Kind, new_epoch
from filterd.store.database import Database, StoreError
from filterd.store.notes import write_note

_USERS_DATA = (
    *(select(1).select_from(table) for table in (tables.samples, tables.senders, tables.quarantine, tables.models)),
    select(1).where(tables.facts.c.kind == Kind.LISTED, tables.facts.c.value.is_not(None)),
)


def copy_store(source: Database, target: Database, progress: Callable[[str], None]) -> int:
    """All or nothing, from one moment of the source. The target must hold nothing that users stored."""
    if source.name == target.name:
        raise StoreError(f"{target.name} is the store itself; name another place")
    if not source.exists():
        raise StoreError(f"{source.name} holds no filterd data; check the path or the configuration")
    path = target.path and target.path.resolve()
    if not path or (path.exists() and (path.stat().st_size or not path.is_file())):
        return _fill(source, target, progress)
    with drafting(path, replace=path.exists()) as file, _standing_in(target, Path(file.name)) as draft:
        count = _fill(source, draft, progress)
        with draft.transaction() as connection:
            # Closing does this too, but would keep a full disk to itself.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        for suffix in ("-wal", "-shm"):  # those of a file that is gone would be applied to this one
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    return count


def _fill(source: Database, target: Database, progress: Callable[[str], None]) -> int:
    count = 0
    with target.transaction() as writer, contextlib.closing(_read_rows(source)) as batches:
        if any(writer.scalar(query.limit(1)) for query in _USERS_DATA):
            raise StoreError(f"{target.name} already holds data; copy into an empty database")
        for table in tables.metadata.sorted_tables:
            writer.execute(delete(table))
        for table, rows in batches:
            writer.execute(insert(table), rows)
            count += len(rows)
            progress(f"Copying {table.name}: {count} rows so far")
        new_epoch(writer)
        write_note(writer, "copied whole", True)  # so even the copy of an empty store has a row to show for it
    return count


def _read_rows(source: Database) -> Generator[tuple[Table, list[dict[str, Any]]]]:
    """A generator, so that an error in reading is the source's and one in writing is the target's."""
    with source.snapshot() as reader:
        for table in tables.metadata.sorted_tables:
            bulky = any(isinstance(column.type, LargeBinary) and not column.nullable for column in table.c)
            # The target numbers the history's rows itself, so that its counter goes on from the last.
            serial = table.autoincrement_column
            query = select(*(column for column in table.c if column is not serial)).order_by(serial)
            rows = reader.execute(query.execution_options(yield_per=50 if bulky else 5000)).mappings()
            for batch in rows.partitions():
                yield table, [dict(row) for row in batch]


@contextlib.contextmanager
def opened_backup(backup: Database, folder: Path) -> Iterator[Database]:
    """An older release's backup file is migrated in a scratch copy, so that it stays of use to that release."""
    with contextlib.ExitStack() as stack:
        stack.callback(backup.close)
        if backup.exists():
            _check_length(backup)
            if backup.path and backup.is_outdated():
                make_folder(folder)
                path = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)), "backup.sqlite")
                backup.write_to_file(path)
                backup = stack.enter_context(_standing_in(backup, path))
            _check_filled(backup)
        yield backup


def _check_length(backup: Database) -> None:
    """SQLite notices that pages are missing, but reads the lost end of the last one as zeros."""
    if backup.path and backup.path.stat().st_size % backup.page_size():
        raise StoreError(f"{backup.name} was cut short; restore another backup")


def _check_filled(backup: Database) -> None:
    """A copy makes the tables first, and then adds all their rows or none."""
    queries = [select(1).select_from(table) for table in tables.metadata.sorted_tables if table is not tables.clock]
    with backup.transaction() as connection:
        if not any(connection.scalar(query.limit(1)) for query in queries):
            raise StoreError(f"{backup.name} is empty, as a copy is that was cut short; restore another backup")


@contextlib.contextmanager
def _standing_in(database: Database, path: Path) -> Iterator[Database]:
    """A working file, whose errors bear the name that the operator knows."""
    with contextlib.closing(Database(path)) as working:
        working.name = database.name
        yield working
