"""What is inside attachments reaches the verdict, through each way in."""

import asyncio

import pytest

from filterd.config import ConfigError
from filterd.mail import AuthResults, parse
from filterd.mail.extract import open_files, parse_and_open
from filterd.mail.reading import read
from filterd.model import load_model
from filterd.rules.learned_facts import facts_to_learn
from filterd.scan.scanner import Scanner
from filterd.scan.stored import judge_stored
from filterd.shipped import STARTER_MODEL
from tests.support import files
from tests.support.files import carrying, pdf
from tests.support.judging import USER, Bench, html, mail, names, prose, signed_by
from tests.support.site import Site, header
from tests.support.wire import wait_for

RULES = {"spam-domains.txt": "listed.example", "local.yaml": "PRIZE: {body: claim your prize, points: 6}"}
LURE = b"Subject: You won\n\nClaim your prize at http://listed.example/"


def reasons(bench, data):
    scanner = Scanner(bench.config, bench.rules, load_model(STARTER_MODEL), bench.facts)
    return asyncio.run(judge_stored(scanner, data, recipients=[USER]))[USER].reasons


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lambda: pdf("Call 202-555-0143", "http://listed.example/"), ["SPAM_DOMAIN", "PHONE_NUMBER"]),
        (lambda: files.zipped({"a.exe": ""}, encrypted=True), ["EXECUTABLE_ATTACHMENT", "ENCRYPTED_ATTACHMENT"]),
        (files.BOMBS["pixels.png"], ["UNREAD_ATTACHMENT"]),
    ],
)
def test_reasons_from_files(tmp_path, content, expected):
    found = reasons(Bench(tmp_path, RULES), carrying(("a", content())))
    assert [reason.name for reason in found] == ["MODEL", *expected]


@pytest.mark.parametrize(("actions", "opened"), [({}, False), ({"reject": 50}, True)])
def test_files_stay_closed_where_they_cannot_change_the_action(tmp_path, actions, opened):
    bench = Bench(tmp_path, {"local.yaml": "SURE: {body: attached, points: 20}"}, actions=actions)
    found = reasons(bench, carrying(("a.zip", files.zipped({"a.exe": ""}))))
    assert ("EXECUTABLE_ATTACHMENT" in [reason.name for reason in found]) == opened


def test_a_header_rule_holds_for_large_mail(tmp_path):
    bench = Bench(tmp_path, {"local.yaml": "MIXED: {header: {Content-Type: boundary=f}, points: 1}"})
    assert bench.hits(parse(carrying(("a.bin", bytes(400_000))))) == ["MIXED"]


def test_a_pattern_of_the_operators_replaces_the_list_of_risky_files(tmp_path):
    bench = Bench(tmp_path, {"local.yaml": r"EXECUTABLE_ATTACHMENT: {attachment: '\.docm$'}"})
    assert [bench.hits(parse(carrying((name, b"")))) for name in ("a.docm", "a.exe")] == [["EXECUTABLE_ATTACHMENT"], []]
    with pytest.raises(ConfigError, match="is: risky"):
        Bench(tmp_path, {"local.yaml": "ODD: {attachment: {is: large}, points: 1}"})


def test_rules_read_disguised_words(tmp_path):
    bench = Bench(tmp_path, {"local.yaml": "CARD: {header: {Subject: gift card}, points: 1}"})
    assert bench.hits(mail(subject="ɢɪꜰᴛ ca\u200brd")) == ["CARD"]
    assert Bench(tmp_path, RULES).hits(html("Cl\u200baim your <i hidden>own </i>𝐩𝐫𝐢𝐳𝐞")) == ["PRIZE"]


def forwarded_by(address):
    return parse(carrying(("lure.eml", LURE), text=b"Is this real?", head=f"From: {address}\n".encode()))


def test_spam_that_someone_known_attaches_weighs_little(tmp_path):
    bench = Bench(tmp_path, RULES, domains=["example.org"])
    bench.send(["friend@example.net"])
    assert bench.hits(forwarded_by("colleague@example.org")) == []
    assert bench.hits(forwarded_by("colleague@example.org"), model=6) == ["ATTACHED_SPAM"]
    assert bench.hits_for_each(
        forwarded_by("friend@example.net"), signed_by("example.net"), to=[USER, "b@example.org"]
    ) == [
        ["REPLIED_SENDER"],
        ["PRIZE", "SPAM_DOMAIN"],
    ]


@pytest.mark.parametrize("proof", [AuthResults(dmarc_failed=True), AuthResults(checked=True)])
def test_a_forged_colleague_gains_nothing_by_attaching_the_spam(tmp_path, proof):
    bench = Bench(tmp_path, RULES, domains=["example.org"])
    bench.facts.domains["example.org"] = 0
    assert {"PRIZE", "SPAM_DOMAIN"} <= set(names(bench.judge(forwarded_by("colleague@example.org"), proof)))


def test_a_report_of_one_invoice_does_not_condemn_the_next(tmp_path):
    bench = Bench(tmp_path)
    first, second = (carrying(("a.pdf", pdf(f"{prose(1, 14)} {n}", "http://firm.example/"))) for n in (1, 2))
    bench.facts.reports.put(
        "1", "", True, 0, facts_to_learn(parse_and_open(first), AuthResults(), bench.config, "", first).blob
    )
    assert ["KNOWN_SPAM" in [reason.name for reason in reasons(bench, data)] for data in (first, second)] == [
        True,
        False,
    ]


def test_the_daemon_opens_files_and_counts_those_that_it_cannot(tmp_path, sink):
    site = Site(tmp_path, sink, rules_dir="rules")
    site.file("rules/spam-domains.txt", "listed.example")
    data = carrying(
        ("a.png", files.BOMBS["pixels.png"]()), ("b.pdf", pdf(link="http://listed.example/")), ("c", bytes(400_000))
    )
    with site.serving():
        assert "SPAM_DOMAIN" in header(site.deliver(data.replace(b"\n", b"\r\n")), "X-Spam-Status")
        assert wait_for(lambda: site.metric("filterd_rule_hits_total", rule="UNREAD_ATTACHMENT")) == 1


def test_a_header_that_is_added_stands_in_every_reading_of_the_message():
    data = carrying(("lure.eml", LURE), ("a.pdf", pdf("Total")), head=b"Authentication-Results: theirs\n")
    reading = read(data)
    opened = open_files(reading.files).result()
    expected = read(b"Authentication-Results: ours\n" + data).message(opened)
    assert expected.outer and expected.unopened.outer
    assert reading.message(opened).with_header("authentication-results", "ours") == expected
    assert reading.with_opened(reading.message().with_header("authentication-results", "ours"), opened) == expected
