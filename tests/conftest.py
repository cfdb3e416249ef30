import pytest

from tests.support.site import Site
from tests.support.wire import Sink


@pytest.fixture
def sink():
    with Sink() as sink:
        yield sink


@pytest.fixture
def site(tmp_path, sink):
    return Site(tmp_path / "site", sink)
