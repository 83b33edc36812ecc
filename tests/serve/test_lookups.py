"""What the engine hears from our own resolver and from remote ones."""

import pytest

from engine.domains import check_domain
from engine.lookup import OWNER
from lookfirst.schema import from_mapping
from lookfirst.settings import Settings
from lookfirst.wiring import open_engine
from tests.dnssec.world import World


def settings_of(tmp_path, **sections):
    base = {"feeds": [], "upstream": {"servers": ["udp://127.0.0.1:9"]}, "web": {"rdap": False}}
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
