"""The backlog's totals against a plain recount, in any order of arrival."""

from bisect import bisect_right
from copy import copy
from math import inf, isnan
from statistics import median
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.forecasts.delivery.calendar import micros
from riskwarden.forecasts.delivery.ledgers import Ledgers
from riskwarden.state.backlog import Backlog
from riskwarden.state.issue_versions import MOST_OLD_VERSIONS
from riskwarden.state.ledger import OFFSETS
from riskwarden_schemas.events import Issue, Worklog
from tests.support.milestones import day, issue

STATES = ("todo", "doing", "done", "dropped")
SECOND = 1 / 86400


def worklog(key, at, hours):
    return Worklog("web", day(at), key, "a", hours)


def issues(**fields):
    return st.builds(
        issue,
        st.sampled_from("abc"),
        st.integers(0, 8),
        st.sampled_from(STATES),
        st.sampled_from((None, 0, 1, 2.5, 8)),
        st.sampled_from((None, (), ("m",), ("m",), ("n",), ("n", "m"), ("m", "m"))),
        kind=st.sampled_from((None, "bug")),
        team=st.sampled_from((None, None, "db")),
        spent_hours=st.sampled_from((None, 0, 1, 7.5)),
        **fields,
    )


WORKLOGS = st.builds(worklog, st.sampled_from("xy"), st.integers(0, 8), st.sampled_from((0, 1, 3)))
EVENTS = st.lists(issues(partial=st.booleans()) | WORKLOGS, max_size=25)


def folded(events, settle_every=1000):
    backlog = Backlog()
    for count, event in enumerate(events):
        (backlog.add_issue if type(event) is Issue else backlog.add_worklog)(copy(event))
        if count % settle_every == 0:
            backlog.settle()
            backlog.estimates.settle()
            backlog.ledgers["m"].settle()
    backlog.settle()
    return backlog


def read(ledger, at):
    found = Ledgers([ledger]).at(np.array([0]), np.array([micros(day(at))]))
    return SimpleNamespace(**{field: getattr(found, field).item() for field in OFFSETS})


def totals(backlog, at, milestone="m"):
    return read(backlog.ledgers[milestone], at)


def median_estimate(backlog, at):
    estimates = backlog.estimates.settle()
    steps = bisect_right(estimates.times, day(at).timestamp())
    return estimates.medians[steps - 1] if steps and not isnan(estimates.medians[steps - 1]) else None


def view(backlog, days=range(9)):
    past = [(totals(backlog, at), totals(backlog, at, "n"), median_estimate(backlog, at)) for at in days]
    done = [read(backlog.throughput, at) for at in days]
    return backlog.counts(), past, done, sorted(backlog.open_issues)


def moved_out(versions):
    last = max((index for index, each in enumerate(versions) if "m" in (each.milestones or ())), default=99)
    leaving = versions[last : last + 2]
    return len(leaving) == 2 and all(each.state in ("todo", "doing") for each in leaving)


def hours(events, milestone="m"):
    found = totals(folded(events), 100, milestone)
    return found.opening_hours + found.added_hours


@given(EVENTS, st.randoms(), st.integers(1, 5))
def test_order_repeats_and_storage_change_nothing(events, random, settle_every):
    expected = folded(sorted(events, key=lambda event: event.time))
    shuffled = folded(random.sample(events * 2, 2 * len(events)), settle_every)
    assert shuffled.issues == expected.issues
    assert view(shuffled) == view(expected) == view(folded(shuffled.records()))


@given(EVENTS, st.integers(0, 8))
def test_totals_equal_a_recount(events, at):
    backlog = folded(events, 3)
    known = [[each for each in versions if each.time <= day(at)] for versions in backlog.issues.values()]
    live = [versions[-1] for versions in known if versions and versions[-1].state != "dropped"]
    held = [each for each in live if "m" in (each.milestones or ())]
    found = totals(backlog, at)
    assert found.open_points + found.done_points == sum(each.points or 0 for each in held)
    assert found.done_points == sum(each.points or 0 for each in held if each.state == "done")
    assert found.open_unestimated + found.done_unestimated == sum(each.points is None for each in held)
    assert found.open_bugs == sum(each.kind == "bug" and each.state != "done" for each in held)
    assert found.done_hours == sum(each.spent_hours or 0 for each in held if each.state == "done")
    assert found.moved_issues == sum(map(moved_out, known))
    ever_done = sum(any(each.state == "done" for each in versions) for versions in known)
    assert read(backlog.throughput, at).done_issues == ever_done
    teams = backlog.ledgers["m"].teams()
    assert {each.team for each in held} <= teams.keys()
    for name, ledger in teams.items():
        part = read(ledger, at)
        assert part.open_issues + part.done_issues == sum(each.team == name for each in held)
    estimates = [each.points for each in live if each.points is not None]
    assert median_estimate(backlog, at) == (median(estimates) if estimates else None)
    last_states = [versions[-1].state for versions in backlog.issues.values()]
    assert [getattr(backlog.counts(), state) for state in STATES] == [last_states.count(s) for s in STATES]


@given(EVENTS, st.integers(0, 8))
def test_ageing_keeps_every_total_and_a_re_import_changes_none(events, cutoff):
    backlog = folded(events)
    before = view(backlog)
    backlog.age(day(cutoff))
    assert view(backlog) == before
    assert view(folded(backlog.records())) == before
    assert view(folded([*backlog.records(), *events])) == before


def test_ageing_drops_the_versions_that_changed_nothing_and_bounds_the_rest():
    backlog = folded([issue("a", at, "todo" if at < 40 else "done", rank=str(at)) for at in range(100)])
    backlog.age(day(200))
    assert [each.time for each in backlog.issues["a"]] == [day(0), day(40), day(99)]
    flipping = folded([issue("a", at, STATES[at % 2]) for at in range(1000)])
    flipping.age(day(2000))
    assert len(flipping.issues["a"]) == MOST_OLD_VERSIONS + 2


def test_a_long_ledger_takes_late_events():
    events = [issue(index, index, points=1) for index in range(200)]
    backlog = folded(events[100:])
    assert totals(backlog, 150).open_points == 51
    for event in events[:100]:
        backlog.add_issue(event)
    assert [totals(backlog, at).open_points for at in range(200)] == list(range(1, 201))


def test_a_partial_event_keeps_the_fields_of_a_version_that_arrives_later():
    backlog = folded(
        [issue("a", 2, "done", None, None, partial=True), issue("a", 1, points=5, kind="bug")], 1
    )
    assert backlog.issues["a"][-1] == issue("a", 2, "done", points=5, kind="bug")


def test_a_milestone_is_charged_the_growth_while_the_issue_is_a_member():
    events = [
        issue("a", 0, milestones=(), spent_hours=4),
        issue("a", 1, spent_hours=4),
        issue("a", 2, spent_hours=10),
        issue("a", 3),
        issue("a", 4, milestones=("n",), spent_hours=11),
        issue("a", 5, milestones=("n",), spent_hours=16),
    ]
    assert (hours(events), hours(events, "n")) == (7, 5)


@pytest.mark.parametrize("lag", [-1, 0, 1])
def test_a_worklog_and_the_update_that_includes_it_count_once(lag):
    events = [issue("a", 0, spent_hours=0), issue("a", 1, spent_hours=3), worklog("x", 1 + lag * SECOND, 3)]
    assert hours(events) == 3
    assert hours([*events, worklog("y", 2, 2)]) == 5
    assert hours([*events, worklog("y", 2, 2), worklog("x", 3, 0)]) == 2


def test_huge_and_negative_estimates_stay_in_their_own_total():
    found = totals(
        folded([*(issue(index, 0, points=1e12) for index in range(99)), issue("a", 0, points=-3)]), 0
    )
    assert (found.open_points, found.done_points, found.open_issues) == (99e12, 0, 100)


def test_it_tells_how_far_back_its_changes_reach():
    backlog = folded([issue("a", 5)])
    revision = backlog.revision
    assert backlog.unchanged_before(revision) == inf
    for at in (7, 3, 9):
        backlog.add_issue(issue("a", at, "done"))
        backlog.settle()
    assert backlog.unchanged_before(revision) == day(3).timestamp()
    assert backlog.unchanged_before(revision - 100) == -inf
