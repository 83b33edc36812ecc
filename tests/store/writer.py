"""Stores keys and rules until it is killed, printing each name once it is confirmed."""

import sys
from pathlib import Path

import alembic.command  # noqa: F401  (loaded now, so that the migrations really do start together)

from mcp_server.keys import new_key
from mcp_server.settings import DatabaseSettings
from mcp_server.store.database import Database
from mcp_server.store.entries import Rule
from mcp_server.store.keys import KeyStore
from mcp_server.store.rules import RuleStore

if __name__ == "__main__":
    url, state_dir, prefix = sys.argv[1:]
    database = Database(DatabaseSettings(url=url), Path(state_dir))
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(2000):
        name = f"{prefix}-{number}.example"
        KeyStore(database).add(new_key(name)[0])
        with RuleStore(database, Path(state_dir)).editing() as entries:
            entries.put(Rule(name=name, action="deny"))
        print(name, flush=True)
