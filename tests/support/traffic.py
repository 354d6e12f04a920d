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
_ISSUES_IN = {"release": (20, 80), "epic": (5, 35)}
# A team's open issues settle at about this many.
_BACKLOG = 20


def line(type, project, time=None, **fields):
    return msgspec.json.encode(
        {"type": type, "project": project, "time": time or datetime.now(UTC), **fields}
    )


def grave_risk(project, risk, time=None):
    return line("assessment", project, time, risk=risk, expert="a", probability={"5": 1}, severity={"E": 1})


class _Team:
    """Every other team works in sprints, and two in three log their hours."""

    def __init__(self, number, chance):
        self.name, self._chance = f"project-{number}", chance
        self._sprints, self._logs_hours = number % 2 == 0, number % 3 != 2
        tests = range(chance.choice((30, 60, 120, 240)))
        self._tests = [f"tests.app_{number}.test_part_{test // 12}.test_case_{test}" for test in tests]
        self._broken = []
        self._count, self._sprint, self._open = 0, None, []
        # The releases and epics that take new issues, each with how many more, and those that are full.
        self._filling, self._full = {"release": {}, "epic": {}}, []

    def event(self, time):
        self._count += 1
        if planned := self._plan(time):
            return "milestone", planned
        draw, doing = self._chance.random(), [each for each in self._open if each["state"] == "doing"]
        if draw < 0.1:
            return "test_run", self._run()
        if draw < 0.12:
            return "failure", {"id": f"f{self._count}", "interval": round(self._chance.expovariate(1 / 3000))}
        if draw < 0.14:
            return "assessment", self._assessment()
        if draw < 0.5 and doing and self._logs_hours:
            hours = self._chance.randint(1, 16) / 4
            return "worklog", {
                "id": f"w{self._count}",
                "issue": self._chance.choice(doing)["id"],
                "hours": hours,
            }
        return "issue", self._issue()

    def _plan(self, time):
        sprint = (time - _FIRST_SPRINT) // SPRINT
        if self._sprints and sprint != self._sprint:
            self._sprint, start = sprint, _FIRST_SPRINT + sprint * SPRINT
            return {
                "id": f"s{sprint}",
                "start": start,
                "due": start + SPRINT,
                "kind": "sprint",
                "goal": "commitment",
            }
        for full in self._full:
            if not any(full["id"] in each["milestones"] for each in self._open):
                self._full.remove(full)
                return {key: value for key, value in full.items() if key != "room"} | {"closed": time}
        for kind, filling in self._filling.items():
            if len(filling) < 2:
                issues = self._chance.randint(*_ISSUES_IN[kind])
                milestone = {"id": f"{kind}-{self._count}", "kind": kind, "start": time}
                if kind == "release":
                    milestone["due"] = time + timedelta(days=self._chance.randint(30, 120))
                elif self._logs_hours:
                    milestone["budget_hours"] = 4 * issues
                filling[milestone["id"]] = milestone | {"room": issues}
                return milestone
        return None

    def _join(self, kind):
        filling = self._filling[kind]
        milestone = filling[self._chance.choice(list(filling))]
        milestone["room"] -= 1
        if not milestone["room"]:
            self._full.append(filling.pop(milestone["id"]))
        return milestone["id"]

    def _issue(self):
        chance = self._chance
        if chance.random() < _BACKLOG / (_BACKLOG + 2 * len(self._open)):
            issue = {
                "id": f"i{self._count}",
                "state": "todo",
                "kind": "bug" if chance.random() < 0.3 else "task",
                "points": chance.choice((None, 1, 2, 3, 5)),
                "milestones": [
                    self._join("release"),
                    *([self._join("epic")] if chance.random() < 0.5 else []),
                ],
                "key": f"WEB-{self._count}",
                "url": f"https://tracker.example.com/browse/WEB-{self._count}",
                "team": "WEB",
                "rank": f"0|i{self._count:06x}:",
            }
        else:
            issue = self._open.pop(chance.randrange(len(self._open)))
            issue["state"] = "dropped" if chance.random() < 0.04 else _NEXT_STATE[issue["state"]]
            if self._sprints:
                issue["milestones"] = [
                    *(each for each in issue["milestones"] if each[0] != "s"),
                    f"s{self._sprint}",
                ]
        if issue["state"] in _NEXT_STATE:
            self._open.append(issue)
        return issue

    def _run(self):
        """A test that breaks stays red for two runs on average, and one test is flaky."""
        chance = self._chance
        self._broken = [name for name in self._broken if chance.random() < 0.5]
        self._broken += [chance.choice(self._tests)] * (chance.random() < 0.12)
        failed = sorted({*self._broken, *self._tests[: chance.random() < 0.05]})
        passed = [name for name in self._tests if name not in failed] if failed else self._tests
        return {
            "id": f"r{self._count}",
            "branch": "main",
            "commit": f"{chance.getrandbits(160):040x}",
            "seconds": chance.randint(60, 900),
            "failed": failed,
            "passed": len(passed),
            "passed_names": passed,
        }

    def _assessment(self):
        chance = self._chance
        masses = {"probability": {chance.choice("123"): 0.8}, "severity": {chance.choice("ABC"): 0.7}}
        return {"risk": f"R{chance.randrange(4)}", "expert": f"e{chance.randrange(3)}", **masses}


class Traffic:
    """Shaped like public trackers and CI archives: 60% issue changes, 24% worklogs and 10% test runs.

    An issue has three versions, in overlapping releases and epics. A run names 30 to 240 tests, and a
    quarter of runs are red.
    """

    def __init__(self, seed, projects):
        self._random = random.Random(seed)
        self._teams = [_Team(number, self._random) for number in range(projects)]

    def history(self, count, days=40):
        """Projects and lines, evenly spread over the days up to now."""
        end, step = datetime.now(UTC), timedelta(days=days) / count
        return (self.event(end - step * left) for left in range(count, 0, -1))

    def event(self, time=None):
        team, time = self._random.choice(self._teams), time or datetime.now(UTC)
        kind, fields = team.event(time)
        return team.name, line(kind, team.name, time, **fields)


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
