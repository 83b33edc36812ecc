import ssl
from contextlib import AsyncExitStack

import pytest
import trustme

from tests.engine_fakes import FakeLookup, Site, make_engine


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
async def resources():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def lookup():
    return FakeLookup({"*": ["127.0.0.1"]})


@pytest.fixture
def engine_with(tmp_path, resources, lookup, authority):
    """Makes an engine that trusts the test authority and may reach 127.0.0.1 alone."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def make(feeds=None, **options):
        options = {"allow_networks": ("127.0.0.1",), "ca_file": tmp_path / "ca.pem"} | options
        return resources.push_async_exit(make_engine(tmp_path, lookup, feeds, **options))

    return make


@pytest.fixture
def engine(engine_with):
    return engine_with({"threat": "bad.example", "ads": "ads.example", "shortener": "short.example"})


@pytest.fixture
def serve(resources, authority):
    """Starts a site. With `names`, it speaks HTTPS with a certificate for them."""

    async def start(routes=None, *, names=(), address="127.0.0.1", issuer=authority):
        tls = None
        if names:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            issuer.issue_cert(*names).configure_cert(tls)
        return await resources.enter_async_context(Site(routes, address=address, tls=tls))

    return start


def codes(result):
    return [finding["code"] for finding in result.get("findings") or result.get("reasons", ())]
