"""Outcomes and totals, against a plain recount of the rules on random histories."""

from datetime import datetime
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
        end = min(filter(None, [datetime.fromisoformat(terms.due), terms.closed]))
        (first, first_weight), (held, weight) = held_at(issues, start), held_at(issues, min(end, day(at)))
        if terms.goal == "commitment" and not all(each.points for each in first):
            weight = max(weight, first_weight)
        done = sum(each.points or weight for each in held if each.state == "done")
        target = sum(each.points or weight for each in held)
        if terms.goal == "commitment":
            target = sum(each.points or first_weight for each in first)
        spent = hours_by(issues, min(end, day(at)))
        bugs = sum(each.kind == "bug" and each.state != "done" for each in held)

        assert (found.start, found.state == "finished") == (start, end <= day(at))
        assert (found.target_points, found.done_points) == pytest.approx((target, done))
        assert (found.spent_hours or 0, found.open_bugs) == (spent, bugs)
        success = found.success
        if not target:
            assert (success.schedule, success.budget, success.quality, success.overall) == (None,) * 4
        elif end <= day(at):
            assert (success.schedule, success.quality) == (done >= target, bugs <= terms.max_open_bugs)
            assert success.budget == (None if found.spent_hours is None else spent <= terms.budget_hours)
        else:
            assert 0 < success.schedule < 1 and 0 < success.quality < 1
            assert (success.budget == 0) == (spent > terms.budget_hours)
