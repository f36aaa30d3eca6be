"""Calls over gRPC, with deadlines, retries and errors of our own.

Every call is safe to repeat: Train carries a request id, and worlds are identified by content.
"""

import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tabq_engine import errors
from tabq_proto.v1 import service_pb2, service_pb2_grpc

_METHODS = service_pb2.DESCRIPTOR.services_by_name["TrainingService"].methods_by_name
_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidInput,
    grpc.StatusCode.NOT_FOUND: errors.NotFound,
    grpc.StatusCode.FAILED_PRECONDITION: errors.NotPossible,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitExceeded,
    grpc.StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
}
# A server that is shutting down cancels its calls.
_INTERRUPTED = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED
_TOO_LARGE = re.compile(r"message larger than max \((\d+) vs\. (\d+)\)")  # gRPC's own words
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),  # or http_proxy would capture loopback too
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
]
_RETRY_SECONDS, _WATCH_SECONDS = 0.1, 20.0


class Connection:
    def __init__(
        self,
        address: str,
        token: str | None,
        tls_ca: str | Path | None,
        timeout: float,
        patience: float,
    ) -> None:
        if token and not all("!" <= character <= "~" for character in token):
            raise errors.InvalidInput("the token must be printable ASCII with no spaces")
        if address.startswith(("http://", "https://")):
            raise errors.InvalidInput(
                "the server's address is its gRPC port, such as localhost:50051"
            )
        self._address, self._timeout, self._patience = address, timeout, patience
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._channel = _open_channel(address, tls_ca)
        self._stub = service_pb2_grpc.TrainingServiceStub(self._channel)
        self._was_reached = self._closed = False

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def call(self, method: str, **fields: Any) -> Any:
        """The answer; for a call that streams a large one, the list of its parts."""
        request, give_up_at = _request(method, fields), None
        while True:
            try:
                answer = self._start(method, request, self._timeout)
                answer = list(answer) if _METHODS[method].server_streaming else answer
            except grpc.RpcError as error:
                give_up_at = self._wait_or_raise(error, give_up_at)
            else:
                self._was_reached = True
                return answer

    def pages(self, method: str, items: str, limit: int | None, **fields: Any) -> Iterator[Any]:
        token, left = "", limit
        while left is None or left > 0:
            page = self.call(method, page_size=min(left or 2000, 2000), page_token=token, **fields)
            yield from getattr(page, items)
            if not (token := page.next_page_token):
                return
            left = None if left is None else left - len(getattr(page, items))

    def watch(self, experiment: str) -> Iterator[Any]:
        """Reports until the experiment ends. Each stream is short, so a silent server shows."""
        give_up_at = None
        while True:
            request, reports = _request("WatchExperiment", {"experiment": experiment}), 0
            stream = self._start("WatchExperiment", request, min(_WATCH_SECONDS, self._timeout))
            try:
                for report in stream:
                    self._was_reached, experiment, reports = True, str(report.id), reports + 1
                    yield report
                return
            except grpc.RpcError as error:
                # One report and then a refusal is an experiment that is stalled, not progress.
                give_up_at = None if reports > 1 else give_up_at
                if not (reports and error.code() == grpc.StatusCode.DEADLINE_EXCEEDED):
                    give_up_at = self._wait_or_raise(error, give_up_at)
            finally:
                stream.cancel()

    def _start(self, method: str, request: Message, timeout: float) -> Any:
        if self._closed:
            raise errors.NotPossible("this client is closed; connect again")
        return getattr(self._stub, method)(request, timeout=timeout, metadata=self._metadata)

    def _wait_or_raise(self, error: grpc.RpcError, give_up_at: float | None) -> float:
        """Ride out a restart of a server that has answered before."""
        code, details = error.code(), error.details() or ""
        give_up_at = give_up_at or time.monotonic() + self._patience
        if code in _INTERRUPTED and self._was_reached and time.monotonic() < give_up_at:
            time.sleep(_RETRY_SECONDS)
            return give_up_at
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            raise errors.Unavailable(
                f"the server at {self._address} didn't answer in time; check it, or raise timeout"
            ) from None
        if sizes := _TOO_LARGE.search(details):
            size, most = map(int, sizes.groups())
            details = f"{size:,} is past the limit of {most:,} bytes in a request"
        if code not in _INTERRUPTED:
            raise _ERRORS.get(code, errors.Error)(details) from None
        if any(entry.key == "refused-by" for entry in error.trailing_metadata() or ()):
            raise errors.Unavailable(details) from None
        if self._was_reached:
            raise errors.Unavailable(
                f"the server at {self._address} has been away for {self._patience:g} s; "
                "what it accepted is stored, so ask again when it is back"
            ) from None
        secure = any(word in details.lower() for word in ("ssl", "tls", "handshake", "verif"))
        fix = (
            "check its certificate and tls_ca"
            if secure
            else "start one with tabq serve, or check the address and TLS"
        )
        raise errors.Unavailable(f"no tabq server answers at {self._address}; {fix}") from None


def _open_channel(address: str, tls_ca: str | Path | None) -> grpc.Channel:
    target = address.removeprefix("grpcs://").removeprefix("grpc://")
    if not (tls_ca or address.startswith("grpcs://")):
        return grpc.insecure_channel(target, _OPTIONS)
    try:
        roots = Path(tls_ca).read_bytes() if tls_ca else None
    except OSError as error:
        raise errors.InvalidInput(f"can't read tls_ca, {tls_ca}: {error.strerror}") from None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), _OPTIONS)


def _request(method: str, fields: Mapping[str, Any]) -> Any:
    return message_of(GetMessageClass(_METHODS[method].input_type), fields)


def message_of(kind: type[Message], fields: Mapping[str, Any]) -> Any:
    """A message, or an error that names the field whose value doesn't fit it."""
    try:
        return kind(**fields)
    except (TypeError, ValueError, OverflowError, AttributeError):
        if len(fields) > 1:
            for name, value in fields.items():
                message_of(kind, {name: value})
        name, value = next(iter(fields.items()))
        raise errors.InvalidInput(
            f"{name} can't be {value!r:.80}: its type or size is wrong"
        ) from None
