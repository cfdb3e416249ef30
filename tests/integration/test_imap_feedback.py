"""The daemon reads an IMAP account on a schedule, and a move there changes the next verdict."""

import pytest

from tests.support.dovecot import dovecot
from tests.support.mailbox import prose
from tests.support.site import GTUBE, header, reasons
from tests.support.wire import message, wait_for

BOB = "bob@example.org"
UNWANTED = message(prose(1))


@pytest.fixture
def imap(site):
    with dovecot([BOB]) as server, server.login(BOB) as client:
        account = {"url": f"imaps://{BOB}@127.0.0.1:{server.imaps_port}", "every": "1s"}
        account |= {"password_file": str(server.password_file), "ca_file": str(server.ca_file)}
        site.settings["feedback"] = {"imap": [account]}
        with site.serving():
            yield client


def move(imap, source, target):
    imap.select_folder(source)
    imap.move(imap.search(), target)


def test_moving_to_junk_and_back_changes_the_verdict(site, imap):
    imap.append("INBOX", site.deliver(UNWANTED), flags=[rb"\Seen"])
    move(imap, "INBOX", "Junk")
    wait_for(lambda: "KNOWN_SPAM" in reasons(site.deliver(UNWANTED + b"More.\r\n")))
    move(imap, "Junk", "INBOX")
    wait_for(lambda: header(site.deliver(UNWANTED + b"More.\r\n"), "X-Spam-Flag") is None)


def test_its_own_verdicts_are_no_labels_and_sent_mail_feeds_the_whitelist(site, imap):
    imap.append("Junk", site.deliver(message(GTUBE)))
    imap.append("INBOX", site.deliver(message()))
    imap.append("Sent", b"From: bob@example.org\r\nTo: friend@example.net\r\n\r\nHello.\r\n")
    assert wait_for(lambda: site.records("senders", "list"))[0]["correspondent"] == "friend@example.net"
    assert site.metric("filterd_samples") == 0


def test_reported_mail_that_stays_in_the_inbox_stays_spam(site, imap):
    site.run("learn", "--spam", "--user", BOB, site.file("a.eml", UNWANTED))
    for content in (UNWANTED, message(prose(2))):
        imap.append("INBOX", content, flags=[rb"\Seen"])
    wait_for(lambda: site.metric("filterd_samples") == 2)
    assert site.metric("filterd_samples", label="spam") == 1
