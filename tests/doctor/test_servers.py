"""Next hops, the resolver, and other programs on filterd's ports."""

import pytest

from tests.support.dns import SERVFAIL, DnsServer
from tests.support.wire import Sink, certificate, free_port


@pytest.mark.parametrize("protocol", ["smtp", "lmtp", "milter", "spamd"])
def test_another_program_on_filterds_ports_is_not_taken_for_it(site, examine, protocol):
    with Sink() as other, Sink() as another:
        site.settings["listeners"] = [{"url": f"{protocol}://127.0.0.1:{other.port}"}]
        site.settings["http"] = f"127.0.0.1:{another.port}"
        assert [each.status for each in examine("listener", "http")] == ["failed", "failed"]


def test_each_next_hop_is_tried_with_its_own_tls(site, examine):
    pem, key = certificate(site.home)
    with Sink(tls=(pem, key)) as secure, Sink(lmtp=True, path=site.home / "lmtp") as mailboxes:
        hops = {
            "verified": {"next_hop": secure.url, "next_hop_tls": {"ca_file": str(pem)}},
            "unverified": {"next_hop": secure.url, "next_hop_tls": {"server_name": "other.example"}},
            "socket": {"next_hop": mailboxes.url},
            "down": {"next_hop": f"smtp://127.0.0.1:{free_port()}"},
        }
        site.settings["policies"] = {f"{name}.example": hop for name, hop in hops.items()}
        results = examine("next hop")
    assert sorted(each.status for each in results) == ["failed", "failed", "ok", "ok", "ok"]
    assert sum("next_hop_tls" in each.remedy for each in results) == 1
    assert not secure.received and not any(command.startswith(b"MAIL") for command in site.sink.commands)


@pytest.mark.parametrize(("protocol", "statuses"), [("smtp", ["failed"]), ("milter", ["warning"]), ("spamd", [])])
def test_a_dead_next_hop_matters_as_far_as_mail_needs_it(site, examine, protocol, statuses):
    site.settings["listeners"] = [{"url": f"{protocol}://127.0.0.1:{site.port}"}]
    site.sink.close()
    assert [each.status for each in examine("next hop")] == statuses


def test_a_servers_words_stay_on_their_line_and_the_worst_comes_first(site):
    site.settings["listeners"] = [{"url": f"milter://127.0.0.1:{site.port}"}]
    site.sink.script[b"greeting"] = b"554-\x1b[2Jgo\r\n554 ok away"
    lines = site.attempt("doctor", "--quiet").stdout.splitlines()
    assert [line.split()[0] for line in lines[::2]] == ["failed", "failed", "failed", "warning", "Failures:"]
    assert "[2Jgo ok away" in lines[6] and "\x1b" not in lines[6]


def test_each_list_is_asked_for_its_test_entries(site, examine):
    key = "a1" * 13
    records = {
        "2.0.0.127.good.example": ["127.0.0.2"],
        f"2.0.0.127.{key}.refusing.example": ["127.255.255.254"],
        "2.0.0.127.broken.example": SERVFAIL,
        "2.0.0.127.closed.example": ["127.0.0.2"],
        "1.0.0.127.closed.example": ["127.0.0.2"],
        "dbltest.com.dbl.spamhaus.org": ["127.0.1.2"],
    }
    addresses = [f"{name}.example" for name in ("good", f"{key}.refusing", "broken", "closed", "misspelt")]
    with DnsServer({(name, "A"): answer for name, answer in records.items()}) as dns:
        site.settings["dns"] = {"resolver": dns.address, "address_lists": addresses}
        site.settings["dns"]["domain_lists"] = ["dbl.spamhaus.org", "multi.uribl.com", "small.example"]
        results = examine("dns list")
        assert [each.status for each in results] == [
            "ok",
            "warning",
            "warning",
            "failed",
            "warning",
            "ok",
            "warning",
            "note",
        ]
        assert "127.255.255.254" in results[1].detail and key not in str(results)

        dns.records["example.com", "TXT"] = SERVFAIL
        assert [(each.check, each.status) for each in examine("resolver", "dns list")] == [("resolver", "failed")]
