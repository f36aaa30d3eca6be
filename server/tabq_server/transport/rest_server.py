"""The service over HTTP and JSON, with its OpenAPI document and the dashboard."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import orjson
from starlette import routing
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabq_engine.errors import Error, InvalidInput, NotFound
from tabq_engine.wording import quoted
from tabq_proto.dicts import to_dict
from tabq_server import limits
from tabq_server.transport.access import Access
from tabq_server.transport.openapi import openapi_document
from tabq_server.transport.routes import Route, routes, to_request
from tabq_server.transport.service import WATCH, Service, failure_of

_WEB = Path(__file__).parent.parent / "web"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
Endpoint = Callable[[Request], Awaitable[Response]]


def rest_app(service: Service, access: Access) -> ASGIApp:
    async def unknown(request: Request, _: Exception) -> Response:
        what = f"{request.method} {quoted(request.scope['path'])}"
        return _error_response(NotFound(f"there is no route {what}; /openapi.json lists them"))

    # A name may hold a slash, so a path with more after the name has to be tried first.
    declared = sorted(routes(), key=lambda route: route.path.endswith("}"))
    table = [
        *(
            routing.Route(
                route.path.replace("}", ":path}"), _endpoint(service, route), methods=[route.verb]
            )
            for route in declared
        ),
        routing.Route("/openapi.json", lambda _: _json(openapi_document())),
        routing.Route("/health", lambda _: _json({"status": "serving"})),
        routing.Route("/", lambda _: FileResponse(_WEB / "index.html")),
        routing.Mount("/web", StaticFiles(directory=_WEB)),
    ]
    app = Starlette(routes=table, exception_handlers={404: unknown})
    app.router.redirect_slashes = False
    return _guarded(app, access)


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, path, answer = Headers(scope=scope), scope["path"], app
        try:
            access.check_host(headers.get("host", ""))
            if path not in ("/", "/health") and not path.startswith("/web/"):
                access.check_origin(headers)
                access.check_token(headers.get("authorization", ""))
        except Error as error:
            answer = _error_response(error)
        await answer(scope, receive, send_with_headers)

    return guard


def _endpoint(service: Service, route: Route) -> Endpoint:
    name = route.method.name

    async def endpoint(http: Request) -> Response:
        try:
            given = http.path_params, http.query_params.multi_items(), await _body(http)
            request = await asyncio.to_thread(to_request, route, *given)
            if name == WATCH:
                reports = service.watch(request)
                lines = _lines(await anext(reports), reports)
                return StreamingResponse(lines, media_type="application/x-ndjson")
            return await asyncio.to_thread(_whole, await service.call(name, request))
        except Exception as error:
            return _error_response(error)

    return endpoint


async def _body(http: Request) -> bytes:
    limits.REQUEST_BYTES.check(int(http.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in http.stream():
            body += chunk
            limits.REQUEST_BYTES.check(len(body))
    except ClientDisconnect:
        raise InvalidInput("the request was cut short") from None
    return bytes(body)


def _whole(answer: Any) -> Response:
    whole, *rest = answer if isinstance(answer, list) else [answer]
    for part in rest:
        whole.MergeFrom(part)
    return _json(to_dict(whole))


async def _lines(first: Any, rest: AsyncIterator[Any]) -> AsyncIterator[bytes]:
    yield _line(to_dict(first))
    try:
        async for report in rest:
            yield _line(to_dict(report))
    except Exception as error:
        yield bytes(_error_response(error).body)


def _error_response(error: Exception) -> Response:
    code, status, message = failure_of(error)
    response = _json(
        {"error": {"code": status.value, "status": code.name, "message": message}}, status
    )
    if status == status.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _json(content: Any, status: int = 200) -> Response:
    return Response(_line(content), status, media_type="application/json")


def _line(content: Any) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE)
