"""Calls over gRPC, with deadlines, retries and errors of our own.

A call whose answer is lost is sent again, so each has to be safe to repeat. Train carries a request
id and ReportWork a sequence number, worlds are identified by content, and what is to be cancelled
or deleted goes by its id, since a name may by then stand for something else.
"""

import re
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import grpc
import numpy as np
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tabq import forks
from tabq_engine import errors
from tabq_proto import VERSION
from tabq_proto.tokens import check_token_alphabet
from tabq_proto.v1 import runs_pb2, service_pb2, service_pb2_grpc

AnyMessage = TypeVar("AnyMessage", bound=Message)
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
    # Pings keep a quiet call open through routers, and show when the network has dropped it.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_RETRY_SECONDS = 0.1
_WATCH_SECONDS = 20.0
_CLEAN_UP_SECONDS = 5.0
_LONGEST_SECONDS = 1e8  # three years; gRPC takes a far later deadline for one that has passed
_PAGE_SIZE = 2_000  # the most that a server gives


class Connection:
    """A channel to one server.

    A call may take `timeout` seconds. A server that has answered before and then goes away gets
    `patience` seconds to come back. A server that `may_be_older` than this client is asked
    whether it is, once, before the first call.
    """

    def __init__(
        self,
        address: str,
        token: str | None,
        tls_ca: str | Path | None,
        timeout: float | None,
        patience: float | None,
        may_be_older: bool,
    ) -> None:
        check_token_alphabet(token)
        if address.startswith(("http://", "https://")):
            raise errors.InvalidInput(
                "the server's address is its gRPC port, such as localhost:50051"
            )
        self._address, self._may_be_older = address, may_be_older
        self._timeout, self._patience = _seconds("timeout", timeout), _seconds("patience", patience)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._channel = _open_channel(address, tls_ca)
        self._stub = service_pb2_grpc.TrainingServiceStub(self._channel)
        self._was_reached = False
        self._closed = False

    def close(self) -> None:
        """Close the channel. Later calls are refused."""
        self._closed = True
        # If Ctrl-C came just as gRPC began a call, it waits for that call for ever.
        closing = threading.Thread(target=self._channel.close, daemon=True)
        try:
            closing.start()
        except RuntimeError:  # Python is exiting, which closes the channel too
            return
        closing.join(_CLEAN_UP_SECONDS)

    def call(self, method: str, /, **fields: Any) -> Any:
        """Call a method with a request's fields. A streamed answer comes as a list of chunks."""
        request = _request(method, fields)
        self._check_version()
        return self._send(method, request)

    def call_briefly(self, method: str, /, **fields: Any) -> Any:
        """One short try, for cleaning up, which mustn't hold up someone who is leaving."""
        try:
            return self._start(method, _request(method, fields), _CLEAN_UP_SECONDS)
        except grpc.RpcError as error:
            raise errors.Unavailable(error.details() or "") from None

    def _check_version(self) -> None:
        """An older server would pass over the fields that it doesn't know, and say nothing."""
        if self._may_be_older:
            self._send("ListSettings", service_pb2.ListSettingsRequest())  # which 0.1.0 lacks
            self._may_be_older = False

    def _send(self, method: str, request: Message) -> Any:
        give_up_at = None
        while True:
            try:
                answer = self._start(method, request, self._timeout)
                if _METHODS[method].server_streaming:
                    answer = list(answer)
            except grpc.RpcError as error:
                give_up_at = self._wait_or_raise(error, give_up_at)
            else:
                self._was_reached = True
                return answer

    def list_all(self, method: str, field: str, limit: int | None, **fields: Any) -> list[Any]:
        """The messages in `field` of a List call's pages: the first `limit`, or all of them."""
        return [one for page in self.pages(method, limit, **fields) for one in getattr(page, field)]

    def pages(self, method: str, limit: int | None, **fields: Any) -> Iterator[Any]:
        """A List call's pages: enough to hold `limit` entries, or all of them."""
        page_token, asked = "", 0
        while limit is None or asked < limit:
            size = _PAGE_SIZE if limit is None else min(limit - asked, _PAGE_SIZE)
            page = self.call(method, page_size=size, page_token=page_token, **fields)
            yield page
            page_token, asked = page.next_page_token, asked + size
            if not page_token:
                break

    def watch(self, experiment: str) -> Iterator[runs_pb2.Experiment]:
        """An experiment's reports, until it ends.

        The stream is renewed every few seconds, so that a server that has fallen silent is noticed.
        Silence is counted in streams, not by the clock, since this process may be the one that was
        asleep or at a breakpoint, and that spoils only one stream.
        """
        self._check_version()
        stream_seconds = min(_WATCH_SECONDS, self._timeout / 2)
        give_up_at, silent_streams = None, 0
        while True:
            request = _request("WatchExperiment", {"experiment": experiment})
            stream = self._start("WatchExperiment", request, stream_seconds)
            report_count = 0
            try:
                for report in stream:
                    self._was_reached = True
                    experiment = str(report.id)  # a name could move to a newer experiment
                    report_count += 1
                    yield report
                return
            except grpc.RpcError as error:
                # A stalled experiment sends one report and then fails, which isn't a recovery.
                if report_count > 1:
                    give_up_at = None
                has_expired = error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
                silent_streams = 0 if report_count else silent_streams + has_expired
                if not has_expired or silent_streams * stream_seconds >= self._timeout:
                    give_up_at = self._wait_or_raise(error, give_up_at)
            finally:
                stream.cancel()

    def _start(self, method: str, request: Message, timeout: float) -> Any:
        forks.check_usable()
        if self._closed:
            raise errors.NotPossible("this client is closed; connect again")
        return getattr(self._stub, method)(request, timeout=timeout, metadata=self._metadata)

    def _wait_or_raise(self, error: grpc.RpcError, give_up_at: float | None) -> float:
        """Pause before a retry and return when to give up, or raise if a retry wouldn't help."""
        give_up_at = give_up_at or time.monotonic() + self._patience
        may_be_restarting = error.code() in _INTERRUPTED and self._was_reached
        if not may_be_restarting or time.monotonic() >= give_up_at:
            raise self._explained(error) from None
        time.sleep(_RETRY_SECONDS)
        return give_up_at

    def _explained(self, error: grpc.RpcError) -> errors.Error:
        """gRPC's error as one of ours, which names the cause and the fix."""
        code, details = error.code(), error.details() or ""
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return errors.Unavailable(
                f"the server at {self._address} didn't answer in time; check it, or raise timeout"
            )
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return errors.NotPossible(
                f"the server at {self._address} is older than this client, or isn't tabq; "
                f"upgrade the server to tabq {VERSION}"
            )
        if sizes := _TOO_LARGE.search(details):
            size, most = map(int, sizes.groups())
            details = f"{size:,} is past the limit of {most:,} bytes in a request"
        if code not in _INTERRUPTED:
            return _ERRORS.get(code, errors.Error)(details)
        if any(entry.key == "refused-by" for entry in error.trailing_metadata() or ()):
            return errors.Unavailable(details)  # the server answered, in words of its own
        if self._was_reached:
            return errors.Unavailable(
                f"the server at {self._address} has been away for {self._patience:g} s; "
                "what it accepted is stored, so ask again when it is back"
            )
        fix = "start one with tabq serve, or check the address and TLS"
        if any(word in details.lower() for word in ("ssl", "tls", "handshake", "verif")):
            fix = "check its certificate and tls_ca"
        return errors.Unavailable(f"no tabq server answers at {self._address}; {fix}")


def _seconds(name: str, given: float | None) -> float:
    """None and infinity stand for no limit."""
    if given is None:
        return _LONGEST_SECONDS
    if not (isinstance(given, int | float | np.number) and given >= 0):
        raise errors.InvalidInput(f"{name} must be a number of seconds or None, not {given!r:.80}")
    return min(float(given), _LONGEST_SECONDS)


def _open_channel(address: str, tls_ca: str | Path | None) -> grpc.Channel:
    target = address.removeprefix("grpcs://").removeprefix("grpc://")
    if not (tls_ca or address.startswith("grpcs://")):
        return grpc.insecure_channel(target, _OPTIONS)
    try:
        roots = Path(tls_ca).read_bytes() if tls_ca else None
    except OSError as error:
        raise errors.InvalidInput(f"can't read tls_ca, {tls_ca}: {error.strerror}") from None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), _OPTIONS)


def _request(method: str, fields: Mapping[str, object]) -> Message:
    return message_of(GetMessageClass(_METHODS[method].input_type), fields)


def message_of(kind: type[AnyMessage], fields: Mapping[str, object]) -> AnyMessage:
    """A message, or an error that names the field whose value doesn't fit it."""
    try:
        return kind(**fields)
    except (TypeError, ValueError, OverflowError, AttributeError):
        if len(fields) > 1:  # protobuf doesn't say which field it was, so try each alone
            for name, value in fields.items():
                message_of(kind, {name: value})
        name, value = next(iter(fields.items()))
        raise errors.InvalidInput(
            f"{name} can't be {value!r:.80}: its type or size is wrong"
        ) from None
