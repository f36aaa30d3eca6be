"""The service over gRPC."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeAlias

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tabq_engine.errors import Unauthenticated
from tabq_proto.v1.service_pb2 import WatchExperimentRequest
from tabq_server import limits
from tabq_server.transport.access import Access
from tabq_server.transport.calls import SERVICE, WATCH
from tabq_server.transport.failures import failure_of
from tabq_server.transport.service import Service

# In quotes, since these classes take type arguments only in a type checker.
Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
MethodHandler: TypeAlias = "grpc.RpcMethodHandler[Any, Any]"
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", limits.REQUEST_BYTES.most),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),  # clients ask if we are still here
]
_HEALTH_CHECKS = "/grpc.health.v1.Health/"


def grpc_server(service: Service, access: Access) -> grpc.aio.Server:
    """A server with no port yet, which the caller adds before starting it."""
    interceptors = [_TokenCheck(access)] if access.token else []
    server = grpc.aio.server(options=_OPTIONS, interceptors=interceptors)
    handlers = {method.name: _handler(service, method) for method in SERVICE.methods}
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
    )
    return server


def _handler(service: Service, method: MethodDescriptor) -> MethodHandler:
    async def call(request: Message, context: Context) -> Sequence[Message]:
        try:
            return await service.call(method.name, request)
        except Exception as error:
            _fail(context, error)
            return []

    async def send_answer(request: Message, context: Context) -> Message | None:
        return next(iter(await call(request, context)), None)

    async def send_chunks(request: Message, context: Context) -> AsyncIterator[Message]:
        for chunk in await call(request, context):
            yield chunk

    async def send_reports(
        request: WatchExperimentRequest, context: Context
    ) -> AsyncIterator[Message]:
        try:
            async for report in service.watch(request):
                yield report
        except Exception as error:
            _fail(context, error)

    parse = GetMessageClass(method.input_type).FromString
    serialize = GetMessageClass(method.output_type).SerializeToString
    if method.name == WATCH:
        return grpc.unary_stream_rpc_method_handler(send_reports, parse, serialize)
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(send_chunks, parse, serialize)
    return grpc.unary_unary_rpc_method_handler(send_answer, parse, serialize)


def _fail(context: Context, error: Exception) -> None:
    """Not by aborting, whose exception would keep the request until garbage is next collected."""
    failure = failure_of(error)
    # With this, a client can tell our "the database is unavailable" from gRPC's "no server".
    context.set_trailing_metadata((("refused-by", "tabq"),))
    context.set_code(failure.code)
    context.set_details(failure.message)


class _TokenCheck(grpc.aio.ServerInterceptor):
    """Refuses everything but the health check without the token, before reading the request."""

    def __init__(self, access: Access) -> None:
        self._access = access

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        """The call's own handler, or one that refuses it."""
        if not details.method.startswith(_HEALTH_CHECKS):
            metadata = dict(details.invocation_metadata)
            try:
                self._access.check_token(str(metadata.get("authorization", "")))
            except Unauthenticated as error:
                return _refusal(error)
        return await continuation(details)


def _refusal(error: Exception) -> MethodHandler:
    async def refuse(_: object, context: Context) -> None:
        _fail(context, error)

    return grpc.stream_stream_rpc_method_handler(refuse)
