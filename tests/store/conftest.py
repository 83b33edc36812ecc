import pytest

from mcp_server.settings import DatabaseSettings
from mcp_server.store.database import Database
from tests.store.servers import MariaDb, Postgres


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="package")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/lookfirst.db"
    return request.getfixturevalue(request.param).new_database()


@pytest.fixture
def database(url, tmp_path):
    with Database(DatabaseSettings(url=url), tmp_path) as opened:
        yield opened
