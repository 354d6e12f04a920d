"""Random and senseless histories still get an answer that holds no error and no NaN."""

import math
from contextlib import suppress
from copy import copy
from random import Random

import msgspec
import pytest

from riskwarden.errors import InputError
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.queries import Change
from tests.support.milestones import day, issue, milestone, project_of, scorer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def odd_history(random):
    pick, span = random.choice, random.choice([0.01, 12, 400])

    def when():
        return pick([0, random.uniform(0, span), random.uniform(0, span)])

    events = [
        milestone(
            pick([None, when(), -9000]),
            pick([None, when(), when(), 900_000]),
            at=when(),
            name=pick("abc"),
            goal=pick([None, "commitment"]),
            closed=pick([None, None, day(when())]),
            budget_hours=pick([None, 0, 10]),
            max_open_bugs=pick([None, 0, 3]),
        )
        for _ in range(random.randint(1, 5))
    ]
    sizes = pick([[None], [0], [0, None, 3, -2], [1e12, 1]])
    for _ in range(random.randint(0, 40)):
        state, held = (
            pick(["todo", "todo", "doing", "done", "dropped"]),
            pick([(), ("a",), ("a",), ("b", "c")]),
        )
        fields = {
            "kind": pick([None, "bug"]),
            "spent_hours": pick([None, 0, 4]),
            "team": pick([None, "x", "y"]),
        }
        events.append(issue(random.randrange(12), when(), state, pick(sizes), held, **fields))
    return events, span * random.uniform(0, 2)


def numbers(value):
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers(each)
    elif isinstance(value, float):
        yield value


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_any_history_has_an_answer(first):
    scoring = scorer(Config())
    for seed in range(first, first + 50):
        events, at = odd_history(Random(seed))
        project = project_of([*events, issue("first", 0)], at)
        answers = [
            status := scoring.score([project], day(at))["web"],
            scoring.delivery.when(project, 3, day(at)),
        ]
        assert not status.errors, seed
        for key in status.milestones:
            for change in ({"target": 0.85}, {"drop_points": 2.5}, {"drop_points": -3}, {"days_later": 2}):
                with suppress(InputError):
                    answers.append(scoring.delivery.what_if(project, Change("web", key, **change), day(at)))
        assert all(map(math.isfinite, numbers(msgspec.to_builtins(answers)))), seed


def test_a_kept_status_is_what_a_fresh_score_gives_at_any_moment():
    random, kept = Random(0), scorer(Config())
    histories = [odd_history(Random(seed))[0] for seed in range(120)]
    projects, before = [Project(str(number)) for number in range(len(histories))], day(-1)
    for step in range(45):
        now = day(0.0003 * step**3 + random.random() * 0.0003)
        fresh = [Project(each.name) for each in projects]
        for project, again, events in zip(projects, fresh, histories, strict=True):
            for event in events:
                if before < event.time <= now:
                    project.apply(copy(event))
                if event.time <= now:
                    again.apply(copy(event))
        assert kept.score(projects, now, ["delivery"]) == scorer(Config()).score(
            fresh[::-1], now, ["delivery"]
        )
        before = now
