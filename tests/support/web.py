"""A visitor without a browser: it keeps cookies, follows redirects and reads forms."""

import html
import http.client
import re
from email import message_from_bytes, policy
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import urlencode, urljoin, urlsplit

from tests.support.wire import wait_for


class Page(NamedTuple):
    status: int
    url: str
    source: str
    headers: http.client.HTTPMessage

    @property
    def text(self):
        shown = re.sub(r"<(style|svg).*?</\1>|<[^>]*>", " ", self.source, flags=re.S)
        return " ".join(html.unescape(shown).split())

    def link(self, label):
        return urljoin(self.url, html.unescape(re.search(rf'href="([^"]+)"[^>]*>(?:<code>)?{label}', self.source)[1]))

    def form(self, button):
        """The target and the hidden fields of the first form that has this button."""
        form = next(each for each in re.findall(r"<form.*?</form>", self.source, re.S) if f">{button}" in each)
        fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
        fields += re.findall(rf'<button name="(\w+)" value="([^"]*)"[^>]*>{button}', form)[:1]
        target = html.unescape(re.search(r'action="([^"]*)"', form)[1])
        return urljoin(self.url, target), [(name, html.unescape(value)) for name, value in fields]


class Visitor:
    def __init__(self, base):
        self.base, self.cookies = base, {}

    def request(self, url, body=None, headers=None):
        parts = urlsplit(url := urljoin(self.base, url))
        cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}
        connection = http.client.HTTPConnection(parts.netloc, timeout=90)
        connection.request(
            "GET" if body is None else "POST", f"{parts.path}?{parts.query}", body, cookie | (headers or {})
        )
        response = connection.getresponse()
        source = response.read().decode(errors="surrogateescape")
        connection.close()
        for each in response.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(each).items()}
        if response.status == 303:
            return self.request(urljoin(url, response.headers["Location"]))
        return Page(response.status, url, source, response.headers)

    def get(self, url, **query):
        return self.request(f"{url}?{urlencode(query)}" if query else url)

    def post(self, url, fields):
        return self.request(url, urlencode(fields), {"Content-Type": "application/x-www-form-urlencoded"})

    def press(self, page, button, *more, **given):
        target, fields = page.form(button)
        return self.post(target, [*(each for each in fields if each[0] not in given), *given.items(), *more])

    def once_it_shows(self, text, url, **query):
        return wait_for(lambda: text in (page := self.get(url, **query)).text and page)


def signed_in(site):
    visitor = Visitor(site.url)
    token = (site.home / "state/tokens/admin").read_text().strip()
    assert visitor.post("/login", {"token": token}).status == 200
    return visitor


def digest_text(content, kind="plain"):
    return message_from_bytes(content, policy=policy.default).get_body([kind]).get_content().replace("\r", "")


def digest_links(content):
    """Each message's link, and last the one to all of them."""
    return re.findall(r"https?://\S+", digest_text(content))
