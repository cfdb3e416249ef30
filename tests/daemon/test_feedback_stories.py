import contextlib
import sqlite3

import pytest

from tests.support.mailbox import prose
from tests.support.site import GTUBE, header, reasons
from tests.support.wire import Client, free_port, message, wait_for

BOB, FRIEND = "bob@example.org", "friend@example.net"
PROOF = "Authentication-Results: mx.example.org; dkim=pass header.d=example.net; dmarc=pass header.from=example.net\n"
REPORTED = message("Dear Bob,\n" + prose(1), sender="x@one.example")
VARIANT = message("Dear customer,\n" + prose(1) + "ref 81\n", sender="y@two.example")


@pytest.fixture
def outbound(site):
    site.settings["listeners"].append({"url": f"smtp://127.0.0.1:{(port := free_port())}", "role": "outbound"})
    site.settings |= {"authserv_ids": ["mx.example.org"], "feedback": {"spam_addresses": ["spam@example.org"]}}
    return port


def forwarded(original):
    parts = b"--b\n\nSee this.\n--b\nContent-Type: message/rfc822\n\n" + original + b"\n--b--\n"
    return message(parts, "Fwd", BOB, "spam@example.org", "Content-Type: multipart/mixed; boundary=b\n")


def test_a_mistaken_reply_is_undone_by_a_report(site, outbound):
    def from_them(body):
        return site.deliver(message(body, sender=FRIEND, headers=PROOF), FRIEND)

    with site.serving():
        reply = site.deliver(message(sender=BOB, to=FRIEND), "Bob+shop@example.org", [FRIEND], port=outbound)
        assert header(reply, "X-Spam-Status") is None
        wait_for(lambda: "REPLIED_SENDER" in reasons(from_them("Hello.\n")))
        received = from_them(prose(2))
        assert header(received, "X-Spam-Flag") is None
        site.run("learn", "--spam", "--user", BOB, site.file("report.eml", received))
        wait_for(lambda: "REPLIED_SENDER" not in reasons(from_them("Hello.\n")))
        assert header(from_them(prose(2) + "Act now.\n"), "X-Spam-Flag") == "YES"
        assert site.metric("filterd_reported_misses_total") == 1
    assert [(row["list"], row["for"], row["entry"]) for row in site.records("senders", "list")] == [
        ("junked", BOB, FRIEND)
    ]


def test_mail_that_the_next_hop_refused_teaches_nothing(site, outbound):
    with site.serving(), Client(outbound) as client:
        site.sink.script[b"."] = b"554 5.7.1 No"
        assert client.send(message(sender=BOB, to=FRIEND), BOB, [FRIEND]) == 554
    assert site.records("senders", "list") == []


def test_a_forwarded_report_acts_for_that_user_until_it_is_forgotten(site, outbound):
    site.settings["workers"] = 2
    with site.serving():
        assert site.deliver(forwarded(REPORTED), BOB, ["spam@example.org"], port=outbound) is None
        wait_for(lambda: all("KNOWN_SPAM" in reasons(site.deliver(VARIANT)) for _ in range(10)))
        site.deliver(VARIANT, recipients=[BOB, "eve@example.org"])
        flags = {to: header(copy.content, "X-Spam-Flag") for copy in site.sink.received[-2:] for to in copy.recipients}
        assert flags == {BOB: "YES", "eve@example.org": None}
        assert site.metric("filterd_feedback_total", label="spam", via="address") == 1
        assert "Forgot 1" in site.run("learn", "--forget", site.file("report.eml", REPORTED))
        wait_for(lambda: all("KNOWN_SPAM" not in reasons(site.deliver(VARIANT)) for _ in range(10)))


def test_report_addresses_need_an_attachment_and_the_outbound_listener(site, outbound):
    with site.serving(), Client(outbound) as client:
        assert client.send(message(sender=BOB), BOB, ["spam@example.org"]) == 550
        assert site.deliver(forwarded(REPORTED), BOB, ["spam@example.org"])
        assert site.metric("filterd_feedback_total") == 0


def test_a_release_delivers_the_original_and_keeps_what_the_next_hop_refuses(site):
    site.settings["actions"] = {"divert": 50, "subject_tag": "[SPAM]"}
    content = message(GTUBE + ".\n" + "filler \xe9\n" * 200_000)
    with site.serving():
        assert site.deliver(content, "", [BOB, "eve@example.org"]) is None
        assert site.metric("filterd_quarantine_bytes") == len(content)
    (held,) = site.records("quarantine", "list", "--recipient", "EVE@", "--since", "2020-01-01")
    assert "GTUBE" in site.run("quarantine", "show", held["id"])
    site.sink.script[b"RCPT TO:<eve"] = b"452 4.2.2 Over quota"
    refused = site.attempt("quarantine", "release", held["id"])
    assert refused.returncode == 1 and "Over quota" in refused.stderr
    site.sink.script.clear()
    site.run("quarantine", "release", held["id"])
    assert [(each.sender, each.recipients) for each in site.sink.received] == [("", [BOB]), ("", ["eve@example.org"])]
    for delivery in site.sink.received:
        assert delivery.content.startswith(b"Received: ") and delivery.content.endswith(content)
        assert b"X-Spam" not in delivery.content
    assert site.records("quarantine", "list") == []
    assert "1 already known" in site.run("learn", "--ham", site.file("released.eml", site.sink.received[0].content))


def test_mail_flows_while_the_database_is_locked_and_history_catches_up(site):
    site.settings |= {"actions": {"divert": 50}, "limits": {"next_hop_connections": 1}}
    with site.serving(), Client(site.port, timeout=60) as spammer:
        with contextlib.closing(sqlite3.connect(site.home / "state/filterd.sqlite")) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            assert (spammer.envelope(), spammer.say("DATA")) == (250, 354)
            spammer.write(message(GTUBE) + b".\r\n")
            assert site.deliver(message(subject="Meanwhile"))
            assert site.metric("filterd_deferrals_total", cause="storage") == 0
            assert spammer.reply() == 451
            lock.rollback()
            assert wait_for(lambda: lock.execute("SELECT * FROM history WHERE search LIKE '%meanwhile%'").fetchall())
        assert spammer.send(message(GTUBE)) == 250


def test_nothing_is_held_in_a_database_file_that_is_gone(site):
    site.settings["actions"] = {"divert": 50}
    with site.serving(), Client(site.port) as client:
        for file in site.home.glob("state/filterd.sqlite*"):
            file.unlink()
        assert [client.send(message()), client.send(message(GTUBE))] == [250, 451]
        wait_for(lambda: "history and whitelist entries wait in memory" in site.log)
    assert "restart filterd" in site.log


def test_it_starts_and_relays_with_the_database_down(site):
    site.settings |= {
        "database": f"postgresql://filterd:hunter2@127.0.0.1:{free_port()}/mail?password=hunter2",
        "actions": {"divert": 50},
    }
    with site.serving(), Client(site.port) as client:
        assert [client.send(message()), client.send(message(GTUBE))] == [250, 451]
        assert site.metric("filterd_store_up") == 0
    assert "hunter2" not in site.log + site.run("config", "show")


def test_delivered_mail_feeds_the_sample_and_the_senders_history(site, outbound):
    def stored(query):
        with contextlib.closing(sqlite3.connect(site.home / "state/filterd.sqlite")) as connection:
            return connection.execute(query).fetchall()

    with site.serving():
        for body in (GTUBE, "Hello.\n"):
            site.deliver(message(body, sender=FRIEND, headers=PROOF), FRIEND)
        wait_for(lambda: stored("SELECT domain, messages, flagged FROM sender_domains") == [("example.net", 2, 1)])
        wait_for(lambda: stored("SELECT count(*) FROM delivered") == [(1,)])
