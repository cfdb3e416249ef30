"""Each recipe in docs/postfix.md and docs/guides, delivering to Dovecot."""

import re

import pytest

from tests.support.dovecot import VERSIONS
from tests.support.opendkim import sign
from tests.support.recipes import ANN, BOB, FULL, USERS, ZOE, Recipe, letter
from tests.support.site import GTUBE, header, reasons
from tests.support.wire import Client, Sink, certificate, message, wait_for

NAMES = ["lmtp", "content-filter", "before-queue"]
EVERY_RECIPE = pytest.mark.parametrize("name", NAMES)


@pytest.mark.parametrize(("name", "version"), [*((name, "2.3") for name in NAMES), ("lmtp", "2.4")])
def test_good_mail_arrives_proven_and_spam_goes_to_junk(prepare, name, version):
    recipe = prepare(name, version=version)
    recipe.site.settings["actions"] = {}
    recipe.start()
    signed = recipe.dns.sign(letter(".dot\ncafé\n", subject="Grüße"), "example.net")
    assert recipe.send(signed, recipients=["team@example.org"]) == 250
    assert recipe.send(letter(GTUBE, headers="X-Spam-Flag: NO\n"), address="198.51.100.9") == 250
    assert recipe.send(letter(), recipients=["nobody@example.org"]) == 550
    assert recipe.send(letter(), recipients=["someone@example.com"]) in (454, 554)
    for user in (ANN, BOB):
        (good,) = recipe.mail(user)
        assert good.endswith(b"\r\n\r\n.dot\r\ncaf\xc3\xa9\r\n") and good.count(b"X-Spam-Status: No") == 1
        assert re.findall(r"(\w+)=pass", header(good, "Authentication-Results")) == ["spf", "dkim", "dmarc"]
    (spam,) = recipe.mail(BOB, folder="Junk")
    assert "spf=fail" in header(spam, "Authentication-Results") and b"X-Spam-Flag: NO" not in spam
    assert recipe.postfix.outcomes("bounced") == recipe.postfix.outcomes("deferred") == []


def test_system_users(prepare):
    local = {"virtual_mailbox_domains": "", "virtual_mailbox_maps": "", "mydestination": "example.org"}
    recipe = prepare("lmtp", **local)
    recipe.apply("lmtp", "mailbox_transport")
    recipe.start()
    assert recipe.send(letter()) == 250
    assert "spf=pass" in header(recipe.mail(BOB)[0], "Authentication-Results")


@EVERY_RECIPE
def test_one_of_three_recipients_is_over_quota(prepare, name):
    recipe = prepare(name, dovecot="quota_full_tempfail = yes\n")
    recipe.start()
    assert recipe.send(letter(), recipients=[ANN, FULL, BOB]) == 250
    wait_for(lambda: recipe.postfix.outcomes("deferred"))
    assert [recipient for _, recipient in recipe.postfix.outcomes("deferred")] == [FULL]

    def retried():
        recipe.postfix.run("postqueue", "-f")
        return len(recipe.postfix.outcomes("deferred")) > 1

    wait_for(retried)
    assert [len(recipe.dovecot.messages(user)) for user in USERS] == [1, 1, 0]


@pytest.mark.parametrize("name", ["lmtp", "content-filter"])
def test_after_the_queue_a_rejection_is_held_and_not_bounced(prepare, name):
    recipe = prepare(name)
    recipe.site.settings["actions"] = {"reject": 15}
    recipe.start()
    assert recipe.send(letter(GTUBE)) == 250
    (held,) = wait_for(lambda: recipe.site.records("quarantine", "list"))
    recipe.site.run("quarantine", "release", held["id"])
    assert GTUBE.strip().encode() in recipe.mail(BOB)[0]
    assert recipe.postfix.outcomes("bounced") == []


def test_before_the_queue_the_sender_hears_the_rejection(prepare):
    recipe = prepare("before-queue")
    recipe.start()
    assert recipe.send(letter(GTUBE)) == 550
    with recipe.postfix.connect() as client:
        assert client.say(f"mail from: <{ZOE}> RET=HDRS ENVID=aB1 BODY=8BITMIME SMTPUTF8") == 250
        assert client.say(f"rcpt to: {BOB} NOTIFY=SUCCESS ORCPT=rfc822;Bob@example.org") == 250
        assert client.data(letter()) == 250
    recipe.mail(BOB)
    wait_for(lambda: "sender delivery status notification" in recipe.postfix.log())


@EVERY_RECIPE
def test_mail_waits_while_filterd_is_down(prepare, stack, name):
    recipe = prepare(name)
    stack.enter_context(recipe.postfix.running())
    with recipe.postfix.connect() as client:
        if name == "before-queue":
            assert client.send(letter(), ZOE) == 451
        else:
            assert client.send(letter(), ZOE) == 250
            assert [recipient for _, recipient in wait_for(lambda: recipe.postfix.outcomes("deferred"))] == [BOB]
    assert recipe.dovecot.messages(BOB) == []


def test_outgoing_mail_feeds_the_whitelist_and_carries_reports(prepare, stack):
    internet = stack.enter_context(Sink())
    recipe = prepare("lmtp", default_transport=f"smtp:[127.0.0.1]:{internet.port}")
    user = {"port": recipe.postfix.submission, "address": "203.0.113.5"}
    recipe.add_outgoing()
    recipe.site.settings["feedback"] = {"spam_addresses": ["spam@example.org"]}
    recipe.start()

    assert recipe.send(message(sender=BOB, to=ZOE), BOB, [ZOE, ANN], **user) == 250
    (sent,) = wait_for(lambda: internet.received)
    assert sent.recipients == [ZOE] and b"(filterd)" in sent.content and b"X-Spam" not in sent.content
    assert "fail" not in header(recipe.mail(ANN)[0], "Authentication-Results")

    wait_for(lambda: recipe.site.records("senders", "list"))
    wait_for(
        lambda: recipe.send(letter()) and any("REPLIED_SENDER" in reasons(m) for m in recipe.dovecot.messages(BOB))
    )

    report = message(letter("Cheap watches, today only.\n"), sender=BOB, headers="Content-Type: message/rfc822\n")
    assert recipe.send(report, BOB, ["spam@example.org"], **user) == 250
    wait_for(lambda: recipe.site.metric("filterd_samples", label="spam") == 1)
    recipe.mail(ANN)  # nothing new


BANK = "news@bank.example.com"
FORGED = "dkim=pass header.d=bank.example.com; dmarc=pass header.from=bank.example.com"
FORGERIES = [
    f"Authentication-Results: mx.example.org; {FORGED}\n",
    f"authentication-results:\n\tMX.example.org;\n {FORGED}\n",
    f"Authentication-Results : mx.example.org; {FORGED}\n",
    f"Authentication-Results:\rmx.example.org; {FORGED}\n",
    f"X-Note: a\rAuthentication-Results: mx.example.org; {FORGED}\n",
    f"From someone\nAuthentication-Results: mx.example.org; {FORGED}\n",
]


def from_the_bank(recipe, headers, body="Your statement is ready.\n"):
    """Whether filterd took the message to be the bank's."""
    count = len(recipe.dovecot.messages(BOB)) + 1
    assert recipe.send(message(body, sender=BANK, headers=headers), BANK) == 250
    return "FROM_THE_BANK" in reasons(recipe.mail(BOB, count)[-1])


def believing(recipe, **settings):
    recipe.site.settings |= {"dns": {}, "authserv_ids": ["mx.example.org"]} | settings
    recipe.site.file("rules/local.yaml", "FROM_THE_BANK: {header: {From: bank}, proven: true, decide: ham}\n")
    return recipe


def test_without_the_border_rule_a_forgery_would_be_believed(prepare):
    recipe = believing(prepare("lmtp"))
    recipe.start()
    assert from_the_bank(recipe, FORGERIES[0])


@pytest.mark.parametrize("name", ["lmtp", "content-filter"])
def test_the_border_removes_forged_results_and_nothing_else(prepare, name):
    recipe = believing(prepare(name, header_checks="regexp:{{/^X-Private:/ IGNORE}}"))
    recipe.apply("border")
    recipe.start()
    assert [from_the_bank(recipe, forgery) for forgery in FORGERIES] == [False] * len(FORGERIES)
    attached = message(headers=FORGERIES[0])
    assert not from_the_bank(recipe, "X-Private: x\nContent-Type: message/rfc822\n", attached)
    delivered = recipe.dovecot.messages(BOB)[-1]
    assert delivered.endswith(attached) and b"X-Private" not in delivered


def test_the_border_keeps_what_a_milter_found(prepare, dkim_milter):
    recipe = believing(prepare("lmtp", smtpd_milters=dkim_milter))
    recipe.apply("border")
    recipe.start()
    assert recipe.send(sign(message(sender=BANK), "bank.example.com"), BANK) == 250
    assert "FROM_THE_BANK" in reasons(recipe.mail(BOB)[0])


@EVERY_RECIPE
def test_results_in_filterds_own_name_are_removed(prepare, name):
    recipe = prepare(name)
    believing(recipe, dns=recipe.site.settings["dns"], authserv_ids=[], hostname="mx.example.org").start()
    assert not from_the_bank(recipe, FORGERIES[0])
    assert FORGED.encode() not in recipe.mail(BOB)[0]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("dovecot", "code"), [("", 552), ("quota_full_tempfail = yes\n", 452)])
def test_filterd_as_the_mx(stack, tmp_path, dovecot, code, version):
    pem, key = certificate(tmp_path)
    pem, _ = pem.rename(tmp_path / "fullchain.pem"), key.rename(tmp_path / "privkey.pem")
    recipe = Recipe(stack, tmp_path, "mx/config.yaml", dovecot, version)
    recipe.site.settings |= {"trusted_networks": ["127.0.0.1"], "workers": 2}
    recipe.serve()
    for attempt in range(6):  # on new connections, so that both workers see a retry
        with Client(recipe.port, source="127.0.0.2") as client:
            client.starttls(pem)
            assert client.send(letter(), ZOE, [ANN, FULL, BOB]) == code, attempt
            assert f"Not delivered to <{FULL}>" in client.text
            refused = [client.send(letter(), ZOE, [to]) for to in ("nobody@example.org", "someone@example.com")]
            assert [*refused, client.send(letter(GTUBE), ZOE)] == [550, 550, 550]
    assert [len(recipe.dovecot.messages(user)) for user in USERS] == [1, 1, 0]
    (delivered,) = recipe.mail(ANN)
    assert b"with ESMTPS" in delivered and "spf=pass" in header(delivered, "Authentication-Results")
