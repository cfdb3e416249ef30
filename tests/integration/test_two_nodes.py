from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mailbox import prose, sample, write_index
from tests.support.postgresql import running_postgresql
from tests.support.site import GTUBE, Site, header, reasons
from tests.support.web import Visitor, digest_links, digest_text
from tests.support.wire import Client, Sink, free_port, message, wait_for

BOB, FRIEND = "bob@example.org", "friend@example.net"


@pytest.fixture(scope="module")
def server():
    with running_postgresql() as server:
        yield server


@pytest.fixture
def nodes(tmp_path, sink, server):
    shared = {"database": server.new_database(), "actions": {"divert": 50}}
    return [Site(tmp_path / name, sink, hostname=f"{name}.example.org", **shared) for name in ("one", "two")]


def test_nodes_send_one_digest_whose_link_works_on_either(nodes):
    for node in nodes:
        node.settings["digest"] = {"every": "1s", "http": f"127.0.0.1:{free_port()}", "url": "https://example.org/"}
    one, two = nodes
    with one.serving(), two.serving():
        for count, node in enumerate([*nodes, *nodes], 1):
            node.deliver(message(GTUBE, f"Held {count}"))
            wait_for(lambda count=count: len(one.sink.received) >= count)
        assert [digest_text(each.content).count("\nHeld ") for each in one.sink.received] == [1] * 4
        query = digest_links(one.sink.received[0].content)[0].removeprefix("https://example.org/")
        visitors = [Visitor(f"http://{node.settings['digest']['http']}/") for node in nodes]
        pages = [visitor.get(query) for visitor in visitors]
        with ThreadPoolExecutor(2) as pool:
            answers = list(pool.map(lambda visitor, page: visitor.press(page, "Release to"), visitors, pages))
        assert all("has been released" in answer.text for answer in answers)
    assert len(one.sink.received) == 5


def test_nodes_share_reports_models_and_the_quarantine(nodes):
    one, two = nodes
    with one.serving(), two.serving():
        one.run("learn", "--spam", one.file("a.eml", message(prose(1))))
        wait_for(lambda: "KNOWN_SPAM" in reasons(two.deliver(message(prose(1) + "More.\n"))))

        assert one.deliver(held := message(GTUBE)) is None
        two.run("quarantine", "release", "--no-learn", two.records("quarantine", "list")[0]["id"])
        assert two.sink.received[-1].content.endswith(held)
        assert one.records("quarantine", "list") == []

        one.run("learn", write_index(one.home / "mail", range(400)))
        assert "Promoted" in two.run("retrain")
        version = one.records("model", "show")[0]["id"]
        for node in nodes:
            wait_for(lambda node=node: node.metric("filterd_model_info", version=version))
            wait_for(lambda node=node: header(node.deliver(sample(1001, True)), "X-Spam-Flag"))


def test_a_retry_at_the_other_node_duplicates_nothing(nodes):
    content, both = message(headers="Message-ID: <1@example.net>\n"), ["a@example.org", "b@example.org"]
    with Sink(lmtp=True) as sink:
        for node in nodes:
            node.settings["next_hop"] = sink.url
        with nodes[0].serving(), nodes[1].serving(), Client(nodes[0].port) as first, Client(nodes[1].port) as second:
            sink.script[b".b@example.org"] = b"452 4.2.2 Over quota"
            assert first.send(content, recipients=both) // 100 == 4
            sink.script.clear()
            assert second.send(content, recipients=both) == 250
    assert [delivery.recipients for delivery in sink.received] == [["a@example.org"], ["b@example.org"]]


def test_mail_flows_without_postgresql_and_the_nodes_catch_up(nodes, server):
    one, two = nodes
    one.settings["listeners"].append({"url": f"smtp://127.0.0.1:{(outbound := free_port())}", "role": "outbound"})
    one.run("learn", "--spam", one.file("a.eml", message(prose(1))))
    answer = message(sender=FRIEND, headers="In-Reply-To: <k3x9q7@example.org>\n")
    with one.serving(), two.serving():
        server.stop()
        try:
            wait_for(lambda: two.metric("filterd_store_up") == 0)
            assert "KNOWN_SPAM" in reasons(two.deliver(message(prose(1))))
            question = message(sender=BOB, to=FRIEND, headers="Message-ID: <k3x9q7@example.org>\n")
            assert one.deliver(question, BOB, [FRIEND], port=outbound)
            with Client(one.port) as client:
                assert client.send(message(GTUBE)) == 451
            assert "check the server" in one.attempt("quarantine", "list").stderr
        finally:
            server.start()
        wait_for(lambda: "REPLIED_SENDER" in reasons(two.deliver(answer, FRIEND)))
        two.run("learn", "--forget", one.home / "a.eml")
        wait_for(lambda: "KNOWN_SPAM" not in reasons(one.deliver(message(prose(1)))))
        assert one.deliver(message(GTUBE)) is None


def test_one_command_moves_a_site_from_sqlite(site, server):
    site.run("learn", write_index(site.home / "mail", range(400)))
    site.run("retrain")
    before, url = site.records("check", "mail/1.eml", "mail/2.eml"), server.new_database()
    site.run("database", "copy", url)
    site.settings |= {"database": url, "state_dir": "elsewhere"}
    assert site.records("check", "mail/1.eml", "mail/2.eml") == before
    assert before[0]["model"] != "starter"
