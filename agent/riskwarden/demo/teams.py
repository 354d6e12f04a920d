"""Simulated teams: their sprints, bug reports and test runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from random import Random

from msgspec.structs import replace

from riskwarden_schemas.events import Event, Issue, Milestone, TestRun

DAY = timedelta(days=1)
_TEST_CASES = 420
_HOURS_A_POINT = 4


@dataclass(frozen=True)
class DemoTeam:
    project: str
    points_a_day: float
    milestone_days: int = 14
    past_milestones: int = 10
    # How far into its current milestone the team is when the play ends.
    days_in: float = 9
    # The share of its capacity that the team plans to use.
    load: float = 0.85
    releases: bool = False
    # On this day of the current milestone work all but stops, and the build starts to break.
    trouble_day: float | None = None
    silent_days: float = 0

    def events(self, end: datetime) -> list[Event]:
        random = Random(self.project)
        current = end - self.days_in * DAY
        first = current - self.past_milestones * self.milestone_days * DAY
        trouble = end + DAY if self.trouble_day is None else current + self.trouble_day * DAY
        events = [*self._bugs(random, first, end, trouble), *self._test_runs(random, first, end, trouble)]
        for index in range(self.past_milestones + 1):
            events += self._milestone(random, index + 1, first + index * self.milestone_days * DAY, trouble)
        return [event for event in events if event.time <= end - self.silent_days * DAY]

    def _milestone(self, random: Random, number: int, start: datetime, trouble: datetime) -> Iterator[Event]:
        due = start + self.milestone_days * DAY
        planned = self.points_a_day * self.milestone_days * self.load
        word = "Release" if self.releases else "Sprint"
        milestone = Milestone(
            self.project,
            start,
            f"{word.lower()}-{number}",
            start=start.isoformat(),
            due=due.isoformat(),
            name=f"{word} {number} (simulated)",
            goal="scope" if self.releases else "commitment",
            budget_hours=round(planned * _HOURS_A_POINT * 1.1),
            max_open_bugs=4,
        )
        yield milestone
        yield replace(milestone, time=due, closed=due)
        pace = self.points_a_day * (random.lognormvariate(0, 0.2) if number <= self.past_milestones else 1.05)
        clock = start
        for index in count(1):
            points = random.choice((1, 2, 2, 3, 3, 5))
            planned -= points
            if planned < 0:
                return
            issue = Issue(self.project, start, f"{number}-{index}", "todo", "task", points, (milestone.id,))
            if index % 6 == 0:
                issue = replace(
                    issue, kind="bug", created=start - random.uniform(0, self.milestone_days) * DAY
                )
            yield issue
            yield replace(issue, time=clock + DAY / 100, state="doing")
            effort = points * random.lognormvariate(-0.05, 0.3) * (6 if clock >= trouble else 1)
            clock += effort / pace * DAY + DAY / 50
            yield replace(issue, time=clock, state="done", spent_hours=round(effort * _HOURS_A_POINT, 1))

    def _bugs(self, random: Random, clock: datetime, end: datetime, trouble: datetime) -> Iterator[Event]:
        for index in count(1):
            clock += random.expovariate(2.5 if clock >= trouble else 0.4) * DAY
            if clock > end:
                return
            bug = Issue(self.project, clock, f"bug-{index}", "todo", "bug", created=clock)
            yield bug
            fate = clock + random.uniform(1, 12) * DAY
            yield replace(bug, time=fate, state="dropped" if random.random() < 0.15 else "done")

    def _test_runs(
        self, random: Random, clock: datetime, end: datetime, trouble: datetime
    ) -> Iterator[Event]:
        for index in count(1):
            clock += random.uniform(0.1, 0.3) * DAY
            if clock > end:
                return
            breaks = random.random() < (0.6 if clock >= trouble else 0.12 / (1 + index / 250))
            failed = (f"test_{random.randrange(_TEST_CASES)}",) if breaks else ()
            flaky = ("test_timeout",) if random.random() < 0.04 else ()
            passed = _TEST_CASES - len(failed) - len(flaky)
            seconds = round(random.gauss(540, 30))
            yield TestRun(self.project, clock, f"run-{index}", seconds, failed, passed, flaky=flaky)
