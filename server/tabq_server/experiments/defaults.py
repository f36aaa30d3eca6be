"""Settings derived from the world, so that it is learned with no tuning."""

from collections.abc import Callable

from tabq_engine.environments.finite_model import Problem
from tabq_engine.records import Settings

_LONGEST_HORIZON = 1000


def discount(problem: Problem, _: Settings) -> float:
    """1 for a shortest-path problem, and otherwise high enough that the farthest goal counts.

    Where moves are random, 1 would let the rarest of loops make a policy's value infinite.
    """
    rewards, route = problem.reward_range, problem.route_length
    every_step_costs = rewards.best_step < 0
    if every_step_costs and problem.deterministic and problem.surely_ends:
        return 1.0
    nines = max(2, len(str(route)))
    # Where some steps cost more than others, idling on a cheap one may beat the walk to the goal.
    while every_step_costs and nines < 6 and rewards.worst_step < rewards.best_step:
        optimum = problem.optimum(1 - 10.0**-nines)
        if not (optimum and optimum.hides_goal):
            break
        nines += 1
    return 1 - 10.0**-nines


def initial_q(problem: Problem, known: Settings) -> float:
    """As much as any policy could earn, so that every action gets tried.

    With the user's own step size and budget, such optimism may never wear off: then the usual 0.
    """
    if "learning_rate" in known and not has_no_budget(problem, known):
        return 0.0
    rewards = problem.reward_range
    each_step, at_the_end = max(0.0, rewards.best_step), max(0.0, rewards.best_ending)
    steps = 1 / (1 - known["discount"]) if known["discount"] < 1 else _horizon(problem, known)
    return float(f"{each_step * steps + at_the_end:.12g}")


def learning_rate_decay(problem: Problem, known: Settings) -> str:
    """A step size of 1 is right where targets hold no noise; otherwise they must be averaged."""
    noiseless = problem.deterministic and known["algorithm"] in ("q_learning", "dyna_q", "double_q")
    return "constant" if noiseless or "learning_rate" in known else "visits"


def epsilon(problem: Problem, _: Settings) -> float:
    """Where no slip does it, wandering is what carries values back along a long route."""
    return 0.5 if problem.deterministic else 0.3


def epsilon_decay(_: Problem, known: Settings) -> str:
    """A learner that values its own exploration finds the optimum only as that fades."""
    return "visits" if "sarsa" in known["algorithm"] and "epsilon" not in known else "constant"


def decay_visits(problem: Problem, known: Settings) -> float:
    return float(round(_horizon(problem, known)))


def final(name: str) -> Callable[[Problem, Settings], float]:
    def default(_: Problem, known: Settings) -> float:
        stays_positive = name == "temperature" or known[f"{name}_decay"] == "exponential"
        return float(known[name]) / 100 if stays_positive else 0.0

    return default


def decay_episodes(_: Problem, known: Settings) -> int | None:
    return known.get("episodes")


def has_no_budget(_: Problem, known: Settings) -> bool:
    return "episodes" not in known and "steps" not in known


def steps(problem: Problem, known: Settings) -> int | None:
    """With no budget: a cap if the run stops when optimal, or else a modest fixed number."""
    if "episodes" in known:
        return None
    pairs = problem.mdp.n_states * problem.mdp.n_actions
    if not known["until_optimal"]:
        return min(max(1_000 * pairs, 100_000), 100_000_000)
    work = min(max(100_000 * pairs, 100_000_000), 1_000_000_000)
    return work // updates_a_step(known)


def updates_a_step(known: Settings) -> int:
    """About how many values one step changes, with planning or traces."""
    return int(1 + known.get("planning_steps", 0) + 20 * ("trace_decay" in known))


def _horizon(problem: Problem, known: Settings) -> float:
    """About how many steps ahead a value looks."""
    if known["discount"] == 1:
        return min(max(2 * problem.route_length, 100), _LONGEST_HORIZON)
    return min(1 / (1 - float(known["discount"])), _LONGEST_HORIZON)
