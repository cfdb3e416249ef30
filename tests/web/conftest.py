import pytest

from tests.support.site import Site
from tests.support.web import signed_in
from tests.support.wire import Sink, free_port


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pages = f"127.0.0.1:{free_port()}"
    settings = {
        "actions": {"divert": 50},
        "max_message_size": "1MiB",
        "policies": {"moved@example.org": {"actions": {"divert_to": "junk@example.org"}}},
        "digest": {"every": None, "http": pages, "url": f"http://{pages}/held/"},
    }
    with Sink(lmtp=True) as sink, Site(tmp_path_factory.mktemp("site"), sink, **settings).serving() as site:
        yield site


@pytest.fixture
def console(site):
    site.sink.script.clear()
    site.sink.received.clear()
    return signed_in(site)
