"""Outcomes and totals, against a plain recount of the rules on random histories."""

from datetime import datetime, timedelta
from itertools import pairwise
from random import Random
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.milestones import day, issue, milestone, status

STATES = ("todo", "doing", "done", "dropped")


def random_history(random):
    terms = {
        "goal": random.choice([None, "scope", "commitment"]),
        "budget_hours": 12,
        "max_open_bugs": random.randint(0, 1),
    }
    start, closed = random.choice([None, 1, 3]), random.choice([None, None, day(7), day(13)])
    versions = [
        milestone(start, 8, at=2, **terms),
        milestone(start, random.randint(5, 12), at=random.randint(3, 14), closed=closed, **terms),
    ]
    issues = []
    for key in range(random.randint(1, 5)):
        hours = 0
        for at in sorted(random.sample(range(13), random.randint(1, 5))):
            fields = {
                "points": random.choice([None, 1, 2, 5]),
                "milestones": random.choice([("m",), ("m",), ("m",), ("m", "n"), ("n",), None]),
                "kind": random.choice([None, "bug"]),
                "spent_hours": hours,
            }
            state = random.choice([*STATES, "done", "done"] if at >= 2 else STATES[:3])
            issues.append(issue(key, at, state, **fields))
            hours += random.randint(0, 4)
    return versions, issues


def is_member(version):
    return "m" in (version.milestones or ())


def held_at(issues, time):
    """The milestone's issues, and the weight of an unestimated one."""
    latest = {each.id: each for each in issues if each.time <= time}
    live = [each for each in latest.values() if each.state != "dropped"]
    return list(filter(is_member, live)), median([each.points for each in live if each.points] or [1])


def hours_by(issues, time):
    return sum(
        after.spent_hours - before.spent_hours
        for before, after in pairwise(issues)
        if before.id == after.id and after.time <= time and is_member(before)
    )


@given(st.integers(0, 10**9))
def test_a_status_follows_the_plain_rules(seed):
    random = Random(seed)
    versions, issues = random_history(random)
    events = random.sample(versions + issues, len(versions + issues))
    for at in (4, 7, 9, 15):
        found = status(events, at)
        terms = [each for each in versions if each.time <= day(at)][-1]
        sightings = [each.time for each in issues if is_member(each)]
        start = datetime.fromisoformat(terms.start) if terms.start else min([day(2), *sightings])
        due, closed = datetime.fromisoformat(terms.due), terms.closed or day(999)
        is_sprint = terms.goal == "commitment"
        deadline = closed if is_sprint and closed - due <= timedelta(days=2) else min(due, closed)
        until = min(day(at), deadline if is_sprint else closed)
        held, weight = held_at(issues, until)
        left = [each for each in held if each.state != "done"]
        spent = hours_by(issues, until)

        assert found.start == start
        assert (found.spent_hours or 0, found.open_issues) == (spent, len(left))
        assert found.open_bugs == sum(each.kind == "bug" for each in left)
        if all(each.points for each in issues):
            assert found.scope_points == sum(each.points for each in held)
            assert found.done_points == sum(each.points for each in held if each.state == "done")
        elif left and not is_sprint:
            assert found.scope_points == pytest.approx(sum(each.points or weight for each in held))
        if day(at) >= deadline:
            assert found.state == ("overdue" if left and not is_sprint and day(at) < closed else "finished")
        success = found.success
        if held and day(at) >= deadline and not is_sprint:
            at_deadline = [each for each in held_at(issues, deadline)[0] if each.state != "done"]
            assert success.quality == (sum(each.kind == "bug" for each in at_deadline) <= terms.max_open_bugs)
            assert success.schedule in ((0,) if left or at_deadline else (0, 1))
        if held and success.schedule is not None and spent:
            assert (success.budget == 0) == (spent > terms.budget_hours)
            assert (success.budget == 1) == (spent <= terms.budget_hours and found.state == "finished")
