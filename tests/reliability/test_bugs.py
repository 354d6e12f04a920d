import numpy as np
import pytest

from riskwarden.forecasts.scorer import Scorer
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Issue, Milestone
from tests.support.reliability import DAY, at, bug, forecaster_with, project_of, scored

TIMES = np.random.default_rng(0).exponential(DAY, 60).cumsum().round().tolist()
BUGS = [bug(number, time) for number, time in enumerate(TIMES)]


def status(events, now=0):
    return scored(events, now)[1]["bugs"]


def test_only_standing_bugs_are_failures():
    events = [
        bug("open", 0),
        bug("fixed", 10, "done"),
        bug("duplicate", 20),
        bug("duplicate", 20, "dropped", changed=30),
        bug("wish", 40),
        Issue("p", at(50), "wish", "todo", "task"),
    ]
    assert status(events).failures == 2


def test_a_report_is_dated_by_created_or_else_by_its_first_event():
    undated = [Issue("p", at(time), "a", "todo", "bug") for time in (100, 900)]
    assert status(undated, now=1000).quiet_seconds == 900
    assert status([bug("a", 30, changed=900)], now=1000).quiet_seconds == 970


def test_quiet_time_is_evidence():
    forecaster, project = forecaster_with(), project_of(BUGS)
    soon, later = (forecaster.score([project], at(TIMES[-1] + wait))[0][1]["bugs"] for wait in (0, 60 * DAY))
    assert later.next_failure.p50 > 10 * soon.next_failure.p50
    assert later.mission_reliability > 0.9 > soon.mission_reliability


@pytest.mark.parametrize("spacing", [0, 0.5])
def test_a_bulk_import_alone_gives_no_forecast(spacing):
    imported = status([bug(number, number * spacing) for number in range(500)], now=DAY)
    assert (imported.failures, imported.next_failure, imported.intensity) == (500, None, None)
    assert "too little evidence" in imported.note


def test_a_bulk_import_weighs_as_one_report():
    now = TIMES[-1] + 100
    bulk = [bug(f"imported-{number}", now) for number in range(300)]
    with_bulk, with_one = status(BUGS + bulk), status(BUGS + bulk[:1])
    assert with_bulk.failures == 360
    assert (with_bulk.next_failure, with_bulk.trend) == (with_one.next_failure, with_one.trend)


def test_reports_dated_by_the_day_keep_their_rate():
    days = np.random.default_rng(1).exponential(1 / 4, 400).cumsum().astype(int)
    daily = status([bug(number, day * DAY) for number, day in enumerate(days)], now=(days[-1] + 0.5) * DAY)
    assert daily.intensity * DAY == pytest.approx(4, rel=0.3)


def test_reports_that_will_be_dropped_do_not_inflate_the_recent_rate():
    """Eight reports a day, of which every second one is dropped after two months."""
    times = np.arange(3200) * DAY / 8
    events = [bug(number, time) for number, time in enumerate(times)]
    events += [
        bug(number, time, "dropped", changed=time + 60 * DAY)
        for number, time in enumerate(times)
        if number % 2 and time + 60 * DAY <= times[-1]
    ]
    result = status(events)
    assert result.intensity * DAY == pytest.approx(4, rel=0.15)
    assert result.further_failures.p50 == pytest.approx(56, rel=0.15)


def test_reports_dropped_at_once_change_nothing():
    noise = [bug(f"spam-{number}", time - 5, "dropped") for number, time in enumerate(TIMES)]
    assert status(BUGS + noise) == status(BUGS)


@pytest.mark.parametrize(("days", "has_release"), [(60, False), (20, True)])
def test_a_silent_tracker_gives_no_good_news_of_bugs(days, has_release):
    now, scorer = at(TIMES[-1] + days * DAY), Scorer.from_config(Config())
    release = [
        Milestone("p", at(0), "r", start=at(0).isoformat(), due="2099-01-01"),
        Issue("p", at(0), "work", "doing", milestones=("r",)),
    ]
    events = BUGS + release * has_release
    silent, heard = (
        scorer.score([project_of(each)], now)["p"].reliability["bugs"]
        for each in (events, [*events, Issue("p", now, "task", "todo")])
    )
    assert heard.trend == "improving" and heard.mtbf
    assert (silent.trend, silent.laplace, silent.mtbf, silent.next_failure) == (None,) * 4
    assert silent.failures == 60 and "silent" in silent.note
