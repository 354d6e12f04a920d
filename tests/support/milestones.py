"""Hand-made milestones for tests of the delivery forecasts. Days count from a Monday."""

from datetime import UTC, datetime, timedelta
from functools import cache

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.scorer import Scorer
from riskwarden.replay import fold_until
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.events import Issue, Milestone

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)
EVERY_DAY = Config(calendar=Calendar(weekends=()))
default_models = cache(Models)


def day(number):
    return MONDAY + timedelta(days=number)


def milestone(start=0, due=10, at=None, name="m", **fields):
    times = {
        key: day(value).isoformat() for key, value in (("start", start), ("due", due)) if value is not None
    }
    return Milestone("web", day(start if at is None else at), name, **times | fields)


def issue(name, at, state="todo", points=2, milestones=("m",), **fields):
    return Issue("web", day(at), str(name), state, points=points, milestones=milestones, **fields)


def sprint(goal, issues, finished, start=0, days=10, name="m", **fields):
    """Issues of two points each, of which one is done on each of the `finished` days after the start."""
    return [
        milestone(start, start + days, name=name, goal=goal, **fields),
        *(issue(f"{name}-{index}", start, milestones=(name,)) for index in range(issues)),
        *(
            issue(f"{name}-{index}", start + at, "done", milestones=(name,))
            for index, at in enumerate(finished)
        ),
    ]


def evenly(count, until):
    return [until * (index + 1) / count for index in range(count)]


def earlier_sprints(goal, issues, finished, count=8):
    """Ten-day sprints that end by day 0."""
    starts = range(-10 * count, 0, 10)
    return [
        event
        for start in starts
        for event in sprint(goal, issues, evenly(finished, 9.5), start, name=f"s{start}")
    ]


def scorer(config=EVERY_DAY):
    return Scorer(config, default_models())


def forecaster(config=EVERY_DAY):
    return scorer(config).delivery


def score(scorer, project, at):
    return scorer.score([project], day(at), ["delivery"])[project.name]


def project_of(events, at=1e5):
    return fold_until(events, day(at)).projects["web"]


def statuses(events, at, config=EVERY_DAY):
    return score(scorer(config), project_of(events, at), at).milestones


def status(events, at, config=EVERY_DAY):
    return statuses(events, at, config)["m"]


def chance(events, at, config=EVERY_DAY):
    return status(events, at, config).success.schedule
