"""Real lists, real upstream software and real clients agree on a listed, a signed and a forged name."""

import lzma
import re
import subprocess

import pytest
import trustme

from tests import needs
from tests.front.clients import over_http, over_stdio, result_of
from tests.hierarchy.programs import free_port
from tests.node import Node

LISTS = {
    "pro": ("ads", "hagezi2025_wildcard_pro-onlydomains.txt.xz"),
    "tif": ("threat", "hagezi2025_wildcard_tif.mini-onlydomains.txt.xz"),
}


@pytest.fixture(scope="module")
def lists():
    return {
        name: lzma.decompress(needs.shared(f"data/lists/domains/{file}").read_bytes()).decode()
        for name, (_, file) in LISTS.items()
    }


@pytest.fixture(scope="module")
def listed(lists):
    """For each list, a name that only it holds. A blocked name is never sent on, even to our own upstream."""
    names = {name: {line for line in text.splitlines() if line[:1].isalpha()} for name, text in lists.items()}
    plain = re.compile(r"[a-z]{4,10}\.com")
    return {
        name: min(filter(plain.fullmatch, names[name] - names[other]))
        for name, other in (("pro", "tif"), ("tif", "pro"))
    }


@pytest.fixture(scope="module")
def node(tmp_path_factory, internet, lists):
    directory = tmp_path_factory.mktemp("main-job")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(directory / "ca.pem")
    certificate = authority.issue_cert("dns.example")
    certificate.cert_chain_pems[0].write_to_path(directory / "cert.pem")
    certificate.private_key_pem.write_to_path(directory / "key.pem")
    settings = f"""
        {internet.settings}
        [listen]
        doh = ["https://127.0.0.1:{free_port()}"]
        certificate = "cert.pem"
        private_key = "key.pem"
    """
    for name, (category, _) in LISTS.items():
        (directory / f"{name}.txt").write_text(lists[name], "utf-8")
        settings += f'[[feeds]]\nname = "{name}"\nsource = "{name}.txt"\ncategory = "{category}"\n'
    with Node(directory, settings) as running:
        yield running


@pytest.fixture(params=["dig", "dig +tcp", "kdig +edns", "kdig +https", "kdig +https +https-get"])
def ask(request, node):
    program, *options = request.param.split()
    port = node.dns_port
    if "+https" in options:
        port = re.search(r":(\d+)/", node.doh_url)[1]
        options += [f"+tls-ca={node.directory / 'ca.pem'}", "+tls-hostname=dns.example", "+edns"]
    command = [needs.program(program), "@127.0.0.1", "-p", str(port), "+timeout=20", *options]
    return lambda name: subprocess.run([*command, name], capture_output=True, text=True, check=True).stdout


def flags(output):
    return re.search(r";; [Ff]lags: ([a-z ]+);", output)[1].split()


@pytest.mark.parametrize(("feed", "reason"), [("pro", "ads: pro"), ("tif", "threat: tif")])
def test_a_listed_name_gets_ede_15_naming_its_feed(ask, listed, feed, reason):
    output = ask(listed[feed])
    assert "status: NXDOMAIN" in output
    assert re.search(rf"EDE: 15 \(Blocked\): .{reason}", output)


def test_only_a_signed_name_gets_ad(ask):
    signed, unsigned = ask("www.signed.example"), ask("www.unsigned.example")
    assert "192.0.2.2" in signed
    assert "ad" in flags(signed)
    assert "192.0.2.2" in unsigned
    assert "ad" not in flags(unsigned)


def test_a_forged_name_gets_servfail(ask, internet):
    assert "203.0.113.2" in internet.upstream.query("www.forged.example").to_text()
    output = ask("www.forged.example")
    assert "status: SERVFAIL" in output
    assert "EDE: 6 " in output
    assert "203.0.113.2" not in output


@pytest.mark.parametrize("connect", [over_http, over_stdio])
async def test_an_agent_gets_the_matching_verdicts(node, listed, connect):
    async with connect(node) as client:
        ads, threat, signed, forged, missing, no_address = [
            await result_of(client, "check_domain", domain_or_url=name)
            for name in (
                listed["pro"],
                listed["tif"],
                "https://www.signed.example/page",
                "www.forged.example",
                "nothing.signed.example",
                "text.signed.example",
            )
        ]
        mail = await result_of(client, "resolve", name="signed.example", record_type="MX")
        refused = await result_of(client, "resolve", name=listed["tif"], record_type="A")

    assert (ads["verdict"], threat["verdict"]) == ("blocked", "blocked")
    assert threat["advice"] == "do_not_open"
    assert ads["risk_score"] < threat["risk_score"]
    assert (signed["verdict"], signed["dnssec"], signed["advice"]) == ("resolves", "secure", "ok_to_open")
    assert signed["addresses"] == ["192.0.2.2"]
    assert (forged["verdict"], forged["advice"], forged["addresses"]) == ("dnssec_invalid", "do_not_open", [])
    assert missing["verdict"] == "does_not_exist"
    assert "mistyped or invented" in str(missing["reasons"])
    assert no_address["verdict"] == "exists_no_address"
    assert ([record["data"] for record in mail["records"]], mail["dnssec"]) == (
        ["10 mail.signed.example."],
        "secure",
    )
    assert refused["blocked"]
    assert refused["extended_errors"] == [{"code": 15, "text": "threat: tif"}]
