"""Anything that a world can be made from, as the spec that the server builds it from."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from tabq.labels import label
from tabq.sources.environments import Sampling, environment_spec, registered_spec
from tabq.sources.options import WorldOptions, options_spec, whole_number
from tabq.sources.transitions import Arrays, Transitions, frame_to_csv
from tabq_engine.errors import InvalidInput, LimitExceeded, NotFound
from tabq_proto.v1.worlds_pb2 import WorldSpec

__all__ = [
    "Arrays",
    "Grid",
    "Transitions",
    "WorldOptions",
    "is_file",
    "is_gymnasium_id",
    "label",
    "to_spec",
]

_LARGEST_FILE = 255 * 2**20  # what a request holds, less room for the options
_FILE_SHAPE = re.compile(r"[/\\]|\.(csv|tsv|tab|txt|map|lay|xlsx?)$", re.IGNORECASE)
_GYMNASIUM_ID = re.compile(r"([\w.]+:)?([\w-]+/)?\w[\w.-]*-v\d+")


@dataclass(frozen=True)
class Grid:
    """A map as text: S start, G goal, # wall, . open, H pit, C cliff."""

    text: str


def is_gymnasium_id(text: str) -> bool:
    """Whether the text is shaped like "Taxi-v4"."""
    return _GYMNASIUM_ID.fullmatch(text) is not None


def is_file(source: str) -> bool:
    """Whether the text names a file, or is shaped like the path of one that is missing."""
    # Unlike Path.is_file, this takes any text, however long.
    exists = os.path.isfile(source)  # noqa: PTH113
    return exists or (_FILE_SHAPE.search(source) is not None and not is_gymnasium_id(source))


def to_spec(source: object, **options: Unpack[WorldOptions]) -> WorldSpec:
    """The spec of a Grid, Transitions, Arrays, DataFrame, file, environment, its id or a preset."""
    given = {option: value for option, value in options.items() if value is not None}
    sampling = Sampling(
        **{
            option: whole_number(option, given.pop(option), least)
            for option, least in (("samples", 1), ("sample_seed", 0))
            if option in given
        }
    )
    try:
        overrides = options_spec(given)
        spec = _source_spec(source, sampling)
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{error.object!a:.80} is not valid Unicode text") from None
    if given or sampling != Sampling():
        spec.ClearField("name")  # an environment's id stands for the environment as it is
    spec.MergeFrom(overrides)
    return spec


def _source_spec(source: Any, sampling: Sampling) -> WorldSpec:
    if _is_instance(source, "gymnasium", "Env"):
        return environment_spec(source, sampling)
    if isinstance(source, str) and is_gymnasium_id(source) and not is_file(source):
        return registered_spec(source, sampling)
    if sampling != Sampling():
        raise InvalidInput("samples and sample_seed apply only to Gymnasium environments")
    match source:
        case Grid(str(text)):
            return WorldSpec(grid=text)
        case Grid():
            raise InvalidInput('Grid takes the map as one string, such as "S..\\n..G"')
        case Transitions() | Arrays():
            return WorldSpec(transitions=source.to_message())
        case str() if "\n" in source:
            raise InvalidInput(
                "text of several lines is no name or path; for a map, use Grid(text)"
            )
        case str() if not is_file(source):
            return WorldSpec(preset=source)
        case str() | os.PathLike():
            return _file_spec(Path(source))
    if _is_instance(source, "pandas", "DataFrame"):
        return WorldSpec(table=frame_to_csv(source))
    raise InvalidInput(
        f"a world can't be made from {type(source).__name__}; give a preset's name, a path, "
        "a Grid, Transitions, Arrays, a DataFrame, or a Gymnasium environment or its id"
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """A module that nobody has imported has no instances, so there is no need to import it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _file_spec(path: Path) -> WorldSpec:
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            too_large = os.fstat(file.fileno()).st_size > _LARGEST_FILE
            content = b"" if too_large else file.read(_LARGEST_FILE + 1)  # a pipe has no size
    except FileNotFoundError:
        raise NotFound(f'there is no file "{path}"; check the path') from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f'can\'t read "{path}": {getattr(error, "strerror", error)}') from None
    if too_large or len(content) > _LARGEST_FILE:
        raise LimitExceeded(f'"{path}" is past the limit of {_LARGEST_FILE:,} bytes in a file')
    return WorldSpec(file=content, file_name=path.name.encode(errors="replace").decode())
