"""What every request passes through before it is routed."""

import asyncio
from collections.abc import Callable, Container

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from feeds.faults import report
from mcp_server.access.refusal import Refusal
from mcp_server.access.site import Site

MEBIBYTE = 1024 * 1024
MAX_BODY_BYTES = 32 * MEBIBYTE
MAX_BYTES_OF_ALL_BODIES = 256 * MEBIBYTE
BODY_SECONDS = 60
DEFAULT_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}


class Perimeter:
    """Checks Host and Origin, bounds bodies, and turns refusals and faults into replies.

    It leaves the `Peer` in `request.state.peer`. A route may lower `request.state.max_body_bytes`.
    """

    def __init__(self, app: ASGIApp, site: Callable[[], Site], any_origin: Container[str]) -> None:
        self._app = app
        self._site = site
        self._any_origin = any_origin
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        request.state.max_body_bytes = MAX_BODY_BYTES
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS
        received = 0
        complete = replying = False

        async def receive_within_limits() -> Message:
            nonlocal received, complete
            if complete:
                return await receive()
            _check_size(int(request.headers.get("content-length", 0)), request.state.max_body_bytes)
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, f"The request did not arrive within {BODY_SECONDS} seconds.") from None
            complete = not message.get("more_body")
            size = len(message.get("body", b""))
            received += size
            self._held_bytes += size
            _check_size(received, request.state.max_body_bytes)
            # Small requests always get in: the cap on connections bounds them.
            if self._held_bytes > MAX_BYTES_OF_ALL_BODIES and received > 65_536:
                raise Refusal(503, "Too many large requests are under way.", retry_seconds=5)
            return message

        async def send_with_defaults(message: Message) -> None:
            nonlocal replying
            if message["type"] == "http.response.start":
                replying = True
                headers = MutableHeaders(scope=message)
                for name, value in DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            peer = self._site().admit(request, any_origin=scope["path"] in self._any_origin)
            request.state.peer = peer
            # Redirects and the Secure flag of cookies follow the scheme that the client used.
            scope["scheme"] = peer.base_url.partition(":")[0]
            await self._app(scope, receive_within_limits, send_with_defaults)
        except ClientDisconnect:
            pass
        except Exception as error:
            if isinstance(error, Refusal):
                refusal = error
            else:
                report(error)
                refusal = Refusal(500, "The request failed on a fault in lookfirst; its log has the place.")
            if not replying:
                await refusal.response()(scope, receive, send_with_defaults)
        finally:
            self._held_bytes -= received


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(413, f"The request is larger than the limit of {limit // 1024:,} KiB.")
