"""Tool calls over HTTP: `POST /mcp` and `POST /check`."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import INVALID_REQUEST, CallToolResult, InputRequiredResult
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from engine.context import Engine
from mcp_server.access.gate import Gate, Visitor
from mcp_server.access.refusal import Refusal
from mcp_server.keys import TOOLS
from mcp_server.monitoring.metrics import ToolMetrics
from mcp_server.tools.definitions import Result
from mcp_server.tools.server import ToolFault, ToolServer
from mcp_server.web.perimeter import MAX_BODY_BYTES, MEBIBYTE

MAX_STRANGER_BODY_BYTES = 4 * MEBIBYTE
MAX_CHECK_BODY_BYTES = MEBIBYTE // 4


class HttpToolServer(ToolServer):
    """Serves each request with its visitor's rights. It is the ASGI application of `/mcp`."""

    def __init__(
        self, engine: Engine, status: Callable[[], Awaitable[Result]], gate: Gate, metrics: ToolMetrics
    ) -> None:
        async def opened() -> Engine:
            return engine

        super().__init__(opened, status)
        self._gate = gate
        self._metrics = metrics
        self.middleware.append(_list_only_allowed_tools)
        self.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
            # The perimeter checks Host and Origin for every route, against settings that can be reloaded.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        request.state.refusal = None

        async def send_with_refusal_status(message: Message) -> None:
            # Proxies and HTTP clients act on the status, which the SDK gives a handler no way to set.
            if message["type"] == "http.response.start" and (refusal := request.state.refusal):
                message["status"] = refusal.status
                MutableHeaders(scope=message).update(refusal.headers)
            await send(message)

        try:
            request.state.visitor = visitor = await self._gate.identify(request)
            if not visitor.caller.trusted:
                request.state.max_body_bytes = MAX_STRANGER_BODY_BYTES
            await self.session_manager.handle_request(scope, receive, send_with_refusal_status)
        except Refusal as refusal:
            # MCP clients show the message only if it comes as a JSON-RPC error.
            body = {"jsonrpc": "2.0", "id": None, "error": {"code": INVALID_REQUEST, "message": str(refusal)}}
            await JSONResponse(body, refusal.status, refusal.headers)(scope, receive, send)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        assert context and context.request_context.request
        state = context.request_context.request.state
        try:
            return await self._call_for(state.visitor, name, arguments)
        except Refusal as refusal:
            state.refusal = refusal
            raise MCPError(INVALID_REQUEST, str(refusal)) from None

    async def check(self, request: Request) -> Response:
        visitor = await self._gate.identify(request)
        request.state.max_body_bytes = MAX_CHECK_BODY_BYTES
        try:
            arguments = from_json((await request.body()).decode("utf-8-sig"))
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            raise Refusal(400, 'Send a JSON object in UTF-8, such as {"url": "https://example.com/"}.')
        try:
            return JSONResponse((await self._call_for(visitor, "check_url", arguments)).structured_content)
        except ToolError as error:
            raise Refusal(500 if isinstance(error, ToolFault) else 400, str(error)) from None

    async def _call_for(self, visitor: Visitor, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        if tool not in TOOLS:
            raise ToolError(f"There is no tool {tool[:64]!r}.")
        started, outcome = time.monotonic(), "error"
        try:
            with self._gate.calling(visitor, tool):
                result = await self.call_as(visitor.caller, tool, arguments)
            outcome = "ok"
            return result
        except Refusal:
            outcome = "refused"
            raise
        finally:
            self._metrics.count(tool, outcome, time.monotonic() - started)


async def _list_only_allowed_tools(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    result = await call_next(ctx)
    if ctx.method != "tools/list":
        return result
    assert isinstance(result, dict) and ctx.request
    visitor: Visitor = ctx.request.state.visitor
    return {**result, "tools": [tool for tool in result["tools"] if visitor.allows(tool["name"])]}
