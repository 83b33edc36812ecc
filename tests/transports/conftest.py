import asyncio

import pytest
import uvloop

from resolver.upstreams.pool import UpstreamPool
from tests.transports.kit import Authority, open_listeners
from tests.transports.mocks import Mock


def pytest_asyncio_loop_factories(config, item):
    """Workers run on uvloop. Upstreams are also used by commands, on asyncio's own loop."""
    loops = {"uvloop": uvloop.new_event_loop}
    return loops | {"asyncio": asyncio.new_event_loop} if item.path.name == "test_pool.py" else loops


@pytest.fixture(autouse=True)
def no_unhandled_errors(caplog):
    yield
    assert not [record.getMessage() for record in caplog.get_records("call") if record.name == "asyncio"]


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
async def serve(authority):
    opened = []

    async def start(**settings):
        opened.append(await open_listeners(authority, **settings))
        return opened[-1]

    yield start
    for server in opened:
        await server.listeners.drain(0)


@pytest.fixture
async def connect():
    writers = []

    async def open_connection(port, host="127.0.0.1", **options):
        reader, writer = await asyncio.open_connection(host, port, **options)
        writers.append(writer)
        return reader, writer

    yield open_connection
    for writer in writers:
        writer.transport.abort()


@pytest.fixture
async def pool_of(authority):
    pools = []

    def make(*servers, **options):
        pools.append(UpstreamPool(servers, options.pop("ca_file", authority.ca_file), **options))
        return pools[-1]

    yield make
    for pool in pools:
        pool.close()
    await asyncio.sleep(0)


@pytest.fixture
async def mock(authority):
    mocks = []

    async def start(script, stream_script=None, scheme="udp"):
        mocks.append(Mock(script, stream_script))
        context = authority.server_context("h2") if scheme in ("tls", "https") else None
        await mocks[-1].start(context, http2=scheme == "https")
        return mocks[-1]

    yield start
    for started in mocks:
        started.close()
    await asyncio.sleep(0.01)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("resolver.upstreams.upstream.MIN_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr("resolver.upstreams.upstream.FIRST_PROBE_SECONDS", 0.05)
