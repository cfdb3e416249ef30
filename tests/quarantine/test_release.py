import pytest

from filterd.config import load_config
from filterd.quarantine.release import ReleaseError, release
from filterd.store import Database, StoreError, quarantine
from tests.store.test_store import held_ids
from tests.support.site import GTUBE
from tests.support.wire import message


def test_a_release_that_cannot_be_recorded_says_who_has_the_message(site, monkeypatch):
    def fail(*_):
        raise StoreError("disk is full")

    site.settings["actions"] = {"divert": 50}
    with site.serving():
        site.deliver(message(GTUBE))
    database = Database.of(config := load_config(site.home / "config.yaml"))
    monkeypatch.setattr(quarantine, "remove_copies", fail)
    with pytest.raises(ReleaseError, match=r"went to bob@example\.org, so do not release it .* disk is full"):
        release(database, config, held_ids(database)[0])
    assert len(site.sink.received) == 1
