"""Time every page of the console and the users' pages, on a large store whose senders and subjects are real mail's."""

import argparse
import statistics
import tempfile
import time
from urllib.parse import quote

from benchmarks.harness import describe_machine, print_table
from filterd.config import parse_config
from filterd.mail import parse
from filterd.quarantine.links import make_key
from filterd.sources import read_source
from filterd.store import Database, held_search, history
from tests.support.filled import Letter, entries, fill
from tests.support.site import Site
from tests.support.web import signed_in
from tests.support.wire import free_port

_USERS, _DOMAINS = [f"user{n}" for n in range(2000)], [f"site{n}.example.org" for n in range(50)]
_USER = "user77@site27.example.org"


def read_letters(sources):
    for item in (item for source in sources for item in read_source(source)):
        mail = parse(item.data)
        author, sender = mail.author, mail.header("return-path").strip("<>")
        yield Letter(sender or author.address, author.address, author.name[:100], mail.subject[:300], bool(item.spam))


def pages(database, user_page):
    (oldest,) = history.search(database, "", "", time.time() - 13.9 * 86400, 1)
    (held,) = held_search.find_ids(database, held_search.owned_by(_USER), limit=1)
    searches = {
        "an address": _USER,
        "an unknown address": "user77@site28.example.org",
        "a name and an address": f"{oldest.author_name} <{oldest.author}>",
        "a subject": oldest.subject,
        "common words that never meet": "the your account newsletter order",
        "a word that finds nothing": "settee",
        "two letters": "qz",
        "a Message-ID": oldest.message_id,
        "an id": f"X-Filterd-Id: {oldest.id}",
        "a rule": "DMARC_FAIL",
    }
    return {
        **{f"Overview, {period}": f"/?period={period}" for period in ("day", "week", "month")},
        "Overview, month of one domain": f"/?period=month&domain={_DOMAINS[0]}",
        "Mail": "/mail",
        "Mail, the oldest": f"/mail?before=@{oldest.time}",
        "Mail, a verdict that none has": "/mail?verdict=unjudged",
        **{f"Mail, {name}": f"/mail?q={quote(text)}" for name, text in searches.items()},
        "One message": f"/message/{oldest.id}",
        "One held message": f"/message/{held}",
        "Quarantine": "/quarantine",
        "Quarantine, by score, page 500": "/quarantine?sort=lowest&page=500",
        "Quarantine, a word": "/quarantine?q=account",
        "Quarantine, a domain and a sender": f"/quarantine?recipient=@{_DOMAINS[0]}&sender=com&sort=highest",
        "Lists": "/lists",
        "Lists, a search": "/lists?q=settee",
        "Reports": "/reports",
        "One user's reports": f"/reports/user?user={_USER}",
        "A rule's mistakes": "/reports/corrections?period=month&label=ham&reason=PHONE_NUMBER",
        "Check a message": "/check",
        "Models": "/models",
        "A user's held mail": user_page,
        "A user's message": f"{user_page}&id={held}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="labelled SOURCEs")
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="of history; a twentieth are held, and as many reported"
    )
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    parser.add_argument("--home", help="a folder that keeps the filled store for the next run")
    given, address = parser.parse_args(), f"127.0.0.1:{free_port()}"
    print(describe_machine())
    with tempfile.TemporaryDirectory() as home:
        digest = {"every": None, "http": address, "url": f"http://{address}/"}
        site = Site(given.home or home, database=given.database, digest=digest, retrain_every=None)
        database = Database.of(config := parse_config(site.settings, site.home))
        if not database.exists():
            made = entries(list(read_letters(given.sources)), given.rows, 13.95, _DOMAINS, _USERS)
            fill(database, made, held=given.rows // 20, reports=given.rows // 20)
        with site.serving():
            visitor = signed_in(site)

            def milliseconds(url):
                started = time.perf_counter()
                assert visitor.get(url).status == 200, url
                return 1000 * (time.perf_counter() - started)

            urls = pages(database, f"http://{address}/?key={make_key(database, config, _USER)}")
            times = {name: [milliseconds(url) for _ in range(7)] for name, url in urls.items()}
    print_table(
        "Page", {name: {"Median ms": statistics.median(each), "Slowest ms": max(each)} for name, each in times.items()}
    )


if __name__ == "__main__":
    main()
