import json
import ssl
import stat
from pathlib import Path

import pytest
from cryptography import x509

from lookfirst import authority as pki
from lookfirst.cli import main
from resolver.errors import ResolveError
from tests.transports.kit import ask


@pytest.fixture
def cert(tmp_path, capsys):
    config = tmp_path / "lookfirst.toml"

    def run(*arguments, settings=""):
        config.write_text(f'state_dir = "state"\n{settings}')
        status = main(["cert", "--json", "--config", str(config), *arguments])
        output = capsys.readouterr()
        return json.loads(output.out) if status == 0 else (status, output.out + output.err)

    return run


def use(authority, made):
    authority.certificate, authority.private_key = Path(made["certificate"]), Path(made["private_key"])
    authority.ca_file = Path(made["authority"])


def test_it_covers_this_machine_and_what_was_asked_for(cert):
    made = cert("DNS.Example.", "[2001:db8::53]", settings='[listen]\nhostname = "nas.lan"')
    assert {"dns.example", "2001:db8::53", "nas.lan", "localhost", "127.0.0.1", "::1"} <= set(made["names"])
    for key in (Path(made["private_key"]), Path(made["authority"]).with_name("authority-key.pem")):
        assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_a_renewal_keeps_the_authority_the_key_and_the_names(cert):
    first = cert("nas.lan")
    key, certificate = (Path(first[part]).read_bytes() for part in ("private_key", "certificate"))
    second = cert()
    assert second == first | {"authority_is_new": False}
    assert Path(second["private_key"]).read_bytes() == key
    assert Path(second["certificate"]).read_bytes() != certificate


def test_a_new_private_address_needs_no_new_authority_but_a_public_name_does(cert):
    first = cert()
    assert cert("192.168.7.7", "pi.home.arpa")["authority_sha256"] == first["authority_sha256"]
    status, message = cert("dns.example")
    assert status == 2 and "may not sign for dns.example" in message
    assert cert("dns.example", "--new-authority")["authority_sha256"] != first["authority_sha256"]


@pytest.mark.parametrize("scheme", ["tls", "quic"])
async def test_the_authoritys_key_is_useless_for_other_peoples_names(cert, authority, serve, pool_of, scheme):
    use(authority, cert())
    stolen = pki.Authority(
        pki.read_certificate(authority.ca_file),
        pki.read_key(authority.ca_file.with_name("authority-key.pem")),
    )
    forged = stolen.sign([x509.DNSName("bank.example")], pki.read_key(authority.private_key))
    pki.write_certificate(authority.certificate, forged)
    server = await serve()
    port = server.dot if scheme == "tls" else server.doq
    with pytest.raises(ResolveError, match=r"subtree|name constraints"):
        await ask(pool_of(f"{scheme}://127.0.0.1:{port}#bank.example"), "a.test")


async def test_strict_clients_accept_it(cert, authority, serve, connect, pool_of):
    use(authority, cert())
    server = await serve()
    context = authority.client_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    await connect(server.https, ssl=context, server_hostname="localhost")
    assert (await ask(pool_of(f"quic://127.0.0.1:{server.doq}"), "a.test")).answer


def test_someone_elses_certificate_is_never_overwritten(cert, authority):
    before = authority.certificate.read_bytes(), authority.private_key.read_bytes()
    for flags in ([], ["--new-authority"]):
        status, message = cert(*flags, settings='[listen]\ncertificate = "cert.pem"\nprivate_key = "key.pem"')
        assert status == 2 and "move it away" in message
    assert (authority.certificate.read_bytes(), authority.private_key.read_bytes()) == before


@pytest.mark.parametrize("name", ["https://nas.lan", "nas.lan:443", "*.lan", "192.168.1", "a b"])
def test_a_bad_name_is_refused(cert, name):
    status, message = cert(name)
    assert status == 2 and name in message
