"""What counts as success, and the figures beside it."""

from datetime import UTC, date, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import WorkingTime, datetimes, micros
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.events import Milestone
from riskwarden_schemas.status.milestones import Success
from tests.support.milestones import (
    chance,
    day,
    evenly,
    issue,
    milestone,
    project_of,
    score,
    scorer,
    sprint,
    status,
    statuses,
)


def test_a_scope_goal_takes_all_that_it_holds_at_the_end():
    events = [*sprint("scope", 2, [1, 2]), issue("late", 5)]
    assert chance(events, 10) == 0
    assert chance([*events, issue("late", 10, "done")], 11) == 1
    assert chance([*events, issue("late", 10.001, "done")], 11) == 0
    assert chance([*events, issue("late", 9, "dropped")], 11) == 1
    assert chance([*events, issue("late", 8.9, milestones=())], 11) == 1


def test_a_commitment_takes_as_many_points_as_it_held_at_the_start():
    events = [*sprint("commitment", 2, [1]), issue("unfinished", 6)]
    assert (status(events, 7).target_points, chance(events, 10)) == (4, 0)
    assert chance([*events, issue("other", 6, "done")], 10) == 1


@pytest.mark.parametrize("change", [{"state": "dropped"}, {"milestones": ()}, {"state": "done", "points": 1}])
def test_a_sprint_that_finished_all_that_it_held_has_met_its_goal(change):
    assert chance([*sprint("commitment", 2, [1]), issue("m-1", 2, **change)], 10) == 1


@pytest.mark.parametrize("goal", ["scope", "commitment"])
@pytest.mark.parametrize("closed", [None, 9.6, 10])
def test_work_that_is_rolled_over_on_the_last_day_was_not_delivered(goal, closed):
    events = [*sprint(goal, 2, [1]), issue("m-1", 9.5, milestones=("next",))]
    events += [milestone(at=closed, closed=day(closed), goal=goal)] if closed else []
    assert chance(events, 11) == 0
    assert chance([*events, issue("m-1", 9.51), issue("m-1", 9.52, "done")], 11) == 1


@pytest.mark.parametrize(("closed", "met"), [(7.5, True), (9.5, False), (None, False)])
def test_work_counts_until_a_sprint_is_closed_if_that_is_within_two_working_days(closed, met):
    events = sprint("commitment", 2, [1, 7.4], days=4.5)
    events += [milestone(due=4.5, at=closed, closed=day(closed), goal="commitment")] if closed else []
    assert chance(events, 20, Config()) == met


def test_a_sprint_that_is_first_sent_midway_commits_to_what_it_then_holds():
    events = [
        milestone(at=5, goal="commitment"),
        *(issue(n, 5 + n / 1000, "done" if n < 6 else "todo") for n in range(10)),
    ]
    found = status(events, 6)
    assert (found.done_points, found.target_points) == (12, 20)
    assert 0.05 < found.success.schedule < 0.95


def test_a_late_release_is_overdue_until_it_is_finished_or_forgotten():
    events = sprint("scope", 10, evenly(6, 9))
    late = status(events, 12)
    assert (late.state, late.success.schedule, late.success.overall) == ("overdue", 0, 0)
    assert day(12) < late.finish_p15 < late.finish_p50 < late.finish_p85
    assert [status(events, at).state for at in (99, 101)] == ["overdue", "dormant"]
    assert status(events, 400).finish_p50 is None
    assert status([*events, issue("m-9", 200, "doing")], 201).state == "overdue"
    assert status([*events, issue("m-9", 200, rank="1")], 201).state == "dormant"
    done = status(events + [issue(f"m-{n}", 15, "done") for n in range(6, 10)], 16)
    assert (done.state, done.finished, done.success.schedule, done.done_points) == (
        "finished",
        day(15),
        0,
        20,
    )
    assert status([*events, milestone(at=13, closed=day(13))], 14).finished == day(13)


def test_a_milestone_that_is_due_in_the_future_is_never_dormant():
    assert status(sprint("scope", 3, [], days=400), 300).state == "active"


def test_a_scope_goals_budget_is_judged_on_all_its_work():
    events = [*sprint("scope", 2, [], budget_hours=10), issue("m-0", 5, "done", spent_hours=6)]
    assert 0 < status(events, 11).success.budget < 0.6
    assert status([*events, issue("m-1", 12, "done", spent_hours=6)], 13).success.budget == 0


def test_a_due_date_before_the_start_is_a_data_finding():
    project = project_of([milestone(5, 2, at=0), issue("a", 0)])
    assert [each.code for each in score(scorer(), project, 1).data_findings] == ["due-before-start"]


def test_an_outcome_is_certain_only_at_the_end():
    events = sprint("scope", 2, [1, 2])
    assert 0.98 < chance(events, 3) < chance(events, 9.999) < 1
    assert 0 < chance(sprint("scope", 50, []), 9.9999) < 0.01
    assert chance([*events, issue("m-0", 9, "todo")], 10) == 0


def test_closing_ends_a_milestone_but_never_extends_it():
    events = sprint("scope", 2, [1, 6])
    assert chance([*events, milestone(at=5, closed=day(5))], 7) == 0
    assert chance([*events, milestone(at=7, closed=day(7))], 7) == 1
    assert chance([*sprint("scope", 1, [11]), milestone(at=12, closed=day(12))], 12) == 0


@pytest.mark.parametrize(("zone", "ends"), [("UTC", 5), ("America/New_York", 5 + 5 / 24)])
def test_a_date_ends_with_that_day(zone, ends):
    config = Config(calendar=Calendar(timezone=zone))
    events = [Milestone("web", day(0), "m", due="2025-03-07"), issue("a", 0)]
    assert status(events, ends - 0.001, config).state == "active"
    assert chance([*events, issue("a", ends - 0.001, "done")], 6, config) == 1
    assert chance([*events, issue("a", ends, "done")], 6, config) == 0


def test_a_moved_due_date_reopens_a_missed_milestone():
    events = [*sprint("scope", 4, [2, 4, 6, 13]), milestone(due=15, at=11)]
    assert chance(events, 10.5) == 0
    assert 0 < chance(events, 12) < 1
    assert chance(events, 15) == 1


def test_the_start_defaults_to_the_first_sighting():
    events = [milestone(None, at=3), issue("a", 4)]
    assert status(events, 5).start == day(3)
    assert status([*events, issue("b", 1)], 5).start == day(1)


@pytest.mark.parametrize(
    "events",
    [
        [milestone(due=None), issue("a", 0)],
        [milestone()],
        [milestone(), issue("a", 0), issue("a", 1, "dropped")],
        [milestone(goal="commitment")],
    ],
)
@pytest.mark.parametrize("at", [5, 20])
def test_no_due_date_or_nothing_to_deliver_is_unknown(events, at):
    assert status(events, at).success == Success()


def test_a_dropped_milestone_is_not_listed():
    assert statuses([*sprint("scope", 2, []), milestone(at=3, dropped=True)], 5) == {}


def test_an_unestimated_issue_weighs_the_median_at_the_time():
    others = [issue(points, 2, points=points, milestones=None) for points in (1, 5, 40)]
    events = [milestone(), issue("a", 0, points=None), *others]
    assert [status(events, at).scope_points for at in (1, 3)] == [1, 5]


def test_a_falling_median_does_not_fail_a_commitment_that_is_all_done():
    events = [
        milestone(goal="commitment"),
        issue("a", 0, points=None),
        issue("x", 0, points=8, milestones=None),
    ]
    events += [issue("x", 1, points=1, milestones=None), issue("a", 2, "done", points=None)]
    assert chance(events, 10) == 1


def test_indices():
    events = [*sprint("scope", 9, [], budget_hours=100), issue("m-0", 2, "done", spent_hours=20)]
    found = status([*events, issue("bug", 3, kind="bug")], 5)
    assert (found.spi, found.cpi, found.defect_rate, found.open_bugs) == (0.2, 0.5, 0.5, 1)
    at_start = status(events, 0)
    assert (at_start.spi, at_start.cpi, at_start.defect_rate, at_start.spent_hours) == (None,) * 4


def test_hours_from_before_the_start_are_not_charged():
    events = [
        milestone(budget_hours=10),
        issue("a", 0, spent_hours=50),
        issue("a", 3, "done", spent_hours=60),
    ]
    assert status(events, 10).spent_hours == 10
    assert status(events, 10).success == Success(1, 1, None, 1)


def test_budget_and_quality_outcomes():
    events = sprint("commitment", 1, [], budget_hours=10, max_open_bugs=0)
    assert status([*events, issue("m-0", 1, "done")], 10).success == Success(1, None, 1, None)
    events += [issue("m-0", 1, "done", spent_hours=11), issue("bug", 2, kind="bug")]
    assert status(events, 10).success == Success(1, 0, 0, 0)
    overspent = status(events, 5).success
    assert overspent.budget == overspent.overall == 0 < overspent.quality


def test_a_budget_is_unknown_once_work_is_under_way_with_no_hours_reported():
    events = sprint("scope", 10, evenly(10, 9), budget_hours=100)
    assert 0.3 < status(events, 0).success.budget < 0.8
    for history, at in ((events, 1), (events, 9.5), (sprint("scope", 10, [], budget_hours=100), 5)):
        success = status(history, at).success
        assert success.schedule and (success.budget, success.overall) == (None, None)
    assert status([*events, issue("m-9", 1, "doing", spent_hours=0)], 5).success.budget is None
    assert status([*events, issue("m-9", 1, "doing", spent_hours=1)], 5).success.budget > 0.9


def test_only_working_days_count():
    events = sprint("scope", 10, evenly(3, 4), days=14)
    assert chance(events, 5, Config()) == chance(events, 7, Config()) > chance(events, 8, Config())
    holidays = Config(calendar=Calendar(holidays=(date(2025, 3, 12), date(2025, 3, 13))))
    assert status(events, 7, holidays).progress == 5 / 8
    assert chance(events, 7, holidays) < chance(events, 7, Config())


def test_a_milestone_within_a_weekend_runs_on_calendar_time():
    assert status(sprint("scope", 2, [], start=5, days=2), 6, Config()).progress == 0.5


@pytest.mark.parametrize(
    ("start", "due"),
    [("0001-01-01", "9999-12-31"), ("2025-03-09", "2025-03-01"), ("9999-12-30", "9999-12-31T23:59:59-12:00")],
)
def test_odd_dates_give_a_probability(start, due):
    config = Config(calendar=Calendar(timezone="Pacific/Auckland"))
    assert 0 <= chance([Milestone("web", day(0), "m", start, due), issue("a", -9)], 1, config) < 1


@given(
    st.sets(st.sampled_from(("monday", "friday", "saturday", "sunday"))),
    st.lists(st.integers(0, 30), max_size=12),
    st.integers(1, 30 * 24),
)
def test_working_time_equals_a_count_of_hours(weekends, holidays, hours):
    days_off = tuple(day(number).date() for number in holidays)
    calendar = WorkingTime(Calendar(tuple(weekends), days_off))
    hourly = [day(0) + timedelta(hours=hour) for hour in range(hours)]
    worked = [time for time in hourly if f"{time:%A}".lower() not in weekends and time.date() not in days_off]
    start, end = calendar.position(np.array([[micros(day(0))], [micros(day(hours / 24))]]))
    assert (end - start).item() == pytest.approx(len(worked) / 24, abs=1e-6)
    if worked:
        assert datetimes(calendar.time(end)) == [worked[-1] + timedelta(hours=1)]


@pytest.mark.parametrize(
    "name", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]
)
def test_working_time_follows_the_clock_on_the_wall(name):
    zone, calendar = ZoneInfo(name), WorkingTime(Calendar((), timezone=name))
    moments = [day(0) + timedelta(minutes=37 * step) for step in range(15_000)]
    local = [each.astimezone(zone) for each in moments]
    positions = calendar.position(np.array(list(map(micros, moments))))
    assert positions == pytest.approx(
        [it.toordinal() - 1 + (it.hour + it.minute / 60) / 24 for it in local], abs=1e-7
    )
    # A time that the wall shows twice is reached at the first.
    assert datetimes(calendar.time(positions)) == [each.replace(fold=0).astimezone(UTC) for each in local]


def test_an_unknown_zone_is_named():
    with pytest.raises(InputError, match=r"calendar\.timezone: 'Mars/Olympus'"):
        WorkingTime(Calendar(timezone="Mars/Olympus"))
