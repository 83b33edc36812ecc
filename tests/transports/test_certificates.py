import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from feeds.errors import ConfigError
from resolver.errors import ResolveError
from resolver.listeners import tls
from resolver.upstreams.pool import UpstreamPool
from tests.transports.kit import HOST_NAME, addresses_in, ask, framed, query, read_reply

SCHEMES = ["tls", "https", "quic"]
MONTH = timedelta(days=30)


def url(server, scheme, name=HOST_NAME):
    port = {"tls": server.dot, "https": server.https, "quic": server.doq}[scheme]
    return f"{scheme}://127.0.0.1:{port}" + (f"#{name}" if name else "")


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(tls, "CHECK_SECONDS", 0)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", [HOST_NAME, ""])
async def test_a_certificate_for_the_name_or_address_is_accepted(serve, pool_of, scheme, name):
    assert addresses_in(await ask(pool_of(url(await serve(), scheme, name)), "a.test")) == ["192.0.2.1"]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("check_dates", [True, False])
@pytest.mark.parametrize("fault", ["name", "address", "authority"])
async def test_no_query_is_sent_to_an_impostor(serve, pool_of, authority, scheme, check_dates, fault):
    authority.issue(HOST_NAME)
    server = await serve()
    if fault == "authority":
        trustme.CA().cert_pem.write_to_path(authority.ca_file)
    name = {"name": "other.example", "address": "", "authority": HOST_NAME}[fault]
    with pytest.raises(ResolveError, match="certificate was refused") as failure:
        await ask(pool_of(url(server, scheme, name), check_dates=check_dates), "a.test")
    assert (failure.value.ede, server.service.queries) == (23, 0)


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_servers_certificate_cannot_vouch_for_another(serve, pool_of, authority, scheme):
    genuine = authority.ca.issue_cert("other.example")
    middle = genuine.cert_chain_pems[0].bytes()
    authority.ca = trustme.CA.from_pem(middle, genuine.private_key_pem.bytes())
    authority.issue()
    authority.certificate.write_bytes(authority.certificate.read_bytes() + middle)
    with pytest.raises(ResolveError, match="certificate was refused"):
        await ask(pool_of(url(await serve(), scheme)), "a.test")


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_the_systems_authorities_are_the_default(serve, pool_of, authority, monkeypatch, scheme):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))
    assert addresses_in(await ask(pool_of(url(await serve(), scheme), ca_file=None), "a.test"))


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_system_without_authorities_uses_certifis(serve, pool_of, authority, monkeypatch, scheme):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file.with_name("missing.pem")))
    monkeypatch.setattr("certifi.where", lambda: str(authority.ca_file))
    assert addresses_in(await ask(pool_of(url(await serve(), scheme), ca_file=None), "a.test"))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("months", "ede"), [(1, 8), (-2, 7)])
async def test_wrong_dates_blame_the_clock_and_clear_unaided(
    serve, pool_of, authority, eager, scheme, months, ede
):
    start = datetime.now(UTC) + months * MONTH
    authority.issue(not_before=start, not_after=start + MONTH)
    server = await serve()
    pool = pool_of(url(server, scheme))
    with pytest.raises(ResolveError, match="clock") as failure:
        await ask(pool, "a.test")
    assert failure.value.ede == ede
    assert "clock" in pool.health()[0]["last_error"]
    assert addresses_in(await ask(pool_of(url(server, scheme), check_dates=False), "time.test"))
    authority.issue()
    assert addresses_in(await ask(pool, "a.test"))


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_renewed_certificate_is_served_and_open_connections_carry_on(
    serve, pool_of, authority, eager, scheme
):
    server = await serve()
    before = pool_of(url(server, scheme))
    await ask(before, "a.test")
    authority.issue("renewed.example")
    assert addresses_in(await ask(pool_of(url(server, scheme, "renewed.example")), "a.test"))
    assert addresses_in(await ask(before, "a.test"))


async def test_a_half_written_renewal_leaves_the_old_certificate(serve, connect, authority, eager, capsys):
    server = await serve()
    authority.ca.issue_cert("renewed.example").cert_chain_pems[0].write_to_path(authority.certificate)
    for _ in range(2):
        reader, writer = await connect(server.dot, ssl=authority.client_context(), server_hostname=HOST_NAME)
        writer.write(framed(query("a.test")))
        assert await read_reply(reader)
    assert capsys.readouterr().err.count("previous certificate stays") == 1


async def test_a_context_for_another_server_renews_itself(connect, authority, eager):
    context = tls.Certificate(authority.certificate, authority.private_key).renewing_context("web")
    async with await asyncio.start_server(lambda _, writer: None, "127.0.0.1", 0, ssl=context) as server:
        authority.issue("127.0.0.1")
        port = server.sockets[0].getsockname()[1]
        _, writer = await connect(port, ssl=authority.client_context("h2", "http/1.1"))
    assert writer.get_extra_info("peercert")["subjectAltName"] == (("IP Address", "127.0.0.1"),)
    assert writer.get_extra_info("ssl_object").selected_alpn_protocol() == "http/1.1"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda files: files.private_key.unlink(), "listen.private_key: cannot read"),
        (lambda files: files.certificate.write_text("hello"), "must be a PEM certificate"),
        (lambda files: files.ca.private_key_pem.write_to_path(files.private_key), "is not the key of"),
        (lambda files: setattr(files, "certificate", None), "lookfirst cert"),
    ],
)
async def test_an_unusable_certificate_is_refused_with_the_reason(serve, authority, damage, message):
    damage(authority)
    with pytest.raises(ConfigError, match=message):
        await serve()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "saved",
    [
        lambda pem: b"\xef\xbb\xbf" + pem,
        lambda pem: pem.replace(b"\n", b"\r\n"),
        lambda pem: b"Bag Attributes\n\n" + pem.rstrip(),
    ],
    ids=["bom", "crlf", "title"],
)
async def test_pem_files_as_editors_save_them(serve, pool_of, authority, scheme, saved):
    for path in (authority.certificate, authority.private_key, authority.ca_file):
        path.write_bytes(saved(path.read_bytes()))
    assert addresses_in(await ask(pool_of(url(await serve(), scheme)), "a.test"))


def test_a_missing_ca_file_is_a_settings_error(tmp_path):
    with pytest.raises(ConfigError, match=r"upstream\.ca_file"):
        UpstreamPool(["tls://127.0.0.1"], tmp_path / "missing.pem")
