import time

from tests.support.site import GTUBE
from tests.support.web import signed_in
from tests.support.wire import message


def test_a_long_job_answers_before_a_proxy_would_give_up_and_goes_on_when_asked(site):
    site.settings["actions"] = {"divert": 50}
    with site.serving():
        for number in range(4):
            site.deliver(message(GTUBE, f"Slow {number}"))
        site.sink.script[b"."] = lambda: time.sleep(0 if site.sink.received else 21)
        console = signed_in(site)
        paused = console.press(console.press(console.get("/quarantine"), "Release", which="all"), "Yes")
        assert "That leaves 3" in paused.text and len(site.sink.received) == 1
        assert "Released 3 of 3" in console.press(paused, "Yes").text and len(site.sink.received) == 4
