import re

import pytest

from tests.support.mailbox import prose
from tests.support.site import GTUBE, header, reasons
from tests.support.wire import Client, message, wait_for

SCAM = "Dear winner, you have won 5,000,000 USD. To claim your prize, send your bank details and the fee today.\n"


def send(site, content, recipients=("bob@example.org",)):
    """Returns the path of its page."""
    with Client(site.port) as client:
        client.send(content, recipients=recipients)
        return "/message/" + re.search(r"filterd id (\w+)", client.text)[1]


def test_spam_that_passed_is_reported_from_the_history_and_that_is_undone(site, console):
    variant = message(prose(11) + "Yours.\n", "Hedges again", "other@example.com")
    page = console.once_it_shows("Report as spam", send(site, message(prose(11), "Hedges")))
    assert "moss" not in page.text and "KNOWN_SPAM" not in reasons(site.deliver(variant))
    page = console.press(page, "Report as spam")
    assert "You reported it as spam" in page.text
    wait_for(lambda: "KNOWN_SPAM" in reasons(site.deliver(variant)))
    assert "1 passed, but spam" in console.get("/").text
    assert "Hedges" in console.get(console.get("/reports/user", user="operator").link(r"\(reported from")).text
    console.press(page, "Undo")
    wait_for(lambda: "KNOWN_SPAM" not in reasons(site.deliver(variant)))
    assert "0 passed, but spam" in console.get("/").text


def test_a_false_positive_is_corrected_and_its_rule_is_named(site, console):
    content = message(prose(12), "Ponds", "pond@example.net")
    console.press(console.get("/lists"), "Block", entry="Pond <Pond@example.net>", scope="@example.org")
    wait_for(lambda: "BLOCKED_SENDER" in reasons(site.deliver(content)))
    page = console.press(console.once_it_shows("Correct it", send(site, content)), "Report as not spam")
    for query in ({}, {"period": "week"}, {"period": "month", "domain": "example.org"}):
        overview = console.get("/", **query)
        assert re.search(r"Good mail that was flagged .* BLOCKED_SENDER 1 .* pond@example.net 1", overview.text)
    assert "pond@example.net" in console.get(overview.link("BLOCKED_SENDER")).text
    assert "0 flagged, but good" in console.get("/", domain="example.com").text
    console.press(page, "Remove")
    wait_for(lambda: "KNOWN_HAM" in reasons(site.deliver(content)))
    page = console.press(console.press(page, "Report as spam"), "Undo")
    assert "You reported it as not spam" in page.text
    assert "You reported" not in console.press(page, "Withdraw your report").text


@pytest.mark.parametrize(
    ("scope", "affected"),
    [("bob@example.org", ["bob@example.org"]), ("example.org", ["bob@example.org", "eve@example.org"]), ("", None)],
)
def test_a_sender_is_blocked_for_a_user_a_domain_or_the_site(site, console, scope, affected):
    users, content = ["bob@example.org", "eve@example.org", "kim@example.com"], message(sender="pest@example.net")

    def blocked():
        return [user for user in users if "BLOCKED_SENDER" in reasons(site.deliver(content, recipients=[user]))]

    page = console.once_it_shows("Correct it", send(site, content))
    assert f'<option value="{scope}">' in page.source
    console.press(page, "Allow", entry="pest@example.net", scope=scope)
    page = console.press(page, "Block", entry="pest@example.net", scope=scope)
    wait_for(lambda: blocked() == (affected or users))
    page = console.press(page, "Undo")
    assert "pest@example.net is allowed for" in console.get(page.url).text
    console.press(page, "Remove")
    wait_for(lambda: not blocked())
    assert "pest@" not in console.get("/lists").text


@pytest.mark.parametrize(
    ("entry", "advice"), [("com", "nobody's domain"), ("192.0.2.0/24", "is a network"), ("a b", "not an address")]
)
def test_what_cannot_be_blocked_is_explained(console, entry, advice):
    assert advice in console.press(console.get("/lists"), "Block", entry=entry, scope="").text


def test_the_why_gives_thresholds_and_traits_and_for_held_mail_the_words_and_source(site, console):
    head = "Reply-To: <agent@gmail.com>\n"
    page = console.once_it_shows("Why", send(site, message(SCAM, "YOU HAVE WON THE LOTTERY", headers=head)))
    assert "Suspicious: " in page.text and "the subject is all in capitals" in page.text
    assert "spam from 5, and diverted from 50" in page.text and "bank details" not in page.text
    content = message(GTUBE + SCAM * 400 + "The very end.\n")
    page = console.get(send(site, content))
    assert "Spammy words" in page.text and "The very end." in page.text
    download = console.get(page.link("Download"))
    assert download.source.encode() == content and download.headers["Content-Disposition"].startswith("attachment")


def test_each_recipients_outcome_is_its_own(site, console):
    site.sink.script[b".full@"] = b"452 4.2.2 Mailbox full"
    content, recipients = (
        message(subject="Partly", headers="Message-ID: <partly@example.net>\n"),
        ["bob@example.org", "full@example.org"],
    )
    text = console.once_it_shows("Where it went", send(site, content, recipients)).text
    assert re.search(
        rf"bob@example.org \S+ \S+ delivered {site.sink.url} 250 .* full@example.org \S+ \S+ deferred .* Mailbox full",
        text,
    )
    site.sink.script.clear()
    text = console.once_it_shows("Already delivered", send(site, content, recipients)).text
    assert "deferred" not in text and re.search(r"full@\S+ \S+ \S+ delivered .* bob@\S+ \S+ \S+ accepted", text)
    text = console.once_it_shows(
        "diverted junk@", send(site, message(GTUBE), ["moved@example.org", "bob@example.org"])
    ).text
    assert "diverted junk@example.org, through lmtp://" in text and "held The quarantine" in text


def test_mail_that_was_refused_unread_is_found(site, console):
    site.sink.script[b"RCPT TO:<nobody@"] = b"550 5.1.1 No such user"
    with Client(site.port) as client:
        assert client.send(message(), "lost@example.net", ["nobody@example.org"]) == 550
        assert client.say("MAIL FROM:<declared@example.net> SIZE=9999999") == 552
        assert client.send(message("0123456789\n" * 100_000), "large@example.net") == 552
        reply = client.text
    for typed, cause in (("nobody@example.org", "No such user"), ("declared@", "larger than"), (reply, "larger than")):
        found = console.once_it_shows("(not read)", "/mail", q=typed, verdict="refused")
        assert cause in console.get(found.link(r"\(not read")).text
    assert "size 0 2" in (overview := console.get("/").text) and re.search(r"next hop refused \d 1", overview)


def test_a_failing_next_hop_heads_the_overview(site, console):
    site.sink.script[b"."] = b"421 4.3.2 Going down"
    send(site, message(subject="Stuck"))
    assert "Stuck" in console.get(console.once_it_shows("the next hop did not answer", "/").link("Look")).text


def upload(console, name, data):
    (_, fields), boundary = console.get("/check").form("Judge"), b"--edge\r\nContent-Disposition: form-data; name="
    body = boundary + b'"csrf"\r\n\r\n' + dict(fields)["csrf"].encode() + b"\r\n"
    body += boundary + b'"file"; filename="' + name + b'"\r\n\r\n' + data + b"\r\n--edge--\r\n"
    return console.request("/check", body, {"Content-Type": "multipart/form-data; boundary=edge"})


@pytest.mark.parametrize(
    ("charset", "words"),
    [
        ("koi8-r", "Вы выиграли приз! Срочно переведите деньги, чтобы получить выигрыш."),
        ("iso-8859-1", "Félicitations, vous avez gagné ! Vérifiez immédiatement vos coordonnées bancaires."),
        ("shift_jis", "おめでとうございます。当選しました。今すぐ口座番号を送ってください。"),
    ],
)
@pytest.mark.parametrize("multipart", [False, True])
def test_an_older_charset_is_judged_alike_delivered_uploaded_and_pasted(site, console, charset, words, multipart):
    kind = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: 8bit\n"
    text = f"From: <a@example.net>\nSubject: {words[:9]}\n"
    text += (
        f"Content-Type: multipart/mixed; boundary=b\n\n--b\n{kind}\n{words}\n--b--\n"
        if multipart
        else f"{kind}\n{words}\n"
    )
    data = text.replace("\n", "\r\n").encode(charset)
    pages = [upload(console, b"one.eml", data), console.press(console.get("/check"), "Judge", message=text)]
    uploaded, pasted = (re.search(r"am (\S+) Action.*Chance of spam: starter \S+", page.text) for page in pages)
    assert uploaded[0] == pasted[0]
    assert abs(float(uploaded[1]) - float(header(site.deliver(data), "X-Spam-Score"))) < 0.11


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        (b"a.msg", b"\xd0\xcf\x11\xe0\0\0\0", "an Outlook message; convert it"),
        (b"a.eml", b"", "a.eml is empty"),
        (b"a.mbox", (b"From a@example.net Mon Jan  4 09:00:00 2027\n" + message() + b"\n") * 2, "exactly one message"),
        (b"", b"", "Choose a file"),
    ],
)
def test_an_upload_that_is_no_message_is_explained(console, name, data, advice):
    page = upload(console, name, data)
    assert page.status == 400 and advice in page.text


@pytest.mark.parametrize(
    "value",
    ["%00", "%ff%fe", "%22%3E%3Ci%3E", "-1", "9" * 30, "%40nan", "%401e400", "%25_%2F", "a%40b%2Cc%40d", "%3C%3E"],
)
def test_no_parameter_breaks_a_page(console, value):
    names = "q verdict before since min max page sort recipient sender period domain user label reason back".split()  # noqa: SIM905
    for path in ("/", "/mail", "/quarantine", "/lists", "/reports", "/reports/user", "/reports/corrections"):
        for query in (
            "&".join(f"{name}={value}" for name in chosen) for chosen in (names, ["q", "user", "page"], ["before"])
        ):
            page = console.get(f"{path}?{query}")
            assert page.status in (200, 400) and "<i>" not in page.source
    assert console.get(f"/message/{value}").status == 404
