"""How the forecasts behave on hand-made teams."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from riskwarden_schemas.events import Issue
from tests.support.milestones import (
    chance,
    day,
    earlier_sprints,
    evenly,
    forecaster,
    issue,
    milestone,
    project_of,
    score,
    scorer,
    sprint,
    status,
    statuses,
)

goals = pytest.mark.parametrize("goal", ["scope", "commitment"])


def steady(days=120, a_day=1, team=None):
    """A team that has finished issues outside any milestone, each in a day, until day 0."""
    return [
        issue(f"{team}-{n}", at, state, None, (), team=team)
        for n in range(round(days * a_day))
        for state, at in (("doing", -days - 1 + (n + 0.5) / a_day), ("done", -days + (n + 0.5) / a_day))
    ]


def release(issues, due, name="m", team=None, **fields):
    held = [issue(f"{name}-{team}-{n}", 0, points=None, milestones=(name,), team=team) for n in range(issues)]
    return [milestone(due=due, name=name, **fields), *held]


def days(time):
    return (time - day(0)).total_seconds() / 86400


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
    assert chance(sprint(goal, 10, evenly(8, 5)), 5) > 0.7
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


def test_the_date_follows_the_team_and_not_the_deadline():
    found = [status(steady() + release(40, due), 0) for due in (None, 10, 365)]
    assert len({(each.finish_p15, each.finish_p50, each.finish_p85) for each in found}) == 1
    assert 30 < days(found[0].finish_p15) < days(found[0].finish_p50) < days(found[0].finish_p85) < 56
    assert found[0].success.schedule is None
    assert found[1].success.schedule < 0.05 < 0.95 < found[2].success.schedule
    assert days(status(steady(60, 10) + release(40, 365), 0).finish_p50) < 7
    assert 70 < days(status(steady(300, 0.2) + release(20, 365), 0).finish_p50) < 130


def test_a_scope_goal_of_an_hour_follows_the_clock():
    chances = [chance(sprint("scope", 20, evenly(6, 0.01), days=0.04), at) for at in (0.011, 0.02, 0.035)]
    assert chances[0] > chances[1] + 0.05 > chances[2] + 0.1


def test_a_release_that_starts_later_finishes_later():
    planned = status([*steady(), *release(20, 200)[1:], milestone(100, 200, at=0)], 0)
    assert planned.state == "planned" and 112 < days(planned.finish_p50) < 135


def test_releases_share_their_team_and_the_earlier_due_date_goes_first():
    together = statuses(steady() + [e for name in "abcd" for e in release(15, 20, name)], 0)
    assert sum(each.success.schedule for each in together.values()) < 1
    first, second = statuses(steady() + release(15, 25, "a") + release(15, 26, "b"), 0).values()
    assert first.success.schedule > 0.6 > 0.4 > second.success.schedule
    assert any("comes first" in reason.text and reason.effect < 0 for reason in second.reasons)


def test_a_team_that_is_seen_to_work_on_the_later_release_first_is_believed():
    events = steady() + release(60, 50, "a") + release(40, 60, "b")
    events += [issue(f"b-None-{n}", n + 0.5, "done", None, ("b",)) for n in range(25)]
    found = statuses(events, 25)
    assert found["b"].finish_p50 < day(55) < found["a"].finish_p50


@pytest.mark.parametrize("names", ["mm", "mn"], ids=["one id", "one name"])
def test_a_release_of_two_teams_finishes_with_the_slower(names):
    events = steady(a_day=3, team="web") + steady(a_day=0.5, team="db")
    events += release(20, 20, names[0], "web") + release(20, 20, names[1], "db")
    events = [each if type(each) is Issue else replace(each, name="2.0") for each in events]
    (found,) = statuses(events, 0).values()
    assert (found.open_issues, found.slowest_team) == (40, "db")
    assert days(found.finish_p50) > 30


def test_unfinished_milestones_teach_that_a_project_is_slow():
    def after(lingering):
        events = [
            e
            for n in range(8)
            for e in sprint("scope", 4, [1, 2, 3, 4][: 4 - lingering], -90 + n, name=f"s{n}")
        ]
        events += [issue(f"s{n}-3", -10, "doing", milestones=(f"s{n}",)) for n in range(8 * lingering)]
        return status(events + release(4, 30), 0)

    assert any("more time" in reason.text and reason.effect < 0 for reason in after(1).reasons)
    assert after(1).finish_p50 > after(0).finish_p50


def test_stuck_and_blocked_issues_are_named_longest_first():
    events = [
        *steady(),
        *release(2, 10),
        issue("old", -30, "doing", None, key="WEB-1", url="https://x.example/1"),
    ]
    events += [issue("held", -3, points=None, blocked=True), issue("new", -1, "doing", None)]
    found = status(events, 0.5)
    assert [(it.id, it.key, it.days, it.blocked) for it in found.stuck] == [
        ("old", "WEB-1", 30, False),
        ("held", None, 3, True),
    ]
    assert chance([*events, issue("old", -20, "todo", None)], 0.5) > found.success.schedule + 0.2


def test_a_steady_teams_chance_does_not_swing_within_a_day():
    events = steady() + release(20, 21) + [issue(f"m-None-{n}", n + 0.5, "done", None) for n in range(20)]
    chances = [chance(events, 10 + hour / 24) for hour in range(1, 24, 3)]
    assert max(chances) - min(chances) < 0.1


def test_an_overlapping_release_leaves_a_sprint_its_own_totals():
    events = sprint("commitment", 10, evenly(5, 5))
    assert status(events + sprint("scope", 40, [], days=60, name="release"), 5) == status(events, 5)


@goals
def test_budget_follows_cost_and_quality_follows_open_bugs(goal):
    def after(hours, bugs):
        events = sprint(goal, 10, [], budget_hours=100, max_open_bugs=2)
        events += [issue(f"m-{index}", index + 1, "done", spent_hours=hours) for index in range(5)]
        return status(events + [issue(n, 3, kind="bug") for n in range(bugs)], 5)

    assert after(5, 0).success.budget > 0.8 > 0.1 > after(17, 0).success.budget > 0
    assert 130 < after(17, 0).hours_p50 < after(17, 0).hours_p85 < 230
    assert after(5, 0).success.quality > 0.9 > 0.35 > after(5, 12).success.quality > 0


def test_when_and_how_many_agree_and_are_narrow_for_a_steady_team():
    project, delivery = project_of(steady()), forecaster()
    many = delivery.how_many(project, day(30).isoformat(), day(0))
    assert 20 <= many.p05 <= many.p15 <= many.p50 <= many.p85 <= many.p95 <= 38
    assert days(delivery.when(project, many.p50, day(0)).finish_p50) == pytest.approx(30, abs=1.5)
    assert delivery.when(project, 10**9, day(0)).finish_p50 is None


def test_a_project_that_has_finished_nothing_has_no_flow_and_its_first_load_is_no_pace():
    project = project_of([issue(n, 0, "done") for n in range(100)])
    assert forecaster().how_many(project, "2026-01-01", day(9)).p50 is None
    assert forecaster().when(project, 1, day(9)).finish_p85 is None


def test_the_burn_up_is_what_was_said_at_each_moment():
    events = earlier_sprints("scope", 10, 10, count=3) + sprint("scope", 10, evenly(6, 6))
    points = forecaster().burn_up(project_of(events, 6), "m", day(6))
    assert (points[0].time, points[-1].time, points[-1].done_points) == (day(0), day(6), 12)
    assert points[30].probability == chance(events, 3)


@goals
def test_the_track_record_scores_what_was_said(goal):
    events = sprint(goal, 10, evenly(10, 9))
    record = score(scorer(), project_of(events), 10).track_record
    said = [chance(events, at) for at in (0, 3, 5, 8)]
    assert record.brier == pytest.approx(sum((1 - each) ** 2 for each in said) / 4, abs=1e-4)
    assert (record.milestones, record.base_rate_brier) == (1, 0.25)
