"""A log and its options as a world."""

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.logs.counts import Steps
from tabq_engine.logs.evidence import weigh
from tabq_engine.mdp import Flags, Floats
from tabq_engine.turns import give_way
from tabq_engine.wording import counted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.logs.cut_offs import mend_cut_offs
from tabq_server.worlds.logs.episodes import Episodes, find_episodes
from tabq_server.worlds.logs.reading import Log
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.step_limit import with_step_limit
from tabq_server.worlds.tables.options import check_start, ending_codes, given_start, named_endings
from tabq_server.worlds.tables.transitions import check_rows
from tabq_server.worlds.world import Labels

_DEFAULT_CAUTION, _MOST_CAUTION = 1.0, 100.0
_LONG_EPISODE = 25  # steps, past which a discount of 0.99 hides too much of an episode


def log_world(log: Log, spec: WorldSpec) -> LogWorld:
    rows = log.rows
    caution = _caution(spec)
    notes = rows.notes + check_rows(rows)
    goals, endings = named_endings(rows, spec)
    give_way()
    episodes = find_episodes(log, endings)
    used = episodes.is_known & ~endings[rows.state]
    kept, next_state, ends, cut_off_notes = mend_cut_offs(log, used, episodes.ends)
    ending, has_goals = ending_codes(rows, spec, goals[rows.next_state] & ends, ends & kept)
    steps = Steps(
        n_states=len(rows.states),
        n_actions=len(rows.actions),
        pair=rows.pairs()[kept],
        next_state=next_state[kept],
        reward=rows.reward[kept] + 0.0,  # -0.0 would change the world's id
        ending=ending[kept],
        episode=episodes.number[kept],
    )
    acting = rows.among(rows.state[kept])
    start, starts_seen = _start(log, spec, episodes, acting)
    check_start(rows, start, acting, endings)

    start = start / start.sum()
    discount = _discount(steps)
    evidence, penalty = weigh(steps, start, starts_seen, caution, discount)
    counted_model = evidence.counts.to_mdp(start, has_goals)
    cautious_reward = counted_model.reward - penalty.ravel()[evidence.counts.pair]

    notes += [f"a log of {counted(len(steps.pair), 'step')}", *episodes.notes, *cut_off_notes]
    if untried := int((evidence.counts.tries()[acting] == 0).sum()):
        notes.append(f"{counted(untried, 'state-action pair')} never tried can't be chosen")
    world = LogWorld(
        Labels(rows.actions, rows.states),
        counted_model._replace(reward=cautious_reward),
        estimated=True,
        evidence=evidence,
        caution=caution,
        suggested={"discount": discount},
        notes=notes,
    )
    return with_step_limit(world, goals, spec)


def _caution(spec: WorldSpec) -> float:
    caution = spec.caution if spec.HasField("caution") else _DEFAULT_CAUTION
    if not 0 <= caution <= _MOST_CAUTION:
        raise InvalidInput(f"caution must be from 0 to {_MOST_CAUTION:g}, not {caution:g}")
    return caution + 0.0


def _start(log: Log, spec: WorldSpec, episodes: Episodes, acting: Flags) -> tuple[Floats, int]:
    """Each state's weight as a start, and how many starts that was counted from, if it was."""
    if (given := given_start(log.rows, spec)) is not None:
        return given, 0
    seen = episodes.starts if log.rows.start is None else log.rows.start
    # An episode may have been cut off at once, in a state that the log never shows again.
    usable = seen * acting if seen[acting].any() else seen
    return usable, int(episodes.starts.sum())


def _discount(steps: Steps) -> float:
    """One that looks well past the end of a usual episode."""
    has_short_episodes = len(steps.pair) <= _LONG_EPISODE * np.count_nonzero(steps.ending)
    return 0.99 if has_short_episodes else 0.999
