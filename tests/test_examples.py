"""The example script draws what the book shows, at a tenth of its size."""

import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

matplotlib.use("agg")
SCRIPT = Path(__file__).parent.parent / "examples/textbook.py"


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    yield runpy.run_path(SCRIPT)["draw_all"](folder, size=0.1)
    assert len(list(folder.glob("*.png"))) == 4
    pyplot.close("all")


def lines(ax):
    return {line.get_label(): np.asarray(line.get_ydata()) for line in ax.lines}


def test_blackjack(figures):
    """The lowest sum at which to stick, by the dealer's card from the ace to the ten."""
    lowest = [17, 13, 13, 12, 12, 12, 17, 17, 17, 17], [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]
    sums = np.arange(4, 22)[:, None]
    for panel, sticks_from in zip(figures["blackjack"].child_axes, lowest, strict=False):
        hits = panel.collections[0].get_array()
        assert (hits != (sums < sticks_from)).sum() <= 3  # a few choices are nearly even


def test_the_cliff(figures):
    late = {name: line[-100:].mean() for name, line in lines(figures["cliff"]).items()}
    assert late == pytest.approx({"q_learning": -50, "sarsa": -27}, abs=4)


def test_maximisation_bias(figures):
    found = lines(figures["maximisation_bias"])
    single, double = found["q_learning"] - 1, found["double_q"] - 1
    assert single[15:35].mean() > 0.8 > 0.3 > double[15:35].mean()
    assert single[-50:].mean() > double[-50:].mean() == pytest.approx(0.07, abs=0.03)


def test_the_dyna_maze(figures):
    found = lines(figures["dyna_maze"])
    needed = [np.argmax(found[f"planning steps {n}"] < 25) + 1 for n in (0, 5, 50)]
    assert needed == pytest.approx([25, 5, 3], rel=0.25, abs=1)
