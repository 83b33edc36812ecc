"""`python -m lookfirst.sync RUN_DIR [--once]`: keeps overlay.json in step on a node that has no front."""

import asyncio
import os
import sys
from pathlib import Path

from feeds.errors import UserError
from feeds.log import say
from lookfirst import snapshot
from mcp_server.store.database import CONNECT_SECONDS, Database
from mcp_server.store.rules import RuleStore
from mcp_server.store.running import SYNC_SECONDS, Outage, Threads


async def follow(run_dir: Path, *, once: bool) -> None:
    settings = snapshot.read_base(run_dir)
    rules = RuleStore(Database(settings.database, settings.state_dir), settings.state_dir)
    threads, outage, parent = Threads(1), Outage(), os.getppid()
    while os.getppid() == parent:
        try:
            await threads.run(rules.pull, CONNECT_SECONDS)
        except UserError as error:
            outage.begin(error)
        else:
            outage.end()
        if once:
            return
        await asyncio.sleep(SYNC_SECONDS)


if __name__ == "__main__":
    try:
        asyncio.run(follow(Path(sys.argv[1]), once="--once" in sys.argv[2:]))
    except UserError as error:
        say(str(error))
        os._exit(2)
    except KeyboardInterrupt:
        pass
    os._exit(0)  # An ordinary exit would wait for a thread that a frozen database is holding.
