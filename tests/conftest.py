import os

import pytest

from tests.support.site import Site
from tests.support.wire import Sink

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, before NumPy is imported


@pytest.fixture
def sink():
    with Sink() as sink:
        yield sink


@pytest.fixture
def site(tmp_path, sink):
    return Site(tmp_path / "site", sink)
