"""These tests also run on PostgreSQL, from tests/integration."""

import contextlib
import logging
import time

import pytest

from filterd.config import parse_config
from filterd.daemon.expiry import expire
from filterd.feedback.learn import Via, learn
from filterd.feedback.sent import import_sent
from filterd.store import Database, held_search, history, quarantine, samples, senders, tables
from filterd.store.changes import Kind
from tests.store.conftest import location  # noqa: F401
from tests.store.test_store import entry, facts, held, held_ids
from tests.support.wire import message

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
START = 1_800_000_000


class Records:
    """A store, and the clock that it sees."""

    def __init__(self, database, config):
        self.database, self.config, self.now = database, config, START

    def add_one_of_each(self, name):
        history.append(self.database, [entry(name, self.now)])
        quarantine.hold(self.database, held(name, self.now), [b"one"])
        import_sent(self.database, self.config, [f"From: bob@example.org\nTo: {name}@example.net\n\nHi.\n".encode()])
        learn(self.database, self.config, [(message(name), True)], Via.COMMAND, "eve@example.org")

    def left_at(self, seconds):
        """History, held messages, senders and samples after an expiry at that time."""
        self.now = START + seconds
        expire(self.database, self.config)
        listed = (
            history.search(self.database, "", "", None, 9),
            held_search.read(self.database, held_ids(self.database)),
        )
        return [*map(len, (*listed, senders.list_senders(self.database, 0))), samples.count_samples(self.database).spam]

    def left_after_a_week_from(self, seconds):
        return [self.left_at(seconds + day * DAY) for day in (0, 2, 4, 6, 7)][-1]


@pytest.fixture
def records(location, tmp_path, monkeypatch):  # noqa: F811
    with contextlib.closing(Database(location)) as database:
        records = Records(database, parse_config({}, tmp_path))
        monkeypatch.setattr(time, "time", lambda: records.now)
        records.add_one_of_each("first")
        yield records


def test_each_kind_of_record_goes_at_its_own_age(records, caplog):
    caplog.set_level(logging.INFO)
    left = [records.left_after_a_week_from((days - 7) * DAY) for days in (13, 25, 40, 366, 731)]
    assert left == [[0] * gone + [1] * (4 - gone) for gone in range(5)]
    assert "expired 1 held messages, 0 samples" in caplog.text


def test_a_steady_clock_is_trusted_at_once(records, tmp_path, caplog):
    records.config = parse_config({"retention": {"quarantine": "90m"}}, tmp_path)
    assert [records.left_at(hours * HOUR)[1] for hours in (1, 2)] == [1, 0]
    assert "clock" not in caplog.text


@pytest.mark.parametrize("ahead", [40 * DAY, 5 * YEAR])
@pytest.mark.parametrize("checked_before", [True, False], ids=["checked", "from an earlier release"])
def test_a_clock_that_is_ahead_deletes_nothing(records, caplog, ahead, checked_before):
    if not checked_before:
        with records.database.transaction() as connection:
            connection.execute(tables.notes.delete())
    records.now += ahead
    records.add_one_of_each("second")
    assert [records.left_at(ahead + later) for later in (0, 5, DAY, YEAR)] == [[2] * 4] * 4
    assert "if the clock is wrong" in caplog.text


def test_what_was_stored_while_the_clock_was_ahead_is_dated_anew(records):
    records.now += 5 * YEAR
    records.add_one_of_each("second")
    assert records.left_at(HOUR) == [2] * 4
    assert history.find(records.database, "second")[0].time == START + HOUR
    assert max(facts(records.database, Kind.SENDER).values()) == START + HOUR
    assert max(value[2] for value in facts(records.database, Kind.REPORT).values()) == START + HOUR
    assert records.left_after_a_week_from(3 * YEAR) == [0] * 4


def test_what_was_stored_while_the_clock_was_behind_is_kept_its_full_time(records):
    assert records.left_at(-5 * YEAR) == [1] * 4
    records.add_one_of_each("second")
    assert records.left_at(HOUR) == [2] * 4


def test_a_clock_that_stays_behind_does_not_age_what_was_stored_before(records):
    records.left_after_a_week_from(-5 * YEAR)
    assert records.left_after_a_week_from(HOUR) == [1] * 4
