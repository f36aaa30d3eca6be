"""Errors as the codes and messages that gRPC and HTTP carry."""

import logging
from http import HTTPStatus
from typing import NamedTuple

from grpc import StatusCode

from tabq_engine import errors

log = logging.getLogger(__name__)
_LONGEST_MESSAGE = 1000  # gRPC carries it in a header, whose size is limited


class Failure(NamedTuple):
    """Why a call was refused, for either protocol."""

    code: StatusCode
    http_status: HTTPStatus
    message: str = ""


_FAILURES = {
    errors.InvalidInput: Failure(StatusCode.INVALID_ARGUMENT, HTTPStatus.BAD_REQUEST),
    errors.NotFound: Failure(StatusCode.NOT_FOUND, HTTPStatus.NOT_FOUND),
    errors.NotPossible: Failure(StatusCode.FAILED_PRECONDITION, HTTPStatus.CONFLICT),
    errors.LimitExceeded: Failure(
        StatusCode.RESOURCE_EXHAUSTED, HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    ),
    errors.Unavailable: Failure(StatusCode.UNAVAILABLE, HTTPStatus.SERVICE_UNAVAILABLE),
    errors.Unauthenticated: Failure(StatusCode.UNAUTHENTICATED, HTTPStatus.UNAUTHORIZED),
    errors.Forbidden: Failure(StatusCode.PERMISSION_DENIED, HTTPStatus.FORBIDDEN),
}


def failure_of(error: Exception) -> Failure:
    """The codes of one of our errors. Any other is a bug, which is logged and not disclosed."""
    if isinstance(error, MemoryError):
        error = errors.LimitExceeded("the server hasn't the memory for this; ask for less")
    if isinstance(error, errors.Error):
        return _FAILURES[type(error)]._replace(message=str(error)[:_LONGEST_MESSAGE])
    log.error("a call failed", exc_info=error)
    message = f"the server failed ({type(error).__name__}); its log has the details"
    return Failure(StatusCode.INTERNAL, HTTPStatus.INTERNAL_SERVER_ERROR, message)
