"""Simulated teams, as the events that their trackers would send. Every day is a working day.

They cover what the public histories do not: teams that work steadily through one queue, due dates, and
sprints with hours and bugs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import exp, sqrt
from random import Random
from typing import Literal

from riskwarden_schemas.events import Issue, IssueState, Milestone

_ORIGIN = datetime(2020, 1, 6, tzinfo=UTC)
_SIZES = (1, 1, 2, 2, 3, 3, 3, 5, 5, 8)
_MEAN_SIZE = sum(_SIZES) / len(_SIZES)
_MOST_ISSUES = 120


@dataclass
class _Task:
    id: str
    size: float
    kind: Literal["bug", "task"]
    milestones: tuple[str, ...]
    arrives: float


@dataclass
class _Plan:
    id: str
    due: float
    # The chance that an issue which is done brings another.
    growth: float
    tasks: list[_Task] = field(default_factory=list)


class SimulatedTeam:
    """One team's habits. `unrest` scales all that makes its work hard to foresee."""

    def __init__(self, name: str, random: Random, *, sprints: bool) -> None:
        self._name, self._random, self._sprints = name, random, sprints
        self._rate = min(random.lognormvariate(0.3 if sprints else 0, 0.9), 10)
        self._days = (
            random.choice((5, 10, 10, 10, 15, 20)) if sprints else random.lognormvariate(3.3, 0.7) + 3
        )
        self._unrest = random.uniform(0.3, 1.3) if sprints else random.uniform(0, 1.1) ** 2
        self._regularity = random.choice((1, 1, 2, 4, 30))
        self._boldness = random.gauss(-0.15, 0.3)
        self._growth = random.choice((0, 0, 0.1, 0.3)) * min(2 * self._unrest, 1)
        self._unplanned = random.choice((0, 0, 0, 0.15, 0.4))
        self._at_once = 1 if sprints else random.choice((1, 1, 1, 2, 3, 4))
        self._by_due_date = random.random() < 0.8
        self._has_dates = sprints or random.random() < 0.8
        self._bug_share, self._bugs_first = random.uniform(0, 0.35), random.random() < 0.5
        self._estimates, self._sizes_vary = random.random() < 0.6, random.random() < 0.7
        self._cycle = random.choice((0, 0.3, 1, 3))
        self._thrift, self._cost = random.gauss(0.08, 0.2), 0.0
        self._day = self._form = 0.0
        self._made = 0
        self.events: list[Issue | Milestone] = []
        warm_up = 0 if sprints else min(random.choice((0, 0, 0, 30, 90, 200)), 500 / self._rate)
        while self._day < warm_up:
            self._work(self._task((), self._day))
        for _ in range(random.randint(1, 10 if sprints else 5)):
            self._round()

    def _round(self) -> None:
        random, start = self._random, self._day
        staggered = random.random() < 0.6
        plans = [self._plan(start, turn + 1 if staggered else self._at_once) for turn in range(self._at_once)]
        self._cost = random.gauss(0, 0.2 * self._unrest)
        while waiting := [each for each in plans if each.tasks]:
            if self._sprints and self._day >= plans[0].due:
                break
            if random.random() < self._unplanned:
                self._work(self._task((), self._day))
                continue
            if self._by_due_date and self._has_dates:
                waiting = [each for each in waiting if each.due == waiting[0].due]
            plan = random.choice(waiting)
            task = next((it for it in plan.tasks if self._bugs_first and it.kind == "bug"), plan.tasks[0])
            plan.tasks.remove(task)
            if random.random() < 0.03 * self._unrest:
                self._report(task, self._day + 0.001, "dropped")
                continue
            if random.random() < plan.growth:
                plan.tasks.append(self._task((plan.id,), self._day + 0.001))
            self._work(task)
        self._day = plans[0].due + 0.01 if self._sprints else self._day + 0.01

    def _plan(self, start: float, turn: int) -> _Plan:
        random, name = self._random, f"m{self._made}"
        usual = min(self._days * self._rate * (1 - self._unplanned) / self._at_once, _MOST_ISSUES)
        days = usual / self._rate / (1 - self._unplanned) * turn
        plan = _Plan(name, start + max(days, 2), self._growth * min(random.expovariate(1), 2))
        issues = max(round(usual * exp(self._boldness + random.gauss(0, 0.3))), 1)
        plan.tasks = [self._task((name,), start) for _ in range(issues)]
        self.events.append(
            Milestone(
                self._name,
                _time(start),
                name,
                start=_time(start).isoformat(),
                due=_time(plan.due).isoformat() if self._has_dates else None,
                goal="commitment" if self._sprints else "scope",
                budget_hours=8
                * sum(it.size for it in plan.tasks)
                * exp(self._thrift + random.gauss(0, 0.12)),
                max_open_bugs=round(random.choice((0, 0, 0.1, 0.3, 0.6)) * self._bug_share * issues),
            )
        )
        return plan

    def _task(self, milestones: tuple[str, ...], day: float) -> _Task:
        random = self._random
        self._made += 1
        size = random.choice(_SIZES) if self._sizes_vary else _MEAN_SIZE
        task = _Task(
            f"i{self._made}", size, "bug" if random.random() < self._bug_share else "task", milestones, day
        )
        self._report(task, day, "todo")
        return task

    def _work(self, task: _Task) -> None:
        """The team's speed wanders as it goes, and now and then it is called away."""
        random, unrest = self._random, self._unrest
        effort = task.size / _MEAN_SIZE * random.gammavariate(self._regularity, 1 / self._regularity)
        days = effort / self._rate / exp(self._form) + 0.004
        if random.random() < 0.01 * unrest * days:
            days += random.expovariate(1 / 8)
        memory = exp(-days / 40)
        self._form = memory * self._form + random.gauss(0, 0.4 * unrest * sqrt(1 - memory**2))
        began = max(self._day - self._cycle, task.arrives + 0.002)
        self._day += days
        hours = 8 * task.size * random.lognormvariate(self._cost, 0.1 + 0.4 * unrest)
        if self._cycle:
            self._report(task, began, "doing")
            self._report(task, (began + self._day) / 2, "doing", hours / 2)
        self._report(task, self._day, "done", hours)

    def _report(self, task: _Task, day: float, state: IssueState, hours: float = 0) -> None:
        points = task.size if self._estimates else None
        self.events.append(
            Issue(self._name, _time(day), task.id, state, task.kind, points, task.milestones, hours)
        )


def simulate_teams(count: int, seed: int, *, sprints: bool) -> Iterator[list[Issue | Milestone]]:
    random = Random(seed)
    return (SimulatedTeam(f"team-{number}", random, sprints=sprints).events for number in range(count))


def _time(day: float) -> datetime:
    return _ORIGIN + timedelta(seconds=round(day * 86400))
