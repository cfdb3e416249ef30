import pytest

from filterd.store import Database


@pytest.fixture
def location(tmp_path):
    return tmp_path / "state" / "filterd.sqlite"


@pytest.fixture
def database(location):
    database = Database(location)
    yield database
    database.close()
