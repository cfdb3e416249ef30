"""What an earlier release stored opens whole. These tests also run on PostgreSQL, from tests/integration."""

import lzma
import time
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from filterd.store import Database, held_search, history, mail_counts, migrations, samples
from tests.store.test_store import held_ids
from tests.support.mailbox import prose, sample
from tests.support.site import GTUBE, Site
from tests.support.web import signed_in
from tests.support.wire import message, wait_for

FOREVER = dict.fromkeys(("feedback", "senders", "quarantine", "history"), "100000d")


def released(revision):
    return lzma.decompress((Path(__file__).parent / f"released/{revision}.sqlite.xz").read_bytes())


def as_released(location, folder, revision):
    """The released store's tables and rows, at that location."""
    file = location if isinstance(location, Path) else folder / "released.sqlite"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(released(revision))
    if file is location:
        return
    engines = [
        sa.create_engine(url, poolclass=sa.NullPool)
        for url in (f"sqlite:///{file}", location.replace("://", "+psycopg://"))
    ]
    with engines[0].connect() as source, engines[1].begin() as target:
        settings = Config(attributes={"connection": target})
        settings.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(settings, revision)
        (tables := sa.MetaData()).reflect(source)
        for table in tables.sorted_tables:
            target.execute(table.delete())
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)


@pytest.mark.parametrize("way", ["in place", "from a backup"])
@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_everything_is_found(location, tmp_path, sink, way, revision):
    started = time.time()
    site = Site(tmp_path, sink, retention=FOREVER, database=None if isinstance(location, Path) else location)
    if way == "in place":
        as_released(location, tmp_path, revision)
    else:
        site.run("database", "restore", backup := site.file("backup", released(revision)))
        assert backup.read_bytes() == released(revision)

    def reasons(content):
        (checked,) = site.records("check", site.file("one.eml", content), "--to", "ann@example.org")
        return checked["model"], {reason["name"] for reason in checked["reasons"]}

    before = [reasons(content) for content in (message(prose(1)), message(sender="zoe@example.net"), sample(7, True))]
    (model, _), database = site.records("model", "list"), Database(location)
    assert model["live"] and (model["ham"], model["spam"]) == (30, 30)
    is_stale = revision == "0001"  # its model was made for older features, and is rebuilt from the samples
    judge = "starter" if is_stale else model["id"]
    assert before == [(judge, {"MODEL", name}) for name in ("KNOWN_SPAM", "FAMILIAR_ADDRESS", "KNOWN_SPAM")]
    assert reasons(message(prose(1))) == before[0]
    assert samples.count_samples(database)[:2] == (30, 31)
    assert [(each["user"], each["correspondent"]) for each in site.records("senders", "list")] == [
        ("ann@example.org", "zoe@example.net")
    ]
    assert [
        (each.subject, each.recipient, each.action) for each in history.search(database, "ann@example.org", "", None, 9)
    ] == [
        ("Held", "Ann@example.org", "divert"),
        ("Delivered", "ann@example.org", "deliver"),
    ]
    assert len(history.search(database, "", "", None, 9)) == 4
    assert mail_counts.totals(database, "day", "example.org", 0)["verdict"] == {"ham": 2, "spam": 2}
    assert list(held_search.unannounced(database, time.time()).values()) == [held_ids(database, words="held gtube")] * 2
    assert not held_search.unannounced(database, started)
    database.close()

    (held,) = site.records("quarantine", "list", "--to", "bob@", "--from", "ann@example.net")
    assert (held["recipients"], held["score"], held["reasons"][0]["name"]) == (
        ["Ann@example.org", "bob@example.org"],
        1000,
        "GTUBE",
    )
    site.run("quarantine", "release", held["id"])
    assert [delivery.recipients for delivery in sink.received] == [held["recipients"]]
    assert sink.received[0].content.endswith(message(GTUBE, subject="Held"))
    with site.serving():
        entry = signed_in(site).get(f"/message/{held['id']}").text
        assert "GTUBE +1000.0" in entry and "released" in entry
        wait_for(lambda: not is_stale or reasons(message(prose(1)))[0] not in ("starter", model["id"]), seconds=120)
