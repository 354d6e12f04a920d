"""What must hold for any history, tried on simulated teams with some disorder added."""

from copy import copy
from datetime import timedelta
from random import Random

import numpy as np
import pytest
from msgspec.structs import astuple, replace

from riskwarden.forecasts.delivery.backtest.finishes import past_finishes
from riskwarden.forecasts.delivery.calendar import micros
from riskwarden.forecasts.delivery.flow import Flows
from riskwarden.replay import fold_until
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.events import Issue, Milestone
from riskwarden_schemas.queries import Change
from riskwarden_trainers.delivery.simulation import simulate_teams
from tests.support.milestones import scorer

seeds = pytest.mark.parametrize("seed", range(24))
CONFIG = Config(calendar=Calendar(timezone="America/New_York"))
METHODS = ["delivery"]


def history(seed):
    """Events in order, a moment among them, and the random numbers to go on with."""
    random = Random(seed)
    events = next(simulate_teams(1, seed, sprints=seed % 3 == 0))
    teams = random.choice([[None], [None], ["web", "db", None]])
    for event in list(events):
        if type(event) is Issue:
            event.team = teams[int(event.id[1:]) % len(teams)]
            if event.milestones and random.random() < 0.03:
                change = random.choice(
                    [{"state": "doing"}, {"milestones": ()}, {"points": event.points and 4}, {"rank": "1"}]
                )
                events.append(
                    replace(event, time=event.time + timedelta(days=random.uniform(0, 9)), **change)
                )
        elif random.random() < 0.3:
            closed = event.time + timedelta(days=random.uniform(5, 40))
            events.append(replace(event, time=closed, closed=closed))
    events.sort(key=lambda event: event.time)
    first = next(each.time for each in events if type(each) is Milestone)
    return events, first + (events[-1].time - first) * random.random(), random


def project_at(events, at):
    (project,) = fold_until([copy(each) for each in events], at).projects.values()
    return project


def score(project, at, scoring=None):
    status = (scoring or scorer(CONFIG)).score([project], at, METHODS)[project.name]
    assert not status.errors
    return status


@seeds
def test_a_backtest_row_is_what_the_agent_would_have_said(seed):
    events, at, _ = history(seed)
    delivery, whole = scorer(CONFIG).delivery, project_at(events, events[-1].time)
    said = score(project_at(events, at), at).milestones
    histories, time = delivery.histories([whole]), np.array([micros(at)])
    every, until = histories.by_start, np.array([micros(events[-1].time)])
    trials = past_finishes(delivery.predictor, histories, every, time.repeat(len(every)), until)
    assert {each.row.milestone for each in trials.values()} == set(said)
    for row, *_ in trials.values():
        it = said[row.milestone]
        expected = it.finish_p15, it.finish_p50, it.finish_p85, it.hours_p50, it.hours_p85, it.success.budget
        assert astuple(row)[3:9] == expected
    flow = Flows(delivery.predictor.networks.flow, histories, np.array([0]), time)
    assert flow.when(9) == delivery.when(project_at(events, at), 9, at)


@seeds
def test_dates_hours_and_chances_never_contradict_each_other(seed):
    events, at, _ = history(seed)
    for key, found in score(project_at(events, at), at).milestones.items():
        if found.finish_curve is None:
            continue
        schedule, budget, quality, overall = astuple(found.success)
        assert at < found.finish_p15 <= found.finish_p50 <= found.finish_p85
        assert found.finish_curve.times == sorted(found.finish_curve.times)
        assert found.finish_curve.chances == sorted(found.finish_curve.chances)
        assert overall is None or overall <= min(it for it in (schedule, budget, quality) if it is not None)
        for finish, level in ((found.finish_p15, 0.15), (found.finish_p50, 0.5), (found.finish_p85, 0.85)):
            assert found.due is None or (finish <= found.due) == (schedule >= level)
        if budget is not None:
            limit = next(it.budget_hours for it in events if it.id == key)
            assert (found.hours_p50 <= limit, found.hours_p85 <= limit) == (budget >= 0.5, budget >= 0.85)


@seeds
def test_dropping_work_never_lowers_a_chance_and_the_tracker_agrees(seed):
    events, at, random = history(seed)
    project = project_at(events, at)
    delivery = scorer(CONFIG).delivery
    for key, before in score(project, at).milestones.items():
        held = [it for it in project.backlog.open_issues.values() if key in it.milestones]
        if before.finish_curve is None or before.state == "dormant" or len(held) < 2:
            continue
        dropped = random.sample(held, random.randint(1, len(held) - (not before.done_points)))
        after = delivery.what_if(
            project, Change("", key, drop_issues=",".join(it.id for it in dropped)), at
        ).after
        for was, now in zip(astuple(before.success), astuple(after.success), strict=True):
            assert was is None or now is None or now >= was
        done = [replace(it, time=at, state="dropped") for it in dropped]
        assert replace(score(project_at(events + done, at), at).milestones[key], rescue=None) == after


@seeds
def test_caches_late_events_and_ageing_change_no_status(seed):
    events, at, random = history(seed)
    events = [each for each in events if each.time <= at]
    project, scoring = Project(events[0].project), scorer(CONFIG)
    lateness = [random.uniform(0, 200) * (random.random() < 0.05) for _ in events]
    for index in sorted(range(len(events)), key=lambda index: index + lateness[index]):
        project.apply(copy(events[index]))
        if random.random() < 10 / len(events) or type(events[index]) is Milestone:
            score(project, events[index].time, scoring)
    whole = project_at(events, at)
    assert score(project, at, scoring) == score(whole, at)
    scoring.age(project, at - timedelta(days=random.choice((0, 3, 30))))
    for days in (0, 0.3, 4, 200):
        later = at + timedelta(days=days)
        assert score(project, later, scoring) == score(whole, later)


def test_a_batch_changes_no_status_and_an_unchanged_status_is_the_same_object():
    teams = [*simulate_teams(20, 5, sprints=False), *simulate_teams(20, 6, sprints=True)]
    at = teams[0][0].time + timedelta(days=47)
    projects, scoring = [project_at(events, at) for events in teams], scorer(CONFIG)
    for number, project in enumerate(projects):
        project.name = str(number)
    together = scoring.score(projects, at, METHODS)
    assert list(together.values()) == [score(project, at) for project in projects]
    for before, after in zip(together.values(), scoring.score(projects, at, METHODS).values(), strict=True):
        assert all(after.milestones[name] is before.milestones[name] for name in before.milestones)
