"""Files, which go to the server as they were saved."""

import os
from pathlib import Path

from tabq_engine.errors import InvalidInput, LimitExceeded, NotFound
from tabq_proto.v1.worlds_pb2 import WorldSpec

_LARGEST_FILE = 255 * 2**20  # what a request holds, less room for the options


def file_spec(path: Path) -> WorldSpec:
    """The file's bytes and its name."""
    name = path.name.encode(errors="replace").decode()  # a name need not be valid Unicode
    return WorldSpec(file=_read(path), file_name=name)


def _read(path: Path) -> bytes:
    try:
        # Unlike Path.expanduser, this leaves alone a ~ that is no user's home.
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            too_large = os.fstat(file.fileno()).st_size > _LARGEST_FILE
            content = b"" if too_large else file.read(_LARGEST_FILE + 1)  # a pipe has no size
    except FileNotFoundError:
        raise NotFound(f'there is no file "{path}"; check the path') from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f'can\'t read "{path}": {getattr(error, "strerror", error)}') from None
    if too_large or len(content) > _LARGEST_FILE:
        raise LimitExceeded(f'"{path}" is past the limit of {_LARGEST_FILE:,} bytes in a file')
    return content
