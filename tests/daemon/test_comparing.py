import pytest

from filterd.config import ConfigError, parse_config
from tests.support.site import GTUBE
from tests.support.web import signed_in
from tests.support.wire import message

FLAGS = [
    "X-Spam-Flag: YES",
    "X-Spam: Yes",
    "X-Spamd-Result: default: True [16.00 / 15.00]",
    "X-Rspamd-Action: add header",
]


def test_nothing_is_changed_held_or_refused_and_disagreements_are_listed(site):
    site.settings |= {"compare": True, "actions": {"divert": 6, "reject": 7, "subject_tag": "[SPAM]"}}
    assert "no mail has been compared" in site.attempt("compare").stderr
    mail = [message(subject="Ours is ham", headers=f"{flag}\n") for flag in FLAGS]
    mail += [message(GTUBE, "Ours is spam", headers="X-Spam-Status: No, score=1 tests=BAYES_00\n")]
    mail += [message(GTUBE, headers="X-Spam-Flag: YES\n"), message(), message(headers="X-Long: a\n" * 200_000)]
    with site.serving():
        assert [site.deliver(each) for each in mail] == mail
        overview = (console := signed_in(site)).once_it_shows("2 both passed", "/")
        page = console.get(console.get(overview.link("<b>1</b> only filterd")).link("Ours is spam")).text
        assert "The other filter ham" in page and " delivered smtp://" in page
        assert site.metric("filterd_messages_total", verdict="spam", action="deliver") == 2
    (summary,) = site.records("compare")
    assert list(summary["counts"].values()) == [2, 1, 1, 4] and site.records("quarantine", "list") == []
    subjects = {kind: {each["subject"] for each in found} for kind, found in summary["messages"].items()}
    assert subjects == {"only filterd flagged": {"Ours is spam"}, "only the other flagged": {"Ours is ham"}}
    assert "Only the other flagged          4   50.0%" in site.run("compare")


@pytest.mark.parametrize(
    "settings", [{"outgoing": {"recipients_per_hour": 5}}, {"listeners": [{"url": "spamd://127.0.0.1:783"}]}]
)
def test_settings_that_would_change_mail_are_refused(settings):
    with pytest.raises(ConfigError, match="compare: "):
        parse_config({"compare": True} | settings, None)
