from tests.support.site import GTUBE
from tests.support.wire import message


def test_the_command_counts_sorts_and_acts_on_all_that_match(site):
    site.settings |= {"actions": {"tag": -20, "divert": -20}}
    with site.serving():
        site.deliver(message(subject="Mild"), recipients=["ann@example.org", "bob@example.org"])
        for number in range(3):
            site.deliver(message(GTUBE, f"Wild {number}"))
    assert site.run("quarantine", "list", "--count", "--min-score", "100") == "3\n"
    mild, *_ = site.records("quarantine", "list", "--sort", "lowest")
    assert "either ids or --all" in site.attempt("quarantine", "delete", "--search", "wild").stderr
    assert site.attempt("quarantine", "delete", "--all", "--search", "wild", stdin="n\n").returncode == 1
    assert site.run("quarantine", "delete", "--all", "--search", "wild", stdin="y\n").count("Deleted") == 3
    site.run("quarantine", "release", "--all", "--yes", "--to", "ann@example.org")
    assert "already been released" in site.run("quarantine", "release", mild["id"], "--to", "ann@example.org")
    assert [each.recipients for each in site.sink.received] == [["ann@example.org"]]
    assert [(each["subject"], each["recipients"]) for each in site.records("quarantine", "list")] == [
        ("Mild", ["bob@example.org"])
    ]
