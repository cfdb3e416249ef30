import contextlib

import pytest

from tests.support.proxy import Proxy
from tests.support.wire import Sink, certificate


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_sink(cleanup):
    return lambda **options: cleanup.enter_context(Sink(**options))


@pytest.fixture
def sink(start_sink):
    return start_sink()


@pytest.fixture
def start(cleanup, sink, tmp_path):
    def started(**settings):
        return cleanup.enter_context(contextlib.closing(Proxy(tmp_path, **{"next_hop": sink.url} | settings)))

    return started


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture
def client(proxy):
    return proxy.connect()


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("keys"))
