"""How much teams have been finishing, in or out of milestones."""

import numpy as np

from riskwarden.forecasts.delivery.calendar import HOUR
from riskwarden.forecasts.delivery.columns import Array, Indexes, Rows, between, column, distinct
from riskwarden.forecasts.delivery.histories import WHOLE, Histories, Shares

# The weeks that are called recent, a quarter and a year.
RECENT, QUARTER, YEAR = 4, 13, 52
_WINDOWS = np.array([[1], [RECENT], [QUARTER], [YEAR]])
# What is done this soon after a project's first event was done before anybody watched.
_FIRST_LOAD = HOUR
_STEADY_WEEKS = 26
_FEW = 5
# With no weeks to go by, weekly counts are taken to vary this much.
_USUAL_VARIATION = 0.5


class Throughput(Rows):
    """The issues that were done in each window up to a moment, and its working days that history covers."""

    def __init__(
        self, histories: Histories, project: Indexes, time: Array, ledger: Indexes | None = None
    ) -> None:
        """Of whole projects, unless `ledger` is that of a team."""
        self._ledgers, self._calendar = ledgers, calendar = histories.ledgers, histories.calendar
        self._ledger = ledger = histories.throughput[project] if ledger is None else ledger
        self._time, self._first_event = time, histories.first_event[project]
        self.watched_from = np.minimum(watching_began(histories, project), time)
        self._now, self._unwatched = (
            ledgers.at(ledger, time),
            ledgers.at(ledger, self.watched_from).done_issues,
        )
        position, days = calendar.tick(time), _WINDOWS * calendar.week
        covered = position - self._beginning(time, position, self._now.done_issues)
        rows = ledgers.row(ledger, np.maximum(calendar.time(position - days), self.watched_from))
        self._year_ago = ledgers.totals(rows[-1])
        done = self._now.done_issues - ledgers.totals(rows).done_issues
        self.week_done, self.recent_done, self.quarter_done, self.year_done = done
        self.week_days, self.recent_days, self.quarter_days, self.year_days = np.minimum(days, covered)

    def done_since(self, time: Array) -> Array:
        then = self._ledgers.at(self._ledger, between(time, self.watched_from, self._time))
        return self._now.done_issues - then.done_issues

    def year_points(self, weight: Array) -> Array:
        return self._now.points("done", weight) - self._year_ago.points("done", weight)

    def year_hours(self) -> Array:
        """Those that the last year's points took."""
        return self._now.done_hours - self._year_ago.done_hours

    @column
    def variation(self) -> Array:
        """The squared coefficient of variation of its weekly counts."""
        calendar = self._calendar
        week = calendar.week_of(self._time)
        chosen, place = distinct(self._ledger, week)
        it, week = self[chosen], week[chosen]
        start = calendar.week_start(week)
        began = it._beginning(
            start, week * float(calendar.week), it._ledgers.at(it._ledger, start).done_issues
        )
        weeks = (week - np.rint(began / calendar.week)).clip(0, _STEADY_WEEKS) * (start > it.watched_from)
        back = np.minimum(np.arange(_STEADY_WEEKS, -1, -1), weeks[:, None].astype(np.intp))
        starts = np.maximum(calendar.week_start(week[:, None] - back), it.watched_from[:, None])
        counts = np.diff(it._ledgers.at(it._ledger[:, None], starts).done_issues)
        mean = counts.sum(axis=1) / np.maximum(weeks, 1)
        squares = np.where(mean > 0, (counts**2).sum(axis=1) / np.maximum(mean, 1e-9) ** 2 - weeks, weeks)
        return np.asarray((squares + _USUAL_VARIATION) / np.maximum(weeks, 1))[place]

    def _beginning(self, time: Array, position: Array, total: Array) -> Array:
        """One usual gap before the first finish, since a backlog is often filled long before."""
        first = self._ledgers.reached(self._ledger, "done_issues", self._unwatched + 1)
        watched, began = self._calendar.position(np.array([np.minimum(self._first_event, time), first]))
        done = total - self._unwatched
        gap = (position - np.where(done > _FEW, began, watched)) / np.maximum(done, 1)
        return np.asarray(np.where(done > 0, np.maximum(began - gap, watched), watched))


def watching_began(histories: Histories, project: Indexes) -> Array:
    return histories.first_event[project] + _FIRST_LOAD


def teams_throughput(histories: Histories, project: Indexes, time: Array, shares: Shares) -> Throughput:
    """A team that seems to have done nothing may have done the issues that name no team."""
    own = Throughput(histories, project, time, shares.throughput)
    is_idle = (shares.team != WHOLE) & (own.year_done == 0)
    if not is_idle.any():
        return own
    is_unnamed = np.array([name is None for name in shares.name])
    is_idle &= is_unnamed | (Throughput(histories, project, time, shares.unnamed).year_done > 0)
    return Throughput(
        histories, project, time, np.where(is_idle, histories.throughput[project], shares.throughput)
    )
