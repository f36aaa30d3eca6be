"""Four figures from Sutton and Barto's Reinforcement Learning: An Introduction (2nd edition).

python examples/textbook.py FOLDER
"""

import sys
import tempfile
from pathlib import Path
from statistics import NormalDist

from matplotlib.axes import Axes

import tabq


def blackjack(client: tabq.Client, size: float) -> Axes:
    """Chapter 5: the policy that Monte Carlo with exploring starts finds."""
    experiment = client.train(
        "blackjack",
        algorithm="monte_carlo",
        exploring_starts=True,
        epsilon=0,
        initial_q=0,
        decay_visits=1,  # which makes each value the plain mean of its returns
        episodes=round(50_000_000 * size),
    )
    return tabq.plot_policy(client.get_q_table(experiment.runs[0]))


def cliff(client: tabq.Client, size: float) -> Axes:
    """Chapter 6: Q-learning walks along the edge, and so falls more often while it explores."""
    experiment = client.train("cliff", algorithm=["sarsa", "q_learning"], runs=round(1000 * size))
    ax = tabq.plot_curves(client.get_summary(experiment, rank_by="training_reward"))
    ax.set_ylim(-100, 0)
    return ax


def maximisation_bias(client: tabq.Client, size: float) -> Axes:
    """Chapter 6: left leads to ten bets that each lose 0.1 on average, yet Q-learning goes."""
    payouts = [NormalDist(-0.1, 1).inv_cdf((place + 0.5) / 100) for place in range(100)]
    rows = [("A", "right", "end", 1.0, 0.0), ("A", "left", "B", 1.0, 0.0)]
    rows += [("B", f"bet {bet}", "end", 0.01, payout) for bet in range(10) for payout in payouts]
    experiment = client.train(
        client.create_world(tabq.Transitions(rows), endings="end"),
        algorithm=["q_learning", "double_q"],
        learning_rate=0.1,
        epsilon=0.1,
        discount=1,
        initial_q=0,
        episodes=300,
        runs=round(1000 * size),
    )
    # An episode takes two steps if it goes left, and otherwise one.
    ax = tabq.plot_curves(client.get_summary(experiment), measure="steps")
    ax.axhline(1.05, color="grey", linestyle="--", linewidth=1)  # the best that ε-greedy can do
    ax.set_yticks([1, 1.05, 1.25, 1.5, 1.75, 2], ["0%", "5%", "25%", "50%", "75%", "100%"])
    ax.set_ylabel("Episodes that go left")
    return ax


def dyna_maze(client: tabq.Client, size: float) -> Axes:
    """Chapter 8: the more that Dyna-Q plans, the fewer episodes it needs."""
    experiment = client.train(
        "dyna-maze", algorithm="dyna_q", planning_steps=[0, 5, 50], runs=round(300 * size)
    )
    ax = tabq.plot_curves(client.get_summary(experiment), measure="steps")
    ax.set(xlim=(2, 50), ylim=(0, 850))  # the first episode is a random walk for all
    return ax


def draw_all(folder: Path, size: float = 1.0) -> dict[str, Axes]:
    """Save each figure in the folder. `size` scales the runs and the episodes."""
    folder.mkdir(parents=True, exist_ok=True)
    figures = {}
    with tempfile.TemporaryDirectory() as scratch, tabq.connect(database=f"{scratch}/db") as client:
        for draw in (blackjack, cliff, maximisation_bias, dyna_maze):
            figures[draw.__name__] = ax = draw(client, size)
            ax.figure.savefig(folder / f"{draw.__name__}.png", dpi=150)
    return figures


if __name__ == "__main__":
    draw_all(Path(sys.argv[1] if len(sys.argv) > 1 else "figures"))
