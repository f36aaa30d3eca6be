"""Files, which go to the server as they were saved."""

import glob
import gzip
import os
from collections.abc import Iterable
from pathlib import Path

from tabq_engine.errors import InvalidInput, Limit, NotFound
from tabq_proto.v1.worlds_pb2 import File, Files, WorldSpec

_BYTES_READ = Limit(2**30, "bytes in a world's files")
_BYTES_SENT = Limit(255 * 2**20, "bytes in a request")  # which leaves room for the options


def files_spec(patterns: Iterable[str | os.PathLike[str]]) -> WorldSpec:
    """The bytes and names of one or more files. A pattern such as logs/*.csv may give several."""
    paths = [path for pattern in patterns for path in _matching(os.fspath(pattern))]
    contents: list[bytes] = []
    for path in paths:
        contents.append(read_bytes(path, already_read=sum(map(len, contents))))
    if sum(map(len, contents)) > _BYTES_SENT.most:
        contents = list(map(_zipped, contents))
        _BYTES_SENT.check(sum(map(len, contents)), "leave out the columns that aren't needed")
    names = [path.name.encode(errors="replace").decode() for path in paths]  # as valid Unicode
    if len(paths) == 1:
        return WorldSpec(file=contents[0], file_name=names[0])
    files = [File(name=name, content=data) for name, data in zip(names, contents, strict=True)]
    return WorldSpec(files=Files(files=files))


def read_bytes(path: Path, already_read: int = 0) -> bytes:
    """A file's content, or an error in plain words."""
    try:
        # Unlike Path.expanduser, this leaves alone a ~ that is no user's home.
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            _BYTES_READ.check(already_read + os.fstat(file.fileno()).st_size)
            content = file.read(_BYTES_READ.most + 1)  # a pipe has no size
    except FileNotFoundError:
        raise NotFound(f'there is no file "{path}"; check the path') from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f'can\'t read "{path}": {getattr(error, "strerror", error)}') from None
    _BYTES_READ.check(already_read + len(content))
    return content


def _matching(pattern: str) -> list[Path]:
    """The files that match, in order of name; or else the pattern itself, as a path."""
    if "*" not in pattern or os.path.exists(pattern):  # noqa: PTH110
        return [Path(pattern)]
    matches = glob.glob(os.path.expanduser(pattern))  # noqa: PTH111, PTH207
    return [Path(match) for match in sorted(matches) or [pattern]]


def _zipped(content: bytes) -> bytes:
    is_zipped = content.startswith(b"\x1f\x8b")
    return content if is_zipped else gzip.compress(content, compresslevel=1, mtime=0)
