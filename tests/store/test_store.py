"""These tests also run on PostgreSQL, from tests/integration."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from filterd.store import (
    Database,
    StoreError,
    changes,
    colleagues,
    delivered,
    held_search,
    history,
    labels,
    models,
    quarantine,
    recipient_counts,
    samples,
    sender_domains,
    senders,
    tables,
)
from filterd.store.changes import Kind, Position, changes_since, changing, expire_facts
from filterd.store.copy import copy_store
from filterd.store.deliveries import record_delivery
from filterd.store.history_entry import grouped
from filterd.store.label_edit import Labelled
from filterd.store.notes import read_note

FRIEND = senders.Sender("ann friend", "ann@example.org", "friend@example.net", 100.0)
AWKWARD = "nul\0 surrogate\udcff 100% _ ' \" \u00c9"


def labelled(id, spam, reporter="", counted=("example.net",), author="x@example.net", via="command", yields_to=()):
    data = labels.deflate(f"message {id}".encode())
    return Labelled(id, data, spam, reporter, via, author, counted, b"signature", False, yields_to)


def held(id="m1", time=50.0, recipients=("Ann@example.org", "bob@example.org"), subject="Hello"):
    copies = [quarantine.HeldCopy(recipient, 7.5, []) for recipient in recipients]
    return quarantine.Held(id, time, "s@example.net", "a@example.com", subject, 3, {}, copies)


def entry(id, time, subject="Hello", verdict="ham", recipient="u@example.org"):
    envelope = ("192.0.2.1", "s@example.net", recipient, "a@example.net")
    return history.Entry(id, time, *envelope, subject, verdict, 1.0, "deliver", "starter", [], "250 ok")


def held_ids(database, **terms):
    return held_search.find_ids(database, held_search.choose(held_search.Filter(**terms)))


def delete_copies(database, id, *recipients):
    quarantine.remove_copies(database, [held(id).entry(recipient=each, action="delete") for each in recipients])


def facts(database, kind):
    return {change.key: change.value for change in changes_since(database, Position(), [kind]).changes}


def test_the_migrations_build_the_current_schema(database):
    with database.transaction() as connection:
        # The search index differs between the databases, and is derived.
        own = {"include_name": lambda name, *_: not (name or "").startswith("history_trigrams")}
        context = MigrationContext.configure(connection, opts=own)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_several_processes_may_create_the_store_at_once(location):
    databases = [Database(location) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(models.live_version, databases)) == {"starter"}
    for database in databases:
        database.close()


def test_a_store_from_a_newer_release_is_refused(database, location):
    with database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer filterd"):
        models.live_version(Database(location))


def test_the_same_label_twice_changes_nothing(database):
    assert len(labels.record(database, [labelled("a", True), labelled("a", True)], 1)) == 1
    assert labels.record(database, [labelled("a", True)], 2) == []
    assert facts(database, Kind.COUNT) == {"example.net": [1, 0]}


def test_the_latest_label_wins_and_withdrawing_it_restores_the_one_before(database):
    labels.record(database, [labelled("a", True, "ann"), labelled("a", False, "bob")], 1)
    assert [spam for _, spam, *_ in samples.read_samples(database, everything=True)] == [False]
    assert labels.forget(database, ["a"], "bob") == 1
    assert [(data, spam) for data, spam, *_ in samples.read_samples(database)] == [(b"message a", True)]


def test_a_weak_label_does_not_overwrite_a_correction(database):
    labels.record(database, [labelled("a", True, via="address")], 1)
    assert labels.record(database, [labelled("a", False, via="imap", yields_to={"address"})], 2) == []


def test_a_follower_and_the_counts_agree_with_any_history_of_labels(database, monkeypatch):
    monkeypatch.setattr(changes, "_PAGE", 3)
    chance, follower, seen = random.Random(7), {}, Position()
    for step in range(150):
        id, reporter = chance.choice("abcdef"), chance.choice(["", "ann", "bob"])
        if chance.random() < 0.3:
            labels.forget(database, [id])
        else:
            labels.record(database, [labelled(id, chance.random() < 0.5, reporter, counted=("all", id))], step)
        if chance.random() < 0.3:
            while update := changes_since(database, seen):
                seen = update.position
                follower |= {change.key: change.value for change in update.changes if change.kind == Kind.COUNT}
            expected = {data.decode()[-1]: spam for data, spam, *_ in samples.read_samples(database)}
            total = Counter(expected.values())
            wanted = {id: [int(spam), int(not spam)] for id, spam in expected.items()}
            wanted |= {"all": [total[True], total[False]]} if expected else {}
            assert {key: value for key, value in follower.items() if value and " " not in key} == wanted
    labels.forget(database, list("abcdef"))
    assert changes_since(database, Position()).changes == []
    assert samples.count_samples(database) == (0, 0, 0)


def test_concurrent_writers_lose_no_count(database):
    samples.count_samples(database)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: labels.record(database, [labelled(str(n), True)], n), range(24)))
    assert facts(database, Kind.COUNT) == {"example.net": [24, 0]}


def test_only_the_newest_reports_of_each_label_stay_in_memory(database, monkeypatch):
    monkeypatch.setattr(labels, "REPORTS_IN_MEMORY", 2)
    labels.record(database, [labelled("s", True), *(labelled(id, False) for id in "abc")], 1)
    labels.retire_old_reports(database)
    assert set(facts(database, Kind.REPORT)) == {"spam s ", "ham b ", "ham c "}


def test_the_oldest_samples_go_first_with_their_effects(database):
    for now, id in enumerate("abcd"):
        labels.record(database, [labelled(id, True)], now)
    assert samples.drop_older(database, before=1) == 1
    assert samples.shrink_samples(database, 2 * len(labelled("a", True).deflated)) == 1
    assert sorted(data for data, *_ in samples.read_samples(database)) == [b"message c", b"message d"]
    assert facts(database, Kind.COUNT) == {"example.net": [2, 0]}


@pytest.mark.parametrize(("reporter", "ended"), [("ann@example.org", True), ("", True), ("bob@example.org", False)])
def test_a_spam_report_ends_the_reporters_whitelist_entry_until_it_is_withdrawn(database, reporter, ended):
    senders.remember(database, [FRIEND], {}, 0)
    labels.record(database, [labelled("a", True, reporter, author=FRIEND.correspondent)], 200)
    assert (FRIEND.key not in facts(database, Kind.SENDER)) == ended
    assert senders.list_senders(database, 0) == ([] if ended else [FRIEND])
    labels.forget(database, ["a"])
    assert facts(database, Kind.SENDER) == {FRIEND.key: 100.0}


def test_only_writing_again_after_a_report_restores_an_entry(database):
    labels.record(database, [labelled("a", True, author=FRIEND.correspondent)], 200)
    senders.remember(database, [FRIEND], {}, 0)
    assert facts(database, Kind.SENDER) == {}
    senders.remember(database, [FRIEND._replace(written_at=300.0)], {}, 0)
    assert facts(database, Kind.SENDER) == {FRIEND.key: 300.0}
    assert senders.expire_senders(database, before=301) == 1
    assert facts(database, Kind.SENDER) == {}


def test_an_expired_report_does_not_reopen_the_whitelist(database):
    senders.remember(database, [FRIEND], {}, 0)
    labels.record(database, [labelled("a", True, author=FRIEND.correspondent)], 200)
    samples.drop_older(database, before=201)
    assert facts(database, Kind.SENDER) == {}


def test_a_report_can_be_withdrawn_after_other_samples_expired(database):
    senders.remember(database, [FRIEND], {}, 0)
    labels.record(database, [labelled("old", True)], 1)
    labels.record(database, [labelled("a", True, author=FRIEND.correspondent)], 200)
    assert samples.drop_older(database, before=2) == 1
    labels.forget(database, ["a"])
    assert facts(database, Kind.SENDER) == {FRIEND.key: 100.0}


def test_a_follower_that_missed_pruned_retractions_reloads(database):
    record_delivery(database, "key", {"b", "a"}, 0)
    first = changes_since(database, Position())
    assert [change.value for change in first.changes] == [["a", "b"]]
    assert changes_since(database, first.position) is None
    expire_facts(database, 1e10)
    assert [change.value for change in changes_since(database, first.position).changes] == [None]
    expire_facts(database, 1e11)
    assert changes_since(database, first.position)[1:] == (True, [], True)


def test_a_large_held_message_comes_back_whole(database):
    content = random.Random(1).randbytes(2_500_000)
    quarantine.hold(database, held(), (content[at : at + 99_999] for at in range(0, len(content), 99_999)))
    assert quarantine.fetch(database, "m1") == (held(), content)
    quarantine.expire_quarantine(database, before=51)
    assert quarantine.measure(database) == (0, 0)


def test_the_quarantine_is_searched_by_recipient_sender_and_date(database):
    quarantine.hold(database, held("m1", 10), [b"one"])
    quarantine.hold(database, held("m2", 20, ["eve@example.org"]), [b"two"])

    found = partial(held_ids, database)
    assert found() == found(sender="A@example.com") == ["m2", "m1"]
    assert found(recipient="ann@") == found(before=20) == ["m1"]
    assert found(since=20) == ["m2"]
    assert found(sender="%") == []


def test_one_release_at_a_time(database, monkeypatch):
    monkeypatch.setattr(quarantine, "CLAIM_WAIT_SECONDS", 0)
    for id in ("m1", "m2"):
        quarantine.hold(database, held(id), [b"one"])
    with quarantine.claim(database, ["m1"]) as first:
        for _ in range(2):  # one who gives up does not end the other's claim
            with quarantine.claim(database, ["m1", "m2"]) as second:
                assert (first, second) == (set(), {"m1"})
    with quarantine.claim(database, ["m1", "m2"]) as busy:
        assert not busy


def test_any_text_from_mail_can_be_stored(database):
    long_key = "".join(random.Random(2).choices("abc\u4e16\u754c\u00e9xyz", k=20_000))
    quarantine.hold(database, held(subject=AWKWARD, recipients=[AWKWARD]), [b"\0"])
    history.append(database, [entry("m1", 1, AWKWARD)])
    labels.record(database, [labelled("a", True, AWKWARD, (AWKWARD, long_key), long_key)], 1)
    assert history.search(database, "100% \u00e9", "", None, 5)[0].subject == AWKWARD
    assert quarantine.fetch(database, "m1")[0].recipients == [AWKWARD]
    assert labels.forget(database, ["a"]) == 1
    assert changes_since(database, Position()).changes == []


def test_history_is_paged_filtered_and_expired(database):
    history.append(database, [entry(f"m{n}", n, verdict="spam" if n % 2 else "ham") for n in range(6)])
    assert [found.id for found in history.search(database, "HELLO u@example", "spam", 5, 9)] == ["m3", "m1"]
    history.expire_history(database, before=4)
    assert [found.id for found in history.search(database, "", "", None, 9)] == ["m5", "m4"]


def test_old_models_go_and_the_way_back_still_ends_at_the_starter(database):
    for number in range(models.VERSIONS_KEPT + 2):
        models.promote(database, f"v{number}", {}, b"data", number)
    version, steps = models.live_version(database), []
    while version != models.STARTER:
        steps.append(version)
        version = models.previous_version(database, version)
    assert steps == [f"v{number}" for number in range(models.VERSIONS_KEPT + 1, 1, -1)]
    with pytest.raises(StoreError, match="no model 'v0'"):
        models.make_live(database, "v0")


def test_models_stay_in_the_order_of_promotion_whatever_the_clock_said(database):
    for version, now in (("first", 2e9), ("second", 9e9), ("third", 1e9)):
        models.promote(database, version, {}, b"data", now)
    assert [kept.version for kept in models.list_versions(database)] == ["third", "second", "first"]


def test_a_claim_left_by_a_clock_that_was_ahead_does_not_block_a_release(database):
    quarantine.hold(database, held(), [b"one"])
    with database.transaction() as connection:
        connection.execute(tables.quarantine.update().values(claimed_until=1e11))
    with quarantine.claim(database, ["m1"]) as busy:
        assert not busy


@pytest.mark.parametrize(
    "damage", ["UPDATE sample_data SET deflated = 'rubbish'", "DELETE FROM sample_data"], ids=["garbled", "missing"]
)
def test_a_damaged_sample_is_named_and_left_out_until_it_is_learned_again(database, caplog, damage):
    labels.record(database, [labelled("bad", True), labelled("good", True)], 1)
    with database.transaction() as connection:
        connection.execute(text(f"{damage} WHERE id = 'bad'"))
    assert [data for data, *_ in samples.read_samples(database)] == [b"message good"]
    assert "sample bad is damaged" in caplog.text
    assert {each.id: each.data for each in labels.read_labels(database, [])} == {"bad": b"", "good": b"message good"}
    labels.record(database, [labelled("bad", True)], 2)
    assert sorted(data for data, *_ in samples.read_samples(database)) == [b"message bad", b"message good"]


def test_one_process_at_a_time_holds_a_job(database, location):
    other = Database(location)
    with database.exclusive("retrain") as first, other.exclusive("retrain") as second:
        assert (first, second) == (True, False)
    with other.exclusive("retrain") as again:
        assert again
    other.close()


def test_a_failed_transaction_publishes_nothing(database):
    with pytest.raises(ZeroDivisionError), changing(database) as log:
        log.publish(Kind.MODEL, "live", "v1")
        log.flush()
        raise ZeroDivisionError
    assert models.live_version(database) == "starter"


def test_a_copy_holds_everything_and_never_overwrites(database, tmp_path):
    source, back = Database(tmp_path / "source.sqlite"), Database(tmp_path / "back.sqlite")
    labels.record(source, [labelled("a", True)], 1)
    senders.remember(source, [FRIEND], {"id": 5.0}, 10)
    quarantine.hold(source, held(), [b"one"])
    models.promote(source, "v1", {"ham": 1}, b"data", 1)
    sender_domains.count_messages(source, [("example.net", False)], 1)
    delivered.keep(source, [delivered.Delivered("a", 1, 0.5, "", "", "", b"features")])
    history.append(source, [entry("m1", 1)])
    recipient_counts.reserve(source, "ann", "m1", 3, 10, 1)
    copy_store(source, database, lambda *_: None)
    copy_store(database, back, lambda *_: None)
    for table in set(tables.metadata.sorted_tables) - {tables.clock, tables.notes}:
        with source.transaction() as before, back.transaction() as after:
            rows = sorted(before.execute(table.select()), key=repr)
            assert rows and rows == sorted(after.execute(table.select()), key=repr)
    with back.transaction() as connection:
        assert read_note(connection, labels.TOTALS)["spam command"] == 1
    with pytest.raises(StoreError, match="already holds data"):
        copy_store(source, database, lambda *_: None)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("ann@", {"ann", "tagged", "elsewhere"}),
        ("Ann@Example.org", {"ann", "tagged"}),
        ("ann+shop@example.org", {"tagged"}),
        ("@example.org", {"ann", "tagged", "joann"}),
        ("joann@ex", {"joann"}),
    ],
)
def test_an_address_finds_only_its_owners_mail(database, typed, found):
    addresses = {"ann": "ann@example.org", "tagged": "Ann+shop@example.org", "joann": "joann@example.org"}
    for time, (id, address) in enumerate((addresses | {"elsewhere": "ann@example.org.example"}).items()):
        history.append(database, [entry(id, time, recipient=address), entry(id, time, recipient="zed@example.com")])
        quarantine.hold(database, held(id, time, ["zed@example.com", address]), [b"one"])
    assert sorted(each.id for each in history.search(database, typed, "", None, 9)) == sorted(found)
    assert set(held_ids(database, recipient=typed)) == set(held_ids(database, words=typed)) == found


def test_a_messages_entries_stay_on_one_page(database):
    history.append(
        database, [entry(f"m{n}", n, recipient=f"u{user}@example.org") for n in range(3) for user in range(4)]
    )
    page = grouped(history.search(database, "", "", None, 2))
    assert [(first.id, len(recipients)) for first, recipients in page] == [("m2", 4), ("m1", 4)]


def test_a_held_message_goes_with_its_last_copy(database):
    quarantine.hold(database, held(), [b"one"])
    delete_copies(database, "m1", "Ann@example.org")
    assert quarantine.fetch(database, "m1") == (held(recipients=["bob@example.org"]), b"one")
    delete_copies(database, "m1", "bob@example.org")
    assert quarantine.measure(database) == (0, 0)


def test_an_accounts_recipients_are_counted_for_an_hour_whoever_asks_at_once(database):
    def reserve(id, now=1000, account="ann", count=3):
        return recipient_counts.reserve(database, account, str(id), count, 10, now)

    assert reserve("first", count=1)
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(reserve, range(8))) == 3
    assert reserve("other", account="bob") and not reserve("late", now=4599, count=1)
    recipient_counts.correct(database, "ann", "first", 0)
    assert reserve("retry", count=1) and reserve("next hour", now=4601, count=10)
    recipient_counts.expire_counts(database, 4601)
    with database.transaction() as connection:
        assert [row.id for row in connection.execute(tables.recipient_counts.select())] == ["next hour"]


def test_an_address_keeps_its_latest_names_until_they_expire(database):
    day, ann = 86400, "ann@example.org"
    colleagues.remember_names(database, [(ann, f"Ann {name}", day * number) for number, name in enumerate("ABCD", 2)])
    colleagues.remember_names(database, [(ann, "Ann B", 9 * day), (ann, "Ann D", 2 * day)])
    assert colleagues.list_names(database) == [
        (ann, "Ann B", 9 * day),
        (ann, "Ann C", 4 * day),
        (ann, "Ann D", 5 * day),
    ]
    colleagues.expire_names(database, 6 * day)
    assert colleagues.list_names(database) == [(ann, "Ann B", 9 * day)]
    colleagues.expire_names(database, 10 * day)
    assert colleagues.list_names(database) == []
