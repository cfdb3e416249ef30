"""Fills a store with a little of everything. It runs in a checkout of the release whose store is wanted."""

import lzma
import sys
import tempfile
from pathlib import Path

from tests.support.mailbox import prose, write_index
from tests.support.site import GTUBE, Site
from tests.support.wire import Sink, message

with tempfile.TemporaryDirectory() as home, Sink() as sink:
    site = Site(home, sink, hostname="mx.example.org", actions={"divert": 50}, model={"members": ["logistic"]})
    site.run("learn", write_index(site.home / "mail", range(60)))
    site.run("retrain")
    site.run("learn", "--spam", "--user", "ann@example.org", site.file("report.eml", message(prose(1))))
    site.run("senders", "import", site.file("sent.eml", message(sender="ann@example.org", to="zoe@example.net")))
    with site.serving():
        site.deliver(message(subject="Delivered"), recipients=["ann@example.org", "joann@example.org"])
        site.deliver(message(GTUBE, subject="Held"), recipients=["Ann@example.org", "bob@example.org"])
    site.run("database", "copy", backup := site.home / "backup.sqlite")
    Path(sys.argv[1]).write_bytes(lzma.compress(backup.read_bytes(), preset=9))
