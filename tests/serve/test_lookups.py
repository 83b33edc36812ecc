"""What the engine hears from our own resolver and from remote ones."""

import time
from contextlib import closing
from types import SimpleNamespace

import dns.flags
import pytest

from engine.domains import check_domain
from engine.lookup import OWNER, Caller, ResolverUnavailable
from lookfirst import lookups
from lookfirst.schema import from_mapping
from lookfirst.settings import Settings
from lookfirst.wiring import open_engine
from tests.dnssec.world import World, rrset
from tests.transports.kit import Authority, reply_to
from tests.transports.mocks import Mock, answers, silence


def settings_of(tmp_path, **sections):
    upstream = {"servers": ["udp://127.0.0.1:9"], "ca_file": "ca.pem"}
    base = {"feeds": [], "upstream": upstream, "web": {"rdap": False}}
    return from_mapping(Settings, {"state_dir": "state", **base, **sections}, folder=tmp_path)


@pytest.mark.parametrize("hashed", [False, True])
@pytest.mark.parametrize(("mark", "verdict"), [("TYPE128", "does_not_exist"), ("MX", "exists_no_address")])
async def test_compact_denial_tells_a_missing_name_from_a_missing_address(
    tmp_path, monkeypatch, hashed, mark, verdict
):
    world = World()
    zone = world.example
    proof = (
        zone.nsec3({"shop.example.": mark}, salt="ab")
        if hashed
        else zone.sign(rf"shop.example. NSEC \000.shop.example. RRSIG NSEC {mark}")
    )
    for record_type in ("A", "AAAA"):
        world.say(f"shop.example. {record_type}", (), zone.soa() + proof)
    monkeypatch.setattr("lookfirst.embedded.resolver_for", lambda _: world.resolver())
    async with open_engine(settings_of(tmp_path)) as engine:
        result = await check_domain(engine, OWNER, "shop.example")
    assert (result["verdict"], result["dnssec"]) == (verdict, "secure")


@pytest.fixture
async def remotes(tmp_path):
    authority = Authority(tmp_path)
    first, second = Mock(answers("192.0.2.1")), Mock(answers("192.0.2.2"))
    for mock in (first, second):
        await mock.start(authority.server_context("h2"), http2=True)
    with closing(first), closing(second):
        yield first, second


def asking(remotes):
    return {"resolvers": [mock.url("https") for mock in remotes], "timeout_seconds": 2}


async def test_the_first_remote_resolver_gets_its_place_back(tmp_path, monkeypatch, remotes):
    first, second = remotes
    async with open_engine(settings_of(tmp_path, mcp=asking(remotes))) as engine:

        async def ask():
            return (await engine.lookup.resolve("shop.example", "A", OWNER)).addresses

        first.script = answers(rcode=2)
        assert await ask() == ["192.0.2.2"]
        first.script = silence
        assert await ask() == ["192.0.2.2"]
        first.script = answers("192.0.2.1")
        assert await ask() == ["192.0.2.2"]
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + lookups.SET_BACK_SECONDS)
        monkeypatch.setattr(lookups, "time", later)
        assert await ask() == ["192.0.2.1"]
        first.script = second.script = silence
        with pytest.raises(ResolverUnavailable):
            await ask()


@pytest.mark.parametrize(
    ("name", "target", "flags", "shown"),
    [
        ("shop.example", None, 0, True),
        ("nas.office.example", None, 0, False),
        ("wiki.corp.example", None, 0, False),
        ("printer.lan", None, 0, False),
        ("link.example", "wiki.corp.example", 0, False),
        ("theirs.example", None, dns.flags.AA, False),
    ],
)
async def test_strangers_get_no_private_name_through_a_remote_resolver(
    tmp_path, remotes, name, target, flags, shown
):
    def script(packet):
        reply = reply_to(packet)
        reply.flags |= flags
        reply.answer = [rrset(f"{name}. CNAME {target}.")] if target else []
        reply.answer.append(rrset(f"{target or name}. A 192.168.1.5"))
        return [reply]

    remotes[0].script = script
    settings = settings_of(
        tmp_path,
        mcp=asking(remotes),
        local={"records": ["nas.office.example. A 192.168.1.5"]},
        forward=[{"zone": "Corp.Example.", "servers": ["udp://127.0.0.1:9"]}],
    )
    async with open_engine(settings) as engine:
        assert (await engine.lookup.resolve(name, "A", OWNER)).addresses == ["192.168.1.5"]
        answer = await engine.lookup.resolve(name, "A", Caller())
    assert (answer.rcode, bool(answer.records)) == ("NOERROR" if shown else "REFUSED", shown)
