import asyncio

import hpack
import pytest
from h2.settings import SettingCodes

from resolver.http2 import frames
from resolver.http2.frames import END_HEADERS, END_STREAM, frame, word
from resolver.http2.headers import header_block
from resolver.listeners import roster
from resolver.listeners.doh.http2 import MAX_STREAMS
from resolver.listeners.session import MAX_WAITING
from tests.transports.http2 import Http2Client, get_path
from tests.transports.kit import addresses_in, answer_text, ask, query, read_to_end, until

GREETING = frames.PREFACE + frame(frames.SETTINGS, 0, 0)


def request(stream, name="a.test", flags=END_HEADERS | END_STREAM):
    block = header_block((b":method", b"GET"), (b":path", get_path(query(name)).encode()))
    return frame(frames.HEADERS, flags, stream, block)


def upload(stream):
    headers = (b":method", b"POST"), (b":path", b"/dns-query"), (b"content-type", b"application/dns-message")
    return frame(frames.HEADERS, END_HEADERS, stream, header_block(*headers))


def reset(stream):
    return frame(frames.RST_STREAM, 0, stream, word(frames.CANCEL))


def goaway_code(output):
    assert output[-17:-8] == frame(frames.GOAWAY, 0, 0, bytes(8))[:9]
    return output[-1]


async def test_streams_are_answered_out_of_order(serve, connect):
    server = await serve()
    client = Http2Client(*await connect(server.http))
    slow, quick = client.post(query("slow.test")), client.get(query("a.test"))
    await client.response(quick)
    assert slow not in client.headers
    server.service.release()
    assert answer_text((await client.response(slow))[1]) == "192.0.2.1"


@pytest.mark.parametrize("window", [1000, 65535, 1 << 24])
async def test_large_answers_obey_flow_control(serve, connect, window):
    client = Http2Client(*await connect((await serve()).http), {SettingCodes.INITIAL_WINDOW_SIZE: window})
    for stream in [client.get(query("big.test")) for _ in range(5)]:
        headers, body = await client.response(stream)
        assert len(body) == int(headers["content-length"]) > 60000


async def test_a_closed_window_is_reopened_by_settings(serve, connect):
    client = Http2Client(*await connect((await serve()).http), {SettingCodes.INITIAL_WINDOW_SIZE: 0})
    stream = client.get(query("a.test"))
    await client.until(lambda: stream in client.headers)
    assert not client.bodies[stream]
    client.http.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 100})
    assert answer_text((await client.response(stream))[1]) == "192.0.2.1"


async def test_padding_priority_trailers_and_a_small_table_are_understood(serve, connect):
    client = Http2Client(*await connect((await serve()).http), {SettingCodes.HEADER_TABLE_SIZE: 0})
    packet = query("a.test")
    stream = client.post(packet[:7], end=False)
    client.http.prioritize(stream, weight=9)
    client.http.send_data(stream, packet[7:], pad_length=200)
    client.http.send_headers(stream, [("x-trailer", "1")], end_stream=True, priority_weight=3)
    assert answer_text((await client.response(stream))[1]) == "192.0.2.1"


async def test_headers_may_be_continued(serve, connect):
    reader, writer = await connect((await serve()).http)
    block = request(1)[9:]
    writer.write(GREETING + frame(frames.HEADERS, END_STREAM, 1, block[:9]))
    writer.write(frame(frames.CONTINUATION, 0, 1, block[9:20]))
    writer.write(frame(frames.CONTINUATION, END_HEADERS, 1, block[20:]))
    writer.write_eof()
    assert (await read_to_end(reader)).endswith(bytes([192, 0, 2, 1]))


async def test_a_busy_client_that_cancels_now_and_then_is_never_cut_off(serve, connect):
    client = Http2Client(*await connect((await serve()).http))
    padded = query("later.test") + bytes(400)
    for _ in range(30):
        streams = [client.post(padded) for _ in range(100)]
        for stream in streams[:20]:
            client.http.reset_stream(stream)
        await client.response(streams[-1])
    assert client.goaway is None


async def test_streams_past_the_limit_are_refused(serve, connect):
    reader, writer = await connect((await serve()).http)
    last = 2 * MAX_STREAMS + 1
    writer.write(GREETING + b"".join(upload(stream) for stream in range(1, last + 1, 2)))
    writer.write_eof()
    assert (await read_to_end(reader)).endswith(
        frame(frames.RST_STREAM, 0, last, word(frames.REFUSED_STREAM))
    )


FLOODS = {
    "resets": lambda n: request(2 * n + 1) + reset(2 * n + 1),
    "resets of uploads": lambda n: upload(2 * n + 1) + reset(2 * n + 1),
    "uploads": lambda n: upload(2 * n + 1),
    "pings": lambda n: frame(frames.PING, 0, 0, bytes(8)),
    "settings": lambda n: frame(frames.SETTINGS, 0, 0),
    "continuations": lambda n: frame(frames.CONTINUATION, 0, 1) if n else request(1, flags=0),
    "growing headers": lambda n: frame(frames.CONTINUATION, 0, 1, bytes(20)) if n else request(1, flags=0),
    "empty data": lambda n: frame(frames.DATA, 0, 1) if n else upload(1),
    "window updates": lambda n: frame(frames.WINDOW_UPDATE, 0, 0, word(1)),
    "unknown frames": lambda n: frame(99, 0, 0),
}


@pytest.mark.parametrize("flood", FLOODS)
async def test_a_flood_ends_its_connection(serve, connect, flood):
    server = await serve()
    reader, writer = await connect(server.http)
    writer.write(GREETING + b"".join(map(FLOODS[flood], range(4500))))
    assert goaway_code(await read_to_end(reader)) == frames.ENHANCE_YOUR_CALM
    assert server.service.queries < 2100


async def test_resets_do_not_lift_the_limit_on_queries_being_resolved(serve, connect):
    server = await serve()
    _, writer = await connect(server.http)
    writer.write(GREETING + b"".join(request(n, "slow.test") + reset(n) for n in range(1, 2000, 2)))
    await until(lambda: len(server.service.held) >= MAX_WAITING)
    await asyncio.sleep(0.05)
    assert len(server.service.held) == MAX_WAITING


async def test_answers_behind_a_closed_window_count_as_held(serve, connect, monkeypatch):
    monkeypatch.setattr(roster, "MAX_HELD_BYTES", 1 << 20)
    server = await serve()
    reader, writer = await connect(server.http)
    writer.write(GREETING + b"".join(request(n, "big.test") for n in range(1, 80, 2)))
    await read_to_end(reader)
    assert server.listeners.connections == 0


def header_bomb():
    return frame(frames.HEADERS, END_HEADERS, 1, hpack.Encoder().encode([("x", "y" * 3000)] * 5000))


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (request(2), frames.PROTOCOL_ERROR),
        (request(0), frames.PROTOCOL_ERROR),
        (frame(frames.DATA, 0, 5, b"x"), frames.PROTOCOL_ERROR),
        (reset(5), frames.PROTOCOL_ERROR),
        (frame(frames.CONTINUATION, END_HEADERS, 1), frames.PROTOCOL_ERROR),
        (request(1, flags=0) + request(3), frames.PROTOCOL_ERROR),
        (frame(frames.PUSH_PROMISE, END_HEADERS, 1, word(2)), frames.PROTOCOL_ERROR),
        (frame(frames.HEADERS, END_HEADERS | frames.PADDED, 1, b"\5abc"), frames.PROTOCOL_ERROR),
        (frame(frames.WINDOW_UPDATE, 0, 0, word(0)), frames.PROTOCOL_ERROR),
        (frame(frames.SETTINGS, 0, 1), frames.PROTOCOL_ERROR),
        (frame(frames.SETTINGS, 0, 0, frames.SETTING.pack(frames.MAX_FRAME_SIZE, 1)), frames.PROTOCOL_ERROR),
        (frame(frames.WINDOW_UPDATE, 0, 0, word(frames.MAX_31_BITS)), frames.FLOW_CONTROL_ERROR),
        (frame(frames.PING, 0, 0, b"short"), frames.FRAME_SIZE_ERROR),
        (frame(frames.SETTINGS, 0, 0, b"odd"), frames.FRAME_SIZE_ERROR),
        (frame(frames.DATA, 0, 1, bytes(16385))[:9], frames.FRAME_SIZE_ERROR),
        (frame(frames.HEADERS, END_HEADERS, 1, b"\xff\xff\xff\xff\xff\xff"), frames.COMPRESSION_ERROR),
        (header_bomb(), frames.COMPRESSION_ERROR),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
async def test_a_protocol_error_gets_its_code(serve, connect, data, code):
    reader, writer = await connect((await serve()).http)
    writer.write(GREETING + data)
    assert goaway_code(await read_to_end(reader)) == code


async def test_an_idle_connection_is_told_before_it_is_closed(serve, connect):
    client = Http2Client(*await connect((await serve(idle_seconds=0.3)).http))
    await client.response(client.get(query("a.test")))
    await client.until(lambda: client.goaway is not None)
    assert client.goaway == frames.NO_ERROR


@pytest.mark.parametrize("scheme", ["http", "https", "quic"])
async def test_our_own_clients_sustain_many_and_large_answers(serve, pool_of, scheme):
    server = await serve()
    pool = pool_of(f"{scheme}://127.0.0.1:{getattr(server, 'doq' if scheme == 'quic' else scheme)}")
    replies = await asyncio.gather(*(ask(pool, f"later.n{n}") for n in range(600)))
    assert all(addresses_in(reply) == ["192.0.2.1"] for reply in replies)
    for _ in range(20):
        assert len((await ask(pool, "big.test", 16)).answer[0].rdatas[0]) == 60000
