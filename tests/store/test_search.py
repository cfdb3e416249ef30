"""These tests also run on PostgreSQL, from tests/integration."""

import random
import time
from collections import Counter

import pytest

from filterd.store import held_search, history, history_index, mail_counts, quarantine
from filterd.store.history_entry import Entry
from filterd.store.pasted import readings
from filterd.store.quarantine import Held, HeldCopy

WANTED = Entry(
    "1A2B3C4D5E6F708192A3",
    2,
    sender="bounce-77@lists.example.net",
    recipient="ann@example.org",
    author="info@xn--bcher-kva.example",
    author_name="Zoë Müller, Sales",
    subject="Re: your order of 100% wool (No. 5) 请求确认订单",
    message_id="<CAF=x_y.1@Mail.example.net>",
    verdict="spam",
    reasons=[("DMARC_FAIL", 4, "")],
)
DECOY = Entry(
    "0" * 20,
    1,
    "",
    "b@example.net",
    "joann@example.org",
    "x@example.com",
    "order your wool of 1000 dmarc",
    "ham",
    message_id="<x@y>",
)


@pytest.fixture(params=[1, 1000], ids=["indexed", "not yet indexed"])
def keep(request, database, monkeypatch):
    monkeypatch.setattr(history_index, "BATCH", request.param)

    def keep(entries):
        history.append(database, entries)
        while history_index.index_batch(database):
            pass

    return keep


def test_what_people_paste_finds_the_message_in_the_history_and_the_quarantine(database, keep):
    keep([DECOY, WANTED])
    for entry in (DECOY, WANTED):
        copies = [HeldCopy(entry.recipient, 9, entry.reasons)]
        held = Held(entry.id, entry.time, entry.sender, entry.author, entry.subject, 1, {}, copies, entry.author_name)
        quarantine.hold(database, held, [b"x"], entry.message_id)
    for typed in [
        "zoë MÜLLER",
        "Zoe\u0308",
        '"Müller, Zoë" <info@bücher.example>',
        "From: =?utf-8?q?Zo=C3=AB?= <Info@xn--bcher-kva.example>",
        "From: Somebody [mailto:info@bücher.example]",
        "mailto:ann@example.org",
        "ann@example.org;",
        "BÜCHER.example",
        "@xn--bcher-kva.example",
        "<CAF=x_y.1@Mail.example.net>",
        "Message-Id:\r\n CAF=x_y.1@mail.example.net",
        f"X-Filterd-Id: {WANTED.id}",
        WANTED.id.lower(),
        f"550 5.7.1 Refused as spam (filterd id {WANTED.id})",
        f'level=info id={WANTED.id} verdict=spam from="a@example.net"',
        '"your order"',
        "“your\u00a0order”",
        f"Subject: [SPAM] {WANTED.subject}",
        "100%",
        "确认",
        "DMARC_FAIL",
        "rule:dmarc_fail",
    ]:
        assert [each.id for each in history.search(database, typed, "", None, 9)] == [WANTED.id], typed
        assert held_search.find_ids(database, held_search.choose(held_search.Filter(typed))) == [WANTED.id], typed


def test_a_message_id_cannot_hide_an_addresses_mail(database, keep):
    keep([WANTED, DECOY._replace(time=3, message_id="<ann@example.org>")])
    assert WANTED.id in [each.id for each in history.search(database, "ann@example.org", "", None, 9)]


def test_any_search_pages_through_what_reading_every_row_finds(database, keep):
    chance, letters = random.Random(3), 'aab c"%_*é世@.<>\0'

    def text(most):
        return "".join(chance.choices(letters, k=chance.randint(0, most)))

    entries = [Entry(f"m{n}", n, recipient=text(6), subject=text(30), verdict="ham") for n in range(1, 150)]
    keep(entries[:100])
    history.expire_history(database, before=11)
    history.append(database, entries[100:])
    for typed in (text(5) for _ in range(60)):
        patterns = [each.replace("\0", "?") for each in readings(typed)[-1].patterns]
        rows = [(each.id, each.search_text.replace("\0", "?")) for each in reversed(entries[10:])]
        found, before = [], None
        while page := history.search(database, typed, "ham", before, 70):
            found, before = [*found, *(each.id for each in page)], page[-1].time
        assert found == [id for id, row in rows if all(each in row for each in patterns)], typed


def test_counts_agree_with_the_entries_and_outlast_them(database):
    now = time.time()
    judged = Entry(
        "m", now, recipient="Ann@Example.org", verdict="spam", score=99, action="tag", reasons=[("A", 1, "")]
    )
    history.append(database, [judged, judged._replace(recipient="kim@example.com", time=now - 20 * 86400)])
    history.append(database, [judged, judged._replace(reply="451 4.4.0 No", cause="next_hop_failed")])
    history.append(database, [Entry("r", now, recipient="x@elsewhere.example", reply="550 No", cause="access")])
    history.expire_history(database, now + 1)
    mail_counts.expire_counts(database, now)
    own = {"verdict": {"spam": 2}, "score": {"15": 2}, "rule": {"A": 2}, "deferred": {"next_hop_failed": 1}}
    assert mail_counts.totals(database, "hour", "example.org", 0) == own
    assert mail_counts.totals(database, "day", "", 0)["spam by domain"] == Counter({"example.org": 2, "example.com": 1})
    assert not mail_counts.totals(database, "hour", "example.com", 0) and not mail_counts.totals(
        database, "day", "elsewhere.example", 0
    )
