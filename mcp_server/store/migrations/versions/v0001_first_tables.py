"""Create the first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = _create("state", _key("name", 32), sa.Column("value", sa.Text, nullable=False))
    _create("entries", _key("id", 64), sa.Column("body", sa.Text, nullable=False))
    _create(
        "api_keys",
        _key("id", 16),
        sa.Column("digest", sa.String(64), nullable=False, unique=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    _create("tickets", _key("digest", 64), _text("purpose", 16), _number("expires_at"))
    _create(
        "usage_calls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _text("key_id", 16),
        _text("tool", 32),
        _number("called_at"),
        sa.Index("usage_calls_by_key", "key_id", "called_at"),
        sa.Index("usage_calls_by_time", "called_at"),
    )
    _create(
        "usage_days",
        _key("key_id", 16),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        _key("tool", 32),
        _number("calls"),
        _number("last_at"),
    )
    op.bulk_insert(state, [{"name": name, "value": ""} for name in ("entries", "keys", "password", "lock")])


def _create(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    # MySQL compares text without case unless told, and commits each CREATE: an interrupted run must resume.
    table = sa.Table(name, sa.MetaData(), *items, mysql_charset="utf8mb4", mysql_collate="utf8mb4_bin")
    table.create(op.get_bind(), checkfirst=True)
    for index in table.indexes:
        index.create(op.get_bind(), checkfirst=True)
    return table


def _key(name: str, length: int) -> sa.Column[str]:
    return sa.Column(name, sa.String(length), primary_key=True)


def _text(name: str, length: int) -> sa.Column[str]:
    return sa.Column(name, sa.String(length), nullable=False)


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False)
