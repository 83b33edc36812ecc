"""The REST API for keys and their usage. It takes an owner key, and never a cookie."""

import json
import time
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from feeds.errors import UserError
from mcp_server.access.gate import bearer
from mcp_server.console.services import Services
from mcp_server.console.visit import HEADERS, read_body
from mcp_server.keys import StoreUnavailable, iso_time
from mcp_server.store.keys import KeyConflict, NoSuchKey, pick
from mcp_server.store.usage import ALL_KEYS

Handler = Callable[[Services, str, bytes], Response]

FIELDS: dict[str, tuple[type, str]] = {
    "name": (str, "text"),
    "tools": (list, "a list of tool names"),
    "per_minute": (int, "a whole number"),
    "expires": (str, 'text such as "30d" or "2030-01-31"'),
    "group": (str, "text"),
    "owner": (bool, "true or false"),
}
STATUSES: dict[type, int] = {NoSuchKey: 404, KeyConflict: 409}


def api_routes(services: Services) -> list[Route]:
    table: dict[str, dict[str, Handler]] = {
        "/keys": {"GET": _list, "POST": _create},
        "/keys/{id}": {"GET": _read, "DELETE": _delete},
        "/keys/{id}/disable": {"POST": _switch(enabled=False)},
        "/keys/{id}/enable": {"POST": _switch(enabled=True)},
        "/usage": {"GET": lambda services, _, __: JSONResponse(_usage(services, ALL_KEYS))},
    }
    return [_route("/admin/api" + path, handlers, services) for path, handlers in table.items()]


def _route(path: str, handlers: dict[str, Handler], services: Services) -> Route:
    async def respond(request: Request) -> Response:
        key = await services.keyring.find(secret) if (secret := bearer(request)) else None
        if key is None:
            return _error(401, "send an active owner key as Authorization: Bearer")
        if not key.owner:
            return _error(403, "this needs an owner key")
        if services.outage.active:
            raise StoreUnavailable
        handler = handlers["GET" if request.method == "HEAD" else request.method]
        key_id = request.path_params.get("id", "")
        return await run_in_threadpool(handler, services, key_id, await read_body(request))

    async def endpoint(request: Request) -> Response:
        try:
            response = await respond(request)
        except StoreUnavailable:
            response = _error(503, "the database is away; try again later")
        except UserError as error:
            response = _error(STATUSES.get(type(error), 400), str(error))
        response.headers.update(HEADERS)
        return response

    return Route(path, endpoint, methods=list(handlers))


def _error(status: int, text: str) -> Response:
    # Messages quote the input, and a lone surrogate in it has no UTF-8 form.
    body = {"error": text.encode(errors="replace").decode()}
    return JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def _list(services: Services, _: str, __: bytes) -> Response:
    return JSONResponse({"keys": [key.describe() for key in services.editor.keys.all()]})


def _create(services: Services, _: str, body: bytes) -> Response:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or given.get("name") is None:
        raise UserError('send a JSON object with a name, such as {"name": "laptop"}')
    for name, value in given.items():
        if name not in FIELDS:
            raise UserError(f"unknown field {name!r}; the fields are {', '.join(FIELDS)}")
        if value is not None and type(value) is not FIELDS[name][0]:
            raise UserError(f"{name} must be {FIELDS[name][1]}")
    key, secret = services.editor.create_key(**{n: value for n, value in given.items() if value is not None})
    return JSONResponse({**key.describe(), "key": secret}, 201)


def _read(services: Services, key_id: str, _: bytes) -> Response:
    key = pick(services.editor.keys.all(), key_id)
    return JSONResponse({**key.describe(), "usage": _usage(services, key.id)})


def _delete(services: Services, key_id: str, _: bytes) -> Response:
    services.editor.keys.delete(key_id)
    return Response(status_code=204)


def _switch(*, enabled: bool) -> Handler:
    return lambda services, key, _: JSONResponse(services.editor.keys.set_enabled(key, enabled).describe())


def _usage(services: Services, key_id: str) -> dict[str, Any]:
    services.recorder.flush()
    usage = services.usage.summary(key_id, time.time())
    days = [{"day": str(iso_time(start))[:10], "calls": calls} for start, calls in usage.trend]
    return {"total": usage.total, "by_tool": usage.by_tool, "days": days}
