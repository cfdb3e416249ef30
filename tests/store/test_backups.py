"""Copies that are cut short, and stores that are damaged."""

import contextlib
import random
import resource
import signal
import sqlite3
import subprocess
import sys

import pytest

from filterd.store import Database, StoreError, models, quarantine, samples
from tests.store.test_released import released
from tests.store.test_store import delete_copies, held
from tests.support.site import Site

# The command, which sends itself the signal once it has copied some rows.
SIGNALLED = """
import contextlib, os, sys
from filterd.cli import database, main
number = int(sys.argv.pop(1))
database.with_status = lambda _: contextlib.nullcontext(lambda _: os.kill(os.getpid(), number))
main.main()
"""


@pytest.fixture
def store(site):
    with contextlib.closing(Database(site.home / "state/filterd.sqlite")) as database:
        quarantine.hold(database, held(), [random.Random(1).randbytes(1_000_000)])
    return database.path


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups/backup.sqlite"


def with_room(size, command):
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}
    return subprocess.run(command, capture_output=True, text=True, **limited)


def refusal_to_restore(backup):
    other = Site(backup.parent.parent / "other")
    done = other.attempt("database", "restore", backup)
    assert done.returncode == 1 and not (other.home / "state/filterd.sqlite").exists()
    return done.stderr


@pytest.mark.parametrize("room", [500_000, None], ids=["for the rows", "for the checkpoint"])
def test_a_copy_without_room_leaves_no_file(site, store, backup, room):
    room = room or store.stat().st_size - 4096
    done = with_room(room, site.command("database", "copy", backup))
    assert done.returncode == 1 and f"database {backup}: " in done.stderr
    assert list(backup.parent.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_copy_that_is_stopped_leaves_nothing_that_restores(site, store, backup, number):
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), *site.command("database", "copy", backup)[1:]]
    assert subprocess.run(command, capture_output=True).returncode != 0
    assert not backup.exists()
    if number == signal.SIGKILL:
        assert "cut short" in refusal_to_restore(min(backup.parent.iterdir()))
    else:
        assert list(backup.parent.iterdir()) == []


def test_the_bare_tables_that_an_earlier_release_left_are_no_backup(backup):
    backup.write_bytes(released("0001"))
    with contextlib.closing(sqlite3.connect(backup)) as connection, connection:
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table not in ("clock", "alembic_version"):
                connection.execute(f"DELETE FROM {table}")
    assert f"{backup} is empty" in refusal_to_restore(backup)


def test_the_whole_backup_of_an_empty_store_restores(site, backup, tmp_path):
    with contextlib.closing(Database(site.home / "state/filterd.sqlite")) as database:
        models.live_version(database)
    backup.touch()
    site.run("database", "copy", backup)
    assert "Copied" in Site(tmp_path / "other").run("database", "restore", backup)


@pytest.mark.parametrize("missing", [100, 8192])
def test_a_backup_that_lost_its_end_is_refused(site, store, backup, missing):
    site.run("database", "copy", backup)
    backup.write_bytes(backup.read_bytes()[:-missing])
    assert str(backup) in refusal_to_restore(backup)


def test_the_log_of_a_store_that_was_removed_is_not_applied_to_the_restored_one(site, store, backup):
    site.run("database", "copy", backup)
    with contextlib.closing(Database(store)) as database:
        delete_copies(database, "m1", *held().recipients)
        stale = (log := store.with_name("filterd.sqlite-wal")).read_bytes()
    store.unlink()
    log.write_bytes(stale)
    site.run("database", "restore", backup)
    assert [each["id"] for each in site.records("quarantine", "list")] == ["m1"]


def test_a_damaged_page_is_blamed_on_the_store_that_has_it(site, store, backup):
    with store.open("r+b") as file:
        file.seek(store.stat().st_size // 2)
        file.write(b"\xff" * 8192)
    done = site.attempt("database", "copy", backup)
    assert done.returncode == 1 and f"database {store}: " in done.stderr and "it is damaged" in done.stderr
    assert str(backup) not in done.stderr and not backup.exists()


def test_a_damaged_sample_does_not_stop_a_retrain(site):
    store = site.file("state/filterd.sqlite", released("0001"))
    with contextlib.closing(Database(store)) as database:
        samples.count_samples(database)
        with database.transaction() as connection:
            id = connection.exec_driver_sql("SELECT min(id) FROM samples").scalar_one()
            connection.exec_driver_sql("UPDATE sample_data SET deflated = x'00' WHERE id = ?", (id,))
            connection.exec_driver_sql("UPDATE labels SET reach_alone = NULL WHERE sample_id = ?", (id,))
    done = site.attempt("retrain", "--force")
    assert "Promoted" in done.stdout and f"sample {id} is damaged" in done.stderr
    assert id in {each["id"] for each in site.records("feedback", "list")}


def test_a_held_message_that_lost_a_part_is_not_released(site, sink):
    with contextlib.closing(Database(site.home / "state/filterd.sqlite")) as database:
        quarantine.hold(database, held(), [b"on"])
    assert "m1 is damaged" in site.attempt("quarantine", "release", "m1").stderr
    assert sink.received == []


def test_a_job_whose_lock_file_was_removed_commits_nothing(database, location):
    with database.exclusive("retrain"), pytest.raises(StoreError, match="lost its lock"):
        location.with_name("retrain.lock").unlink()
        models.promote(database, "v1", {}, b"data", 1)
    assert models.live_version(database) == "starter"


def test_a_configuration_that_cannot_be_written_whole_is_not_written(tmp_path):
    path = tmp_path / "config.yaml"
    done = with_room(1000, [sys.executable, "-m", "filterd", "config", "init", "-c", path])
    assert done.returncode == 1 and str(path) in done.stderr and not path.exists()
