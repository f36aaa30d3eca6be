"""The service over HTTP and JSON, with its OpenAPI document and the dashboard."""

import asyncio
import codecs
import mimetypes
from collections.abc import AsyncIterator, Awaitable, Sequence
from functools import partial
from http import HTTPStatus
from pathlib import Path

import orjson
from google.protobuf.message import Message
from starlette import routing, types
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from tabq_engine.errors import Error, InvalidInput, NotFound
from tabq_engine.wording import quoted
from tabq_proto import palette
from tabq_proto.dicts import to_dict
from tabq_proto.spreadsheets import CSV_ENCODING, Csv
from tabq_proto.v1.service_pb2 import WatchExperimentRequest
from tabq_server import limits
from tabq_server.handlers.chunks import merged
from tabq_server.handlers.csv_parts import csv_parts
from tabq_server.transport.access import Access
from tabq_server.transport.calls import CSV_HANDLERS, HANDLERS, WATCH
from tabq_server.transport.failures import failure_of
from tabq_server.transport.openapi import openapi_document
from tabq_server.transport.requests import to_request
from tabq_server.transport.routes import Route, routes
from tabq_server.transport.service import Service

_WEB = Path(__file__).parent.parent / "web"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Vary": "Accept",
}
# On Windows, Python takes these from the registry, where other programs leave wrong ones.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def rest_app(service: Service, access: Access) -> ASGIApp:
    """The application that an HTTP server runs."""

    async def unknown(request: Request, _: Exception) -> Response:
        what = f"{request.method} {quoted(request.scope['path'])}"
        return _error_response(NotFound(f"there is no route {what}; /openapi.json lists them"))

    async def wrong_verb(request: Request, error: Exception) -> Response:
        if "/" in "".join(request.path_params.values()):  # only a name's slash made it match
            return await unknown(request, error)
        allowed = (getattr(error, "headers", None) or {}).get("Allow", "GET")
        message = f"this route doesn't take {request.method}; /openapi.json lists the routes"
        response = _json(
            {"error": {"code": 405, "status": "UNIMPLEMENTED", "message": message}}, 405
        )
        response.headers["Allow"] = allowed
        return response

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    # A name may hold a slash, so a path with more after the name has to be tried first.
    declared = sorted(routes(), key=lambda route: route.path.endswith("}"))
    served = [
        *(_api_route(service, route) for route in declared),
        routing.Route("/openapi.json", lambda _: _json(openapi_document())),
        routing.Route("/health", lambda _: _json({"status": "serving"})),
        routing.Route("/", lambda _: FileResponse(_WEB / "index.html")),
        routing.Route("/web/palette.json", lambda _: _json(palette.for_pages())),
        routing.Mount("/web", StaticFiles(directory=_WEB)),
    ]
    app = Starlette(routes=served, exception_handlers={404: unknown, 405: wrong_verb})
    app.router.redirect_slashes = False
    return _guarded(app, access)


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    """The application behind the checks of `access`, with our headers on every response."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: types.Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, path, answer = Headers(scope=scope), scope["path"], app
        try:
            access.check_host(headers.get("host", ""))
            is_public = path in ("/", "/health") or path.startswith("/web/")
            if not is_public:
                access.check_origin(headers)
                access.check_token(headers.get("authorization", ""))
        except Error as error:
            answer = _error_response(error)
        await answer(scope, receive, send_with_headers)

    return guard


def _api_route(service: Service, route: Route) -> routing.Route:
    async def endpoint(http: Request) -> Response:
        try:
            return await _answer(service, route, http)
        except Exception as error:
            return _error_response(error)

    is_named = "run" not in route.path_fields  # and a name may hold a slash
    path = route.path.replace("}", ":path}") if is_named else route.path
    return routing.Route(path, endpoint, methods=[route.verb])


async def _answer(service: Service, route: Route, http: Request) -> Response:
    method, query, body = route.method.name, http.query_params.multi_items(), await _body(http)
    read = partial(to_request, route, http.path_params, query, body)
    if method in CSV_HANDLERS and http.headers.get("accept", "").startswith("text/csv"):
        return await _unless_caller_leaves(http, service.answer(read, CSV_HANDLERS[method], _csv))
    if method != WATCH:
        return await _unless_caller_leaves(http, service.answer(read, HANDLERS[method], _whole))
    request = to_request(route, http.path_params, query, b"")
    assert isinstance(request, WatchExperimentRequest)
    reports = service.watch(request)
    first = await anext(reports)  # here, while a failure can still set the HTTP status
    return StreamingResponse(_report_lines(first, reports), media_type="application/x-ndjson")


async def _unless_caller_leaves(http: Request, work: Awaitable[Response]) -> Response:
    """Once the body has been read, all that can still be received is word that it has left."""

    async def give_up_once_it_has() -> None:
        await http.receive()
        waiting.reschedule(0)

    waiting = asyncio.timeout(None)
    try:
        async with waiting:
            listening = asyncio.create_task(give_up_once_it_has())
            try:
                return await work
            finally:
                listening.cancel()
    except TimeoutError:
        if waiting.expired():
            raise InvalidInput("the caller has left") from None
        raise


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


def _whole(answer: Message | Sequence[Message]) -> Response:
    return _json(to_dict(answer if isinstance(answer, Message) else merged(answer)))


def _csv(spreadsheet: Csv) -> Response:
    content = b"".join(codecs.iterencode(csv_parts(spreadsheet), CSV_ENCODING))
    return Response(content, media_type="text/csv")


async def _report_lines(first: Message, rest: AsyncIterator[Message]) -> AsyncIterator[bytes]:
    yield _line(to_dict(first))
    try:
        async for report in rest:
            yield _line(to_dict(report))
    except Exception as error:
        yield bytes(_error_response(error).body)


def _error_response(error: Exception) -> Response:
    code, status, message = failure_of(error)
    details = {"code": status.value, "status": code.name, "message": message}
    response = _json({"error": details}, status)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _json(content: object, status: int = 200) -> Response:
    return Response(_line(content), status, media_type="application/json")


def _line(content: object) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
