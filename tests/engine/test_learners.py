"""Each learner against a plain one that is fed the same transitions.

Most run as plain Python here, and test_interpreting.py shows that machine code does the same.
"""

import numpy as np
import pytest

import tabq
from engine.driving import interpreted, logged, start, trained
from mdps import model_of, random_transitions
from tabq_engine.environments import alias_table, patterns
from tabq_engine.environments.alias_table import RAGGED, REGULAR
from tabq_engine.learning.agents import NO_LIMIT
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.learning.updates import FAINTEST_TRACE, UPDATE, td_error


class Plain:
    """The textbook rules. Of the kernel it takes only what was drawn at random."""

    def __init__(self, q, settings):
        self.q, self.settings = q, settings
        self.halves, self.traces, self.model = [q.copy(), q.copy()], {}, {}
        self.visits = np.zeros(q.shape)

    def rate(self, pair):
        start = self.settings["learning_rate"]
        if self.settings["learning_rate_decay"] != "visits":
            return start
        return (
            start
            * self.settings["decay_visits"]
            / (self.settings["decay_visits"] + self.visits[pair])
        )

    def next_value(self, state, next_action):
        algorithm, row = self.settings["algorithm"], self.q[state]
        if algorithm in ("sarsa", "sarsa_lambda"):
            return row[next_action]
        if algorithm != "expected_sarsa":
            return row.max()
        legal = row[np.isfinite(row)]
        if self.settings["exploration"] == "softmax":
            return np.average(legal, weights=np.exp(legal / self.settings["temperature"]))
        return self.settings["epsilon"] * legal.mean() + (1 - self.settings["epsilon"]) * row.max()

    def learn(self, step, next_action):
        """The new values that the step gives, by pair."""
        pair, discount = (step["state"], step["action"]), self.settings["discount"]
        if self.settings["algorithm"] == "double_q":
            return self.learn_double(step, pair, discount)
        later = 0 if step["next"] is None else self.next_value(step["next"], next_action)
        error = step["reward"] + discount * later - self.q[pair]
        exploring = self.q[pair] < self.q[pair[0]].max()
        if step["step"] == 1 or (self.settings["algorithm"] == "q_lambda" and exploring):
            self.traces = {}
        fade = discount * self.settings.get("trace_decay", 0)
        self.traces = {p: e * fade for p, e in self.traces.items() if e * fade >= FAINTEST_TRACE}
        self.traces[pair] = 1
        for traced, trace in self.traces.items():
            self.q[traced] += self.rate(traced) * error * trace
        return {traced: self.q[traced] for traced in self.traces}

    def learn_double(self, step, pair, discount):
        options = []
        for own, other in (self.halves, self.halves[::-1]):
            later = 0 if step["next"] is None else other[step["next"], own[step["next"]].argmax()]
            options.append(
                own[pair] + self.rate(pair) * (step["reward"] + discount * later - own[pair])
            )
        tossed = step["coin"]
        self.halves[tossed][pair] = options[tossed]
        self.q[pair] = (self.halves[0][pair] + self.halves[1][pair]) / 2
        return {pair: options[tossed]}


def steps_one_by_one(model, steps, **chosen):
    """Each real step's updates, with the random choices that the rule made during it."""
    first, updates, _ = logged(model, steps, **chosen)
    agents, groups = start(model, steps, **chosen), []
    first_values = agents.arrays.q[0].copy()
    for update in updates:
        if update["kind"] not in ("greedy", "explored"):
            groups[-1].append(update)
            continue
        before = agents.arrays.memory.copy()
        agents.pause_at(NO_LIMIT, len(groups) + 1)
        with interpreted():
            agents.advance(model)
        update["next_action"] = int(agents.runs["action"][0])
        if chosen["algorithm"] == "double_q":
            second = before["values"][0, :, 1] if groups else first_values
            update["coin"] = int((second != agents.arrays.memory["values"][0, :, 1]).any())
        groups.append([update])
    return first, groups, agents


DELAYED = "monte_carlo", "n_step_sarsa"
WITH_TESTS_OF_THEIR_OWN = (*DELAYED, "prioritized_sweeping", "differential_q")
VARIANTS = [{"algorithm": name} for name in LEARNERS if name not in WITH_TESTS_OF_THEIR_OWN] + [
    {"algorithm": "q_learning", "learning_rate_decay": "visits", "decay_visits": 5.0},
    {"algorithm": "sarsa", "exploring_starts": True},
    {"algorithm": "expected_sarsa", "exploration": "softmax", "temperature": 2.0},
]


@pytest.mark.parametrize(("seed", "actions"), [(0, 3), (1, 6), (2, 11)])
@pytest.mark.parametrize("chosen", VARIANTS, ids=lambda chosen: "-".join(map(str, chosen.values())))
def test_agrees_with_plain_python_update_for_update(chosen, seed, actions):
    model = model_of(random_transitions(seed, actions=actions), max_steps=12)
    first, groups, agents = steps_one_by_one(model, 400, **chosen)
    plain = Plain(first, agents.settings.to_choices())
    assert len(groups) == 400
    for (step, *more), following in zip(groups, [*groups[1:], None], strict=True):
        pair, row = (step["state"], step["action"]), plain.q[step["state"]]
        assert np.isfinite(plain.q[pair]), "an illegal action"
        if step["kind"] == "greedy" and chosen["algorithm"] not in ("sarsa", "sarsa_lambda"):
            assert plain.q[pair] == pytest.approx(row.max(), abs=1e-12)
        if following and following[0]["step"] > 1:
            assert following[0]["state"] == step["next"]
            if chosen["algorithm"] in ("sarsa", "sarsa_lambda"):
                assert following[0]["action"] == step["next_action"]
        traced = [step, *(update for update in more if update["kind"] == "traced")]
        made = {(update["state"], update["action"]): update["new_q"] for update in traced}
        assert made == pytest.approx(plain.learn(step, step["next_action"]), abs=1e-12)

        plain.model[pair] = step["reward"], step["next"]
        planned = [update for update in more if update["kind"] == "planned"]
        assert len(planned) == plain.settings.get("planning_steps", 0)
        for update in planned:
            pair = update["state"], update["action"]
            assert (update["reward"], update["next"]) == plain.model[pair]
            assert update["new_q"] == pytest.approx(plain.learn(update, None)[pair], abs=1e-12)
        plain.visits[step["state"], step["action"]] += 1
    np.testing.assert_allclose(agents.tables[0], plain.q, atol=1e-12)


def steps_taken(model, steps, **chosen):
    """Each step's pair and reward, read from the counts, and the action chosen to follow it."""
    agents, taken, earned = start(model, steps, **chosen), [], 0.0
    width = agents.arrays.q.shape[1] // (model.n_states + 1)
    for step in range(steps):
        before = agents.arrays.visits[0].copy()
        agents.pause_at(NO_LIMIT, step + 1)
        with interpreted():
            agents.advance(model)
        run = agents.runs[0]
        total = agents.arrays.curves["reward"].sum() + run["episode_reward"]
        pair = divmod(int((agents.arrays.visits[0] - before).argmax()), width)
        taken.append((pair, total - earned, run["action"], run["episode_start"] == step + 1))
        earned = total
    return taken


@pytest.mark.parametrize(("seed", "actions"), [(0, 3), (1, 6), (2, 11)])
@pytest.mark.parametrize("n_steps", [3, 4, 50, None], ids=lambda n: f"{n} steps" if n else "MC")
def test_delayed_learners_agree_with_plain_python(n_steps, seed, actions):
    chosen = {"algorithm": "n_step_sarsa", "n_steps": n_steps} if n_steps else {}
    chosen = {
        "algorithm": "monte_carlo",
        "learning_rate_decay": "visits",
        "decay_visits": 50.0,
    } | chosen
    model = model_of(random_transitions(seed, actions=actions), max_steps=12)
    q, updates, agents = logged(model, 400, **chosen)
    plain, episode, updates = Plain(q, agents.settings.to_choices()), [], iter(updates)
    plain.settings["algorithm"] = "sarsa" if n_steps else "expected_sarsa"  # for V(s′)

    for pair, reward, next_action, is_last in steps_taken(model, 400, **chosen):
        episode.append((pair, reward, plain.rate(pair)))
        plain.visits[pair] += 1
        pairs, rewards, rates = zip(*episode, strict=True)
        if n_steps:
            oldest = len(episode) - n_steps
            due = range(max(oldest, 0), len(episode) if is_last else oldest + 1)
        else:
            due = sorted({pairs.index(pair) for pair in pairs}, reverse=True) if is_last else []
        later = None
        for time in due:
            update = next(updates)
            if later is None:
                ends = update["next"] is None
                later = 0 if ends else plain.next_value(update["next"], next_action)
            target = sum(0.9**k * term for k, term in enumerate([*rewards[time:], later]))
            q[pairs[time]] += rates[time] * (target - q[pairs[time]])
            assert (update["state"], update["action"]) == pairs[time]
            assert (update["from_state"], update["from_action"]) == pair
            assert update["span"] == len(episode) - time
            assert update["new_q"] == pytest.approx(q[pairs[time]], abs=1e-9)
        episode = [] if is_last else episode
    assert next(updates, None) is None
    np.testing.assert_allclose(agents.tables[0], q, atol=1e-9)


@pytest.mark.parametrize(("seed", "actions", "outcomes"), [(0, 3, 1), (1, 6, 2), (2, 11, 1)])
def test_prioritized_sweeping_agrees_with_plain_python(seed, actions, outcomes):
    model = model_of(random_transitions(seed, actions=actions, outcomes=outcomes), max_steps=12)
    q, updates, agents = logged(model, 400, algorithm="prioritized_sweeping", planning_steps=3)
    known, varying, queue, turns = {}, set(), {}, 0

    def error(pair, reward, next_state):
        return reward + 0.9 * (0 if next_state is None else q[next_state].max()) - q[pair]

    for update in updates:
        pair, outcome = (update["state"], update["action"]), (update["reward"], update["next"])
        while turns and queue and (first := max(queue, key=queue.get)) in varying:
            del queue[first]
            turns -= 1
        if update["kind"] == "planned":
            assert turns > 0 and pair not in varying and outcome == known[pair]
            assert max(queue.values()) == queue.pop(pair)
            turns -= 1
        else:
            assert not (turns and queue), "it stopped planning early"
            turns = 3
            if known.setdefault(pair, outcome) != outcome:
                varying.add(pair)
        q[pair] += 0.3 * error(pair, *outcome)
        assert update["new_q"] == q[pair]
        for earlier, led_to in known.items():
            if led_to[1] == pair[0] and earlier not in varying and error(earlier, *led_to):
                queue[earlier] = max(queue.get(earlier, 0), abs(error(earlier, *led_to)))
    assert len(updates) > 800
    assert (agents.tables[0] == q).all()


@pytest.mark.parametrize(("seed", "actions"), [(0, 3), (1, 6), (2, 11)])
def test_differential_q_agrees_with_plain_python(seed, actions):
    model = model_of(random_transitions(seed, actions=actions), max_steps=12)
    q, updates, agents = logged(model, 400, algorithm="differential_q", average_rate=0.5)
    average = 0.0
    for update in updates:
        pair, ends = (update["state"], update["action"]), update["next"] is None
        error = update["reward"] - average + (0 if ends else q[update["next"]].max()) - q[pair]
        q[pair] += 0.3 * error
        assert (update["new_q"], update["average_reward"]) == pytest.approx((q[pair], average))
        average = max((average + 0.5 * 0.3 * error) * (0.7 if ends else 1), 0)
    np.testing.assert_allclose(agents.tables[0], q, atol=1e-9)


@pytest.mark.parametrize(("random_ties", "shares"), [(True, [1 / 3] * 3), (False, [1, 0, 0])])
def test_double_q_picks_among_equal_actions_at_random(random_ties, shares):
    model = model_of(tabq.Transitions([(0, action, 0, 1, 0) for action in range(4)]))
    agents = start(model, 9000, algorithm="double_q", learning_rate=0.0, random_ties=random_ties)
    agents.runs["started_rows"] = 1
    agents.arrays.memory["values"][0, :4] = [[5, 0], [4, 9], [5, 1], [5, 2]]
    agents.advance(model, log=(log := np.zeros(9000, UPDATE)))
    picked = log["next_q"][log["table"] == 1].astype(int)
    assert np.bincount(picked, minlength=3) / len(picked) == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize(
    ("old", "best_next", "new"), [(4, 4, 3.72), (1, 4, 1.32), (4, 3.72, 3.6696)]
)
def test_the_tutorials_updates_by_hand(old, best_next, new):
    assert old + 0.2 * td_error(old, -1, 0.9, best_next) == pytest.approx(new)


@pytest.mark.parametrize(
    ("chosen", "one_step"),
    [
        ({"algorithm": "q_lambda", "trace_decay": 0.0}, "q_learning"),
        ({"algorithm": "sarsa_lambda", "trace_decay": 0.0}, "sarsa"),
        ({"algorithm": "dyna_q", "planning_steps": 0}, "q_learning"),
        ({"algorithm": "prioritized_sweeping", "planning_steps": 0}, "q_learning"),
        ({"algorithm": "n_step_sarsa", "n_steps": 1}, "sarsa"),
    ],
)
def test_no_traces_and_no_planning_give_the_one_step_learners(chosen, one_step):
    model = model_of(random_transitions(3))
    expected = trained(model, 5000, algorithm=one_step).tables
    assert trained(model, 5000, **chosen).tables.tobytes() == expected.tobytes()


@pytest.mark.parametrize("slip", [0, 0.2])
def test_shared_patterns_and_prefetching_leave_the_bits_alone(slip, monkeypatch):
    def lake():
        cells = np.random.default_rng(0).choice(list("........#H"), (9, 9))
        cells[0, :2], cells[-1, -1] = ["S", "."], "G"
        return model_of(tabq.Grid("\n".join(map("".join, cells))), slip=slip)

    plain = lake()
    assert not plain.arrays.prefetched_lines
    monkeypatch.setattr(alias_table, "_CACHED_BYTES", 0)
    monkeypatch.setattr(patterns, "_FEW_OUTCOMES", 0)
    shared = lake()
    assert shared.arrays.prefetched_lines
    assert len(shared.arrays.outcomes) < len(plain.arrays.outcomes)
    updates = [logged(model, 3000, exploring_starts=True)[1] for model in (shared, plain)]
    assert repr(updates[0]) == repr(updates[1])


@pytest.mark.parametrize(
    "other", [(0.5, -1, False), (0.4, -2, False), (0.4, -1, True)], ids=["chance", "reward", "end"]
)
def test_states_that_differ_in_one_thing_share_no_pattern(other, monkeypatch):
    monkeypatch.setattr(patterns, "_FEW_OUTCOMES", 0)
    rows = []
    for state, (chance, reward, done) in enumerate([(0.4, -1, False), (0.4, -1, False), other]):
        rows += [
            (state, 0, state + 1, chance, reward, done),
            (state, 0, state, 1 - chance, 0, False),
        ]
    model = model_of(tabq.Transitions([*rows, (3, 0, 0, 1, 0, False)]))
    assert patterns.find_patterns(model.mdp)[0].tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(("extra_states", "layout"), [(0, REGULAR), (300, RAGGED)])
def test_outcomes_come_as_often_as_their_probabilities(extra_states, layout):
    chances = np.random.default_rng(0).dirichlet(np.ones(20))
    rows = [
        (0, action, 0, chance, float(i)) for i, chance in enumerate(chances) for action in range(4)
    ]
    rows += [(state, 0, 0, 1, 0) for state in range(1, extra_states + 1)]
    model = model_of(tabq.Transitions(rows))
    assert model.arrays.layout == layout
    rewards = [int(update["reward"]) for update in logged(model, 50_000)[1]]
    assert np.bincount(rewards, minlength=20) / 50_000 == pytest.approx(chances, abs=0.005)
