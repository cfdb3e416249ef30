import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from email import message_from_bytes

import pytest

from filterd.config import ConfigError, parse_config
from filterd.quarantine.digest import digest_period, last_due, send_digests
from filterd.store import Database, quarantine
from filterd.store.quarantine import Held, HeldCopy, owner_of
from tests.support.site import GTUBE
from tests.support.web import digest_links, digest_text, signed_in
from tests.support.wire import free_port, message, wait_for

PAGES = {"http": "127.0.0.1:9826", "url": "https://mail.example.org/held/"}


class Office:
    def __init__(self, folder, sink):
        self.folder, self.sink, self.count = folder, sink, 0
        self.database = Database.of(parse_config({}, folder))

    def hold(self, subject, recipient="ann@example.org", score=12.0, reason="MODEL", name="", when=None):
        self.count += 1
        copies = [HeldCopy(recipient, score, [(reason, score, "")], owner_of(recipient))]
        known = (f"{self.count:020X}", when or time.time(), "s@example.net", "a@example.net", subject, 3)
        quarantine.hold(self.database, Held(*known, {"listener": ""}, copies, name), [b"one"])

    def send(self, before=None, **digest):
        """Returns the new deliveries."""
        self.sink.received.clear()
        list(
            send_digests(
                parse_config({"next_hop": self.sink.url, "digest": digest}, self.folder), before or time.time()
            )
        )
        return self.sink.received


@pytest.fixture
def office(tmp_path, sink):
    office = Office(tmp_path, sink)
    yield office
    office.database.close()


def test_each_user_hears_once_of_what_is_new_with_the_likeliest_good_mail_first(office):
    assert not office.send()
    office.hold("Surely spam", score=30)
    office.hold("Perhaps good", "Ann+shop@Example.org", score=10.5)
    office.hold("Of a blocked sender", reason="BLOCKED_SENDER")
    office.hold("For Bob", "bob@example.org")
    sent = {each.recipients[0]: each for each in office.send()}
    assert sent.keys() == {"ann@example.org", "bob@example.org"} and sent["ann@example.org"].sender == ""
    text = digest_text(content := sent["ann@example.org"].content)
    assert re.findall(r"^(.+)\n  From", text, re.M) == ["Perhaps good", "Surely spam"]
    assert "ask postmaster@example.org" in text and not digest_links(content) and b"Auto-Submitted: auto-gen" in content
    assert not office.send()
    office.hold("Later")
    assert not office.send(before=time.time() - 60)
    (later,) = office.send(contact="the help desk on 555")
    assert "Later" in (text := digest_text(later.content)) and "Surely" not in text and "the help desk on 555" in text


def test_a_flood_gives_one_short_digest(office):
    for number in range(60):
        office.hold(f"Flood {number}", score=70 - number)
    (sent,) = office.send(**PAGES)
    assert len(digest_links(sent.content)) == 51 and "There are 10 more" in (text := digest_text(sent.content))
    assert "Flood 59" in text and "Flood 9\n" not in text and not office.send()


@pytest.mark.parametrize(("reply", "tried_again"), [(b"452 4.2.2 Full", True), (b"550 5.1.1 Unknown", False)])
def test_only_a_temporary_failure_is_tried_again_and_only_for_that_user(office, reply, tried_again):
    office.hold("One"), office.hold("Two", "bob@example.org")
    office.sink.script[b"RCPT TO:<ann@"] = reply
    assert [each.recipients for each in office.send()] == [["bob@example.org"]]
    office.sink.script.clear()
    assert [each.recipients for each in office.send()] == [["ann@example.org"]] * tried_again


def test_nodes_that_start_together_send_one_digest(office):
    office.hold("One")
    config = parse_config({"next_hop": office.sink.url}, office.folder)
    office.sink.script[b"."] = lambda: time.sleep(0.2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: list(send_digests(config, time.time())), range(8)))
    assert len(office.sink.received) == 1


def test_mail_stays_text_and_brings_no_links_of_its_own(office):
    office.hold(
        '<a href="x">Pay</a> at https://pay.example/x\r\nBcc: eve@example.net\r\n\r\n.\r\n',
        name="www.pay.example pay.example",
    )
    (sent,) = office.send(**PAGES)
    assert message_from_bytes(sent.content)["Bcc"] is None and "pay.example" not in digest_text(sent.content)
    targets = re.findall('<a href="([^"]*)"', digest_text(sent.content, "html"))
    assert len(targets) == 2 and all(each.startswith(PAGES["url"] + "?key=") for each in targets)


def test_no_recipient_however_odd_keeps_the_others_from_their_digest(office):
    chance = random.Random(1)
    pieces = [
        '"',
        "\\",
        " ",
        "@",
        "+",
        "a",
        "é",
        "世",
        ",",
        "(",
        "<",
        ">",
        ".",
        ":",
        "=?utf-8?q?x?=",
        "\ufffd",
        "[",
        "example.org",
    ]
    odd = ["postmaster", '"a b"@example.org', "zoë@bücher.example", "a@[192.0.2.1]"]
    for recipient in [
        *odd,
        *("".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(60)),
        "last@example.org",
    ]:
        office.hold("One", recipient)
    sent = {each.recipients[0]: each for each in office.send(**PAGES)}
    assert {*odd[:2], "zoë@xn--bcher-kva.example", odd[3], "last@example.org"} <= sent.keys()
    assert not office.send()


@pytest.mark.parametrize(
    ("settings", "now", "due"),
    [
        ({}, "2027-01-06T06:59", "2027-01-05T07:00"),
        ({}, "2027-01-06T07:00", "2027-01-06T07:00"),
        ({"digest": {"every": "6h", "hour": 8}}, "2027-01-06T03:00", "2027-01-06T02:00"),
        ({"digest": {"every": "1w"}}, "2027-01-06T12:00", "2027-01-04T07:00"),
        ({"retention": {"quarantine": "1d"}}, "2027-01-06T20:00", "2027-01-06T19:00"),
    ],
)
def test_digests_keep_their_hour_and_come_before_mail_is_deleted(settings, now, due):
    config = parse_config(settings, None)
    assert (
        last_due(config, digest_period(config), datetime.fromisoformat(now).timestamp())
        == datetime.fromisoformat(due).timestamp()
    )


@pytest.mark.parametrize(
    ("digest", "advice"),
    [
        ({"hour": "07:00"}, "a whole hour"),
        ({"hour": True}, "a whole hour"),
        ({"url": PAGES["url"]}, "give both http"),
        (PAGES | {"url": "mail.example.org"}, "such as https://"),
        (PAGES | {"http": "0.0.0.0:9825"}, "is the console's"),
        (PAGES | {"http": "127.0.0.1:10025"}, "a listener's address"),
    ],
)
def test_settings_that_cannot_work_are_explained(digest, advice):
    with pytest.raises(ConfigError, match=advice):
        parse_config({"digest": digest}, None)


def test_the_daemon_sends_digests_but_tells_no_outsider_of_held_outgoing_mail(site):
    outbound = {"url": f"smtp://127.0.0.1:{(port := free_port())}", "role": "outbound"}
    site.settings["listeners"].append(outbound)
    site.settings |= {"actions": {"divert": 50}, "outgoing": {"hold": 50}, "digest": {"every": "1s"}}
    site.sink.script[b"MAIL FROM:<>"] = b"451 4.3.0 Not now"
    with site.serving():
        site.deliver(message(GTUBE, "Going out"), "bob@example.org", ["zoe@example.net"], port=port)
        site.deliver(message(GTUBE, "Coming in"))
        (console := signed_in(site)).once_it_shows("Sending digests failed", "/")
        assert "sending digests failed" in site.attempt("doctor", "--quiet").stdout
        site.sink.script.clear()
        wait_for(lambda: "digests failed" not in console.get("/").text)
    assert (
        site.run("quarantine", "digest")
        == site.run("quarantine", "digest", "--to", "zoe@example.net")
        == "Digests sent: 0.\n"
    )
    assert [(each.recipients, "Coming in" in digest_text(each.content)) for each in site.sink.received] == [
        (["bob@example.org"], True)
    ]
    assert site.run("quarantine", "digest", "--to", "Bob@example.org") == "Digests sent: 1.\n"
