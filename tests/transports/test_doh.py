"""What a request means, checked with httpx on both versions of HTTP, and HTTP/1.1's own edges."""

import base64

import httpx
import pytest

from tests.transports.http2 import get_path
from tests.transports.kit import MEDIA_TYPE, answer_text, proxy_header, query, read_to_end, until

WHO = query("who.test")
POST = {"content-type": MEDIA_TYPE}
TRUSTED = {"trusted_proxies": ("127.0.0.1", "10.0.0.0/8"), "deny": ("198.51.100.0/24",)}


@pytest.fixture(params=["http HTTP/1.1", "http HTTP/2", "https HTTP/1.1", "https HTTP/2"])
async def client_of(request, authority):
    scheme, version = request.param.split()
    clients = []

    async def check_version(response):
        assert response.http_version == version

    def make(server):
        clients.append(
            httpx.AsyncClient(
                base_url=f"{scheme}://127.0.0.1:{getattr(server, scheme)}",
                http1=version == "HTTP/1.1",
                http2=version == "HTTP/2",
                verify=authority.client_context(),
                trust_env=False,
                timeout=20,
                event_hooks={"response": [check_version]},
            )
        )
        return clients[-1]

    yield make
    for client in clients:
        await client.aclose()


async def test_get_and_post_share_one_connection(serve, client_of):
    server = await serve()
    client = client_of(server)
    for name in ("a.test", "later.test", "big.test"):
        packet = query(name, "A", 0xFBFF)
        for response in (
            await client.get(get_path(packet)),
            await client.get(
                "/dns-query", params={"x": "y", "dns": base64.urlsafe_b64encode(packet).decode()}
            ),
            await client.post("/dns-query", content=packet, headers=POST),
        ):
            assert (response.status_code, response.content[:2]) == (200, b"\xfb\xff")
            assert response.headers["content-type"] == MEDIA_TYPE
            assert response.headers["cache-control"] == "private, max-age=300"
    assert server.listeners.connections == 1


async def test_a_token_holds_for_its_own_request_only(serve, client_of):
    client = client_of(await serve())
    for path, who in (("/dns-query/secret", "127.0.0.1 doh secret"), ("/dns-query", "127.0.0.1 doh")):
        assert answer_text((await client.get(get_path(WHO, path))).content) == who


async def test_each_bad_request_gets_its_status_and_the_next_is_served(serve, client_of):
    client = client_of(await serve())
    for method, path, options, status in [
        ("GET", "/", {}, 404),
        ("GET", get_path(WHO, "/dns-queryx"), {}, 404),
        ("GET", get_path(WHO, "/dns-query/guess"), {}, 403),
        ("GET", "/dns-query", {}, 400),
        ("GET", "/dns-query?dns=!!!!", {}, 400),
        ("GET", "/dns-query?dns=AAAA", {}, 400),
        ("GET", get_path(bytes(4097)), {}, 414),
        ("PUT", "/dns-query", {"content": WHO, "headers": POST}, 405),
        ("HEAD", "/dns-query", {}, 405),
        ("POST", "/dns-query", {"content": WHO}, 415),
        ("POST", "/dns-query", {"content": b"", "headers": POST}, 400),
        ("POST", "/dns-query", {"content": bytes(4097), "headers": POST}, 413),
    ]:
        assert (path, (await client.request(method, path, **options)).status_code) == (path, status)
        assert (await client.get(get_path(WHO))).status_code == 200


async def test_forwarding_headers_name_the_client_of_each_request(serve, client_of):
    client = client_of(await serve(access=TRUSTED))
    for headers, outcome in [
        ({"X-Forwarded-For": "192.168.1.1, 203.0.113.5, 10.0.0.2"}, "203.0.113.5 doh"),
        ({"Forwarded": 'for="[2001:db8::5]:4711";proto=https'}, "2001:db8::5 doh"),
        ({"X-Real-IP": "203.0.113.6"}, "203.0.113.6 doh"),
        ({}, "127.0.0.1 doh"),
        ({"X-Forwarded-For": "198.51.100.1"}, 403),
        ({"X-Forwarded-For": "unknown"}, 400),
        ({"X-Forwarded-For": "192.168.1.1", "Forwarded": "for=203.0.113.5"}, 400),
    ]:
        response = await client.get(get_path(WHO), headers=headers)
        assert (answer_text(response.content) if response.is_success else response.status_code) == outcome


async def test_forwarding_headers_from_anyone_else_are_ignored(serve, client_of):
    response = await client_of(await serve()).get(get_path(WHO), headers={"X-Forwarded-For": "10.0.0.1"})
    assert answer_text(response.content) == "127.0.0.1 doh"


def get(packet, extra=""):
    return f"GET {get_path(packet)} HTTP/1.1\r\nHost: test\r\n{extra}\r\n".encode()


def post(extra, body):
    return f"POST /dns-query HTTP/1.1\r\nContent-Type: {MEDIA_TYPE}\r\n{extra}\r\n".encode() + body


async def exchange(connect, server, data):
    reader, writer = await connect(server.http)
    writer.write(data)
    writer.write_eof()
    return await read_to_end(reader)


async def test_pipelined_responses_keep_their_order(serve, connect):
    names = [f"{'later' if n % 2 else 'quick'}.n{n:03}" for n in range(400)]
    output = await exchange(connect, await serve(), b"".join(get(query(name)) for name in names))
    places = [output.index(name[-4:].encode()) for name in names]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (post("Transfer-Encoding: chunked\r\n", b"%x\r\n%b\r\n0\r\n\r\n" % (len(WHO), WHO)), 200),
        (post(f"Content-Length: {len(WHO)}\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n", WHO), 200),
        (get(WHO, "Connection: Upgrade\r\nUpgrade: h2c\r\n"), 200),
        (get(WHO).replace(b"GET /", b"GET http://test/"), 200),
        (get(WHO).replace(b"HTTP/1.1", b"HTTP/1.0"), 200),
        (post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", b"0\r\n\r\n"), 400),
        (b"\x16\3\1\2\0\1\0", 400),
        (b"CONNECT test:443 HTTP/1.1\r\n\r\n", 405),
        (post("Content-Length: 99999999\r\n", bytes(100_000)), 413),
        (get(WHO, "Cookie: " + "x" * 100_000 + "\r\n"), 431),
        (get(WHO, "a: b\r\n" * 101), 431),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
async def test_http1_requests_get_exactly_one_response(serve, connect, data, status):
    output = await exchange(connect, await serve(), data)
    assert output.startswith(b"HTTP/1.1 %d " % status)
    assert output.count(b"HTTP/1.1 ") == 1


async def test_a_client_that_expects_100_gets_it(serve, connect):
    reader, writer = await connect((await serve()).http)
    writer.write(post(f"Content-Length: {len(WHO)}\r\nExpect: 100-continue\r\nConnection: close\r\n", b""))
    assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    writer.write(WHO)
    assert (await read_to_end(reader)).startswith(b"HTTP/1.1 200 ")


async def test_a_trailer_cannot_name_the_client(serve, connect):
    body = b"%x\r\n%b\r\n0\r\nX-Forwarded-For: 192.168.1.1\r\n\r\n" % (len(WHO), WHO)
    data = post("Transfer-Encoding: chunked\r\nX-Forwarded-For: 203.0.113.5\r\n", body)
    assert (await exchange(connect, await serve(access=TRUSTED), data)).endswith(b"203.0.113.5 doh")


async def test_a_client_behind_a_tcp_proxy_cannot_name_itself(serve, connect):
    server = await serve(access=TRUSTED | {"proxy_protocol": True})
    request = get(WHO, "X-Forwarded-For: 192.168.1.1\r\n")
    assert (await exchange(connect, server, proxy_header("203.0.113.5") + request)).endswith(
        b"203.0.113.5 doh"
    )
    assert (await exchange(connect, server, request)).endswith(b"192.168.1.1 doh")
    await until(lambda: not server.listeners.connections)
