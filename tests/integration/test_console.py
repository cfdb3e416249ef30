"""The console and the users' pages in Chromium, behind nginx with TLS: on a desktop, and on a phone in dark mode.

With FILTERD_SCREENSHOTS=FOLDER, each page that is opened is saved there as a picture.
"""

import os
import re
import socket
import time
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.support.chromium import open_chromium
from tests.support.mailbox import prose, write_index
from tests.support.nginx import tls_proxy
from tests.support.site import GTUBE, Site, reasons
from tests.support.web import digest_links
from tests.support.wire import Sink, free_port, message, wait_for

LONG = "notifications-for-the-accounts-department@mail.a-rather-long-name.example.net"
# Text that is wider than the screen, squeezed into a sliver, or too faint against what lies behind it.
FAULTS = """
const faults = [], channels = colour => colour.match(/[\\d.]+/g).map(Number);
const light = colour => channels(colour).slice(0, 3)
    .map(n => (n /= 255) <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4)
    .reduce((sum, n, at) => sum + n * [0.2126, 0.7152, 0.0722][at], 0.05);
if (document.documentElement.scrollWidth > document.documentElement.clientWidth) faults.push("the page is too wide");
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = document.createRange();
for (let node; node = walker.nextNode();) {
    const text = node.data.trim(), element = node.parentElement;
    if (!text || !element.checkVisibility() || element.closest("svg, pre, .unseen, .skip, :disabled")) continue;
    range.selectNodeContents(node);
    const lines = range.getClientRects().length;
    if (lines > 2 && text.length / lines < 10) faults.push("squeezed: " + text);
    let behind = element;
    while (channels(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
    const ratio = light(getComputedStyle(element).color) / light(getComputedStyle(behind).backgroundColor);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.push("faint: " + text);
}
for (const field of document.querySelectorAll("input:not([type=hidden]), select, textarea"))
    if (!field.labels.length && !field.ariaLabel) faults.push("no label: " + field.name);
return faults.concat(performance.getEntriesByType("resource").map(each => "loaded: " + each.name));
"""


class Console:
    """Checks the look of every page that it comes to."""

    def __init__(self, browser, site, url, name):
        self.browser, self.site, self.url, self._name, self._pages = browser, site, url, name, 0

    @property
    def text(self):
        return " ".join(self.browser.execute_script("return document.body.innerText").split())

    def open(self, url):
        self._leave(lambda: self.browser.get(url if "://" in url else self.url + url))

    def find(self, label):
        return self.browser.find_element(By.XPATH, f"//a[contains(., '{label}')] | //button[contains(., '{label}')]")

    def click(self, label):
        self._leave(self.find(label).click)

    def double_click(self, label):
        self._leave(ActionChains(self.browser).click(self.find(label)).pause(0.1).click().perform)

    def tab_to(self, label):
        name = "const e = document.activeElement; return e == document.body ? '' : e.ariaLabel || e.innerText"
        for _ in range(80):
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
            if label in self.browser.execute_script(name):
                return self.browser.switch_to.active_element
        raise AssertionError(f"Tab does not reach {label}")

    def enter(self, label):
        self._leave(lambda: self.tab_to(label).send_keys(Keys.ENTER))

    def type(self, name, text):
        self.browser.find_element(By.NAME, name).send_keys(text)

    def choose(self, name, value):
        Select(self.browser.find_element(By.NAME, name)).select_by_value(value)

    def sign_in(self, token):
        self.type("token", token)
        self.click("Sign in")

    def once_it_shows(self, text, url):
        wait_for(lambda: self.browser.get(self.url + url) or text in self.text, 120)
        self.open(url)

    def _leave(self, step):
        self.browser.execute_script("window.left = true")
        step()
        wait_for(lambda: self.browser.execute_script("return !window.left && document.readyState == 'complete'"))
        assert self.browser.execute_script(FAULTS) == [], self.browser.current_url
        if folder := os.environ.get("FILTERD_SCREENSHOTS"):
            self._pages += 1
            self.browser.save_screenshot(Path(folder, f"{self._name}-{self._pages:02}.png"))


@pytest.fixture(scope="module", params=[(1200, 900, "light"), (390, 1400, "dark")], ids=["desktop", "phone"])
def served(request, tmp_path_factory):
    (width, height, scheme), folder = request.param, tmp_path_factory.mktemp("site")
    console_port, users_port, pages = free_port(), free_port(), f"127.0.0.1:{free_port()}"
    digest = {"every": None, "http": pages, "url": f"https://127.0.0.1:{users_port}/held/"}
    with (
        Sink() as sink,
        Site(folder, sink, actions={"divert": 50}, digest=digest, retrain_every=None).serving() as site,
        tls_proxy(folder, {console_port: ("console.md", site.settings["http"]), users_port: ("quarantine.md", pages)}),
        open_chromium() as browser,
    ):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        browser.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
        yield browser, site, f"https://127.0.0.1:{console_port}"


@pytest.fixture
def console(served, request):
    console = Console(*served, re.sub(r"\W+", "-", request.node.name))
    console.site.sink.received.clear()
    console.open("/login")
    console.sign_in((console.site.home / "state/tokens/admin").read_text().strip())
    return console


def test_a_complaint_is_settled(console):
    site, content = console.site, message(f"Call 0871-872-9755 about the swordfish.\n{prose(3)}", "Dinner plans", LONG)
    site.deliver(content, LONG)
    site.deliver(message(subject="Something else"))
    console.once_it_shows("2 judged ham", "/")
    console.type("q", f"The Accounts Department <{LONG}>")
    console.click("Search")
    assert "Something else" not in console.text
    console.click("Dinner plans")
    assert "PHONE_NUMBER" in console.text and "spam from 5" in console.text and "swordfish" not in console.text
    console.click("Report as spam")
    wait_for(lambda: "KNOWN_SPAM" in reasons(site.deliver(content)))
    console.choose("scope", "example.org")
    console.click("Block")
    console.click("Undo")
    assert "is blocked" not in console.text
    console.click("Allow")
    console.click("Lists")
    assert re.search(f"{LONG} .*example.org allowed", console.text)
    console.click("Overview")
    console.click("Month")
    assert "1 passed, but spam" in console.text and console.browser.find_elements(By.CSS_SELECTOR, "rect.ham")
    console.click("MODEL")
    console.click("Withdraw")
    console.click("Yes")
    assert "Nothing found" in console.text


def test_the_quarantine_is_cleared_by_keyboard(console):
    for subject in ("Sale one", "Sale two", "\u200b", "Sale three"):
        console.site.deliver(message(GTUBE, subject, LONG), recipients=["kim@example.org"])
    console.open("/quarantine?q=kim@example.org")
    console.tab_to("Tick (no subject)").send_keys(Keys.SPACE)
    console.enter("Release")
    assert len(console.site.sink.received) == 1 and "3 messages found" in console.text
    console.choose("which", "all")
    console.enter("Report and delete")
    console.enter("Yes")
    assert "deleted 3 of 3" in console.text and console.browser.current_url.endswith("?q=kim%40example.org")
    console.enter("Reports")
    console.enter("the operator")
    assert "Sale two" in console.text


def test_a_double_click_and_a_reload_release_once(console):
    site = console.site
    site.deliver(message(GTUBE, "For two"), recipients=["ann@example.org", "bob@example.org"])
    console.click("Quarantine")
    console.click("For two")
    site.sink.script[b"."] = lambda: time.sleep(0.5)
    console.double_click("Release to ann@")
    site.sink.script.clear()
    assert re.search("[Rr]eleased .*to ann@example.org", console.browser.find_element(By.CLASS_NAME, "notice").text)
    console.browser.refresh()
    assert [each.recipients for each in site.sink.received] == [["ann@example.org"]] and "It is held" in console.text


def test_a_user_follows_the_link_in_their_digest(console):
    site = console.site
    console.click("Sign out")
    for subject in ("Your parcel", "A prize"):
        site.deliver(message(GTUBE, subject, LONG), recipients=["lee@example.org"])
    site.run("quarantine", "digest", "--to", "lee@example.org")
    first, *_ = digest_links(site.sink.received.pop().content)
    console.open(first)
    console.click("Release, and allow")
    assert "released to your mailbox" in console.text and "1 message held" in console.text
    console.click("Undo")
    console.click("Your parcel")
    console.click("Block this sender")
    assert f"{LONG} is blocked" in console.text and len(site.sink.received) == 1
    console.open(first.replace("key=1", "key=2"))
    assert "not valid" in console.text


def test_a_file_is_checked(console):
    console.click("Check a message")
    console.type("file", str(console.site.file("one.eml", message(GTUBE))))
    console.click("Judge")
    assert "one.eml: spam 1000.0" in console.text


def test_models_are_retrained_compared_and_rolled_back(console):
    console.site.run("learn", write_index(console.site.home / "mail", range(200)))
    console.click("Models")
    console.click("Retrain now")
    console.once_it_shows("Promoted", "/models")
    assert re.search(r"live .* mail A \d+ of \d+ ham flagged.* starter: \d+ of \d+ ham", console.text)
    console.click("Make live")
    assert "starter live" in console.text and "Retraining has stopped" in console.text
    console.click("Undo")
    assert "starter live" not in console.text and "Retraining has stopped" not in console.text


def test_hostile_mail_is_shown_as_text_and_loads_nothing(console):
    with socket.create_server(("127.0.0.1", 0)) as beacon:
        markup = f'"><img src="http://127.0.0.1:{beacon.getsockname()[1]}/"><script>document.title=1</script>'
        content = message(f"{GTUBE}{markup}\n", f"Bait {markup}", headers=f"Message-ID: {markup}\n")
        console.site.deliver(content.replace(b"From: ", b'From: "<i>x" '), '"<i>x"@example.net', ["max@example.org"])
        console.site.run("quarantine", "digest", "--to", "max@example.org")
        console.once_it_shows("Bait", "/mail")
        steps = [
            (console.click, label) for label in ("Quarantine", "Bait", "Report as spam", "Reports", "the operator")
        ]
        for step, where in steps + [
            (console.open, link) for link in digest_links(console.site.sink.received[0].content)
        ]:
            step(where)
            assert markup in console.text or where == "Reports"
            assert console.browser.execute_script("return document.querySelectorAll('img, script, i').length") == 0
        beacon.setblocking(False)
        with pytest.raises(BlockingIOError):
            beacon.accept()


def test_signing_out_ends_the_session_and_signing_in_returns_to_the_page(console):
    cookie = console.browser.get_cookie("filterd_session")
    assert cookie["secure"] and cookie["httpOnly"]
    console.click("Sign out")
    console.browser.add_cookie(cookie)
    console.open("/quarantine?q=a%2Bb&sort=lowest")
    console.sign_in("wrong")
    assert "not the admin token" in console.text and "Quarantine" not in console.text
    console.sign_in(console.site.token())
    assert console.browser.current_url == f"{console.url}/quarantine?q=a%2Bb&sort=lowest"
