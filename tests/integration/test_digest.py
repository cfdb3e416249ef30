"""A digest goes through the recipes' real servers, and its link brings the message once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.recipes import ANN, BOB, letter
from tests.support.site import GTUBE, header
from tests.support.web import Visitor, digest_links
from tests.support.wire import free_port, wait_for


@pytest.mark.parametrize("name", ["milter", "content-filter", "lmtp"])
def test_a_user_gets_held_mail_back_without_the_postmaster(prepare, name):
    recipe, pages = prepare(name), f"127.0.0.1:{free_port()}"
    digest = {"every": "1s", "http": pages, "url": f"http://{pages}/"}
    recipe.site.settings |= {"actions": {"divert": 15}, "digest": digest}
    recipe.start()
    assert recipe.send(letter(GTUBE, subject="Held for two"), recipients=[ANN, BOB]) == 250
    (digest,), visitor = recipe.mail(BOB), Visitor("")
    assert header(digest, "Subject") == "1 message was held as spam" and not header(digest, "X-Spam-Status")
    page = visitor.get(digest_links(digest)[0])
    assert "Held for two" in page.text and len(recipe.dovecot.messages(BOB)) == 1
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: Visitor("").press(page, "Release to"), range(4)))
    assert all("has been released" in answer.text for answer in answers)
    wait_for(lambda: "is empty" in recipe.postfix.attempt("postqueue", "-p").stdout)
    assert header(recipe.mail(BOB, 2)[1], "Subject") == "Held for two" and len(recipe.mail(ANN)) == 1
    assert [each["recipients"] for each in recipe.site.records("quarantine", "list")] == [[ANN]]
    assert recipe.postfix.outcomes("bounced") == []
