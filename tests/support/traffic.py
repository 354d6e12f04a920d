"""Seeded, mixed events for any number of simulated projects, and the status that they should give."""

import random
from datetime import UTC, datetime, timedelta

import msgspec

from riskwarden.codec import decode_event
from riskwarden.forecasts.scorer import Scorer
from riskwarden.replay import fold_until
from riskwarden.signals.thresholds import Thresholds
from riskwarden.signals.verdict import conclude
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.plans import PlanStatus

SPRINT = timedelta(days=14)
GRAVE = {"name": "grave", "when": {"signal": "risk_level", "risk": "grave-*", "at_least": "IV"}}
_FIRST_SPRINT = datetime(2024, 1, 1, tzinfo=UTC)
_NEXT_STATE = {"todo": "doing", "doing": "done"}


def line(type, project, time=None, **fields):
    return msgspec.json.encode(
        {"type": type, "project": project, "time": time or datetime.now(UTC), **fields}
    )


def grave_risk(project, risk, time=None):
    return line("assessment", project, time, risk=risk, expert="a", probability={"5": 1}, severity={"E": 1})


class _Team:
    def __init__(self, name):
        self.name, self.sprint, self.count, self.open = name, None, 0, []


class Traffic:
    """About 70% issue changes, 20% test runs, 5% failures and 5% assessments, in two-week sprints."""

    def __init__(self, seed, projects):
        self._random = random.Random(seed)
        self._teams = [_Team(f"project-{number}") for number in range(projects)]

    def history(self, count, days=40):
        """Projects and lines, evenly spread over the days up to now."""
        end, step = datetime.now(UTC), timedelta(days=days) / count
        return (self.event(end - step * left) for left in range(count, 0, -1))

    def event(self, time=None):
        team, time = self._random.choice(self._teams), time or datetime.now(UTC)
        team.count += 1
        kind, fields = self._change(team, time)
        return team.name, line(kind, team.name, time, **fields)

    def _change(self, team, time):
        chance, sprint = self._random, (time - _FIRST_SPRINT) // SPRINT
        if sprint != team.sprint:
            team.sprint, start = sprint, _FIRST_SPRINT + sprint * SPRINT
            return "milestone", {"id": f"s{sprint}", "start": start, "due": start + SPRINT}
        draw = chance.random()
        if draw < 0.2:
            failed = [f"tests.test_{chance.randrange(20)}"] * (chance.random() < 0.1)
            return "test_run", {
                "id": f"r{team.count}",
                "seconds": chance.randint(60, 900),
                "failed": failed,
                "passed": 400,
            }
        if draw < 0.25:
            return "failure", {"id": f"f{team.count}", "interval": round(chance.expovariate(1 / 3000), 1)}
        if draw < 0.3:
            masses = {"probability": {chance.choice("123"): 0.8}, "severity": {chance.choice("ABC"): 0.7}}
            return "assessment", {
                "risk": f"R{chance.randrange(4)}",
                "expert": f"e{chance.randrange(3)}",
                **masses,
            }
        if draw < 0.56 or not team.open:
            kind = "bug" if chance.random() < 0.3 else "task"
            issue = {
                "id": f"i{team.count}",
                "state": "todo",
                "kind": kind,
                "points": chance.choice((1, 2, 3, 5)),
            }
        else:
            issue = team.open.pop(chance.randrange(len(team.open)))
            issue = issue | {"state": _NEXT_STATE[issue["state"]]}
        if issue["state"] != "done":
            team.open.append(issue)
        return "issue", issue | {"milestones": [f"s{sprint}"]}


def assert_as_replayed(statuses, lines, config=None):
    """`statuses` is an agent's `projects`. Each must be what a replay gives at its own `time`."""
    projects = fold_until(events_of(lines), datetime.now(UTC)).projects
    scorer, thresholds = Scorer.from_config(config or Config()), Thresholds.of(config or Config())
    assert sorted(statuses) == sorted(projects)
    for name, status in msgspec.json.decode(msgspec.json.encode(dict(statuses))).items():
        replayed = scorer.score([projects[name]], datetime.fromisoformat(status["time"]))[name]
        # The plans depend on when things were seen, so they are taken as given.
        replayed = conclude(replayed, msgspec.convert(status["plans"], list[PlanStatus]), thresholds)
        expected = msgspec.json.decode(msgspec.json.encode(replayed))
        assert not (found := list(_differences(name, status, expected))), found[:5]
    return True


def _differences(path, left, right):
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left.keys() | right.keys():
            yield from _differences(f"{path}.{key}", left.get(key), right.get(key))
    elif left != right:
        yield path, left, right


def events_of(lines):
    latest = datetime.now(UTC)
    return [decode_event(each, latest) for each in lines]


def history_lines(count, projects, seed=1, days=40):
    return [each for _, each in Traffic(seed, projects).history(count, days)]


def measure(agent, name, **labels):
    """One of an in-process agent's own metrics."""
    return agent.instruments.registry.get_sample_value(f"riskwarden_{name}", labels)
