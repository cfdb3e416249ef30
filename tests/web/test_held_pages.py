import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.site import GTUBE
from tests.support.wire import Client, message


def hold(site, subjects, recipients=("bob@example.org",)):
    with Client(site.port) as client:
        for subject in subjects:
            assert client.send(message(GTUBE, subject), recipients=recipients) == 250


def ids(page):
    return re.findall(r'name="id" value="(\w+)"', page.source)


def test_all_that_match_are_deleted_in_two_clicks_and_the_filter_stays(site, console):
    hold(site, [*(f"flood {n}" for n in range(200)), "spared"])
    page = console.get("/quarantine", q="flood", sort="lowest", page=2)
    assert "200 messages found" in page.text and len(ids(page)) == 50
    hold(site, ["flood that came since"])
    question = console.press(page, "Delete", which="all")
    assert "Delete 200 messages?" in question.text and "201 messages found" in console.get(page.url).text
    done = console.press(question, "Yes")
    assert done.url == page.url and "Deleted 200 of 200" in done.text and "flood that came since" in done.text
    assert "spared" in console.get("/quarantine").text and not site.sink.received


def test_ticked_messages_or_a_whole_page_are_acted_on(site, console):
    hold(site, [f"batch {n}" for n in range(54)])
    page = console.get("/quarantine", q="batch")
    assert "Tick a message first" in console.press(page, "Release", which="ticked").text
    page = console.press(page, "Release", *[("id", id) for id in ids(page)[:2]], which="ticked")
    assert [re.search(rb"batch \d+", each.content)[0] for each in site.sink.received] == [b"batch 53", b"batch 52"]
    page = console.press(console.press(page, "Report and delete", which="page"), "Yes")
    assert re.findall(r">(batch \d+)<", page.source) == ["batch 1", "batch 0"]
    assert re.search("the operator 50 2", console.get("/reports").text)


def test_a_double_click_and_a_reload_deliver_once_and_report_success(site, console):
    hold(site, ["twice"])
    site.sink.script[b"."] = lambda: time.sleep(0.3)
    page = console.get(console.get("/quarantine", q="twice").link("twice"))
    with ThreadPoolExecutor(3) as pool:
        answers = [*pool.map(lambda _: console.press(page, "Not spam"), range(3)), console.press(page, "Not spam")]
    assert not any('role="alert"' in each.source or each.status != 200 for each in answers)
    assert "has already been released to bob@example.org" in answers[-1].text and "q=twice" in answers[-1].url
    assert len(site.sink.received) == 1


@pytest.mark.parametrize("name", ["q", "recipient"])
def test_an_action_leaves_the_copies_that_do_not_match(site, console, name):
    hold(site, [f"shared {name}"], [f"ann{name}@example.org", f"joann{name}@example.org", f"cy{name}@example.org"])
    page = console.get("/quarantine", **{name: f"Ann <ann{name}@example.org>"})
    console.press(page, "Release", which="page")
    console.press(console.press(console.get("/quarantine", **{name: f"cy{name}@"}), "Delete", which="all"), "Yes")
    assert [each.recipients for each in site.sink.received] == [[f"ann{name}@example.org"]]
    assert f"example.net joann{name}@example.org 20" in console.get("/quarantine", q=f'"shared {name}"').text


def test_a_refused_release_is_reported_and_the_rest_go_on(site, console):
    hold(site, ["mixed one"], ["gone@example.org"])
    hold(site, ["mixed two"])
    site.sink.script[b"RCPT TO:<gone@"] = b"550 5.1.1 No such user"
    page = console.press(console.get("/quarantine", q="mixed"), "Release", which="page")
    assert "Released 1 of 2" in page.text and "No such user" in page.text and "mixed one" in page.text


@pytest.mark.parametrize("subject", ["\u200b\u200b", "\u3164", "\u2800 \u00ad", "\u202e", "\u0301", ""])
def test_an_invisible_subject_can_be_clicked(site, console, subject):
    hold(site, [subject], [recipient := f"blank{subject.encode().hex()}@example.org"])
    assert "It is held" in console.get(console.get("/quarantine", q=recipient).link(r"\(no subject\)")).text
