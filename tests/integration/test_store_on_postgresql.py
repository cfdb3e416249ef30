"""The store's tests, with PostgreSQL in SQLite's place."""

import pytest

from tests.daemon.test_expiry import *  # noqa: F403
from tests.store.conftest import database  # noqa: F401
from tests.store.test_released import test_everything_is_found  # noqa: F401
from tests.store.test_search import *  # noqa: F403
from tests.store.test_store import *  # noqa: F403
from tests.support.postgresql import running_postgresql


@pytest.fixture(scope="module")
def server():
    with running_postgresql() as server:
        yield server


@pytest.fixture
def location(server):
    return server.new_database()
