import json
from datetime import UTC, datetime, timedelta

import trustme

from filterd.config.transport import Endpoint
from tests.support.site import header
from tests.support.wire import Sink, certificate, free_port, message

BOB = "bob@example.org"


def test_a_new_site_with_every_kind_of_listener_is_well_and_says_where_mail_went(site):
    pem, key = map(str, certificate(site.home, "mx.example.org"))
    tls = {"certificate": pem, "key": key, "required": True}
    site.settings["listeners"] = [
        {"url": f"smtp://127.0.0.1:{site.port}", "proxy_protocol": True, "tls": tls},
        {"url": "lmtp+unix://lmtp", "proxy_protocol": True},
        {"url": "milter+unix://milter"},
        {"url": f"spamd://127.0.0.1:{free_port()}"},
        {"url": f"smtp://127.0.0.1:{free_port()}", "role": "outbound"},
    ]
    site.settings["actions"] = {"reject": 15}
    with site.serving():
        results = site.records("doctor", f"Bob <{BOB}>")
        assert site.run("doctor", "--quiet") == "All is well.\n"
        (held,) = site.records("quarantine", "list")
    assert {each["check"] for each in results if each["status"] != "ok"} == {"resolver", "feedback", "outgoing"}
    assert sum(each["check"] == "listener" for each in results) == 5
    delivered = f"went to {site.sink.url} as good mail"
    expected = [delivered, "was refused", delivered, f"is held in the quarantine (id {held['id']})"]
    expected += ["would go on as good mail", "was refused", "would go on as good mail", "would go on marked as spam"]
    for words, result in zip(expected, [each for each in results if each["check"].endswith("mail")], strict=True):
        assert words in result["detail"]
    assert [(each.sender, header(each.content, "X-Spam-Status")[:2]) for each in site.sink.received] == [("", "No")] * 2
    assert "turned_away" not in site.log


def test_a_site_that_never_started_fails_with_remedies_and_stays_as_it_was(site):
    done = site.attempt("doctor", BOB, "--json")
    troubles = [each for each in map(json.loads, done.stdout.splitlines()) if each["status"] == "failed"]
    assert (done.returncode, [each["check"] for each in troubles]) == (2, ["listener", "http", "store"])
    assert all("start filterd" in each["remedy"] for each in troubles)
    assert [path.name for path in site.home.iterdir()] == ["config.yaml"]


def test_bad_settings_and_arguments_are_named(site):
    for words, complaint in ((["bob"], "one of your mailboxes"), (["--via", "mx:25"], "needs an ADDRESS")):
        done = site.attempt("doctor", *words)
        assert done.returncode == 2 and complaint in done.stderr
    site.settings["next_hpo"] = "x"
    done = site.attempt("doctor")
    assert done.returncode == 2 and "-> the nearest valid one is next_hop" in done.stdout


def test_what_goes_wrong_on_the_way_is_reported(site, examine, request):
    def mail(recipient=BOB, via=None):
        return [(each.status, each.detail) for each in examine("good mail", "gtube mail", recipient=recipient, via=via)]

    site.settings["policies"] = {"strict@example.org": {"actions": {"tag": -20}}}
    site.sink.script[b"RCPT TO:<nobody"] = b"550 5.1.1 Unknown"
    with site.serving(), Sink() as elsewhere:
        ((status, detail),) = mail("nobody@example.org")
        assert status == "failed" and "550 5.1.1 Unknown" in detail
        assert [status for status, _ in mail("strict@example.org")] == ["warning", "ok"]
        site.sink.script[b"."] = b"452 4.2.2 Over quota"
        assert [(status, "Over quota" in detail) for status, detail in mail()] == [("failed", True)] * 2

        request.getfixturevalue("impatient")
        ((status, detail),) = mail(via=Endpoint("smtp", "127.0.0.1", elsewhere.port))
        assert (status, len(elsewhere.received)) == ("failed", 1) and "no record" in detail


def test_a_site_that_trusts_only_its_mail_server_gets_no_alarm_unless_nobody_can_connect(site, examine):
    site.settings |= {"listeners": [{"url": f"milter://127.0.0.2:{site.port}"}], "trusted_networks": ["127.0.0.9"]}
    with site.serving():
        assert [each.status for each in examine("listener", "good mail", recipient=BOB)] == ["note", "warning"]
        site.settings["trusted_networks"] = ["192.0.2.1"]
        assert [each.status for each in examine("listener")] == ["failed"]


def test_a_certificate_that_is_about_to_expire_or_was_not_reloaded(site, examine):
    now, authority = datetime.now(UTC), trustme.CA()

    def issue(days_left):
        issued = authority.issue_cert(
            "mx.example.org", not_before=now - timedelta(80), not_after=now + timedelta(days_left)
        )
        return str(site.file("both.pem", issued.private_key_and_cert_chain_pem.bytes()))

    site.settings["listeners"][0]["tls"] = dict.fromkeys(("certificate", "key"), issue(5))
    with site.serving():
        assert [each.status for each in examine("listener")] == ["ok", "warning"]
        issue(90)
        (result,) = examine("listener")
    assert result.status == "failed" and "reload filterd" in result.remedy


def test_reports_and_outgoing_mail_are_seen_to_arrive(site, examine):
    site.settings["listeners"][0]["role"] = "outbound"
    site.settings["feedback"] = {"spam_addresses": ["spam@example.org"]}
    report = message(message("Cheap watches.\n"), sender=BOB, headers="Content-Type: message/rfc822\n")
    with site.serving():
        site.deliver(message(sender=BOB), BOB, ["zoe@example.net"])
        site.deliver(report, BOB, ["spam@example.org"])
        results = examine("feedback", "outgoing", "good mail", recipient=BOB)
    assert [each.status for each in results] == ["ok", "ok", "warning"] and len(site.sink.received) == 1
