"""How much a team has been finishing, in or out of milestones."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import mul, sub
from typing import NamedTuple

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.state.backlog import NEVER
from riskwarden.state.ledger import Ledger, amount, count

# The weeks that are called recent, a quarter and a year.
RECENT, QUARTER, YEAR = 4, 13, 52
# What is done this soon after a project's first event was done before anybody watched.
_FIRST_LOAD = timedelta(hours=1)
_STEADY_WEEKS = 26
_FEW = 5
# With no weeks to go by, weekly counts are taken to vary this much.
_USUAL_VARIATION = 0.5


class Throughput(NamedTuple):
    """Issues done in each window, and the working days of it that the team's history covers."""

    week_done: float
    week_days: float
    recent_done: float
    recent_days: float
    quarter_done: float
    quarter_days: float
    year_done: float
    year_days: float
    # The squared coefficient of variation of its weekly counts.
    variation: float


class Team:
    """One team, or a whole project, up to one moment."""

    def __init__(
        self, history: MilestoneHistory, name: str | None, ledgers: Sequence[Ledger], time: datetime
    ) -> None:
        self._history, self._name, self._ledgers, self._time = history, name, ledgers, time
        calendar, first_event = history.calendar, history.backlog.first_event
        self.watched_from = min(first_event + _FIRST_LOAD, time) if first_event is not NEVER else time
        self._at = ledgers[0].at if len(ledgers) == 1 else self._sum_at
        self._now, self._first = self._at(time), self._at(self.watched_from)
        position, done = calendar.tick(time), count(self._now, "done_issues")
        covered = position - self._beginning(time, position, self._now)
        windows: list[float] = []
        for weeks in (1, RECENT, QUARTER, YEAR):
            days = weeks * calendar.week
            since = calendar.time(position - days)
            then = self._first if since <= self.watched_from else self._at(since)
            windows += done - count(then, "done_issues"), days if days < covered else covered
        self._year = self._now - then
        self.throughput = Throughput(*windows, self._variation())  # type: ignore[call-arg]

    def done_since(self, time: datetime) -> int:
        return count(self._since(time), "done_issues")

    def year(self, weight: float) -> tuple[float, float]:
        """The points that it finished in the last year, and the hours that they took."""
        packed = self._year
        return amount(packed, "done_points") + count(packed, "done_unestimated") * weight, amount(
            packed, "done_hours"
        )

    def _sum_at(self, time: datetime) -> int:
        packed = 0
        for ledger in self._ledgers:
            packed += ledger.at(time)
        return packed

    def _since(self, time: datetime) -> int:
        return self._now - (self._first if time <= self.watched_from else self._at(min(time, self._time)))

    def _beginning(self, time: datetime, position: float, packed: int) -> float:
        """One usual gap before the first finish, since a backlog is often filled long before."""
        history = self._history
        watched = history.calendar.position(min(history.backlog.first_event, time))
        done = count(packed - self._first, "done_issues")
        if not done:
            return watched
        began: float | None = history.recall(("first finish", self._name))
        if began is None:
            first = min(
                ledger.reached("done_issues", count(ledger.at(self.watched_from), "done_issues") + 1) or NEVER
                for ledger in self._ledgers
            )
            began = history.remember(
                ("first finish", self._name), first, history.calendar.position(first), lasting=True
            )
        return max(began - (position - (began if done > _FEW else watched)) / done, watched)

    def _variation(self) -> float:
        history, calendar = self._history, self._history.calendar
        week = calendar.week_of(self._time)
        key = "variation", self._name, week
        variation: float | None = history.recall(key)
        if variation is None:
            start = calendar.week_start(week)
            first = week
            if start > self.watched_from:
                began = self._beginning(start, week * calendar.week, self._at(start))
                first = max(week - _STEADY_WEEKS, round(began / calendar.week))
            totals = self._by_week(first, week) if first < week else [0]
            counts = list(map(sub, totals[1:], totals))
            mean = (totals[-1] - totals[0]) / max(len(counts), 1)
            squares = sum(map(mul, counts, counts)) / mean**2 - len(counts) if mean else len(counts)
            variation = history.remember(key, start, (squares + _USUAL_VARIATION) / max(len(counts), 1))
        return variation

    def _by_week(self, first: int, last: int) -> list[int]:
        """The issues done by the start of each of these weeks."""
        known = self._history.briefly(_weekly_totals)[self._name]
        for week in range(first, last + 1):
            if week not in known:
                start = max(self._history.calendar.week_start(week), self.watched_from)
                known[week] = count(self._at(start), "done_issues")
        return [known[week] for week in range(first, last + 1)]


def _weekly_totals(_: MilestoneHistory) -> defaultdict[str | None, dict[int, int]]:
    return defaultdict(dict)


class Teams:
    """A project's teams at one moment.

    Issues are told apart by team only once two teams have finished some.
    """

    def __init__(self, history: MilestoneHistory, time: datetime) -> None:
        self._history, self._time = history, time
        self._teams: dict[str | None, Team] = {}
        self._whole: Team | None = None
        ledgers = history.backlog.throughput
        self.are_several = len(ledgers) > 1 and (
            sum((ledger.first_time() or NEVER) <= time for name, ledger in ledgers.items() if name) > 1
        )

    def whole(self) -> Team:
        if self._whole is None:
            self._whole = Team(self._history, "", list(self._history.backlog.throughput.values()), self._time)
        return self._whole

    def named(self, name: str | None) -> Team:
        if not self.are_several:
            return self.whole()
        if name not in self._teams:
            ledger = self._history.backlog.throughput.get(name) or Ledger()
            self._teams[name] = team = Team(self._history, name, [ledger], self._time)
            # A team that seems to have done nothing may have done the issues that name no team.
            if not team.throughput.year_done and (name is None or self.named(None) is not self.whole()):
                self._teams[name] = self.whole()
        return self._teams[name]
