"""With the files in deploy/dovecot, moving a message over IMAP is a report."""

import contextlib

import pytest

from tests.support.mailbox import prose
from tests.support.recipes import ANN, BOB, Recipe
from tests.support.site import GTUBE, reasons
from tests.support.wire import Client, message, wait_for

UNWANTED = message(prose(1))


@pytest.fixture
def recipe(tmp_path):
    with contextlib.ExitStack() as stack:
        recipe = Recipe(stack, tmp_path, "postfix/lmtp/config.yaml")
        recipe.serve()
        authorization = f"Authorization: Bearer {recipe.site.token('learn')}\n"
        (recipe.dovecot.home / "filterd/authorization").write_text(authorization)
        yield recipe


def deliver(recipe, content, user=BOB):
    with Client(recipe.port, hello="LHLO") as client:
        assert client.send_lmtp(content, recipients=[user]) == [250]


def move_first(recipe, source, target, user=BOB):
    with recipe.dovecot.login(user) as imap:
        if not imap.folder_exists(target):
            imap.create_folder(target)
        imap.select_folder(source)
        imap.move(imap.search()[:1], target)


def arrives_in(recipe, folder, reason):
    deliver(recipe, UNWANTED + b"More.\r\n")
    return any(reason in reasons(content) for content in recipe.dovecot.messages(BOB, folder))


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


def test_the_move_succeeds_while_filterd_is_down(recipe):
    deliver(recipe, UNWANTED)
    recipe.site.process.terminate()
    recipe.site.process.wait()
    move_first(recipe, "INBOX", "Junk")
    assert [len(recipe.dovecot.messages(BOB, folder)) for folder in ("INBOX", "Junk")] == [0, 1]
