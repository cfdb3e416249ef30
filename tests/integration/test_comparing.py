"""docs/guides/comparing.md. A second filterd stands for the site's present milter."""

from tests.support.recipes import BOB, Recipe, letter
from tests.support.site import GTUBE, Site, header
from tests.support.wire import free_port, wait_for


def test_mail_arrives_as_the_present_filter_left_it_whatever_filterd_does(stack, tmp_path):
    old = Site(tmp_path / "old", listeners=[{"url": f"milter://127.0.0.1:{(port := free_port())}"}], rules_dir="rules")
    old.file("rules/local.yaml", "MARKED: {body: marked, points: 20}\n")
    stack.enter_context(old.serving())
    recipe = Recipe(stack, tmp_path, "postfix/compare/config.yaml")
    recipe.prepare_postfix(smtpd_milters=f"inet:127.0.0.1:{port}")
    recipe.apply("compare")
    recipe.site.file("rules/local.yaml", "ODD: {body: oddity, points: 20}\n")
    recipe.site.settings |= {"max_message_size": "50KB", "actions": {"reject": 10}, "limits": {"recipients": 1}}
    stack.enter_context(recipe.postfix.running())
    assert recipe.send(letter("While filterd is down.\n")) == 250
    recipe.serve()
    for body in ("Hello.\n", "marked\n", "oddity\n", GTUBE, "Too large for filterd.\n" * 4000):
        assert recipe.send(letter(body)) == 250
    assert recipe.send(letter(), recipients=[BOB, "ann@example.org"]) == 250
    for delivered in recipe.mail(BOB, 5) + recipe.mail(BOB, 2, "Junk"):
        assert delivered.count(b"X-Filterd-Id") == 1 and "ODD" not in header(delivered, "X-Spam-Status")
    wait_for(lambda: recipe.site.attempt("compare").stdout.count(" 1   25.0%") == 4)
