"""A server that others connect to, over gRPC and HTTP."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import uvicorn

from tabq_engine.errors import InvalidInput, Unavailable
from tabq_proto.extras import needs_extra
from tabq_proto.tokens import check_token_alphabet
from tabq_server.scheduling.executors import Executor, Threads
from tabq_server.store.opening import open_database
from tabq_server.transport.access import Access, is_loopback
from tabq_server.transport.calls import SERVICE
from tabq_server.transport.grpc_server import grpc_server
from tabq_server.transport.rest_server import rest_app
from tabq_server.transport.service import Service

log = logging.getLogger(__name__)
_GRACE_SECONDS = 1
_GRPC_PORT = 50051


@dataclass(frozen=True)
class Options:
    """The options of `tabq serve`, whose help describes each."""

    host: str
    grpc_port: int | None
    http_port: int
    database: str | None = field(repr=False)
    token: str | None = field(repr=False)
    no_auth: bool
    allow_host: Sequence[str]
    tls_cert: Path | None
    tls_key: Path | None
    threads: int | None
    dask: str | None


def serve(options: Options) -> None:
    """Serve until SIGINT or SIGTERM."""
    _check(options)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("tabq_server").setLevel(logging.INFO)
    sys.setswitchinterval(0.0005)  # so that a query doesn't wait long for the GIL
    gc.set_threshold(100_000)  # nor for a long collection of garbage
    asyncio.run(_serve(options))


def _check(options: Options) -> None:
    if not (is_loopback(options.host) or options.token or options.no_auth):
        raise InvalidInput(
            f"listening on {options.host or 'every address'} would let anyone in; "
            "set TABQ_TOKEN, or pass --no-auth if that is what you want"
        )
    check_token_alphabet(options.token)
    if options.dask and options.threads:
        raise InvalidInput("with --dask, the workers have the threads; leave --threads out")
    if bool(options.tls_cert) != bool(options.tls_key):
        raise InvalidInput("TLS needs both --tls-cert and --tls-key")
    if options.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                options.tls_cert, options.tls_key, ""
            )
        except OSError as error:
            raise InvalidInput(
                f"--tls-cert and --tls-key must be a matching PEM pair: {error}"
            ) from None


async def _serve(options: Options) -> None:
    access = Access(options.token, [host.lower() for host in options.allow_host])
    with ExitStack() as stack:
        http_socket = stack.enter_context(_listen(options.host, options.http_port, "--http-port"))
        grpc_port = _grpc_port(options)
        executor = stack.enter_context(closing(await asyncio.to_thread(_executor, options)))
        database = stack.enter_context(closing(open_database(options.database)))
        service = stack.enter_context(closing(Service(database, executor)))

        rpc_server = grpc_server(service, access)
        await _add_health_and_reflection(rpc_server)
        host = f"[{options.host}]" if ":" in options.host else options.host
        grpc_port = _add_port(rpc_server, f"{host}:{grpc_port}", options)
        await rpc_server.start()
        http_server = _HttpServer(service, access, options)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(http_server, "should_exit", True))

        grpc_scheme, http_scheme = ("grpcs://", "https://") if options.tls_cert else ("", "http://")
        log.info("database: %s", database.name)
        log.info("gRPC: %s%s:%d", grpc_scheme, host, grpc_port)
        log.info("dashboard and REST: %s%s:%d", http_scheme, host, http_socket.getsockname()[1])
        await http_server.serve([http_socket])
        await rpc_server.stop(_GRACE_SECONDS)
    log.info("stopped")


async def _add_health_and_reflection(server: grpc.aio.Server) -> None:
    """Their packages are an extra, since installing them replaces a notebook's own protobuf."""
    try:
        from grpc_health.v1 import health, health_pb2, health_pb2_grpc
        from grpc_reflection.v1alpha import reflection
    except ImportError:
        log.warning("%s", needs_extra("Serving gRPC's health check and reflection", "serve"))
        return
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, server)


def _executor(options: Options) -> Executor:
    if not options.dask:
        return Threads(options.threads)
    try:
        from tabq_server.scheduling.cluster import Cluster
    except ImportError as error:
        raise needs_extra("Dask", "dask") from error
    return Cluster(options.dask)


def _grpc_port(options: Options) -> int:
    """The port to ask gRPC for. It is tried first, since gRPC wouldn't say why it can't be had."""
    port = _GRPC_PORT if options.grpc_port is None else options.grpc_port
    try:
        _listen(options.host, port, "--grpc-port").close()
    except Unavailable as error:
        if options.grpc_port is not None or not isinstance(error.__cause__, PermissionError):
            raise
        # Windows often keeps a range around it for Hyper-V.
        log.warning("this system reserves port %d, so gRPC gets a free one", port)
        return 0
    return port


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise Unavailable(
            f"can't listen on {host}:{port}: {cause}; choose another {option} or --host"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _add_port(server: grpc.aio.Server, address: str, options: Options) -> int:
    if options.tls_cert and options.tls_key:
        pair = options.tls_key.read_bytes(), options.tls_cert.read_bytes()
        return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    return server.add_insecure_port(address)


class _HttpServer(uvicorn.Server):
    def __init__(self, service: Service, access: Access, options: Options) -> None:
        self._service = service
        config = uvicorn.Config(
            rest_app(service, access),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            ssl_certfile=options.tls_cert,
            ssl_keyfile=options.tls_key,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the watches first, or uvicorn would wait for their responses to finish."""
        self._service.end_watches()
        await super().shutdown(sockets)
