"""Gymnasium environments as tables: exact where `P` tells the whole truth, otherwise sampled."""

import itertools
import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tabq.labels import label
from tabq.sources.transitions import Transitions
from tabq_engine.errors import InvalidInput, LimitExceeded, NotFound, NotPossible
from tabq_proto.v1.worlds_pb2 import WorldSpec

_DEFAULT_SAMPLES = 200_000
_PROBE_STEPS = 10_000
_LONGEST_EPISODE = 1000  # while sampling an environment that has no limit of its own
_MOST_VALUES = 4_000_000
_ONLOOKERS = {  # wrappers that change nothing but the step limit
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}


class Sampling(NamedTuple):
    samples: int | None = None
    sample_seed: int | None = None


class Model(NamedTuple):
    rows: list[tuple[Any, ...]]  # as Transitions takes them
    starts: Mapping[Hashable, float]  # in proportion to their chances
    estimated: bool


def registered_spec(env_id: str, sampling: Sampling) -> WorldSpec:
    try:
        import gymnasium
    except ImportError:
        raise NotPossible(
            f"{env_id} needs an extra: pip install '.[gymnasium]' in the clone"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the error
            env = gymnasium.make(env_id)
    except (gymnasium.error.Error, ImportError) as error:
        missing = isinstance(error, gymnasium.error.DependencyNotInstalled | ImportError)
        reason = " ".join(str(error).split())
        raise (NotPossible if missing else NotFound)(f"can't make {env_id}: {reason}") from None
    with env:
        spec = _describe(env, sampling)
    spec.name = env_id
    return spec


def environment_spec(env: Any, sampling: Sampling) -> WorldSpec:
    """Named after its id only if it is the same world as that id makes."""
    spec = _describe(env, sampling)
    if _looks_registered(env):
        # P can be edited in place. A sampled model is too slow to make twice.
        stock = spec if spec.transitions.estimated else registered_spec(env.spec.id, sampling)
        if stock.transitions == spec.transitions:
            spec.name = env.spec.id
    return spec


def _looks_registered(env: Any) -> bool:
    from gymnasium import registry

    entry = env.spec and registry.get(env.spec.id)
    return bool(
        entry
        and _is_only_watched(env)
        and _step_limit(env) == entry.max_episode_steps
        and repr(_rules(env.spec.kwargs)) == repr(_rules(entry.kwargs))  # they may hold arrays
    )


def _rules(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in kwargs.items() if name != "render_mode"}


def _describe(env: Any, sampling: Sampling) -> WorldSpec:
    states, actions = (
        _values(env.observation_space, "observation"),
        _values(env.action_space, "action"),
    )
    seed = sampling.sample_seed or 0
    model = None if sampling.samples else _published(env, actions, seed)
    model = model or _sampled(env, actions, sampling.samples or _DEFAULT_SAMPLES, seed)

    if isinstance(states[0], tuple):  # no numbers to keep, and most combinations never occur
        states = sorted({state for row in model.rows for state in (row[0], row[2])})
    table = Transitions(model.rows).to_message(states, actions)
    weights = {label(state): weight for state, weight in model.starts.items()}
    total = sum(weights.values())
    table.start_probability.extend(weights.get(state, 0) / total for state in table.states)
    table.estimated = model.estimated
    table.best_endings_are_goals = any(map(_is_toy_text, type(env.unwrapped).__mro__))
    return WorldSpec(transitions=table, max_steps=_step_limit(env))


def _values(space: Any, role: str) -> list[Any]:
    """Every value of a discrete space, or of a tuple of them."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        _check_count(int(space.n), role)
        return list(range(space.start, space.start + space.n))
    if isinstance(space, spaces.Tuple | spaces.MultiDiscrete):
        parts = [_values(space[place], role) for place in range(len(space))]
        _check_count(math.prod(map(len, parts)), role)
        return list(itertools.product(*parts))
    raise InvalidInput(
        f"a table needs a Discrete {role} space, or a Tuple of them, not {type(space).__name__}; "
        "wrap the environment to discretise it"
    )


def _check_count(count: int, role: str) -> None:
    if count > _MOST_VALUES:
        raise LimitExceeded(f"{count:,} is past the limit of {_MOST_VALUES:,} {role}s")


def _wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env


def _step_limit(env: Any) -> int | None:
    limits = (vars(wrapper).get("_max_episode_steps") for wrapper in _wrappers(env))
    return min(filter(None, limits), default=None)


def _is_only_watched(env: Any) -> bool:
    kinds = map(type, _wrappers(env))
    return all(k.__module__.startswith("gymnasium.") and k.__name__ in _ONLOOKERS for k in kinds)


def _is_toy_text(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.envs.toy_text.")


def _is_stock(env: Any) -> bool:
    return _is_only_watched(env) and _is_toy_text(type(env.unwrapped))


def _published_starts(env: Any) -> dict[Hashable, float]:
    return dict(_entries(getattr(env.unwrapped, "initial_state_distrib", ())))


def _published(env: Any, actions: list[Any], seed: int) -> Model | None:
    """The model in `P`, unless the environment may do anything that `P` doesn't say."""
    core = env.unwrapped
    if not _is_only_watched(env) or getattr(core, "fickle_passenger", False):
        return None
    try:
        rows = [
            (state, action, _plain(next_state), float(chance), float(reward), bool(done))
            for state, choices in _entries(core.P)
            for action, outcomes in _entries(choices)
            for chance, next_state, reward, done in outcomes
        ]
    except (AttributeError, TypeError, ValueError):
        return None
    starts = _published_starts(env)
    if _is_stock(env):
        return Model(rows, starts, estimated=False)

    # Anyone's own step() may have parted from its P, so watch it for a while.
    seen = _sampled(env, actions, _PROBE_STEPS, seed)
    if not _explains(rows, seen.rows):
        return None
    resets = Counter(_plain(env.reset()[0]) for _ in range(_PROBE_STEPS))
    if _fits(resets, starts):
        return Model(rows, starts, estimated=False)
    return Model(rows, resets, estimated=len(resets) > 1)


def _entries(container: Any) -> Any:
    return container.items() if isinstance(container, Mapping) else enumerate(container)


def _explains(rows: list[tuple[Any, ...]], steps: list[tuple[Any, ...]]) -> bool:
    chances: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    counts: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for state, action, next_state, chance, reward, done in rows:
        chances[state, action][next_state, reward, done] += chance
    for state, action, next_state, _, reward, done in steps:
        counts[state, action][next_state, reward, done] += 1
    return all(_fits(counts[pair], chances[pair]) for pair in counts)


def _fits(counts: Counter[Hashable], chances: Mapping[Hashable, float]) -> bool:
    """Whether nothing impossible was seen, and no count is far outside its sampling error."""
    draws = counts.total()
    return all(chances.get(value, 0) > 0 for value in counts) and all(
        abs(counts[value] - draws * chance) <= 5 * math.sqrt(draws * abs(chance * (1 - chance))) + 5
        for value, chance in chances.items()
    )


def _sampled(env: Any, actions: list[Any], samples: int, seed: int) -> Model:
    """A log of steps. Each state tries all its actions, in random order, before it repeats one."""
    shuffler = random.Random(seed)
    untried: dict[Hashable, list[Any]] = defaultdict(list)
    wants_arrays = isinstance(env.action_space.sample(), np.ndarray)
    rows: list[tuple[Any, ...]] = []
    starts: Counter[Hashable] = Counter()
    while len(rows) < samples:
        state = _plain(env.reset(seed=None if rows else seed)[0])
        starts[state] += 1
        for _ in range(min(_step_limit(env) or _LONGEST_EPISODE, samples - len(rows))):
            if not untried[state]:
                untried[state] = shuffler.sample(actions, len(actions))
            action = untried[state].pop()
            seen, reward, done, truncated, _ = env.step(
                np.array(action) if wants_arrays else action
            )
            rows.append((state, action, _plain(seen), None, float(reward), bool(done)))
            state = rows[-1][2]
            if done or truncated:
                break
    known_starts = _published_starts(env) if _is_stock(env) else {}
    return Model(rows, known_starts or starts, estimated=True)


def _plain(observation: Any) -> Hashable:
    if isinstance(observation, tuple | list) or np.ndim(observation):
        return tuple(map(_plain, observation))
    return int(observation)
