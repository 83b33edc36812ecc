"""The admin's password, sessions and set-up links. Tokens are kept only as SHA-256."""

import secrets
import time
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import Connection, delete, insert, select

from feeds.errors import UserError
from mcp_server.keys import digest_of
from mcp_server.settings import MIN_PASSWORD_LENGTH
from mcp_server.store.database import Database, read_state, write_state
from mcp_server.store.tables import tickets

SETUP_PATH = "/admin/setup"
PASSWORD_LENGTHS = range(MIN_PASSWORD_LENGTH, 1025)
LIFETIME_SECONDS = {"session": 7 * 86_400, "setup": 86_400}

_argon2id = PasswordHasher()


class AdminStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has_password(self) -> bool:
        return bool(self._password_hash())

    def set_password(self, password: str) -> None:
        hashed = _hash(password)
        with self._database.writing() as connection:
            replace_password(connection, hashed)

    def require_password(self, password: str) -> None:
        """Make this the password. Sessions end only if it was another before."""
        if not _matches(self._password_hash(), password):
            self.set_password(password)

    def reset_password(self) -> str:
        """End the password and every session, and return a token that sets a new one."""
        with self._database.writing() as connection:
            replace_password(connection, "")
            return _issue(connection, "setup")

    def new_setup_token(self) -> str | None:
        """Return a token that sets the first password, or None if there is a password."""
        with self._database.writing() as connection:
            return None if read_state(connection, "password") else _issue(connection, "setup")

    def finish_setup(self, token: str, password: str) -> bool:
        hashed = _hash(password)
        with self._database.writing() as connection:
            if valid := _is_valid(connection, "setup", token):
                replace_password(connection, hashed)
            return valid

    def log_in(self, password: str) -> str | None:
        """Return a new session's token, or None for a wrong password."""
        hashed = self._password_hash()
        if not _matches(hashed, password):
            return None
        with self._database.writing() as connection:
            # Checking is slow and holds no lock, so a reset may have come in between.
            return _issue(connection, "session") if read_state(connection, "password") == hashed else None

    def log_out(self, token: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(tickets).where(tickets.c.digest == digest_of(token)))

    def is_valid(self, purpose: str, token: str) -> bool:
        with self._database.reading() as connection:
            return _is_valid(connection, purpose, token)

    def _password_hash(self) -> str:
        with self._database.reading() as connection:
            return read_state(connection, "password")


def setup_link(address: str, token: str) -> str:
    return f"{address}{SETUP_PATH}?token={token}"


def replace_password(connection: Connection, hashed: str) -> None:
    write_state(connection, "password", hashed)
    connection.execute(delete(tickets))


def _hash(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        raise UserError(f"the password needs {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters")
    return _argon2id.hash(_canonical(password))


def _matches(hashed: str, password: str) -> bool:
    try:
        return _argon2id.verify(hashed, _canonical(password))
    except (InvalidHashError, VerificationError):
        return False


def _canonical(password: str) -> bytes:
    """Keyboards differ in how they compose accents (RFC 8265 4.2.2)."""
    return unicodedata.normalize("NFC", password).encode(errors="surrogatepass")


def _issue(connection: Connection, purpose: str) -> str:
    token, now = secrets.token_urlsafe(32), int(time.time())
    connection.execute(delete(tickets).where(tickets.c.expires_at <= now))
    row = {"digest": digest_of(token), "purpose": purpose, "expires_at": now + LIFETIME_SECONDS[purpose]}
    connection.execute(insert(tickets).values(row))
    return token


def _is_valid(connection: Connection, purpose: str, token: str) -> bool:
    query = select(tickets.c.expires_at).where(
        tickets.c.digest == digest_of(token), tickets.c.purpose == purpose
    )
    return bool((connection.scalar(query) or 0) > time.time())
