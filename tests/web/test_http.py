import http.client
import json
import re
from urllib.parse import urlencode

import pytest

from tests.support.mailbox import prose
from tests.support.site import GTUBE, Site, reasons
from tests.support.wire import Sink, message, wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = {"actions": {"divert": 50}, "max_message_size": "1MiB"}
    with Sink() as sink, Site(tmp_path_factory.mktemp("site"), sink, **settings).serving() as site:
        yield site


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


@pytest.mark.parametrize("path", ["/", "/message/x", "/check", "/quarantine", "/quarantine/x", "/models"])
def test_every_page_needs_a_session(site, path):
    assert site.request(path)[0] == 401
    assert site.request(path, headers={"Cookie": "filterd_session=9999999999.00.00"})[0] == 401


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


def test_a_form_needs_the_csrf_token_of_its_own_session(site):
    site.deliver(message(GTUBE))
    (held,), mine, theirs = site.records("quarantine", "list"), sign_in(site), sign_in(site)

    def delete(token_of):
        csrf = re.search(r'name="csrf" value="(\w+)"', site.request("/", headers=token_of)[1])[1] if token_of else ""
        form = urlencode({"id": held["id"], "action": "delete", "csrf": csrf}).encode()
        return site.request("/quarantine", form, mine)[0]

    assert [delete(None), delete(theirs), delete(mine), delete(mine)] == [403, 403, 200, 404]


def test_history_pages_through_everything_once(site):
    session = sign_in(site)
    for number in range(60):
        site.deliver(message(subject=f"paged {number}"))
    wait_for(lambda: "paged 59<" in site.request("/?q=paged", headers=session)[1])
    first = site.request("/?q=paged", headers=session)[1]
    older = re.search(r'href="([^"]+)">Older', first)[1].replace("&amp;", "&")
    shown = re.findall(r">paged (\d+)<", first + site.request(older, headers=session)[1])
    assert list(map(int, shown)) == list(range(59, -1, -1))
    assert site.request("/quarantine?since=soon", headers=session)[0] == 400


def test_a_new_admin_token_ends_every_session(site):
    session = sign_in(site)
    assert site.request("/models", headers=session)[0] == 200
    site.run("token", "--new")
    assert site.request("/models", headers=session)[0] == 401
