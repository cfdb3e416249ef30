"""With the files in deploy/dovecot, spam is filed after the user's own rules, and a move over IMAP is a report."""

import re
import shutil

import pytest

from tests.support.dovecot import VERSIONS
from tests.support.mailbox import prose
from tests.support.recipes import ANN, BOB, DEPLOY, Recipe
from tests.support.site import GTUBE, Site, header, reasons
from tests.support.wire import Client, message, wait_for

UNWANTED = message(prose(1))


@pytest.fixture(params=VERSIONS)
def recipe(request, stack, tmp_path, sink):
    settings = f"submission_host = 127.0.0.1:{sink.port}\n"
    recipe = Recipe(stack, tmp_path, "postfix/lmtp/config.yaml", settings, request.param)
    recipe.site.file("rules/local.yaml", "MARKED: {body: marked, points: 9}\n")
    recipe.serve()
    authorization = f"Authorization: Bearer {recipe.site.token('learn')}\n"
    (recipe.dovecot.home / "filterd/authorization").write_text(authorization)
    return recipe


def deliver(recipe, content, user=BOB, **envelope):
    with Client(recipe.port, hello="LHLO") as client:
        assert client.send_lmtp(content, recipients=[user], **envelope) == [250]


def move_first(recipe, source, target, user=BOB):
    with recipe.dovecot.login(user) as imap:
        if not imap.folder_exists(target):
            imap.create_folder(target)
        imap.select_folder(source)
        imap.move(imap.search()[:1], target)


def arrives_in(recipe, folder, reason):
    deliver(recipe, UNWANTED + b"More.\r\n")
    return any(reason in reasons(content) for content in recipe.dovecot.messages(BOB, folder))


def give_rules(recipe, user, script):
    (home := recipe.dovecot.maildir(user).parent).mkdir(exist_ok=True)
    shutil.chown(home, home.parent.owner())
    (home / ".dovecot.sieve").write_text(script)
    (home / ".dovecot.sieve").chmod(0o644)


def counts(recipe, user):
    return [len(recipe.dovecot.messages(user, folder)) for folder in ("INBOX", "Junk")]


def test_a_user_sets_their_own_threshold_as_the_guide_shows(recipe):
    (script,) = re.findall(r"```sieve\n([^`]*X-Spam-Level[^`]*)```", (DEPLOY.parent / "docs/dovecot.md").read_text())
    give_rules(recipe, BOB, script)
    for user in (ANN, BOB):
        for body in ("marked\n", GTUBE):
            deliver(recipe, message(body), user)
    assert (counts(recipe, ANN), counts(recipe, BOB)) == ([0, 2], [1, 1])
    assert header(recipe.mail(BOB)[0], "X-Spam-Flag") == "YES"


def test_spam_that_a_users_rules_leave_goes_to_junk_and_gets_no_vacation_reply(recipe, sink):
    give_rules(recipe, BOB, 'require "vacation"; vacation "Back on Monday."; keep;')
    spam = message(GTUBE, sender="forged@example.com")
    deliver(recipe, spam, sender="forged@example.com")
    deliver(recipe, message())
    assert counts(recipe, BOB) == [1, 1] and recipe.mail(BOB, folder="Junk")[0].endswith(spam)
    assert [reply.recipients for reply in wait_for(lambda: sink.received)] == [["ann@example.net"]]


def test_a_move_to_junk_and_back_changes_the_next_verdict_for_that_user(recipe):
    deliver(recipe, UNWANTED)
    move_first(recipe, "INBOX", "Junk")
    wait_for(lambda: arrives_in(recipe, "Junk", "KNOWN_SPAM"))
    deliver(recipe, UNWANTED, ANN)
    assert "KNOWN_SPAM" not in reasons(recipe.mail(ANN)[0])
    move_first(recipe, "Junk", "INBOX")
    wait_for(lambda: arrives_in(recipe, "INBOX", "KNOWN_HAM"))


def test_neither_filing_nor_deleting_spam_is_a_report(recipe):
    for number, target in enumerate(["Trash", "Papierkorb", "Deleted Items", "Junk.Old", "Receipts"]):
        deliver(recipe, message(GTUBE, subject=number))
        assert not recipe.site.metric("filterd_feedback_total")
        move_first(recipe, "Junk", target)
    wait_for(lambda: recipe.site.metric("filterd_samples"))
    assert (recipe.site.metric("filterd_samples"), recipe.site.metric("filterd_samples", label="ham")) == (1, 1)


def test_a_login_without_a_domain_reports_for_its_address(recipe):
    with recipe.dovecot.login("eve") as imap:
        imap.append("INBOX", b"Delivered-To: eve@example.org\r\n" + UNWANTED)
    move_first(recipe, "INBOX", "Junk", user="eve")
    (verdict,) = recipe.site.records("check", "--to", "eve@example.org", recipe.site.file("a.eml", UNWANTED))
    assert "KNOWN_SPAM" in [reason["name"] for reason in verdict["reasons"]]


def test_reports_go_to_the_address_in_the_url_file(recipe, tmp_path):
    with Site(tmp_path / "elsewhere").serving() as elsewhere:
        (recipe.dovecot.home / "filterd/authorization").write_text(f"Authorization: Bearer {elsewhere.token('learn')}")
        (recipe.dovecot.home / "filterd/url").write_text(f" {elsewhere.url}/\r\n")
        deliver(recipe, UNWANTED)
        move_first(recipe, "INBOX", "Junk")
        assert [report["user"] for report in wait_for(lambda: elsewhere.records("feedback", "list"))] == [BOB]


def test_the_move_succeeds_while_filterd_is_down(recipe):
    deliver(recipe, UNWANTED)
    recipe.site.process.terminate()
    recipe.site.process.wait()
    move_first(recipe, "INBOX", "Junk")
    assert counts(recipe, BOB) == [0, 1]
