"""Files, the disk, the store, the model, and silence where mail should arrive."""

import contextlib
import os
import pwd
import shutil
import sqlite3
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from filterd.config import parse_config
from filterd.doctor.arrivals import check_feedback, check_outgoing
from filterd.doctor.store import check_model
from filterd.feedback.learn import Via, learn
from filterd.store import Database, models
from tests.support.mailbox import prose
from tests.support.site import Site
from tests.support.wire import message

BUSY, QUIET = Counter(filterd_messages_total=5000), Counter(filterd_messages_total=50)


@pytest.fixture
def site(sink):
    """In a folder that other users can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Site(folder, sink)


@pytest.fixture
def config(site):
    return parse_config(site.settings, site.home)


@pytest.fixture
def database(config):
    with contextlib.closing(Database.of(config)) as database:
        models.live_version(database)
        yield database


def statuses(results):
    return [each.status for each in results]


def skip_days(monkeypatch, days):
    later = time.time() + days * 86400
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_tests_with_the_daemons_rights_and_leaves_nothing_behind(site, examine, database):
    def files():
        return {path: (path.owner(), path.is_file() and path.read_bytes()) for path in state.rglob("*")}

    database.close()
    state, uid = site.home / "state", pwd.getpwnam("nobody").pw_uid
    site.file("config.yaml", "").chmod(0o644)
    for path in (state, *state.rglob("*")):
        os.chown(path, uid, -1)
    (state / "lost+found").mkdir(0o700)
    before = files()
    assert statuses(examine("permissions", "store", "model")) == ["ok"] * 3
    assert files() == before

    os.chown(state / "filterd.sqlite", 0, 0)
    (site.home / "config.yaml").chmod(0o600)
    own, other = examine("permissions")
    assert "nobody cannot write to" in own.detail and "chown -R nobody" in own.remedy
    assert other.detail.endswith(f"cannot read {site.home}/config.yaml") and os.geteuid() == 0


def test_a_store_that_everyone_can_read_is_a_warning(site, examine, database):
    database.path.chmod(0o644)
    assert statuses(examine("permissions")) == ["ok"]
    database.path.parent.chmod(0o755)
    assert statuses(examine("permissions")) == ["warning"]


@pytest.mark.parametrize(("megabytes", "status"), [(50, "failed"), (300, "warning"), (600, "ok")])
def test_free_space(examine, monkeypatch, megabytes, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=megabytes * 2**20))
    assert statuses(examine("disk")) == [status]


@pytest.mark.parametrize(
    ("revision", "status", "remedy"), [("0001", "warning", "restart"), ("9999", "failed", "upgrade")]
)
def test_another_releases_store_is_named_and_not_migrated(examine, database, revision, status, remedy):
    with contextlib.closing(sqlite3.connect(database.path, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = ?", [revision])
        (result,) = examine("store", "model")
        assert connection.execute("SELECT version_num FROM alembic_version").fetchall() == [(revision,)]
    assert result.status == status and remedy in result.remedy


def test_a_damaged_store_fails(site, examine):
    site.file("state/filterd.sqlite", "not a database, " * 100)
    (result,) = examine("store")
    assert result.status == "failed" and "backup" in result.remedy


def test_a_model_is_stale_only_once_feedback_has_waited(config, database, monkeypatch):
    learn(database, config, [(message(prose(number)), number % 2 == 0) for number in range(100)], Via.COMMAND, "")
    assert statuses(check_model(config, database)) == ["ok"]
    skip_days(monkeypatch, 40)
    (result,) = check_model(config, database)
    assert result.status == "warning" and "100 labelled messages" in result.detail


def test_a_damaged_model_is_a_warning(config, database):
    models.promote(database, "broken", {}, b"no model", time.time())
    (result,) = check_model(config, database)
    assert (result.status, result.detail) == ("warning", "broken is damaged, so starter judges instead")


def test_silence_is_an_alarm_only_on_a_busy_site_that_should_have_heard(site, config, database, monkeypatch):
    assert statuses(check_feedback(database, BUSY)) == statuses(check_outgoing(config, database, BUSY)) == ["note"]
    site.settings["listeners"][0]["role"] = "outbound"
    outbound = parse_config(site.settings, site.home)
    assert [statuses(check_outgoing(outbound, database, mail)) for mail in (QUIET, BUSY)] == [["note"], ["warning"]]

    learn(database, config, [(message(prose(1)), True)], Via.API, "bob@example.org")
    assert statuses(check_feedback(database, BUSY)) == ["ok"]
    skip_days(monkeypatch, 40)
    assert [statuses(check_feedback(database, mail)) for mail in (QUIET, BUSY)] == [["ok"], ["warning"]]
