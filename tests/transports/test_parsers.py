import ipaddress

import hpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.errors import ConfigError
from resolver.http2 import frames
from resolver.http2.headers import Decoder, header_block
from resolver.listeners.endpoints import format_endpoint, parse_endpoint, parse_url
from resolver.listeners.proxy import (
    SIGNATURE,
    BadProxyHeader,
    IncompleteProxyHeader,
    forwarded_client,
    read_header,
    read_stream_header,
)
from resolver.settings import DEFAULT_UPSTREAMS
from resolver.upstreams.address import UpstreamAddress, parse_upstream
from tests.fuzz.transports import compare_headers, converse, one_input
from tests.transports.kit import framed, proxy_header, query
from tests.transports.test_doh import get, post
from tests.transports.test_http2 import GREETING, request, upload


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("192.168.1.1", ("udp", "192.168.1.1", 53, "", "192.168.1.1")),
        ("fe80::1%eth0", ("udp", "fe80::1%eth0", 53, "", "fe80::1")),
        (" TCP://[::1]:5300/ ", ("tcp", "::1", 5300, "", "::1")),
        ("tls://192.0.2.1#DNS.Example.", ("tls", "192.0.2.1", 853, "", "dns.example")),
        ("quic://DNS.example.", ("quic", "dns.example", 853, "", "dns.example")),
        ("https://dns.example", ("https", "dns.example", 443, "/dns-query", "dns.example")),
        ("https://dns.example:8443/Ab1{?dns}", ("https", "dns.example", 8443, "/Ab1", "dns.example")),
    ],
)
def test_upstream_urls(url, parts):
    assert parse_upstream(url) == UpstreamAddress(*parts)


def test_the_default_upstreams_need_no_other_resolver():
    for address in map(parse_upstream, DEFAULT_UPSTREAMS):
        assert ipaddress.ip_address(address.host).is_global
        assert address.authority == address.certificate_name != address.host


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sdns://AQ", "must start with"),
        ("", "neither an address"),
        ("udp://192.168.1", "neither an address"),
        ("udp://192.168.1.1:99999", "valid port"),
        ("127.0.0.1#5335", "write 127.0.0.1:5335"),
        ("tcp://192.0.2.1#dns.example", "needs tls://"),
        ("tls://192.0.2.1/dns-query", "needs https://"),
        ("192.0.2.1@853", "has an @"),
        ("https://dns.example/a\r\nb", "percent-encode"),
    ],
)
def test_a_bad_upstream_url_gets_the_remedy(url, message):
    with pytest.raises(ConfigError, match=message):
        parse_upstream(url)


def test_listening_addresses():
    assert parse_endpoint("LOCALHOST", 53) == ("127.0.0.1", 53)
    assert parse_endpoint("::", 853) == parse_endpoint("[::]", 853) == ("::", 853)
    assert parse_url("HTTPS://0.0.0.0/dns-query") == ("https", "0.0.0.0", 443)
    for text in ("53", ":53", "*:53", "dns.example:53", "127.0.0.1:0", "[::1"):
        with pytest.raises(ConfigError):
            parse_endpoint(text, 53)
    for text in ("127.0.0.1:8053", "http://127.0.0.1/other"):
        with pytest.raises(ConfigError):
            parse_url(text)


@given(st.ip_addresses().map(str), st.integers(1, 65535))
def test_an_endpoint_reads_back(host, port):
    assert parse_endpoint(format_endpoint(host, port), 1) == (host, port)


@given(st.ip_addresses(), st.binary(max_size=40), st.binary(max_size=40))
def test_a_proxy_header_is_read_only_once_whole(address, extra, payload):
    header = proxy_header(address, extra)
    packed = (getattr(address, "ipv4_mapped", None) or address).packed
    assert read_header(header + payload) == (packed, len(header))
    for length in range(len(header)):
        with pytest.raises(IncompleteProxyHeader):
            read_stream_header(header[:length])


def test_a_proxys_health_check_names_no_client():
    assert read_header(SIGNATURE + b"\x20\0\0\0") == (None, 16)


@pytest.mark.parametrize(
    "header",
    [
        SIGNATURE + b"\x21\x00\0\0",
        SIGNATURE + b"\x21\x21\0\x0c" + bytes(12),
        SIGNATURE + b"\x31\x11\0\x0c" + bytes(12),
        SIGNATURE + b"\x21\x11\xff\xff",
        b"PROXY TCP4 nobody 192.0.2.1 1 2\r\n",
        b"PROXY " + b"x" * 200,
    ],
    ids=range(6),
)
def test_a_header_that_names_no_address_is_refused(header):
    with pytest.raises(BadProxyHeader) as refusal:
        read_stream_header(header)
    assert refusal.type is BadProxyHeader


@given(st.binary(max_size=60))
def test_nothing_a_client_puts_before_the_proxys_entry_matters(forged):
    headers = [(b"x-forwarded-for", forged + b", 203.0.113.5:4711")]
    assert forwarded_client(headers, bytes(4), lambda address: not any(address)) == bytes([203, 0, 113, 5])


FIELDS = st.tuples(
    st.sampled_from([b":path", b"accept", b"x-a"]) | st.binary(min_size=1, max_size=9),
    st.sampled_from([b"/", b"/dns-query", b"x" * 1500]) | st.binary(max_size=200),
    st.booleans(),
)


@given(st.lists(st.tuples(st.lists(FIELDS, max_size=8), st.booleans(), st.integers(0, 8000)), max_size=6))
def test_we_read_what_the_hpack_library_writes(blocks):
    encoder, decoder = hpack.Encoder(), Decoder()
    for fields, huffman, table_bytes in blocks:
        encoder.header_table_size = min(table_bytes, 4096)
        assert decoder.decode(encoder.encode(fields, huffman)) == [field[:2] for field in fields]


def test_fields_far_back_in_the_table_are_found():
    fields = [(b"x", b"%d" % number) for number in range(100)]
    encoder, decoder = hpack.Encoder(), Decoder()
    assert [decoder.decode(encoder.encode(fields)) for _ in range(2)] == [fields, fields]


@given(st.sampled_from([b":status", b"content-type"]), st.integers(0, 400))
def test_the_hpack_library_reads_what_we_write(name, length):
    assert hpack.Decoder().decode(header_block((name, bytes(length))), raw=True) == [(name, bytes(length))]


@given(st.lists(st.binary(max_size=12), max_size=3))
def test_we_accept_no_header_block_that_the_library_reads_otherwise(blocks):
    compare_headers(blocks)


@pytest.mark.parametrize("block", ["80", "01", "be", "0185ff", "0181ff", "0184ffffffff", "8220", "3fe21f"])
def test_a_damaged_header_block_is_refused(block):
    with pytest.raises(frames.Http2Error):
        Decoder().decode(bytes.fromhex(block))


PACKET = query("a.test")
CONVERSATIONS = {
    "tcp": framed(PACKET) * 3,
    "http1": get(PACKET) + post(f"Content-Length: {len(PACKET)}\r\n", PACKET) + get(PACKET),
    "http2": GREETING + request(1) + upload(3) + request(5) + frames.frame(0, frames.END_STREAM, 3, PACKET),
}


@pytest.mark.parametrize("protocol", CONVERSATIONS)
@given(st.integers(1, 200))
def test_replies_do_not_depend_on_how_bytes_are_split(protocol, size):
    data = CONVERSATIONS[protocol]
    output = converse(data, size, http=protocol != "tcp")
    assert output == converse(data, len(data), http=protocol != "tcp")
    assert output.count(bytes([192, 0, 2, 1])) == 3


@given(
    st.sampled_from([*CONVERSATIONS.values(), b""]), st.integers(0, 300), st.binary(max_size=30), st.data()
)
def test_damaged_input_never_raises(conversation, place, junk, data):
    mode = data.draw(st.binary(min_size=2, max_size=2))
    one_input(mode + conversation[:place] + junk + conversation[place + len(junk) :])
