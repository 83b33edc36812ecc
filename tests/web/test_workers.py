import asyncio
import os
import sys
import time

import pytest

from engine.web.workers import Workers, WorkFailed


@pytest.fixture
async def workers():
    pool = Workers()
    yield pool
    await pool.aclose()


async def test_work_runs_in_one_reused_child_at_low_priority(workers):
    child = await workers.run(os.getpid, seconds=60)
    assert child != os.getpid()
    assert await workers.run(os.getpid, seconds=60) == child
    assert os.getpriority(os.PRIO_PROCESS, child) >= min(19, os.getpriority(os.PRIO_PROCESS, 0) + 10)


async def test_the_functions_own_error_reaches_the_caller(workers):
    with pytest.raises(ValueError, match="tea"):
        await workers.run(int, "tea", seconds=60)


async def test_stuck_work_stalls_no_other_call(workers):
    stuck = asyncio.create_task(workers.run(time.sleep, 600, seconds=600))
    await asyncio.sleep(0)
    assert await workers.run(len, b"x" * 1_000_000, seconds=60) == 1_000_000
    assert not stuck.done()
    stuck.cancel()


async def test_a_deadline_ends_the_child(workers):
    child = await workers.run(os.getpid, seconds=60)
    with pytest.raises(WorkFailed, match=r"within 0\.05 seconds"):
        await workers.run(time.sleep, 600, seconds=0.05)
    assert await workers.run(os.getpid, seconds=60) != child
    await workers.aclose()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


async def test_a_crash_fails_only_its_own_call(workers):
    with pytest.raises(WorkFailed, match="crashed"):
        await workers.run(os._exit, 1, seconds=60)
    assert await workers.run(abs, -2, seconds=60) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux only")
async def test_memory_is_capped(workers):
    with pytest.raises(WorkFailed, match="memory"):
        await workers.run(bytes, 3 << 30, seconds=60)
