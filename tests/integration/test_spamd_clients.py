"""docs/spamd.md and docs/guides/exim.md, with spamc, Exim and spamass-milter."""

import subprocess

import pytest
import yaml

from tests.support.dns import DnsServer
from tests.support.mailbox import prose
from tests.support.postfix import postfix
from tests.support.recipes import ANN, BOB, DEPLOY
from tests.support.site import GTUBE, header, reasons
from tests.support.unpacked import exim, spamass_milter
from tests.support.wire import Client, message, wait_for

PEST = "pest@example.net"


@pytest.fixture
def site(site):
    site.settings["listeners"] = [{"url": f"spamd://127.0.0.1:{site.port}", "allow_tell": True}]
    return site


def test_spamc(site):
    def spamc(content, *options):
        command = ["spamc", "-d", "127.0.0.1", "-p", str(site.port), "-x", "-u", BOB, *options]
        done = subprocess.run(command, input=content.replace(b"\r\n", b"\n"), capture_output=True)
        return done.returncode, done.stdout

    spam = message(GTUBE + "\nMore.\n")
    with site.serving():
        assert [spamc(spam, "-c"), spamc(message(), "-c")[0], spamc(b"", "-K")[0]] == [(1, b"1000.0/5.0\n"), 0, 0]
        assert spamc(spam, "-y") == (0, b"GTUBE")
        assert b"GTUBE the standard test" in spamc(spam, "-R")[1] and spamc(message(), "-r") == (0, b"")
        for options in ([], ["--headers"]):
            status, filtered = spamc(spam, *options)
            assert status == 0 and b"\nX-Spam-Flag: YES\n" in filtered
            assert filtered.endswith(spam.replace(b"\r\n", b"\n"))
        assert [spamc(message(prose(1)), "-L", "spam")[1] for _ in range(2)] == [
            b"Message successfully un/learned\n",
            b"Message was already un/learned\n",
        ]
        wait_for(lambda: spamc(message(prose(1)), "-c")[0] == 1)


def test_exim(site):
    def read(name):
        return (DEPLOY / "exim" / name).read_text().replace("10783", str(site.port))

    def relayed(content, sender, recipients):
        site.sink.received.clear()
        with Client(port, source="127.0.0.2") as client:
            assert client.send(content, sender, recipients) == 250
        return wait_for(lambda: site.sink.received)[0].content

    with DnsServer({("example.net", "TXT"): ["v=spf1 ip4:127.0.0.2 -all"]}) as dns:
        site.file("rules/local.yaml", "PROVEN: {sender: '^zoe@', proven: true, points: -50}")
        site.settings |= yaml.safe_load(read("config.yaml"))
        site.settings |= {"state_dir": "state", "dns": {"resolver": dns.address}, "trusted_networks": ["127.0.0.1"]}
        site.run("senders", "block", PEST, "--user", ANN)
        with site.serving(), exim(read("main.conf"), read("data-acl.conf"), site.sink.port) as port:
            spam = relayed(message(GTUBE, headers="X-Spam-Flag: NO\n"), PEST, [ANN, BOB])
            assert (header(spam, "X-Spam-Flag"), header(spam, "X-Spam-Score")) == ("YES", "1000.0")
            assert float(header(relayed(message(), "zoe@example.net", [BOB]), "X-Spam-Score")) < -40
            assert [header(relayed(message(), PEST, [to]), "X-Spam-Flag") for to in (ANN, BOB)] == ["YES", None]
            assert site.metric("filterd_messages_total") == 4


def test_spamass_milter(site):
    site.run("senders", "block", PEST, "--user", ANN)
    onward = {"relay_domains": "example.org", "relay_transport": f"smtp:[127.0.0.1]:{site.sink.port}"}
    with (
        site.serving(),
        spamass_milter(site.port) as port,
        postfix(smtpd_milters=f"inet:127.0.0.1:{port}", **onward) as server,
        server.running(),
        server.connect() as client,
    ):
        assert client.send(message(GTUBE), PEST, [BOB]) == 550
        assert [client.send(message(), PEST, [to]) for to in (ANN, BOB)] == [250, 250]
        wait_for(lambda: len(site.sink.received) == 2)
    got = {delivery.recipients[0]: delivery.content for delivery in site.sink.received}
    assert (reasons(got[ANN]), reasons(got[BOB])) == ({"MODEL", "BLOCKED_SENDER"}, {"MODEL"})
    assert all(content.endswith(b"\r\n\r\nSee you at ten.\r\n") for content in got.values())
    assert "client=192.0.2.7" in site.log
