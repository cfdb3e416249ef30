"""`filterd doctor` on the set-ups that no guide's test covers."""

import pytest

from tests.support.postgresql import running_postgresql
from tests.support.recipes import BOB


@pytest.mark.parametrize(
    ("name", "words"), [("content-filter", "went on marked as spam"), ("before-queue", "was refused")]
)
def test_the_other_postfix_recipes_are_well(prepare, name, words):
    recipe = prepare(name)
    recipe.add_outgoing()
    recipe.start()
    report = recipe.site.run("doctor", BOB, "--via", f"127.0.0.1:{recipe.postfix.port}")
    assert f"scored 1000.0, and {words}" in report and report.endswith("All is well.\n")
    recipe.mail(BOB)


def test_postgresql_is_left_empty_and_its_outage_is_named(site):
    with running_postgresql() as server:
        site.settings["database"] = server.new_database().replace("filterd@", "filterd:hushed@")
        assert ["there is none at" in site.attempt("doctor").stdout for _ in range(2)] == [True, True]
        with site.serving():
            assert site.run("doctor", "--quiet", BOB) == "All is well.\n"
            server.stop()
            done = site.attempt("doctor")
    assert done.returncode == 2 and "-> check the server" in done.stdout and "hushed" not in done.stdout
