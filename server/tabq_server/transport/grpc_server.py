"""The service over gRPC, with the standard health check and reflection."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tabq_engine.errors import Unauthenticated
from tabq_server import limits
from tabq_server.transport.access import Access
from tabq_server.transport.service import SERVICE, WATCH, Service, failure_of

_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", limits.REQUEST_BYTES.most),
]


async def grpc_server(service: Service, access: Access) -> grpc.aio.Server:
    server = grpc.aio.server(
        options=_OPTIONS, interceptors=[_Guard(access)] if access.token else []
    )
    handlers = {method.name: _handler(service, method) for method in SERVICE.methods}
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
    )
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, server)
    return server


def _handler(service: Service, method: MethodDescriptor) -> Any:
    async def answer(request: Any, context: Any) -> Any:
        try:
            return await service.call(method.name, request)
        except Exception as error:
            await _abort(context, error)

    async def parts(request: Any, context: Any) -> AsyncIterator[Any]:
        for part in await answer(request, context):
            yield part

    async def reports(request: Any, context: Any) -> AsyncIterator[Any]:
        try:
            async for report in service.watch(request):
                yield report
        except Exception as error:
            await _abort(context, error)

    codecs = (
        GetMessageClass(method.input_type).FromString,
        GetMessageClass(method.output_type).SerializeToString,
    )
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(
            reports if method.name == WATCH else parts, *codecs
        )
    return grpc.unary_unary_rpc_method_handler(answer, *codecs)


async def _abort(context: Any, error: Exception) -> None:
    failure = failure_of(error)
    # The mark tells a client that a database is unavailable, and not the server itself.
    await context.abort(failure.code, failure.message, (("refused-by", "tabq"),))


class _Guard(grpc.aio.ServerInterceptor):
    """Refuses everything but the health check without the token, before reading the request."""

    def __init__(self, access: Access) -> None:
        self._access = access

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        try:
            if not details.method.startswith(f"/{health.SERVICE_NAME}/"):
                self._access.check_token(dict(details.invocation_metadata).get("authorization", ""))
        except Unauthenticated as error:
            refusal = error

            async def refuse(_: Any, context: Any) -> None:
                await _abort(context, refusal)

            return grpc.stream_stream_rpc_method_handler(refuse)
        return await continuation(details)
