"""What is wrapped around an environment of Gymnasium's or of gym's."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tabq_engine.errors import NotFound, NotPossible
from tabq_proto.extras import needs_extra

Env = Any  # anything with reset, step and action_space

# Wrappers that change nothing but the step limit.
_PASSIVE_WRAPPERS = {
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}


def is_environment(value: object) -> bool:
    has_methods = hasattr(value, "reset") and hasattr(value, "step")
    return has_methods and hasattr(value, "action_space") and not isinstance(value, type)


def make(env_id: str) -> Env:
    """The environment that Gymnasium has under an id."""
    try:
        import gymnasium
    except ImportError:
        raise needs_extra(env_id, "gymnasium") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the error
            return gymnasium.make(env_id)
    except (gymnasium.error.Error, ImportError) as error:
        missing = isinstance(error, gymnasium.error.DependencyNotInstalled | ImportError)
        reason = " ".join(str(error).split())
        raise (NotPossible if missing else NotFound)(f"can't make {env_id}: {reason}") from None


def registration_of(env: Env) -> Any:
    """The entry in Gymnasium's registry that made an environment, if the user put it there."""
    gymnasium = sys.modules.get("gymnasium")
    spec = getattr(getattr(env, "unwrapped", env), "spec", None)
    entry = gymnasium and gymnasium.registry.get(getattr(spec, "id", None))
    if not entry or str(entry.entry_point).startswith("gymnasium."):
        return None
    return replace(entry, entry_point=_creator(entry.entry_point))


def _creator(entry_point: Any) -> Any:
    """An object can be sent to a worker, whereas a name such as "__main__:Maze" means nothing."""
    from gymnasium.envs.registration import load_env_creator

    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def register(entry: Any) -> None:
    """Put another process's entry in Gymnasium's registry."""
    import gymnasium

    gymnasium.registry[entry.id] = entry


def layers(env: Env) -> Iterator[Env]:
    """The wrappers from the outside in, and then the environment itself."""
    yield env
    while getattr(env, "unwrapped", env) is not env and is_environment(getattr(env, "env", None)):
        env = env.env
        yield env


def step_limit(env: Env) -> int | None:
    # Not by vars(), after which Python reads the object's attributes more slowly for good.
    limits = (getattr(layer, "_max_episode_steps", None) for layer in layers(env))
    return min(filter(None, limits), default=None)


def without_passive_wrappers(env: Env) -> Env:
    """The outermost layer that makes a difference. The engine keeps the step limit itself."""
    return next(layer for layer in layers(env) if not _is_passive(type(layer)))


def is_passively_wrapped(env: Env) -> bool:
    return without_passive_wrappers(env) is getattr(env, "unwrapped", env)


def _is_passive(kind: type) -> bool:
    return kind.__module__.startswith(("gymnasium.", "gym.")) and kind.__name__ in _PASSIVE_WRAPPERS


def stop_drawing(env: Env) -> bool:
    """Whether it had render_mode="human", in which each step waits for a frame on the screen."""
    core: Env = getattr(env, "unwrapped", env)
    was_drawing = getattr(core, "render_mode", None) == "human"
    if was_drawing:
        core.render_mode = None
    return was_drawing


@contextmanager
def without_drawing(env: Env) -> Iterator[None]:
    """For an environment that its owner may still want to watch."""
    core: Env = getattr(env, "unwrapped", env)
    was_drawing = stop_drawing(core)
    try:
        yield
    finally:
        if was_drawing:
            core.render_mode = "human"
