"""Upstreams that follow a script. It maps a query's bytes to a list of replies, and may be a coroutine."""

import asyncio
import inspect
from contextlib import suppress

import h2.config
import h2.connection
import h2.events

from tests.transports.kit import framed, free_port, reply_to


def answers(*addresses, rcode=0):
    return lambda packet: [reply_to(packet, *addresses, rcode=rcode)]


def silence(packet):
    return []


class Mock(asyncio.DatagramProtocol):
    """Serves UDP, and on the same port TCP, TLS or HTTP/2."""

    def __init__(self, script, stream_script=None):
        self.script = script
        self.stream_script = stream_script
        self.port = free_port()
        self.datagrams = []
        self.stream_queries = []
        self.writers = []
        self.deaf = set()
        self.queries_per_connection = None
        self._tasks = set()

    async def start(self, context=None, http2=False):
        self.context = context
        loop = asyncio.get_running_loop()
        self._udp, _ = await loop.create_datagram_endpoint(lambda: self, local_addr=("127.0.0.1", self.port))
        handler = self._serve_http2 if http2 else self._serve_stream
        self._tcp = await asyncio.start_server(handler, "127.0.0.1", self.port, ssl=context)

    def url(self, scheme):
        return f"{scheme}://127.0.0.1:{self.port}"

    def close(self):
        self._udp.close()
        self._tcp.close()
        for task in self._tasks:
            task.cancel()
        for writer in self.writers:
            writer.transport.abort()

    def datagram_received(self, data, address):
        self.datagrams.append((data, address))
        self._reply(self.script, data, lambda wire: self._udp.sendto(wire, address))

    def _reply(self, script, packet, send):
        def send_all(replies):
            for reply in replies:
                send(reply if isinstance(reply, bytes) else reply.to_wire(max_size=65535))

        async def send_later(replies):
            send_all(await replies)

        replies = script(packet)
        if inspect.isawaitable(replies):
            self._tasks.add(asyncio.create_task(send_later(replies)))
        else:
            send_all(replies)

    def _on_stream(self, writer, packet, send):
        self.stream_queries.append(packet)
        if writer not in self.deaf:
            self._reply(self.stream_script or self.script, packet, send)

    async def _serve_stream(self, reader, writer):
        self.writers.append(writer)
        served = 0
        with suppress(OSError, asyncio.IncompleteReadError):
            while served != self.queries_per_connection:
                packet = await reader.readexactly(int.from_bytes(await reader.readexactly(2), "big"))
                self._on_stream(writer, packet, lambda wire: writer.write(framed(wire)))
                served += 1
        writer.close()

    async def _serve_http2(self, reader, writer):
        self.writers.append(writer)
        http = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        http.initiate_connection()
        served = 0

        def respond(stream, wire):
            http.send_headers(stream, [(":status", "200" if wire else "503")])
            http.send_data(stream, wire, end_stream=True, pad_length=3)

        with suppress(OSError):
            while served != self.queries_per_connection and (data := await reader.read(1 << 16)):
                for event in http.receive_data(data):
                    if isinstance(event, h2.events.DataReceived) and served != self.queries_per_connection:
                        stream = event.stream_id
                        http.acknowledge_received_data(event.flow_controlled_length, stream)
                        self._on_stream(writer, event.data, lambda wire, at=stream: respond(at, wire))
                        served += 1
                if served == self.queries_per_connection:
                    http.close_connection(last_stream_id=stream)
                writer.write(http.data_to_send())
