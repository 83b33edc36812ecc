import dns.reversename
import pytest

from feeds.errors import ConfigError
from tests.resolver.rig import Rig, data, rcode

LOCAL = """
[local]
hosts_file = "hosts"
records = [
    "nas.home.arpa. A 192.168.1.5",
    "NAS.home.arpa 60 IN AAAA fd00::5",
    "*.apps.home.arpa. A 192.168.1.6",
    "files.office.example. CNAME nas.home.arpa.",
    "out.home.arpa. CNAME www.example.com",
    "bücher.home.arpa. TXT \\"a b\\"",
    "loop.home.arpa. CNAME loop.home.arpa.",
]
"""


def reverse(address):
    return dns.reversename.from_address(address).to_text()


@pytest.mark.parametrize(
    ("name", "record_type", "expected"),
    [
        ("nas.home.arpa", "A", ("NOERROR", ["192.168.1.5"])),
        ("nas.home.arpa", "AAAA", ("NOERROR", ["fd00::5"])),
        ("nas.home.arpa", "HTTPS", ("NOERROR", [])),
        ("a.b.apps.home.arpa", "A", ("NOERROR", ["192.168.1.6"])),
        ("apps.home.arpa", "A", ("NOERROR", [])),
        ("files.office.example", "A", ("NOERROR", ["nas.home.arpa.", "192.168.1.5"])),
        ("files.office.example", "MX", ("NOERROR", ["nas.home.arpa."])),
        ("xn--bcher-kva.home.arpa", "TXT", ("NOERROR", ['"a b"'])),
        ("loop.home.arpa", "A", ("SERVFAIL", [])),
        ("printer", "A", ("NOERROR", ["192.168.1.9"])),
        (reverse("192.168.1.5"), "PTR", ("NOERROR", ["nas.home.arpa."])),
        (reverse("fd00::5"), "PTR", ("NOERROR", ["nas.home.arpa."])),
        (reverse("192.168.1.9"), "PTR", ("NOERROR", ["printer.lan."])),
        (reverse("127.0.0.1"), "PTR", ("NOERROR", ["localhost."])),
        (reverse("::1"), "PTR", ("NOERROR", ["localhost."])),
        ("app.localhost", "AAAA", ("NOERROR", ["::1"])),
        ("_dns.resolver.arpa", "SVCB", ("NOERROR", [])),
        *[
            (f"x.{zone}", "A", ("NXDOMAIN", []))
            for zone in ("home.arpa", "local", "onion", "test", "internal")
        ],
        *[
            (reverse(ip), "PTR", ("NXDOMAIN", []))
            for ip in ("10.1.2.3", "172.31.0.1", "100.64.0.1", "fe80::1")
        ],
    ],
)
async def test_local_and_special_names_never_go_upstream(tmp_path, name, record_type, expected):
    (tmp_path / "hosts").write_bytes(
        b"\xef\xbb\xbf# Office\r\n\r\n192.168.1.9\tPrinter.lan printer # upstairs\r\n"
    )
    rig = Rig(tmp_path, LOCAL)
    reply = await rig.ask(name, record_type)
    assert (rcode(reply), data(reply)) == expected
    assert rig.source.asked == []
    if expected[0] == "NXDOMAIN":
        assert reply.authority, "NXDOMAIN with no SOA would read as a block"


async def test_an_alias_to_a_public_name_is_resolved_and_filtered(tmp_path):
    (tmp_path / "hosts").touch()
    rig = Rig(tmp_path, LOCAL)
    assert data(await rig.ask("out.home.arpa")) == ["www.example.com.", "192.0.2.1"]
    rig.reload(LOCAL, threat="example.com")
    assert rcode(await rig.ask("out.home.arpa")) == "NXDOMAIN"


@pytest.mark.parametrize("name", ["a.example", "contest", "a.latest", reverse("172.32.0.1").rstrip(".")])
async def test_names_beside_the_special_zones_are_resolved(tmp_path, name):
    rig = Rig(tmp_path)
    await rig.ask(name)
    assert rig.source.asked == [name]


async def test_a_forward_rule_beats_a_built_in_zone(tmp_path):
    rig = Rig(tmp_path, 'forward = [{zone = "home.arpa", servers = ["udp://127.0.0.3"]}]')
    assert data(await rig.ask("nas.home.arpa")) == ["192.0.2.1"]


async def test_discovery_names_our_own_endpoints(tmp_path):
    settings = """
    [listen]
    hostname = "dns.office.example"
    doh = ["https://192.168.1.2:8443"]
    dot = ["0.0.0.0:853"]
    certificate = "cert.pem"
    private_key = "key.pem"
    """
    assert sorted(data(await Rig(tmp_path, settings).ask("_dns.resolver.arpa", "SVCB"))) == [
        '1 dns.office.example. alpn="h2" port="8443" ipv4hint="192.168.1.2" dohpath="/dns-query{?dns}"',
        '2 dns.office.example. alpn="dot" port="853"',
    ]


@pytest.mark.parametrize(
    "records",
    ['"nas"', '"nas A 999.1.1.1"', '"nas WAT 1"', '"$INCLUDE /etc/passwd"', '"a A 10.0.0.1", "a CNAME b"'],
)
def test_a_bad_record_is_named(tmp_path, records):
    with pytest.raises(ConfigError, match=r"local\.records"):
        Rig(tmp_path, f"local.records = [{records}]")
