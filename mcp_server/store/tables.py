"""Today's tables, for queries. The migrations create them.

Times are POSIX seconds, because SQLite and MySQL drop time zones.
"""

from sqlalchemy import BigInteger, Integer, String, Text, column, table

SCHEMA_VERSION = "0001"

# "entries" and "keys" hold a random revision that each change replaces, "password" the admin's hash.
state = table("state", column("name", String), column("value", Text))

# `body` is JSON, in the form that backups use too.
entries = table("entries", column("id", String), column("body", Text))
api_keys = table("api_keys", column("id", String), column("digest", String), column("body", Text))

# Sessions and set-up links.
tickets = table(
    "tickets", column("digest", String), column("purpose", String), column("expires_at", BigInteger)
)

usage_calls = table(
    "usage_calls",
    column("id", BigInteger),
    column("key_id", String),
    column("tool", String),
    column("called_at", BigInteger),
)
usage_days = table(
    "usage_days",
    column("key_id", String),
    column("day", Integer),
    column("tool", String),
    column("calls", BigInteger),
    column("last_at", BigInteger),
)
