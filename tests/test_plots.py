"""What the figures show, read back from their artists."""

import subprocess
import sys

import gymnasium
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from matplotlib.quiver import Quiver

import tabq
from tabq import cli

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("plots") / "tabq.db"


@pytest.fixture(scope="module")
def client(database):
    with tabq.connect(database=database) as connected:
        yield connected


@pytest.fixture(scope="module")
def sweep(client):
    settings = {"learning_rate": [0.9, 0.05], "epsilon": [0.1, 0.2, 0.5], "discount": [0.5, 0.9]}
    return client.train("tutorial", runs=3, episodes=20, snapshot_every=5, **settings)


@pytest.fixture(scope="module")
def plain(client):
    return client.train("tutorial", runs=2)


def texts(artists):
    return [artist.get_text() for artist in artists]


def drawn(ax, kind):
    return [artist for artist in ax.collections if isinstance(artist, kind)]


def shaded(ax):
    return ax.images[-1].get_array().filled(np.nan)


def test_a_grid_shows_its_values_arrows_and_path(client):
    solution = client.solve(tabq.Grid("S#G\n..."), discount=1)
    ax = tabq.plot_policy(solution.q_table, solution.path)

    np.testing.assert_allclose(shaded(ax), [[7, np.nan, np.nan], [8, 9, 10]])
    assert sorted(texts(ax.texts)) == ["10", "7", "8", "9", "G", "S"]
    [arrows] = drawn(ax, Quiver)
    headings = np.column_stack([arrows.X, arrows.Y, np.sign(arrows.U), np.sign(arrows.V)])
    assert headings.tolist() == [[0, 0, 0, 1], [0, 1, 1, 0], [1, 1, 1, 0], [2, 1, 0, -1]]
    assert ax.yaxis_inverted()
    assert ax.lines[-1].get_xydata().tolist() == [[0, 0], [0, 1], [1, 1], [2, 1], [2, 0]]


def test_a_path_that_loops_ends_in_a_ring(client):
    run = client.train(tabq.Grid("..G\nS.."), episodes=1).best
    ax = tabq.plot_policy(client.get_q_table(run, 0), client.evaluate(run, 0).path)
    assert (ax.lines[-1].get_marker(), ax.lines[-1].get_xydata().tolist()) == ("o", [[0, 0]])


def test_a_large_grid_has_no_marks_too_small_to_read(client):
    rows = ["S" + "." * 119, *["." * 120] * 118, "." * 119 + "G"]
    solution = client.solve(tabq.Grid("\n".join(rows)))
    ax = tabq.plot_policy(solution.q_table, solution.path)
    assert shaded(ax)[0, 0] == pytest.approx(solution.value)
    assert len(ax.lines[-1].get_xdata()) == 239
    assert not ax.texts and not ax.collections


def key_of(ax):
    return texts(ax.get_legend().get_texts())


@pytest.mark.parametrize(
    "rows", [["SFFF", "FHFH", "FFFH", "HFFG"], ["SFH", "FFG"], ["SFFG"]], ids=str
)
@pytest.mark.parametrize("is_slippery", [False, True])
def test_a_gymnasium_lake_is_drawn_as_its_map(client, rows, is_slippery):
    lake = gymnasium.make("FrozenLake-v1", desc=rows, is_slippery=is_slippery)
    table = client.get_q_table(client.train(lake).best)
    ax = tabq.plot_policy(table)
    cells = np.array([list(row) for row in rows])
    assert (np.isnan(shaded(ax)) == np.isin(cells, ["G", "H"])).all()
    assert sorted(filter(str.isalpha, texts(ax.texts))) == sorted(cells[cells != "F"])
    [arrows] = drawn(ax, Quiver)
    heading = [(-1, 0), (0, 1), (1, 0), (0, -1)][table.policy(0)]
    assert (np.sign(arrows.U[0]), np.sign(arrows.V[0])) == heading


def test_other_numbered_worlds_are_not_taken_for_lakes(client):
    assert tabq.plot_policy(client.solve("CliffWalking-v1").q_table).get_ylabel() == "State"


def test_blackjack_is_a_chart_for_each_kind_of_hand(client):
    ax = tabq.plot_policy(client.solve("blackjack").q_table)
    hard, soft, _ = ax.child_axes
    assert (hard.get_ylabel(), hard.get_xlabel()) == ("Player's sum", "Dealer's card")
    assert (soft.get_title(), key_of(ax)) == ("Usable ace", ["Stick", "Hit"])
    twelve = texts(hard.get_yticklabels()).index("12")
    assert hard.collections[0].get_array()[twelve].tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 1, 1]


def test_a_binned_policy_is_drawn_over_its_real_axes(client, database, tmp_path):
    run = client.train("mountain-car", bins=(12, 8), steps=50_000).best
    table = client.get_q_table(run)
    ax = tabq.plot_policy(table)
    assert (ax.get_xlabel(), ax.get_ylabel(), key_of(ax)[-1]) == ("Position", "Speed", "All equal")
    assert (*ax.get_xlim(), *ax.get_ylim()) == pytest.approx((-1.2, 0.6, -0.07, 0.07))
    tiles = ax.collections[0].get_array()
    assert tiles[4, 4] == table.policy((-0.5, 0.005))
    assert tiles[0, -1] == -1  # no car goes left that fast from the flag
    command = ["plot", "policy", str(run.id), "--database", str(database)]
    assert cli.run([*command, "-o", str(tmp_path / "car.png")]) == 0


def test_a_horizon_is_drawn_as_the_steps_left(client):
    def outcomes(stock, price):
        chance = {50: 0.6, 120: 0.15}[price]
        yield stock - 1, chance, price, stock == 1
        yield stock, 1 - chance, 0

    sale = client.create_world(tabq.Model(3, [50, 120], outcomes), horizon=30)
    ax = tabq.plot_policy(client.solve(sale).q_table, names=["Stock", "Days left"])
    assert (ax.get_ylabel(), ax.get_xlabel(), key_of(ax)) == ("Stock", "Days left", ["50", "120"])
    full_stock = ax.collections[0].get_array()[-1]
    assert (full_stock[0], full_stock[-1]) == (0, 1)  # cheap on the last day, and dear at first


def test_a_table_keeps_labels_as_text_and_illegal_actions_blank(client, tmp_path):
    rows = [
        ("$5 or $^", "wait", "b", 1, 0),
        ("b", "wait", "end", 1, 1),
        ("b", r"$\sell$", "end", 1, 3),
    ]
    ax = tabq.plot_policy(client.solve(tabq.Transitions(rows), 1, goal="end").q_table)
    ax.figure.savefig(tmp_path / "table.svg")  # as mathematics, neither label would parse

    assert texts(ax.get_yticklabels()) == ["$5 or $^", "b"]
    assert texts(ax.get_xticklabels()) == ["wait", r"$\sell$"]
    np.testing.assert_allclose(shaded(ax), [[3, np.nan], [1, 3]])
    assert drawn(ax, PathCollection)[0].get_offsets().round().tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(("greedy", "kind"), [(False, "reward_curve"), (True, "score_curve")])
def test_each_setting_has_its_curve_and_band(client, sweep, greedy, kind):
    summary = client.get_summary(sweep, curves=3)
    ax = tabq.plot_curves(summary, greedy=greedy)

    for row, line, area in zip(summary.rows[:3], ax.lines, ax.collections, strict=True):
        band, edge = getattr(row, kind), area.get_paths()[0].vertices[:, 1]
        np.testing.assert_allclose(line.get_data(), [band.episodes, band.mean])
        assert (edge.min(), edge.max()) == (band.low.min(), band.high.max())
        assert f"learning rate {row.settings.learning_rate}" in line.get_label()
    assert ax.get_legend().get_title().get_text() == "The best 3 of 12"
    assert ("greedy" in ax.get_ylabel()) == greedy


def test_a_curve_is_smoothed_onto_the_given_axes():
    curve = tabq.Curve(episodes=np.arange(1, 6), rewards=np.array([0, 2, 4, 8, 5]), steps=None)
    ax = pyplot.subplots(1, 2)[1][1]
    assert tabq.plot_curves(curve, ax, smooth=2) is ax
    assert ax.lines[0].get_xydata().tolist() == [[1.5, 1], [3.5, 6], [5, 5]]


def test_a_curve_says_when_its_points_are_means_and_fades_with_its_runs(client):
    summary = client.get_summary(client.train("frozenlake", runs=9, until_optimal=True))
    band, ax = summary.rows[0].steps_curve, tabq.plot_curves(summary, measure="steps")
    assert ax.get_xlabel() == f"Episode (means of {band.point_size} episodes)"
    firm, faint = ax.lines
    assert len(firm.get_xdata()) == (band.run_counts >= 5).sum()
    assert (faint.get_xdata()[-1], faint.get_alpha()) == (band.episodes[-1], 0.35)


def test_an_estimated_world_is_marked(client, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("state,action,next_state,reward,done\na,go,b,1,true\n")
    summary = client.get_summary(client.train(log, episodes=3))
    assert tabq.plot_curves(summary).get_ylabel().endswith("(estimated)")


def test_a_tile_of_the_sweep_is_the_best_of_the_other_settings(client, sweep):
    summary = client.get_summary(sweep)
    ax = tabq.plot_sweep(summary, x="epsilon", y="learning_rate")

    def best(*tile):
        rows = (r for r in summary.rows if (r.settings.learning_rate, r.settings.epsilon) == tile)
        return max(row.mean for row in rows)

    expected = [[best(rate, epsilon) for epsilon in (0.1, 0.2, 0.5)] for rate in (0.05, 0.9)]
    assert shaded(ax).tolist() == expected
    assert (ax.get_ylabel(), texts(ax.get_yticklabels())) == ("Learning rate", ["0.05", "0.9"])
    assert len(ax.texts) == 6


def test_a_file_name_is_not_taken_for_a_path(client, plain):
    with pytest.raises(tabq.InvalidInput, match="savefig"):
        tabq.plot_policy(client.get_q_table(plain.best), "policy.png")


def test_matplotlib_is_not_loaded_by_the_import():
    code = "import sys, tabq.cli; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_missing_extra_is_named(client, plain, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(tabq.NotPossible, match=r'pip install "\.\[plot\]"'):
        tabq.plot_curves(client.get_curve(plain.best))


@pytest.fixture
def plot(database, sweep, plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = line.format(run=plain.best.id, sweep=sweep.id, plain=plain.id).split()
        return cli.run(["plot", *words, "--database", str(database)])

    return run


@pytest.mark.parametrize(
    ("line", "signature"),
    [
        ("policy {run} --episode 0 -o f.png", b"\x89PNG"),
        ("curves {sweep} --smooth 2 --ymin -20 -o f.pdf", b"%PDF"),
        ("curves {sweep} {plain} --measure regret --over steps --row 2 -o f.png", b"\x89PNG"),
        ("sweep {sweep} --x epsilon -o f.svg", b"<?xml"),
    ],
)
def test_the_command_writes_each_format(plot, tmp_path, line, signature):
    assert plot(line) == 0
    assert (tmp_path / line.split()[-1]).read_bytes().startswith(signature)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("policy {run} -o f.txt", "must end in .png, .svg or .pdf"),
        ("policy {run} -o missing/f.png", "can't write missing/f.png"),
        ("policy 999999 -o f.png", "there is no run 999999"),
        ("curves {plain} --greedy -o f.png", "train with snapshot_every"),
        ("curves {plain} --measure luck -o f.png", "must be one of reward, steps"),
        ("curves {plain} --smooth 0 -o f.png", "at least 1"),
        ("curves {plain} --ymin 1000 -o f.png", "must be below"),
        ("sweep {plain} -o f.png", "needs two swept settings"),
        ("sweep {sweep} --x steps -o f.png", "discount, learning_rate, epsilon"),
    ],
)
def test_bad_input_gets_one_line(plot, tmp_path, capsys, line, advice):
    assert plot(line) != 0
    [message] = capsys.readouterr().err.splitlines()
    assert advice in message
    assert not list(tmp_path.iterdir())


def test_a_sweep_of_bins_may_mix_numbers_and_tuples(client):
    experiment = client.train("cartpole", bins=[(2, 2, 4, 4), 4], epsilon=[0.1, 0.3], episodes=5)
    ax = tabq.plot_sweep(client.get_summary(experiment), y="bins")
    assert texts(ax.get_yticklabels()) == ["4", "(2,2,4,4)"]


def test_plotting_an_experiment_itself_says_what_to_plot(plain):
    with pytest.raises(tabq.InvalidInput, match=r"get_summary\(experiment\)"):
        tabq.plot_curves(plain)
