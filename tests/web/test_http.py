import http.client
import json
import re
from urllib.parse import urlencode

import pytest

from filterd.web.console import ROUTES
from tests.support.mailbox import prose
from tests.support.site import GTUBE, reasons
from tests.support.web import Visitor, signed_in
from tests.support.wire import message, wait_for


def bearer(site, scope):
    return {"Authorization": f"Bearer {(site.home / 'state/tokens' / scope).read_text().strip()}"}


def exchange(site, path, body, headers):
    connection = http.client.HTTPConnection(site.settings["http"])
    connection.request("POST", path, body, headers)
    return connection.getresponse()


def sign_in(site, scope="admin"):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    cookie = exchange(site, "/login", urlencode({"token": site.token(scope)}), form).getheader("Set-Cookie")
    return cookie and {"Cookie": cookie.partition(";")[0]}


@pytest.mark.parametrize("route", [each for each in ROUTES if each.path != "/login"], ids=lambda route: route.path)
def test_every_page_needs_a_session(site, route):
    request = (route.path.format(id="x"), b"csrf=" if "POST" in route.methods else None)
    assert site.request(*request)[0] == 401
    assert site.request(*request, {"Cookie": "filterd_session=9999999999.00.00"})[0] == 401


def test_a_token_opens_only_its_scope(site):
    def opened(path):
        scopes = ("admin", "learn", "check")
        return [scope for scope in scopes if site.request(path, message(), bearer(site, scope))[0] == 200]

    assert opened("/api/check") == ["admin", "check"]
    assert opened("/api/learn?label=forget") == ["admin", "learn"]
    assert site.request("/api/check", message(), sign_in(site))[0] == 401
    assert site.request("/api/check", message(), {"Authorization": "Bearer \xe9"})[0] == 401
    assert sign_in(site, "learn") is None


def test_the_api_answers_as_the_command_does(site):
    content = message("Call 0871-872-9755 now.\n")
    status, text = site.request("/api/check?to=bob@example.org", content, bearer(site, "check"))
    printed = site.run("check", "--json", "--to", "bob@example.org", "-", stdin=content.decode())
    assert (status, json.loads(text)) == (200, json.loads(printed))


def test_a_report_through_the_api_changes_the_next_verdict(site):
    content = message(prose(5))
    status, text = site.request("/api/learn?label=spam&user=bob+x@example.org", content, bearer(site, "learn"))
    assert (status, json.loads(text)["spam"]) == (200, 1)
    assert wait_for(lambda: "KNOWN_SPAM" in reasons(site.deliver(content)))


@pytest.mark.parametrize(
    ("query", "body", "advice"),
    [("", b"x", "label=spam"), ("label=spam&user=", b"x", "user is empty"), ("label=ham", b"", "raw message")],
)
def test_a_bad_report_is_explained(site, query, body, advice):
    status, text = site.request(f"/api/learn?{query}", body, bearer(site, "learn"))
    assert status == 400 and advice in json.loads(text)["error"]


def test_a_body_past_the_limit_is_refused_unread(site):
    assert exchange(site, "/api/check", None, bearer(site, "check") | {"Content-Length": "2000000"}).status == 413
    assert exchange(site, "/login", None, {"Content-Length": "2000000"}).status == 413


def test_a_form_needs_the_csrf_token_of_its_own_session(site, console):
    site.deliver(message(GTUBE))
    (held,) = site.records("quarantine", "list")

    def delete(token_of):
        csrf = dict(token_of.get("/").form("Sign out")[1])["csrf"] if token_of else ""
        status = console.post("/quarantine", {"id": held["id"], "action": "delete", "sure": "yes", "csrf": csrf}).status
        return status, held["id"] in console.get("/quarantine").source

    assert [delete(None), delete(signed_in(site)), delete(console)] == [(403, True), (403, True), (200, False)]


def test_history_pages_through_everything_once(site, console):
    for number in range(60):
        site.deliver(message(subject=f"paged {number}"))
    first = console.once_it_shows("paged 59", "/mail", q="paged")
    shown = re.findall(r">paged (\d+)<", first.source + console.get(first.link("Older")).source)
    assert list(map(int, shown)) == list(range(59, -1, -1))
    assert console.get("/quarantine?since=soon").status == 400


def test_signing_out_ends_that_session_on_the_server(site, console):
    thief, other = Visitor(site.url), signed_in(site)
    thief.cookies = dict(console.cookies)
    assert "Sign in" in console.press(console.get("/"), "Sign out").text
    assert (thief.get("/").status, other.get("/").status) == (401, 200)


@pytest.mark.parametrize("back", ["//example.net/", "/\\example.net", "https://example.net/", "/\t/example.net", ""])
def test_signing_in_leads_nowhere_but_into_the_console(site, back):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    token = bearer(site, "admin")["Authorization"].split()[1]
    assert exchange(site, "/login", urlencode({"token": token, "back": back}), form).getheader("Location") == "/"


def test_a_new_admin_token_ends_every_session(site):
    session = sign_in(site)
    assert site.request("/models", headers=session)[0] == 200
    site.run("token", "--new")
    assert site.request("/models", headers=session)[0] == 401
