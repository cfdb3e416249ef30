"""Connections to SQLite or PostgreSQL, behind one interface."""

import contextlib
import fcntl
import importlib
import itertools
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.exc import SQLAlchemyError

from filterd.config import Config
from filterd.config.ownership import create_file, make_private_if_empty
from filterd.store import postgresql
from filterd.store.tables import REVISION

T = TypeVar("T")
LOCK_WAIT_SECONDS = 10
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_DAMAGE_REMEDY = "it is damaged, or is not filterd's; check the path, or turn to a whole backup"


class StoreError(Exception):
    """The store cannot do what was asked. The text is one line that names the cause and the remedy."""


class Database:
    """Connects on first use, and with `migrate` brings the schema up to date then."""

    def __init__(self, location: str | Path, *, migrate: bool = True) -> None:
        self.path = location if isinstance(location, Path) else None
        self._migrate, self._checked, self._inode = migrate, False, 0
        self._claims: dict[str, Callable[[], bool]] = {}
        if self.path:
            self.name = str(self.path)
            self._engine = create_engine(
                URL.create("sqlite", database=self.name),
                connect_args={"timeout": LOCK_WAIT_SECONDS},
                max_overflow=-1,
            )
            event.listen(self._engine, "connect", _tune_sqlite)
        else:
            self.name, parameters = postgresql.read_url(str(location))
            self._engine = create_engine(
                "postgresql+psycopg://", connect_args=parameters, pool_pre_ping=True, pool_size=2, pool_timeout=10
            )
            event.listen(self._engine, "connect", partial(postgresql.limit_lock_waits, LOCK_WAIT_SECONDS))

    @classmethod
    def of(cls, config: Config, *, migrate: bool = True) -> Self:
        if migrate:
            make_private_if_empty(config.state_dir)
        return cls(config.database or config.state_dir / "filterd.sqlite", migrate=migrate)

    def exists(self) -> bool:
        """Whether anything was ever stored. Creates nothing."""
        if self.path and not self.path.exists():
            return False
        with self._translating(), self._engine.connect() as connection:
            return _revision(connection) is not None

    def is_outdated(self) -> bool:
        with self._translating(), self._engine.connect() as connection:
            return (_revision(connection) or REVISION) < REVISION

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._translating():
            self._prepare()
            with self._engine.begin() as connection:
                yield connection
                for job, is_held in list(self._claims.items()):
                    if not is_held():
                        raise StoreError(f"database {self.name}: the {job} lost its lock and stopped; run it again")

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For several reads that must see one moment."""
        with self.transaction() as connection:
            connection.exec_driver_sql("BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextlib.contextmanager
    def exclusive(self, job: str) -> Iterator[bool]:
        """Yield whether this process alone, on any node, now does `job`. The claim ends with the process.

        Should it be lost, no further transaction commits, since another process may have taken over.
        """
        lock = (
            _file_lock(self.path.with_name(f"{job}.lock")) if self.path else postgresql.advisory_lock(self._engine, job)
        )
        with self._translating(), lock as is_held:
            if not is_held:
                yield False
                return
            self._claims[job] = is_held
            try:
                yield True
            finally:
                del self._claims[job]

    def page_size(self) -> int:
        with self._translating(), self._engine.connect() as connection:
            return int(connection.exec_driver_sql("PRAGMA page_size").scalar_one())

    def write_to_file(self, path: Path) -> None:
        """Copy an SQLite database as it is, whatever its schema."""
        with self._translating(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            # The driver's first line alone: SQLAlchemy's own text quotes the parameters, which hold mail.
            original = getattr(error, "orig", None) or error
            cause = str(original).strip().partition("\n")[0]
            code = getattr(original, "sqlite_errorname" if self.path else "sqlstate", None) or ""
            if code.startswith(_DAMAGE_CODES):
                remedy = _DAMAGE_REMEDY
            elif self.path:
                remedy = "check its permissions, the free space and who else has it open"
            else:
                remedy = "check the server"
            raise StoreError(f"database {self.name}: {cause}; {remedy}") from error
        except json.JSONDecodeError as error:
            raise StoreError(f"database {self.name}: a row cannot be read; {_DAMAGE_REMEDY}") from error

    def _prepare(self) -> None:
        if self._checked:
            # SQLite would go on writing to a file that is gone, and mail held there would be lost.
            if self._file_inode() != self._inode:
                raise StoreError(f"database {self.name} was moved or replaced while in use; restart filterd")
            return
        if self.path and self._migrate:
            try:
                create_file(self.path)
            except OSError as error:
                raise StoreError(f"cannot create {self.path}: {error.strerror}; check the folder") from error
        with self._engine.connect() as connection:
            revision = _revision(connection)
            if revision and revision > REVISION:
                raise StoreError(f"database {self.name} was written by a newer filterd; upgrade this one")
            if revision != REVISION and self._migrate:
                from filterd.store.migrations import upgrade

                if not (revision or self.path):
                    self._check_encoding(connection)
                upgrade(connection)
        self._inode = self._file_inode()
        self._checked = True

    def _check_encoding(self, connection: Connection) -> None:
        if (encoding := connection.scalar(text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
            raise StoreError(
                f"database {self.name}: {encoding} cannot hold mail in every script; "
                "create it with --encoding UTF8 --template template0"
            )

    def _file_inode(self) -> int:
        with contextlib.suppress(OSError):
            return self.path.stat().st_ino if self.path else 0
        return 0


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # FULL: a quarantined message must survive a power cut once it is acknowledged.
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864")


@contextlib.contextmanager
def _file_lock(path: Path) -> Iterator[Callable[[], bool] | None]:
    """If the lock is free, yield a function that says whether it is still held."""
    create_file(path)
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            claimed = True
        except BlockingIOError:
            claimed = False
        yield (lambda: os.fstat(file.fileno()).st_nlink > 0) if claimed else None


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, adding: bool = False) -> None:
    """Where a row exists, the new values replace its own or, with `adding`, are added to them."""
    if rows:
        statement = importlib.import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
        changed = {name: statement.excluded[name] for name in rows[0] if not table.c[name].primary_key}
        if adding:
            changed = {name: table.c[name] + value for name, value in changed.items()}
        connection.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=changed), rows)


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
