"""Simulated teams: their milestones, bug reports and test runs."""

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
_RUNS_FOR = 90 * DAY
_SUBJECTS = ("account", "address", "cart", "discount", "invoice", "search", "session", "tax")
_ACTIONS = ("create", "update", "delete", "export", "validate")
_BROKEN = ("payments.test_card_is_charged_once", "payments.test_refund_reaches_the_card")
_FLAKY = "browser.test_page_loads_in_time"


@dataclass(frozen=True)
class DemoTeam:
    project: str
    points_a_day: float
    key: str = "DEMO"
    milestone_days: int = 14
    past_milestones: int = 10
    # How far into its current milestone the team is when the play ends.
    days_in: float = 9
    # The share of its capacity that the team plans to use.
    load: float = 0.85
    # Without one, the team takes work as it comes.
    kind: str | None = "sprint"
    # So many days before the end an issue gets stuck, work slows and new work joins. Then the build breaks.
    trouble_days: float | None = None
    silent_days: float = 0

    def events(self, end: datetime) -> list[Event]:
        first = end - (self.days_in + self.past_milestones * self.milestone_days) * DAY
        trouble = end + DAY * 1000 if self.trouble_days is None else end - self.trouble_days * DAY
        numbers = count(101)
        events = [
            *self._work(Random(self.project), numbers, first, trouble),
            *self._bugs(Random(self.project + " bugs"), numbers, first, end),
            *self._test_runs(Random(self.project + " runs"), max(first, end - _RUNS_FOR), end, trouble),
        ]
        return [event for event in events if event.time <= end - self.silent_days * DAY]

    def _issue(self, number: int, time: datetime) -> Issue:
        key = f"{self.key}-{number}"
        url = f"https://tracker.example.org/browse/{key}"
        return Issue(self.project, time, key, "todo", "task", created=time, key=key, url=url)

    def _work(
        self, random: Random, numbers: Iterator[int], clock: datetime, trouble: datetime
    ) -> Iterator[Event]:
        first, planned = clock, self.points_a_day * self.milestone_days * self.load
        for index in range(self.past_milestones + 1):
            start = first + index * self.milestone_days * DAY
            due, clock = start + self.milestone_days * DAY, max(clock, start)
            milestone = Milestone(
                self.project,
                start,
                f"{self.kind}-{index + 1}",
                start=start.isoformat(),
                due=due.isoformat(),
                name=f"{self.kind} {index + 1}".capitalize(),
                goal="scope" if self.kind == "release" else "commitment",
                kind="release" if self.kind == "release" else "sprint",
                budget_hours=round(planned * _HOURS_A_POINT * 1.5),
                max_open_bugs=4,
            )
            sizes = [(start, points) for points in _split(random, planned)]
            if start <= trouble < due:
                sizes += [(trouble + 2 * DAY, points) for points in _split(random, planned / 3)]
            luck = random.lognormvariate(0, 0.2) if index < self.past_milestones else 1.05
            for created, points in sizes:
                issue = replace(self._issue(next(numbers), created), points=points)
                issue.milestones = (milestone.id,) if self.kind else None
                issue.kind = "bug" if random.random() < 0.1 else "task"
                begun = clock + DAY / 100
                yield issue
                yield replace(issue, time=begun, state="doing")
                effort = points * random.lognormvariate(-0.05, 0.3)
                clock += (
                    effort / (self.points_a_day * luck) * (1.5 if begun > trouble else 1) * DAY + DAY / 50
                )
                if begun <= trouble < clock + DAY / 100:
                    yield replace(issue, time=trouble, state="doing", blocked=True)
                else:
                    hours = round(effort * _HOURS_A_POINT, 1)
                    yield replace(issue, time=clock, state="done", spent_hours=hours)
            if self.kind:
                closed = clock + DAY / 24 if self.kind == "release" else due
                yield from (milestone, replace(milestone, time=closed, closed=closed))

    def _bugs(
        self, random: Random, numbers: Iterator[int], clock: datetime, end: datetime
    ) -> Iterator[Event]:
        while (clock := clock + random.expovariate(0.2) * DAY) <= end:
            bug = replace(self._issue(next(numbers), clock), kind="bug")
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
            failed: tuple[str, ...] = ()
            if clock >= trouble + 5 * DAY:
                failed = _BROKEN
            elif random.random() < 0.12 / (1 + index / 100) and clock < end - DAY:
                failed = (f"{random.choice(_SUBJECTS)}.test_{random.choice(_ACTIONS)}",)
            flaky = (_FLAKY,) if random.random() < 0.08 else ()
            yield TestRun(
                self.project,
                clock,
                str(index),
                seconds=round(random.gauss(540, 30)),
                failed=failed,
                passed=_TEST_CASES - len(failed) - len(flaky),
                flaky=flaky,
                branch="main",
                commit=f"{random.getrandbits(28):07x}",
                url=f"https://ci.example.org/{self.project}/runs/{index}",
            )


def _split(random: Random, points: float) -> Iterator[int]:
    while (size := random.choice((1, 2, 2, 3, 3, 5))) <= points:
        points -= size
        yield size
