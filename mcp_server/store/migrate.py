"""Brings a database to today's schema, safely while other nodes try the same."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text

from mcp_server.keys import StoreUnavailable
from mcp_server.store.tables import SCHEMA_VERSION

SCRIPTS = Path(__file__).with_name("migrations")

# SQLite's and PostgreSQL's locks end with the transaction; MySQL's ends with the connection.
TAKE_LOCK = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(hashtext('lookfirst'))",
    "mysql": "SELECT GET_LOCK(CONCAT('lookfirst', MD5(DATABASE())), 9)",
}


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        version = _version(connection)
    if version == SCHEMA_VERSION:
        return
    if version > SCHEMA_VERSION:
        raise StoreUnavailable(f"a later lookfirst made this database (schema {version}); upgrade this one")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with engine.connect() as connection:
        connection.detach()
        lock = connection.execute(text(TAKE_LOCK[engine.name]))
        if engine.name == "mysql" and lock.scalar() != 1:
            raise StoreUnavailable("another node is still upgrading the database")
        config.attributes["connection"] = connection
        command.upgrade(config, SCHEMA_VERSION)
        connection.commit()


def _version(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(text("SELECT version_num FROM alembic_version")) or ""
