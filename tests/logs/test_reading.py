"""Logs as they come."""

import gzip

import numpy as np
import pandas as pd
import pytest

from logs.known_worlds import subscriptions
from tabq.sources import Transitions
from tabq_engine.errors import LimitExceeded
from tabq_engine.mdp import CONTINUES, ENDS, GOAL
from tabq_server import limits
from worlds.checks import outcomes, refusal, saved, world_of

LOG = subscriptions().log(60, seed=0)
MONTHS = pd.date_range("2024-08-20", periods=12, freq=pd.DateOffset(months=1))
HEADER = "episode,step,state,action,reward\n"


@pytest.fixture(scope="module")
def plain():
    return world_of(LOG)


def logged_reward(world):
    return world.describe()["logged_reward"]


def with_next_states(log):
    return log.assign(next_state=log.groupby("episode").state.shift(-1))


def with_closing_rows(log):
    last = log.groupby("episode").tail(1).query("done")
    closing = last.assign(step=last.step + 1, action=None, reward=None)
    return pd.concat([log.assign(done=False), closing])


SAME_LOG = {
    "shuffled": LOG.sample(frac=1, random_state=0),
    "newest first": LOG[::-1],
    "with next states": with_next_states(LOG),
    "with next states and NA": with_next_states(LOG).astype(object).fillna("NA"),
    "with closing rows": with_closing_rows(LOG),
    "usual titles": LOG.rename(columns={"episode": "Customer ID", "step": "Month"}),
    "other columns": LOG.assign(customer=0, vip=LOG.episode % 2, prob=0.25, days=3),
    "costs": LOG.assign(reward=-LOG.reward).rename(columns={"reward": "cost"}),
    "overlapping exports": pd.concat([LOG, LOG[50:90]]),
    "cut-offs marked done": LOG.assign(
        done=LOG.done | (LOG.step == 11), truncated=~LOG.done & (LOG.step == 11)
    ),
    "numbered weeks": LOG.assign(step="Week " + LOG.step.astype(str)),
    "pandas' dates": LOG.assign(step=MONTHS[LOG.step]),
}


@pytest.mark.parametrize("way", SAME_LOG)
def test_ways_to_export_one_log(way, plain):
    assert world_of(SAME_LOG[way]).id == saved(SAME_LOG[way].to_csv(index=False)).id == plain.id


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y-%m",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d-%m-%Y",
        "%d %B %Y",
        "%a, %d %b %Y %H:%M:%S +0100",
        "%b %d, %Y",
        "%d-%b-%y",
        "%b-%y",
        "%B %Y",
        "%m/%Y",
        "%m.%Y",
    ],
)
def test_dates_as_people_write_them(form, plain):
    log = LOG.assign(step=MONTHS.strftime(form)[LOG.step])[::-1]
    assert saved(log.to_csv(index=False)).id == plain.id


@pytest.mark.parametrize(
    "times",
    [
        ("12:30 AM", "11:00 am", "12:15 PM", "1:05 PM"),
        ("9:59:59", "10:00:00.5", "10:00:01", "23:00"),
        ("01/02/2025", "01/03/2025", "01/04/2025", "01/01/2026"),  # in order either way
        ("2025-01-01T12:00+05:00", "2025-01-01T08:00Z", "2025-01-01 09:00", "2025-01-02"),
        ("-1", "2", "2.5", "10"),
    ],
)
def test_times_in_order(times):
    rows = [f"1,{time},s{place},go,0" for place, time in enumerate(times)]
    assert saved(HEADER + "\n".join(rows[::-1])).labels.states == ["s0", "s1", "s2", "s3"]


def test_a_time_with_endless_minutes_is_refused():
    text = f"episode,date,state,action,reward\n1,13/02/2025 11:{'9' * 31},a,go,1"
    assert "line 2: date is" in refusal(saved, text)


@pytest.mark.parametrize(
    "times",
    [
        "Fri Sat Sun Mon Tue Wed Thu",
        "Nov Dec Jan",
        "Dec.30 Dec.31 Jan.1",
        "22:00 23:30 00:10",
        "23:30 00:10",
        "30.01 31.01 01.02",
    ],
)
def test_times_that_come_round_never_reorder_a_log(times):
    def log(times):
        return HEADER + "\n".join(f"1,{time},s{at},go,0" for at, time in enumerate(times))

    assert '"step" has no year' in refusal(saved, log(times.split()))
    states = [f"s{at}" for at in range(len(times.split()))]
    assert saved(log(times.split()), columns={"time": ""}).labels.states == states
    for in_order in "Jan Feb Mar", "Mon Wed Fri":
        assert saved(log(in_order.split())).labels.states == ["s0", "s1", "s2"]


def test_step_numbers_with_grouped_thousands_are_never_read_as_decimals():
    def log(*times):
        return HEADER + "\n".join(f'1,"{time}",s{at},go,0' for at, time in enumerate(times))

    assert "could be 1000 or 1.0" in refusal(saved, log("999", "1,000", "1,001"))
    assert saved(log("999.5", "1,000", "1,001")).labels.states == ["s0", "s1", "s2"]


def test_repeated_rows_count_once_beside_a_real_tie():
    with_a_tie = pd.concat([LOG, LOG[60:61].assign(reward=-7.0)])
    overlapping = world_of(pd.concat([with_a_tie, LOG[50:90]]))
    assert overlapping.id == world_of(with_a_tie).id
    assert "left out 40 rows that repeated another" in overlapping.notes


def test_equal_steps_within_one_coarse_time_all_count():
    hours = [f"1,{day},fine,run,{1 + (hour == 5)}" for day in range(3) for hour in range(24)]
    assert logged_reward(saved(HEADER + "\n".join(hours))) == pytest.approx(75, rel=0.02)


@pytest.mark.parametrize("columns", [{}, {"time": ""}])
def test_a_closing_row_may_follow_a_step_that_is_done(columns):
    rows = (f"{episode},0,a,go,5,true\n{episode},1,won,,,\n" for episode in range(6))
    world = saved(f"{HEADER[:-1]},done\n{''.join(rows)}", goal=["won"], columns=columns)
    assert (world.labels.states, set(world.mdp.ending)) == (["a", "won"], {GOAL})


def test_columns_under_any_names(plain):
    titles = {"episode": "Kunde", "step": "Monat", "state": "Segment", "reward": "Umsatz (€)"}
    text = "Export vom Montag\n" + LOG.rename(columns=titles).assign(state=0).to_csv(index=False)
    named = {"episode": "Kunde", "time": "monat", "state": "Segment", "reward": "Umsatz"}
    assert saved(text, "export.txt", columns=named).id == plain.id
    as_options = [f"{role}={title}" for role, title in named.items()]
    assert world_of(LOG.rename(columns=titles), columns=as_options).id == plain.id


@pytest.mark.parametrize("twin", ["New", "new.", "ｎｅｗ"])
def test_a_name_typed_in_two_ways_is_noted(twin):
    notes = saved(f"{HEADER}1,0,new,x,0\n2,0,{twin},x,0").notes
    assert f'"new" and "{twin}" are read as different states' in notes


def test_a_column_can_be_denied_its_role():
    text = "s,a,to,r,p\na,go,a,1,0.3\na,stay,a,0,0.7\n"
    assert "sum to 0.3" in refusal(saved, text)
    assert saved(text, columns={"probability": ""}).kind == "log"


def test_several_files(tmp_path, plain):
    early, late = LOG[LOG.step < 4], LOG[LOG.step >= 3]
    early.to_csv(tmp_path / "a.csv.gz", index=False)
    late[late.columns[::-1]].to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    assert world_of([tmp_path / "b.csv", tmp_path / "a.csv.gz"]).id == plain.id
    assert world_of(str(tmp_path / "*.csv*")).id == plain.id

    late.drop(columns="done").to_csv(tmp_path / "b.csv", index=False)
    assert "has a column for done" in refusal(world_of, str(tmp_path / "*"))
    late.assign(reward="much").to_csv(tmp_path / "b.csv", index=False)
    assert 'b.csv, line 2: reward is "much"' in refusal(world_of, str(tmp_path / "*"))


def test_several_files_are_checked_for_columns_that_have_no_role(tmp_path):
    for title, name in ("count", "weights"), ("clerk", "log"):
        (tmp_path / f"{name}1.csv").write_text(f"s,a,to,r,{title}\na,go,a,0,7\n")
        (tmp_path / f"{name}2.csv").write_text(f"s,a,to,r,{title}\na,go,a,1,2\n")
    assert '"count" might be one' in refusal(world_of, str(tmp_path / "weights*"))
    assert 'ignored columns: "clerk"' in world_of(str(tmp_path / "log*")).notes


def test_files_that_each_number_their_own_episodes(tmp_path):
    (tmp_path / "1.csv").write_text(HEADER + "0,0,a,x,1\n0,1,b,x,1\n")
    (tmp_path / "2.csv").write_text(HEADER + "0,0,c,x,5\n0,1,d,x,5\n")
    assert logged_reward(world_of(str(tmp_path / "*.csv"))) == 6


def test_gzip_files_that_cannot_be_read(monkeypatch):
    zipped = gzip.compress(LOG.to_csv().encode())
    assert "damaged gzip" in refusal(saved, zipped[:-20])
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", limits.UNZIPPED_BYTES._replace(most=1000))
    assert "unzipped" in refusal(saved, zipped, kind=LimitExceeded)


def test_a_log_too_large_for_a_request_is_zipped(tmp_path, monkeypatch, plain):
    from tabq.sources import files as sending

    LOG.to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.setattr(sending, "_BYTES_SENT", sending._BYTES_SENT._replace(most=5000))
    assert (tmp_path / "log.csv").stat().st_size > 5000
    assert world_of(tmp_path / "log.csv").id == plain.id


def test_a_step_that_is_cut_off_makes_endings_no_commoner():
    episodes = [f"{n},0,a,x,1,no\n{n},1,a,x,1,{'yes' if n < 10 else 'no'}\n" for n in range(20)]
    world = saved("episode,step,state,action,reward,done\n" + "".join(episodes))
    assert outcomes(world, "a", "x") == [("a", 0.75, 1, CONTINUES), ("a", 0.25, 1, ENDS)]


def test_without_done_those_still_there_at_the_last_date_have_not_left():
    world = subscriptions()
    log = world.log(5000, seed=0)
    dated = log.assign(step=MONTHS[log.step]).drop(columns="done")
    assert logged_reward(world_of(dated)) == pytest.approx(world.logged_total(), rel=0.05)


def test_episodes_of_one_length_have_run_to_their_end():
    world = saved(HEADER + "".join(f"{n},{step},a,x,2\n" for n in range(9) for step in range(3)))
    assert logged_reward(world) == pytest.approx(6)


def test_a_state_that_counts_the_months_gives_the_total_of_those_months():
    rows = [f"{n},{month},m{month},x,2,no\n" for n in range(9) for month in range(3)]
    world = saved("episode,step,state,action,reward,done\n" + "".join(rows))
    assert logged_reward(world) == 6
    assert any('totals stop there: "m2"' in note for note in world.notes)


def test_a_named_goal_makes_other_stops_cut_offs():
    rows = "1,0,a,x,-1\n1,1,a,x,-1\n1,2,end,,\n2,0,a,x,-1\n2,1,a,,\n"
    world = saved(HEADER + rows, goal=["end"])
    assert [(state, ending) for state, _, _, ending in outcomes(world, "a", "x")] == [
        ("a", CONTINUES),
        ("end", GOAL),
    ]


def test_one_stop_among_many_episodes_is_no_free_exit():
    rows = [("a", "go", "b", None, -1), ("b", "go", "end", None, -9)] * 6
    text = pd.DataFrame([*rows, ("a", "try", "hom", None, -1)], columns=[*"sa", "to", "_", "r"])
    world = world_of(text)
    assert outcomes(world, "a", "try") == []
    assert outcomes(world, "b", "go") == [("end", 1, -9, ENDS)]


@pytest.mark.parametrize("shuffled", [False, True])
def test_starts_are_in_proportion_to_those_seen(shuffled):
    from_a = [("a", "go", "b", None, 100, False), ("b", "go", "end", None, 0, True)]
    rows = from_a * 30 + from_a[1:] * 10
    if shuffled:
        rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    assert logged_reward(world_of(Transitions(rows))) == pytest.approx(75)
    assert logged_reward(world_of(Transitions(rows), start="a")) == 100


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (HEADER + "1,01/02/2025,a,x,0\n1,02/01/2025,b,x,0", {}, "day or its month first"),
        (HEADER + "1,13/02/2025,a,x,0\n1,02/13/2025,b,x,0", {}, 'line 3: step is "02/13/2025"'),
        (HEADER + "1,2025-01-01,a,x,0\n1,soon,b,x,0", {}, 'line 3: step is "soon", not a number'),
        (HEADER + "1,0,a,x,0\n1,,b,x,0", {}, "line 3: step is empty"),
        (HEADER + "1,0,a,x,0\n,1,b,x,0", {}, "line 3: episode is empty"),
        (HEADER + "1,1,a,x,0\n1,0,b,,0", {}, "line 3: action is empty"),
        (HEADER + "1,1,a,x,0\n1,0,b,x,inf", {}, "line 3: the reward"),
        ("user,session,s,a,r\n1,1,a,x,0", {}, 'both "user" and "session" could be the episode'),
        ("episode,s,a,r,done\n1,b,x,0,1\n1,a,x,0,0", {}, "out of order"),
        ("s,a,to,r\n1,x,2,0\n2,x,3,0", {}, "hardly ever come twice"),
        (HEADER + "1,0,a,x,0", {"columns": {"time": "steep"}}, 'did you mean "step"'),
        (HEADER + "1,0,a,x,0", {"columns": {"step": "time"}}, '"step" is not one of'),
        (HEADER + "1,0,a,x,0", {"caution": -1}, "caution must be from 0"),
        ("s,a,to,p,r\na,x,a,1,0", {"caution": 0}, "caution applies only to logs"),
    ],
)
def test_refusals_name_the_cause(text, options, cause):
    assert cause in refusal(saved, text, **options)


PUMPS = "pump,state,load,action,cost\n" + "".join(
    f"{pump},good,1,run,1\n{pump},worn ,2.0,run,5\n{pump},worn,2,mend,9\n" for pump in "abc"
)


def test_several_columns_make_one_state(tmp_path):
    path = tmp_path / "pumps.csv"
    path.write_text(PUMPS)
    columns = {"episode": "pump", "state": ["state", "Load"]}
    world = world_of(path, columns=columns)
    assert world.labels.states == ["(good,1)", "(worn,2)"]
    assert not any("ignored" in note for note in world.notes)
    assert world_of(pd.read_csv(path), columns=columns).id == world.id
    assert world_of(path, columns=["episode=pump", "state=state + load"]).id == world.id

    other = tmp_path / "more.csv"
    other.write_text("pump,load,state,action,cost\nd,3,good,run,1\nd,1,good,run,1\n")
    assert "(good,3)" in world_of([path, other], columns=columns).labels.states


@pytest.mark.parametrize(
    ("text", "state", "message"),
    [
        (PUMPS, "state+lod", 'no column "lod"; did you mean "load"?'),
        (PUMPS, "state,load", "join their titles with +"),
        (PUMPS.replace("b,good,1", "b,good,"), "state+load", "line 5: state+load is empty"),
    ],
)
def test_a_mistake_in_combined_columns_is_named(text, state, message):
    assert message in refusal(saved, text, columns={"episode": "pump", "state": state})
