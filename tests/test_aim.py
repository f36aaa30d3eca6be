"""The default discount, the average reward, deadlines, and values that can be read as money."""

import numpy as np
import pytest

import tabq
from mdps import open_grid

SALE_CHANCES = {50: 0.6, 80: 0.35, 120: 0.15}


def wear_and_tear(wear, action):
    if action == "replace":
        yield 0, 1.0, -2000
    else:
        yield wear, 0.98, -2 * wear
        yield min(wear + 1, 10), 0.02, -2 * wear


def selling(items, price):
    yield items - 1, SALE_CHANCES[price], price, items == 1
    yield items, 1 - SALE_CHANCES[price], 0


MACHINE = tabq.Model(0, ["run", "replace"], wear_and_tear)
SALE = tabq.Model(10, list(SALE_CHANCES), selling)


def test_a_world_that_never_ends_is_solved_for_its_average(client):
    solution = client.solve(MACHINE)
    assert [solution.policy(wear) for wear in (5, 6)] == ["run", "replace"]
    assert solution.average_reward == pytest.approx(-11.627907)
    assert (solution.verdict, solution.shortfall) == ("Optimal at discount 0.9999.", 0)


def test_it_is_learned_for_its_average_too(client):
    run = client.train(client.create_world(MACHINE), steps=20_000_000, runs=3).best
    assert run.average_reward == pytest.approx(-11.627907, rel=0.005)


def test_a_discount_that_is_too_low_is_named_with_what_it_costs(client):
    run = client.train(client.create_world(MACHINE), discount=0.99).best
    assert (run.optimal, run.average_reward) == (True, -20)
    assert run.shortfall == pytest.approx(20 - 11.627907, rel=0.01)
    assert "it averages -20 a step, while the optimum at discount=0.9999 averages -11.627907" in (
        run.verdict
    )
    assert client.get_q_table(run).values[0].max() == pytest.approx(-389, abs=20)  # 1% of 2,000


def test_a_step_limit_that_the_user_set_is_the_aim_even_if_it_equals_the_default(client):
    world = client.create_world(MACHINE, max_steps=1000)
    assert world.id != client.create_world(MACHINE).id
    assert "with horizon=1000" in client.solve(world, 0.99).verdict


def test_the_default_discount_earns_most_within_the_step_limit(client):
    world = client.create_world(SALE, max_steps=30)
    solution = client.solve(world)
    assert (solution.discount, round(solution.total_reward, 1)) == (0.95, 734.7)
    assert solution.average_reward is None
    assert (
        "with horizon=30 a policy that watches the clock earns up to 757.52146" in solution.verdict
    )
    assert client.train(world).best.total_reward == pytest.approx(734.7, rel=0.005)
    assert "earns 539.5" in (verdict := client.solve(world, 0.99).verdict)
    assert "discount=0.95 earns 734.7" in verdict


def test_a_lake_gets_the_discount_that_wins_most_often(client):
    solution = client.solve("FrozenLake8x8-v1")
    assert (solution.discount, round(solution.total_reward, 4)) == (0.999, 0.8857)


def test_a_policy_with_a_horizon_watches_the_clock(client):
    world = client.create_world(SALE, horizon=30)
    solution = client.solve(world)
    assert (world.horizon, world.max_steps, solution.verdict) == (30, 30, "Optimal at discount 1.")
    assert (solution.total_reward, solution.value) == pytest.approx((757.52146, 757.52146))
    assert (solution.policy(2, step=0), solution.policy(2, step=29)) == (120, 50)
    with pytest.raises(tabq.NotFound, match="give the step too"):
        solution.policy(2)
    assert client.train(world, steps=3_000_000).best.total_reward == pytest.approx(757.5, rel=0.01)


def test_a_horizon_applies_to_maps_and_presets(client):
    solution = client.solve("frozenlake-8x8", horizon=200)
    assert solution.total_reward == pytest.approx(0.913220, abs=1e-6)
    assert solution.path[0] == (0, 0, 0)
    assert solution.policy((7, 6), step=199) in solution.q_table.actions


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SALE, {"horizon": 0}, "horizon must be"),
        (SALE, {"horizon": 3, "max_steps": 4}, "leave out max_steps"),
        (SALE, {"horizon": 10**6}, "use a shorter horizon"),
        (tabq.Transitions([(0, 0, 1, None, 1, True)]), {"horizon": 3}, "only to models"),
        (SALE, {"start": {10: -1}}, "at least 0"),
        (SALE, {"start": {10: float("nan")}}, "finite"),
        (SALE, {"start": [9, 10], "start_weights": "1"}, "one number for each start"),
        ("cartpole", {"horizon": 3}, "apply to a simulator"),
        ("forest", {"size": 1}, "at least 2"),
        ("cliff", {"size": 5}, "only to the preset forest"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused(client, source, options, message):
    with pytest.raises(tabq.Error, match=message):
        client.create_world(source, **options)


def test_training_goes_on_until_the_values_are_right(client):
    run = client.train("frozenlake").best
    table = client.get_q_table(run)
    assert (run.stop_reason, run.settings.max_value_error) == ("optimal", 0.01)
    assert table.value_error == run.value_error <= 0.01
    assert table.values[0].max() == pytest.approx(0.542, abs=0.009)


def test_a_table_that_is_far_off_says_so(client):
    run = client.train("frozenlake", until_optimal=True).best
    table, truth = client.get_q_table(run), client.solve("frozenlake").state_values
    assert run.optimal
    assert run.value_error >= (table.values[0].max() - truth[0]) / truth.max() > 0.05
    assert f"up to {run.value_error:.0%} off" in run.verdict
    assert f"up to {run.value_error:.0%} off" in repr(table)


def test_starts_can_be_weighted(client):
    rows = tabq.Transitions([("a", "go", "end", 1, 100, True), ("b", "go", "end", 1, 0, True)])
    assert client.solve(rows, start={"b": 0.1, "a": 0.9}).total_reward == 90
    corridor = tabq.Grid("...G\nCCCC")
    solution = client.solve(corridor, start={(0, 2): 3, (0, 0): 1})
    assert solution.total_reward == 0.75 * 10 + 0.25 * 8
    falling = solution.q_table.values[1, solution.q_table.actions.index("DOWN")]
    assert falling == pytest.approx(-100 + solution.discount * solution.value)


def test_the_average_weighs_each_recurrent_class_by_its_chance(client):
    rows = [
        ("start", "go", "rich", 0.25, 0),
        ("start", "go", "even", 0.75, 0),
        ("rich", "go", "rich", 1, 8),
        ("even", "go", "odd", 1, 3),
        ("odd", "go", "even", 1, -1),
    ]
    world = client.create_world(tabq.Transitions(rows))
    run = client.train(world, steps=10).best
    averages = [run, client.evaluate(run), client.solve(world)]
    assert [result.average_reward for result in averages] == [0.25 * 8 + 0.75 * 1] * 3


def test_a_better_class_that_is_out_of_reach_is_no_shortfall(client):
    rows = [
        ("start", "gamble", "rich", 0.1, 0),
        ("start", "gamble", "poor", 0.9, 0),
        ("start", "save", "fair", 1, 0),
        *((state, "save", state, 1, pay) for state, pay in [("rich", 9), ("fair", 2), ("poor", 0)]),
    ]
    solution = client.solve(tabq.Transitions(rows))
    assert (solution.average_reward, solution.verdict) == (2, "Optimal at discount 0.99.")


def test_a_long_paying_ring_is_unbounded_at_discount_one(client):
    ring = tabq.Model(0, ["on"], lambda place, _: [((place + 1) % 10_000, 1, place == 9_999)])
    with pytest.raises(tabq.NotPossible, match="unbounded"):
        client.solve(ring, 1)
    assert client.solve(ring, 0.9).average_reward == 1e-4


@pytest.mark.parametrize("lap", [[("x", "x")], [("x", "y"), ("y", "x")]])
def test_a_paying_loop_that_no_episode_reaches_does_no_harm(client, lap):
    rows = [("a", "go", "end", 1, 3, True), ("b", "go", "end", 1, 4, True)]
    rows += [(here, "go", there, 1, 1, False) for here, there in lap]
    solution = client.solve(tabq.Transitions(rows), 1)
    values = dict(zip(solution.q_table.states, solution.state_values, strict=True))
    assert (solution.value, values["b"], values["x"], solution.optimal) == (3, 4, np.inf, True)
    assert "no episode reaches" in solution.notes[0]


def test_the_textbook_methods_return_their_history(client):
    by_values = client.solve("forest", method="value_iteration")
    by_policies = client.solve("forest", method="policy_iteration")
    for solution in (by_values, by_policies):
        np.testing.assert_allclose(solution.state_values, [26.244, 29.484, 33.484])
    # From zeros, the first backup finds the best rewards, 0, 1 and 4, and cuts at age 1.
    assert by_values.history[:2] == [(4, 1, 0), (pytest.approx(3.24), 1, pytest.approx(0.81))]
    assert by_policies.history == [(pytest.approx(0, abs=1e-12), 0, pytest.approx(26.244))]
    assert client.solve("forest").history == []

    axes = tabq.plot_history(by_policies, tabq.plot_history(by_values))
    assert [len(line.get_xdata()) for line in axes.lines] == [len(by_values.history), 1]
    with pytest.raises(tabq.InvalidInput, match='did you mean "value_iteration"'):
        client.solve("forest", method="value iteration")


def test_the_forest_takes_a_size(client):
    solution = client.solve("forest", 0.96, size=1000)
    actions = [solution.policy(age) for age in (0, 1, 900, 999)]
    assert actions == ["wait", "cut", "cut", "wait"]
    # It is cut at age 1, so V(0) = 0.96 · (0.1 · V(0) + 0.9 · (1 + 0.96 · V(0))).
    assert solution.value == pytest.approx(0.864 / (1 - 0.096 - 0.864 * 0.96))


@pytest.mark.parametrize(
    "name",
    [
        *("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1"),
        *("frozenlake", "russell-norvig", "forest", "gridworld"),
    ],
)
def test_with_no_settings_nine_seeds_of_ten_end_within_one_percent(client, name):
    best = client.solve(name).total_reward
    runs = client.train(name, runs=10).runs
    is_close = [
        abs(run.total_reward / best - 1) <= 0.01 and run.value_error <= 0.01 for run in runs
    ]
    assert sum(is_close) >= 9


@pytest.mark.parametrize(
    ("source", "options", "most_steps"),
    [("gambler", {}, 5_000_000), (open_grid(30, 30), {"slip": 0.2}, 30_000_000)],
    ids=["a wager", "a slippery route"],
)
def test_the_defaults_get_to_the_optimum_in_few_steps(client, source, options, most_steps):
    run = client.train(client.create_world(source, **options)).best
    assert (run.stop_reason, run.optimal) == ("optimal", True)
    assert run.steps < most_steps


def test_learners_that_are_compared_all_keep_large_steps(client):
    world = client.create_world(open_grid(5, 5), slip=0.2)
    alone = client.train(world, steps=10).best
    compared = client.train(world, steps=10, algorithm=["q_learning", "sarsa"]).runs
    assert [run.settings.decay_visits for run in (alone, *compared)] == [10, 100, 100]


def test_rewards_that_cancel_average_exactly_zero(client):
    rows = [(state, "on", (state + 1) % 3, 1, pays) for state, pays in enumerate([0.1, 0.2, -0.3])]
    assert client.solve(tabq.Transitions(rows), discount=0.9).average_reward == 0
