import re
import time
from urllib.parse import urlencode

import pytest

from filterd.config import load_config
from filterd.quarantine.digest import send_digests
from filterd.quarantine.links import make_key, renew_secret
from filterd.store import Database, held_search, lists
from tests.support.site import GTUBE, reasons
from tests.support.web import Visitor, digest_links
from tests.support.wire import Client, message, wait_for

ANN, JOANN = "ann@example.org", "joann@example.org"


class Users:
    def __init__(self, site):
        self.site, self.config = site, load_config(site.home / "config.yaml")
        self.database, self.visitor = Database.of(self.config), Visitor(self.config.digest.url)

    def hold(self, subject, *recipients, sender="shop@example.net"):
        with Client(self.site.port) as client:
            assert (
                client.send(
                    message(f"{GTUBE}Text of {subject}.\n", subject, sender, "list@example.net"), sender, recipients
                )
                == 250
            )
            return re.search(r"filterd id (\w+)", client.text)[1]

    def url(self, user, /, **query):
        return "?" + urlencode({"key": make_key(self.database, self.config, user), **query})

    def state(self):
        held = held_search.read(self.database, held_search.find_ids(self.database, held_search.EVERYTHING))
        return held, lists.read_entries(self.database), len(self.site.sink.received)


@pytest.fixture
def users(site, console):
    users = Users(site)
    yield users
    users.database.close()


def test_opening_links_changes_nothing_and_releasing_delivers_one_copy_once(site, users):
    users.hold("Wanted", "Cy+shop@example.org", "dee@example.org")
    list(send_digests(users.config, time.time()))
    own, everything = digest_links(next(each for each in site.sink.received if "cy@" in each.recipients[0]).content)
    site.sink.received.clear()
    before = users.state()
    for url in (own, everything, f"{own}&action=release", f"{own}&action=block&entry=shop@example.net"):
        page = users.visitor.get(url)
        assert page.status == 200 and "Wanted" in page.text and "dee@" not in page.source
    assert users.state() == before
    for _ in range(2):
        assert "has been released to your mailbox" in users.visitor.press(page, "Release to").text
    assert "has been released" in users.visitor.get(own).text
    assert [each.recipients for each in site.sink.received] == [["Cy+shop@example.org"]]
    assert "Wanted" in users.visitor.get(users.url("dee@example.org")).text
    assert [(each["user"], each["label"]) for each in site.records("feedback", "list")] == [("cy@example.org", "ham")]


def test_a_user_allows_and_blocks_for_themselves(site, users):
    page = users.visitor.get(users.url(ANN, id=users.hold("Offer", ANN, sender="offers@example.com")))
    blocked = users.visitor.press(page, "Block this", scope="")
    content = message(sender="offers@example.com")
    wait_for(lambda: "BLOCKED_SENDER" in reasons(site.deliver(content, recipients=[ANN])))
    assert "BLOCKED_SENDER" not in reasons(site.deliver(content, recipients=[JOANN]))
    assert "is blocked" not in users.visitor.press(blocked, "Undo").text
    assert "offers@example.com is allowed" in users.visitor.press(page, "Release, and allow").text
    assert "only the postmaster" in users.visitor.press(blocked, "Allow", entry="0.0.0.0/0").text
    assert [each[:3] for each in lists.read_entries(users.database)] == [(ANN, "offers@example.com", "allow")]


@pytest.mark.parametrize(
    "other", [JOANN, "ann@example.org.example", "an_@example.org", "%@example.org", "example.org", "@example.org"]
)
def test_one_user_reaches_nothing_of_anothers(users, other):
    secret, released = users.hold("Private", ANN), users.hold("Private too", ANN)
    users.visitor.post(users.url(ANN), {"action": "release and allow", "id": released, "entry": "friend@example.com"})
    before, visitor = users.state(), users.visitor
    for id in (secret, released, "0" * 20):
        pages = [visitor.get(users.url(other, id=id, user=ANN, recipient=ANN))]
        pages += [
            visitor.post(users.url(other), {"action": action, "id": id, "entry": "friend@example.com"})
            for action in ("release", "release and allow")
        ]
        assert all("no longer held" in page.text and "Private" not in page.text for page in pages)
    page = visitor.post(users.url(other), {"action": "remove", "entry": "friend@example.com", "scope": ANN})
    assert "0 messages held" in page.text and "is allowed" not in page.text
    if "@" not in other[1:]:  # or it would be the list of a domain, or of the site
        visitor.post(users.url(other), {"action": "block", "entry": "friend@example.com"})
    assert users.state() == before


def test_a_key_that_was_changed_has_expired_or_was_ended_opens_nothing(users, monkeypatch):
    id = users.hold("Private", ANN)
    good, other = (make_key(users.database, users.config, user).split(".") for user in (ANN, JOANN))
    keys = [[other[0], good[1], other[2]], [str(int(good[0]) + 1), *good[1:]], good[:2], [*good[:2], ""], ["é"], []]
    then = time.time() - 14 * 86400 - 1
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda: then)
        keys.append([make_key(users.database, users.config, ANN)])
    before = users.state()
    for key in [*keys, good]:
        if key is good:
            assert users.visitor.get("", key=".".join(key), id=id).status == 200
            renew_secret(users.database)
        url = "?" + urlencode({"key": ".".join(key), "id": id})
        for page in (users.visitor.get(url), users.visitor.post(url, {"action": "release", "id": id})):
            assert page.status == 403 and "Private" not in page.text
    assert users.state() == before


def test_the_two_addresses_open_nothing_of_each_other(site, console, users):
    users.visitor.cookies = console.cookies
    for path in ("/", "/metrics", "/quarantine", "/api/check", "/login"):
        assert users.visitor.get(path).status == 403
    assert Visitor(site.url).get("/quarantine" + users.url(ANN)).status == 401
