"""An HTTP/2 client made of the h2 library, which checks every frame that we send."""

import asyncio
import base64
from collections import defaultdict

import h2.config
import h2.connection
import h2.events

from tests.transports.kit import MEDIA_TYPE


def get_path(packet, path="/dns-query"):
    return f"{path}?dns={base64.urlsafe_b64encode(packet).decode().rstrip('=')}"


class Http2Client:
    def __init__(self, reader, writer, settings=None):
        self.http = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="ascii"))
        self.http.initiate_connection()
        if settings:
            self.http.update_settings(settings)
        self.headers = {}
        self.bodies = defaultdict(bytes)
        self.ended = set()
        self.resets = {}
        self.goaway = None
        self.grants_credit = True
        self.writer = writer
        self._reader = reader

    def open(self, method, path, headers=(), end=True):
        stream = self.http.get_next_available_stream_id()
        pseudo = [(":method", method), (":scheme", "http"), (":authority", "test"), (":path", path)]
        self.http.send_headers(stream, [*pseudo, *headers], end_stream=end)
        return stream

    def get(self, packet):
        return self.open("GET", get_path(packet))

    def post(self, packet, end=True):
        stream = self.open("POST", "/dns-query", [("content-type", MEDIA_TYPE)], end=False)
        self.http.send_data(stream, packet, end_stream=end)
        return stream

    def flush(self):
        self.writer.write(self.http.data_to_send())

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                self.flush()
                data = await self._reader.read(1 << 16)
                assert data, "the server closed the connection"
                for event in self.http.receive_data(data):
                    self._note(event)

    async def response(self, stream):
        await self.until(lambda: stream in self.ended)
        return self.headers[stream], self.bodies[stream]

    def _note(self, event):
        if isinstance(event, h2.events.ResponseReceived):
            self.headers[event.stream_id] = dict(event.headers)
        elif isinstance(event, h2.events.DataReceived):
            self.bodies[event.stream_id] += event.data
            if self.grants_credit:
                self.http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamEnded):
            self.ended.add(event.stream_id)
        elif isinstance(event, h2.events.StreamReset):
            self.resets[event.stream_id] = event.error_code
        elif isinstance(event, h2.events.ConnectionTerminated):
            self.goaway = event.error_code
