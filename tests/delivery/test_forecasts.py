"""How the probabilities behave, on hand-made milestones and on simulated teams."""

from datetime import timedelta
from itertools import pairwise
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskwarden.errors import InputError
from riskwarden.replay import fold_until
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Milestone
from riskwarden_trainers.delivery.simulation import simulate_teams
from tests.support.milestones import (
    chance,
    day,
    earlier_sprints,
    evenly,
    forecaster,
    issue,
    milestone,
    project_of,
    sprint,
    status,
)

goals = pytest.mark.parametrize("goal", ["scope", "commitment"])
SEEDS, SHARES = st.integers(0, 10**6), st.floats(0, 1)


def team_at(seed, share):
    """A simulated team's events in order, and a moment in its history."""
    events = sorted(next(simulate_teams(1, seed)), key=lambda event: event.time)
    return events, events[0].time + (events[-1].time - events[0].time) * share


def only_project(events, at):
    (project,) = fold_until(events, at).projects.values()
    return project


def score(project, at, config=None):
    return (forecaster(config) if config else forecaster()).score([project], at)[0]


@goals
@pytest.mark.parametrize("delivered", [None, 6, 10])
def test_it_falls_while_work_stalls_and_rises_as_it_gets_done(goal, delivered):
    history = earlier_sprints(goal, 10, delivered) if delivered else []
    stalled = [chance(history + sprint(goal, 10, evenly(5, 2)), at) for at in range(2, 8)]
    assert all(earlier > later for earlier, later in pairwise(stalled))
    working = [chance(history + sprint(goal, 10, evenly(done, 4)), 4) for done in range(2, 11)]
    assert all(less < more for less, more in pairwise(working))


@goals
def test_a_first_milestone_starts_open_and_follows_its_pace(goal):
    assert 0.35 < chance(sprint(goal, 10, []), 0) < 0.65
    assert chance(sprint(goal, 10, evenly(8, 5)), 5) > 0.8
    assert chance(sprint(goal, 10, evenly(1, 5)), 5) < 0.2


@goals
def test_it_learns_what_the_team_delivers(goal):
    def at_start(issues, delivered):
        return chance(earlier_sprints(goal, 10, delivered) + sprint(goal, issues, []), 0)

    assert at_start(10, 10) > 0.75
    assert at_start(10, 5) < 0.1
    assert at_start(25, 10) < 0.2
    assert at_start(3, 5) > 0.6


@pytest.mark.parametrize("goal", ["scope", "commitment"])
def test_a_team_that_always_closes_its_work_at_the_end_is_not_written_off(goal):
    def after_sprints_that_delivered(days):
        past = [e for start in range(-120, 0, 10) for e in sprint(goal, 10, days, start, name=f"s{start}")]
        return [chance(past + sprint(goal, 10, []), at) for at in (5, 8, 9)]

    assert min(after_sprints_that_delivered([9.8] * 10)) > 0.3
    assert max(after_sprints_that_delivered(evenly(10, 9.5))) < 0.05


def test_a_team_that_never_delivered_can_show_that_it_now_does():
    assert chance(earlier_sprints("scope", 10, 0) + sprint("scope", 10, evenly(9, 3)), 3) > 0.6


def test_it_follows_a_team_that_drifts():
    good = earlier_sprints("commitment", 10, 10, count=12)
    drifted = [
        chance(
            good[: len(good) - 21 * bad]
            + earlier_sprints("commitment", 10, 6, bad)
            + sprint("commitment", 10, []),
            0,
        )
        for bad in (0, 2, 5)
    ]
    assert drifted[0] > drifted[1] > drifted[2]
    assert drifted[2] < 0.35


@pytest.mark.parametrize(
    "history", [[], earlier_sprints("commitment", 10, 10)], ids=["first", "after sprints"]
)
def test_a_long_release_follows_its_own_recent_pace(history):
    def release(done, by, at):
        return status(history + sprint("scope", 100, evenly(done, by), days=100), at)

    assert release(75, 50, 50).success.schedule > 0.9
    assert release(25, 50, 50).success.schedule < 0.1
    assert release(70, 40, 70).success.schedule < release(70, 70, 70).success.schedule - 0.1
    assert day(90) < release(50, 50, 50).finish_p50 < day(110)


def test_scope_growth_drops_and_reopening():
    for goal, drop_helps in (("scope", True), ("commitment", False)):
        events = sprint(goal, 10, evenly(5, 5))
        before = chance(events, 5)
        assert (chance([*events, issue("m-9", 5, "dropped")], 5) > before) is drop_helps
        assert chance([*events, issue("m-0", 5, "todo")], 5) < before
        assert chance([*events, issue("m-9", 5, "doing")], 5) > before
    grown = status([*sprint("scope", 10, evenly(5, 5)), *(issue(n, 4) for n in range(5))], 5)
    assert grown.success.schedule < 0.2
    assert any("grown by 50%" in reason.text and reason.effect < 0 for reason in grown.reasons)


def test_an_overlapping_release_leaves_a_sprint_its_own_totals():
    events = sprint("commitment", 10, evenly(5, 5))
    release = sprint("scope", 40, [], start=-5, days=60, name="release")
    assert status(events + release, 5) == status(events, 5)


def test_budget_follows_cost_and_quality_follows_open_bugs():
    def success(hours, bugs):
        events = sprint("commitment", 10, [], budget_hours=100, max_open_bugs=2)
        events += [issue(f"m-{index}", index + 1, "done", spent_hours=hours) for index in range(5)]
        return status(events + [issue(n, 3, kind="bug") for n in range(bugs)], 5).success

    assert success(5, 0).budget > 0.9 > 0.1 > success(17, 0).budget > 0
    assert success(5, 0).quality > 0.9 > 0.2 > success(5, 12).quality > 0


def test_objectives_are_not_taken_as_independent():
    events = [
        *sprint("scope", 6, evenly(4, 4), max_open_bugs=0),
        *(issue(n, 0, kind="bug") for n in range(4)),
    ]
    success = status(events, 5).success
    assert success.overall == success.schedule > success.schedule * success.quality + 0.05


@goals
@pytest.mark.parametrize("at", [-1, 0, 5])
def test_what_if_moves_the_right_way(goal, at):
    events = [milestone(at=-2, goal=goal), *(issue(n, -2) for n in range(10))]

    def what_if(**change):
        return forecaster().what_if(project_of(events), "m", day(at), **change).success.schedule

    assert what_if() == chance(events, at)
    assert what_if(drop_points=-6) < what_if() < what_if(drop_points=6) < what_if(drop_points=12)
    assert what_if(days_later=-2) < what_if() < what_if(days_later=0.5) < what_if(days_later=7)


def test_what_if_can_fill_an_empty_milestone():
    project = project_of([*earlier_sprints("scope", 10, 0), milestone()])
    assert 0 < forecaster().what_if(project, "m", day(1), drop_points=-5).success.schedule < 0.5


def test_what_if_later_equals_really_moving_the_date():
    events = earlier_sprints("scope", 10, 8) + sprint("scope", 10, evenly(8, 9))
    for at in (9.5, 11):
        imagined = forecaster().what_if(project_of(events), "m", day(at), days_later=7)
        assert imagined == status([*events, milestone(due=17, at=at, goal="scope")], at)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("nope", {}, "no milestone 'nope'"),
        ("m", {"days_later": float("nan")}, "at most 3650 days"),
        ("m", {"drop_points": float("inf")}, "points to drop"),
        ("m", {"days_later": -11}, "due before it starts"),
        ("undated", {"days_later": 1}, "no due date"),
    ],
)
def test_what_if_refuses(name, change, message):
    project = project_of([*sprint("scope", 2, []), milestone(due=None, name="undated")])
    with pytest.raises(InputError, match=message):
        forecaster().what_if(project, name, day(1), **change)


def test_the_story_is_what_was_said_at_each_moment():
    events = earlier_sprints("scope", 10, 9, count=3) + sprint("scope", 10, evenly(6, 6))
    story = forecaster().story(project_of(events), "m", day(6))
    assert (story.points[0].time, story.points[-1].time, story.points[-1].done_points) == (day(0), day(6), 12)
    assert story.points[30].probability == chance(events, 3)
    assert day(6) < story.fan.p15 < story.fan.p50 == status(events, 6).finish_p50 < story.fan.p85
    ended = forecaster().story(project_of(events), "m", day(20))
    assert (ended.points[-1].time, ended.points[-1].probability, ended.fan) == (day(10), 0, None)


def test_the_track_record_scores_what_was_said():
    events = sprint("scope", 10, evenly(10, 9))
    _, record = score(project_of(events), day(10))
    said = [chance(events, at) for at in (0, 3, 5, 8)]
    assert record.brier == pytest.approx(sum((1 - each) ** 2 for each in said) / 4, abs=1e-4)
    assert (record.milestones, record.base_rate_brier) == (1, 0.25)


@settings(max_examples=40)
@given(SEEDS, SHARES)
def test_no_forecast_changes_when_later_events_are_removed(seed, share):
    events, at = team_at(seed, share)
    whole, cut = only_project(events, events[-1].time), only_project(events, at)
    scorer = forecaster(Config())
    for name in cut.backlog.milestones:
        cases = [scorer.chronicle(project).case(name, at) for project in (whole, cut)]
        assert cases[0].standing == cases[1].standing
        # NaN stands for a date that is not in sight, and equals nothing.
        assert len(set(map(repr, scorer.classifiers.forecast_open(cases)))) == 1


@settings(max_examples=40)
@given(SEEDS, SHARES, st.floats(0.1, 30), st.floats(0.1, 30))
def test_forecasts_are_coherent(seed, share, points, days):
    events, at = team_at(seed, share)
    project, scorer = only_project(events, at), forecaster(Config())
    for name, found in scorer.score([project], at)[0][0].items():
        if found.state == "finished":
            continue
        schedule, budget, quality, overall = msgspec.structs.astuple(found.success)
        assert 0 < schedule < 1
        assert schedule + budget + quality - 2.001 <= overall <= min(schedule, budget, quality)
        assert found.reasons
        for finish, quantile in ((found.finish_p50, 0.5), (found.finish_p85, 0.85)):
            assert (finish is not None and finish <= found.due) == (schedule >= quantile)
            if finish is not None and finish > at + timedelta(days=1):
                then = scorer.what_if(project, name, at, days_later=(finish - found.due) / timedelta(days=1))
                assert then.success.schedule == pytest.approx(quantile, abs=0.05)
        for change in ({"drop_points": min(points, found.target_points / 2)}, {"days_later": days}):
            if found.done_points < found.target_points:
                assert scorer.what_if(project, name, at, **change).success.schedule >= schedule
        assert (
            scorer.score([project], at + timedelta(days=days))[0][0][name].success.schedule <= schedule
        ) or (found.done_points >= found.target_points)


@settings(max_examples=25)
@given(SEEDS, SHARES)
def test_caches_late_events_and_ageing_change_no_status(seed, share):
    events, at = team_at(seed, share)
    events = [event for event in events if event.time <= at]
    random, scorer, project = Random(seed), forecaster(Config()), Project(events[0].project)
    late = set(random.sample(range(len(events)), len(events) // 10))
    for index in sorted(
        range(len(events)), key=lambda index: index + (index in late) * random.uniform(0, 200)
    ):
        project.apply(events[index])
        if random.random() < 0.05 or type(events[index]) is Milestone:
            scorer.score([project], events[index].time)
    whole = only_project(events, at)
    assert scorer.score([project], at)[0] == score(whole, at, Config())
    scorer.age(project, at - timedelta(days=random.choice((0, 3, 30))))
    for later in (at, at + timedelta(days=4), at + timedelta(days=200)):
        assert scorer.score([project], later)[0] == score(whole, later, Config())


def test_a_batch_changes_no_status_and_an_unchanged_status_is_the_same_object():
    teams = list(simulate_teams(60, seed=5))
    at = teams[0][0].time + timedelta(days=33)
    projects, scorer = [only_project(events, at) for events in teams], forecaster()
    together = scorer.score(projects, at)
    assert together == [score(project, at) for project in projects]
    for (before, _), (after, _) in zip(together, scorer.score(projects, at), strict=True):
        assert all(after[name] is before[name] for name in before)
