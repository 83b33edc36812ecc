"""Connections and transactions. Every driver's error leaves here as StoreUnavailable."""

import contextlib
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, bindparam, create_engine, event, exc, make_url, select, update

from feeds.errors import ConfigError
from mcp_server.keys import StoreUnavailable
from mcp_server.settings import DatabaseSettings
from mcp_server.store.migrate import migrate
from mcp_server.store.mirror import DEFAULT_DATABASE, give_to_folder_owner
from mcp_server.store.tables import state

CONNECT_SECONDS = 3
STATEMENT_SECONDS = 10

DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}
TIMEOUTS: dict[str, dict[str, Any]] = {
    "sqlite": {"timeout": STATEMENT_SECONDS},
    "postgresql": {
        "connect_timeout": CONNECT_SECONDS,
        "keepalives_idle": STATEMENT_SECONDS,
        "tcp_user_timeout": STATEMENT_SECONDS * 1000,
    },
    "mysql": {
        "connect_timeout": CONNECT_SECONDS,
        "read_timeout": STATEMENT_SECONDS,
        "write_timeout": STATEMENT_SECONDS,
    },
}
READ_STATE = select(state.c.value).where(state.c.name == bindparam("name"))


class Database:
    """Connects and migrates at first use, and again after any failure, so it may start out unreachable."""

    def __init__(self, settings: DatabaseSettings, state_dir: Path) -> None:
        url = _url(settings.url) if settings.url else URL.create("sqlite", database=DEFAULT_DATABASE)
        self._file = state_dir / url.database if url.drivername == "sqlite" and url.database else None
        self._engine = _engine(url.set(database=str(self._file)) if self._file else url)
        self._preparing = threading.Lock()
        self._prepared = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @property
    def is_local(self) -> bool:
        return self._file is not None

    @property
    def never_waits(self) -> bool:
        """Whether a small read is safe on the event loop: in WAL mode, writers do not block readers."""
        return self.is_local and self._prepared

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            self._prepare()
            with self._engine.connect() as connection:
                yield connection
        except (exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            self._prepared = False
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"{self._file or 'the database'} cannot be used: {cause}") from error

    @contextlib.contextmanager
    def writing(self) -> Iterator[Connection]:
        """One writer at a time across all nodes, so that what is read inside stays true until the commit."""
        with self.reading() as connection:
            if self._engine.name == "postgresql":
                # Neither wait for ever on a frozen node, nor be one.
                for setting in ("lock_timeout", "idle_in_transaction_session_timeout"):
                    connection.exec_driver_sql(f"SET LOCAL {setting} = '{STATEMENT_SECONDS}s'")
            write_state(connection, "lock", "")
            yield connection
            connection.commit()

    def _prepare(self) -> None:
        with self._preparing:
            if self._prepared:
                return
            if self._file and not self._file.exists():
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                # Closing a descriptor drops this process's locks, so a file that exists is never touched.
                with contextlib.suppress(FileExistsError):
                    self._file.touch(mode=0o600, exist_ok=False)
                    give_to_folder_owner(self._file)
            migrate(self._engine)
            self._prepared = True


def read_state(connection: Connection, name: str) -> str:
    return str(connection.execute(READ_STATE, {"name": name}).scalar_one())


def write_state(connection: Connection, name: str, value: str) -> None:
    connection.execute(update(state).where(state.c.name == name).values(value=value))


def new_revision(connection: Connection, name: str) -> str:
    """Random, not counted: a database that is restored or replaced must never repeat a revision."""
    revision = secrets.token_hex(8)
    write_state(connection, name, revision)
    return revision


def _url(text: str) -> URL:
    try:
        url = make_url(text)
        url = url.set(drivername=DRIVERS[url.drivername.partition("+")[0].lower()])
    except (exc.ArgumentError, KeyError, ValueError):
        url = URL.create("sqlite")
    if url.database in (None, "", ":memory:"):
        raise ConfigError(
            "database.url must look like postgresql://user:password@host/name, "
            "mysql://user:password@host/name or sqlite:///file"
        )
    if "@" in (url.host or ""):
        # Otherwise the driver would quote the rest of the password as a host name.
        raise ConfigError("database.url: write @ in the password as %40")
    return url


def _engine(url: URL) -> Engine:
    backend = url.get_backend_name()
    timeouts = {name: value for name, value in TIMEOUTS[backend].items() if name not in url.query}
    try:
        engine = create_engine(
            url, connect_args=timeouts, hide_parameters=True, pool_pre_ping=backend != "sqlite"
        )
    except ImportError as error:
        extra = "postgres" if backend == "postgresql" else backend
        raise ConfigError(f"database.url needs a driver: install lookfirst[{extra}]") from error
    if backend == "sqlite":
        event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # The switch ignores the busy timeout. It is stored in the file, and the other process is making it.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
