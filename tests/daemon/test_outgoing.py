import pytest

from filterd.config import ConfigError, parse_config
from tests.support.milter import MailServer
from tests.support.site import GTUBE, header, reasons
from tests.support.wire import Client, free_port, message, wait_for
from tests.web.test_http import sign_in

ANN, ZOE = "ann@example.org", "zoe@example.net"
VICTIMS = [f"victim{number}@example.com" for number in range(30)]
SPAM, LETTER = message(GTUBE, sender=f"Rich Prince <{ANN}>"), message(sender=f"Ann Archer <{ANN}>", to=ZOE)
LOGIN = b"Received: from a (b [198.51.100.7])\r\n\t(Authenticated sender: Ann)\r\n\tby mx.example.org with ESMTPSA\r\n"


@pytest.fixture
def site(site):
    site.outbound, site.milter = free_port(), free_port()
    site.settings["listeners"] += [
        {"url": f"smtp://127.0.0.1:{site.outbound}", "role": "outbound"},
        {"url": f"milter://127.0.0.1:{site.milter}"},
    ]
    return site


def test_a_thiefs_spam_goes_out_unmarked_teaches_nothing_and_names_the_account(site):
    site.run("senders", "allow", "example.org")
    posing = message(sender="Ann Archer <a77@gmail.com>")
    with site.serving():
        sent = site.deliver(LOGIN + SPAM, ANN, VICTIMS, port=site.outbound)
        site.deliver(LETTER, ANN, [ZOE], port=site.outbound)
        counts = [site.metric("filterd_outgoing_recipients_total", verdict=verdict) for verdict in ("spam", "ham")]
        assert (counts, site.metric("filterd_messages_total", action="relay")) == ([30, 1], 2)
        assert site.metric("filterd_messages_total", verdict="spam") == 0
        wait_for(lambda: "POSES_AS_COLLEAGUE" in reasons(site.deliver(posing)))
        session = sign_in(site)
        wait_for(lambda: ZOE in site.request("/mail", headers=session)[1])
        page = site.request("/mail?verdict=outgoing+spam", headers=session)[1]
    assert sent.endswith(SPAM) and b"X-Spam" not in sent
    assert [entry["correspondent"] for entry in site.records("senders", "list") if "user" in entry] == [ZOE]
    assert [entry["name"] for entry in site.records("senders", "names")] == ["Ann Archer"]
    (line,) = [line for line in site.log.splitlines() if header(sent, "X-Filterd-Id") in line]
    assert "verdict=spam" in line and "action=relay" in line and line.endswith('account="ann"')
    assert "(account ann)" in page and ZOE not in page


def test_held_outgoing_spam_can_be_released(site):
    site.settings["outgoing"] = {"hold": 8}
    with site.serving(), MailServer(site.milter) as server:
        assert site.deliver(SPAM, ANN, [ZOE], port=site.outbound) is None
        assert server.send(SPAM, ANN, VICTIMS, login="ann").reply == "discard"
        assert server.send(LETTER, ANN, [ZOE], login="ann").reply == "accept"
        assert site.metric("filterd_outgoing_recipients_total", action="divert") == 31
    site.run("quarantine", "release", *(held["id"] for held in site.records("quarantine", "list")))
    assert [delivery.recipients for delivery in site.sink.received] == [VICTIMS, [ZOE]]
    assert all(delivery.content.endswith(SPAM) for delivery in site.sink.received)


def test_the_limit_follows_the_login_and_counts_only_what_went_out(site):
    site.settings |= {"outgoing": {"recipients_per_hour": 10}, "workers": 2}
    with site.serving(), MailServer(site.milter) as server, Client(site.outbound) as client:
        site.sink.script[b"DATA"] = b"451 4.3.0 Later"
        assert client.send(LOGIN + LETTER, ANN, VICTIMS[:8]) == 451
        site.sink.script.clear()
        assert client.send(LOGIN + LETTER, ANN, VICTIMS[:8]) == 250
        attempts = [("ann", 3), ("ann", 2), ("ann", 1), ("bob", 11), ("bob", 10)]
        replies = [server.send(LETTER, f"{n}@example.org", VICTIMS[:n], login).reply[:3] for login, n in attempts]
        assert replies == ["451", "acc", "451", "550", "acc"]
        assert site.metric("filterd_deferrals_total", cause="rate") == 2


def test_outgoing_mail_goes_on_if_judging_fails(site):
    fault = "import filterd.model\nfilterd.model.Model.assess = None\n"
    with site.serving(PYTHONPATH=str(site.file("fault/sitecustomize.py", fault).parent)):
        assert site.deliver(LETTER, ANN, [ZOE], port=site.outbound).endswith(LETTER)
        assert site.metric("filterd_judging_errors_total") == 1


def test_spam_in_a_sent_folder_feeds_no_whitelist_and_a_name_can_be_forgotten(site):
    files = site.file("a.eml", LETTER), site.file("b.eml", message(GTUBE, sender=ANN, to=VICTIMS[0]))
    assert "Found 1 correspondents in 2 sent messages. 1 looked like spam" in site.run("senders", "import", *files)
    posing = site.file("posing.eml", message(sender="Archer Ann <a77@gmail.com>"))
    assert "POSES_AS_COLLEAGUE" in site.run("check", posing)
    assert "LOOKALIKE_DOMAIN" in site.run("check", site.file("c.eml", message(sender="zoe@exarnple.net")))
    site.run("senders", "forget", "--names", "--user", ANN)
    assert "POSES_AS_COLLEAGUE" not in site.run("check", posing) and site.records("senders", "list")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"outgoing": {"hold": 3}}, "hold cannot be under spam"),
        ({"outgoing": {"hold": 8}, "listeners": [{"url": "milter://127.0.0.1:10030"}]}, "a server that sends mail"),
    ],
)
def test_settings_that_would_lose_outgoing_mail_are_refused(tmp_path, settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        parse_config(settings, tmp_path)
