"""Anything that a world can be made from, as the spec that the server builds it from."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Unpack, cast

import numpy as np

from tabq.simulators.simulator import Simulator, is_steppable
from tabq.sources.arrays import Arrays
from tabq.sources.dictionaries import p_message
from tabq.sources.files import files_spec
from tabq.sources.frames import frame_message
from tabq.sources.grids import Grid
from tabq.sources.models import Model
from tabq.sources.options import Sampling, WorldOptions, options_spec, whole_number
from tabq.sources.transitions import Transitions
from tabq_engine.errors import InvalidInput
from tabq_proto.v1.worlds_pb2 import WorldSpec

__all__ = [
    "Arrays",
    "Grid",
    "Model",
    "Simulator",
    "Transitions",
    "WorldOptions",
    "is_file",
    "is_gymnasium_id",
    "to_spec",
]

_FILE_SHAPE = re.compile(
    r"[/\\]|\.(csv|tsv|tab|txt|map|lay|xls[xm]?|parquet|json|npy|gz)$", re.IGNORECASE
)
_GYMNASIUM_ID = re.compile(r"([\w.]+:)?([\w-]+/)?\w[\w.-]*-v\d+")


def is_gymnasium_id(text: str) -> bool:
    """Whether the text is shaped like "Taxi-v4"."""
    return _GYMNASIUM_ID.fullmatch(text) is not None


def is_file(source: str) -> bool:
    """Whether the text names a file, or is shaped like the path of one that is missing."""
    # Unlike Path.is_file, this takes any text, however long.
    exists = os.path.isfile(source)  # noqa: PTH113
    return exists or (_FILE_SHAPE.search(source) is not None and not is_gymnasium_id(source))


def to_spec(source: object, **options: Unpack[WorldOptions]) -> WorldSpec:
    """The spec of a preset, files, a Grid, a Model, Transitions, Arrays, a DataFrame, a Simulator,
    an environment, its id, or a function that makes one.
    """
    given = {option: value for option, value in options.items() if value is not None}
    sampling = Sampling(
        samples=_take_whole(given, "samples", least=1),
        sample_seed=_take_whole(given, "sample_seed", least=0),
    )
    try:
        overrides = options_spec(given)
        spec = _source_spec(source, sampling, overrides)
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{error.object!a:.80} is not valid Unicode text") from None
    if given or sampling != Sampling():
        spec.ClearField("name")  # an environment's id stands for the environment as it is
    if overrides.goal:
        spec.ClearField("goal")
    spec.MergeFrom(overrides)
    return spec


def _take_whole(options: dict[str, object], name: str, least: int) -> int | None:
    """Remove an option that the client applies itself, and return it checked."""
    return whole_number(name, options.pop(name), least) if name in options else None


def _source_spec(source: object, sampling: Sampling, options: WorldSpec) -> WorldSpec:
    is_id = isinstance(source, str) and is_gymnasium_id(source) and not is_file(source)
    if is_id or is_steppable(source):
        from tabq.sources.environments import steppable_spec  # which loads much of the engine

        return steppable_spec(source, sampling, options)
    if sampling != Sampling():
        raise InvalidInput("samples and sample_seed apply only to Gymnasium environments")
    match source:
        case Grid():
            return WorldSpec(grid=source.to_text())
        case Mapping() | [Mapping(), *_]:
            return WorldSpec(transitions=p_message(source, has_start=bool(options.start)))
        case object(s_indices=states, a_indices=actions, Q=chances, R=rewards):
            arrays = Arrays(
                chances, rewards, layout="quantecon", s_indices=states, a_indices=actions
            )
            return WorldSpec(transitions=arrays.to_message())  # from QuantEcon's DiscreteDP
        case Transitions() | Arrays() | Model():
            return WorldSpec(transitions=source.to_message())
        case str() if "\n" in source:
            raise InvalidInput(
                "text of several lines is no name or path; for a map, use Grid(text)"
            )
        case str() if not is_file(source):
            return WorldSpec(preset=source)
        case str() | os.PathLike():
            return files_spec([source])
        case [_, *_] if _are_rows(source):
            raise InvalidInput("a list of texts is a list of paths; for a map, use Grid(rows)")
        case [_, *_] if all(isinstance(path, str | os.PathLike) for path in source):
            return files_spec(cast(list[str], source))
    if _is_instance(source, "pandas", "DataFrame"):
        return WorldSpec(frame=frame_message(source))
    if isinstance(source, list | np.ndarray):
        raise InvalidInput(
            "say what the rows are: Grid(rows) for a map, Transitions(rows), or Arrays(P, R)"
        )
    if hasattr(source, "reset") and hasattr(source, "step"):
        raise InvalidInput(
            f"{type(source).__name__} needs an observation_space and an action_space, such as "
            "gymnasium.spaces.Discrete(4); or else write it as a tabq.Simulator"
        )
    raise InvalidInput(
        f"a world can't be made from {type(source).__name__}; give a preset's name, one or more "
        "paths, a Grid, a Model, Transitions, Arrays, a DataFrame, a Simulator, or an environment "
        "or its id"
    )


def _are_rows(texts: Iterable[object]) -> bool:
    """Whether a list is more like a map than like paths."""
    return all(
        isinstance(text, str) and re.fullmatch(r"[SGHCFX#. 01]+", text) and not is_file(text)
        for text in texts
    )


def _is_instance(value: object, module: str, name: str) -> bool:
    """A module that nobody has imported has no instances, so there is no need to import it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
