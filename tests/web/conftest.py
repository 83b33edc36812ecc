from contextlib import AsyncExitStack

import pytest

from engine.web.workers import Workers
from tests.engine_fakes import FakeLookup, Site, make_engine

NAMES = {
    "tea.example": ["127.0.0.2"],
    "cups.example": ["127.0.0.2"],
    "bad.example": ["127.0.0.2"],
    "inner.example": ["127.0.0.3"],
}


@pytest.fixture
async def resources():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def site(resources):
    return await resources.enter_async_context(Site({}, address="127.0.0.2"))


@pytest.fixture
def new_engine(resources, tmp_path):
    async def in_this_process(function, *args, seconds):
        return function(*args)

    async def start(*, real_workers=False, **options):
        options.setdefault("allow_networks", ("127.0.0.2/32",))
        engine = make_engine(tmp_path, FakeLookup(NAMES), {"threat": "bad.example"}, **options)
        if not real_workers:  # Starting a process for each test would take most of the suite's time.
            engine.shared(Workers).run = in_this_process
        return await resources.enter_async_context(engine)

    return start


@pytest.fixture
async def engine(new_engine):
    return await new_engine()
