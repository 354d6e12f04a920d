"""Where milestones stand at some moments, and what counts as meeting their objectives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.delivery.calendar import DAWN, DAY, HOUR, NEVER
from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, Rows, column, highest, spread
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.ledgers import Totals
from riskwarden.forecasts.delivery.terms import Terms

# A milestone is dormant once it is untouched for so many weeks, and that many past its due date.
DORMANT_WEEKS, _DORMANT_WEEKS_LATE = 13, 4
_SURELY_AWAKE = (DORMANT_WEEKS - 1) * 7 * DAY
# A sprint that held nothing at its start commits to what it holds this long after its first issue.
_PLANNING = 4 * HOUR
# Thirds that were written with nine decimals still add up.
_ROUNDING = 1e-8


@dataclass(slots=True, frozen=True)
class Cut:
    """Open work that a what-if takes out, or adds."""

    # What it does to each team's ledger.
    changes: Mapping[str | None, int] = field(default_factory=dict)
    issues: frozenset[str] = frozenset()


class Progress(Rows):
    """Work is in points, with unestimated issues weighed in. What is unknown is NaN, or NEVER for a time."""

    def __init__(
        self, histories: Histories, terms: Terms, time: Array, cuts: NDArray[np.object_] | None = None
    ) -> None:
        """Each of `cuts` is as if made at its time, which is too late for a milestone that is over."""
        self.histories, self.ledgers = histories, histories.ledgers
        self.terms, self.time, self.cuts = terms, time, cuts
        self._until, self._changes = np.minimum(time, terms.over), None
        if cuts is not None:
            self._changes = np.array([sum(it.changes.values()) for it in cuts], object)
            self._changes[time > terms.over] = 0
        self.is_cut: Mask = np.zeros(len(time), bool) if self._changes is None else self._changes != 0
        self._row = self.ledgers.row(terms.milestone, self._until)
        self.totals = totals = self.ledgers.totals(self._row, self._changes)
        # When its totals last changed.
        self.touched: Array = self.ledgers.times[self._row]
        # Once all is done, a median that moves does not rewrite it.
        is_done = (totals.open_issues == 0) & ~self.is_cut & ~terms.is_timeboxed
        # That of an unestimated issue.
        self.weight = self.weigh(totals, np.where(is_done, self.touched, self._until))
        self.commitment: Array = np.zeros(len(time))
        if terms.is_timeboxed.any():
            self._commit()
        self.done = totals.points("done", self.weight)
        self.scope: Array = self.done + totals.points("open", self.weight)
        has_lost = terms.is_dated & (totals.moved_issues > 0)
        # Issues that left a scope goal on its last working day.
        self.rolled_over: Array = self.where(has_lost & ~terms.is_timeboxed, Progress._rolled_over, 0.0)
        rolled_points = self.where(has_lost & terms.is_timeboxed, Progress._rolled_points, 0.0)
        # A commitment is to as many points as it held, or all that it holds if that is less. One that has
        # lost all its work has delivered nothing.
        goal = np.minimum(self.commitment, self.scope + rolled_points)
        self.target: Array = np.where(
            terms.is_timeboxed, np.where(goal > 0, goal, self.commitment), self.scope
        )
        has_issues = totals.open_issues + totals.done_issues + self.rolled_over > 0
        self.has_work: Mask = np.where(terms.is_timeboxed, self.target > 0, has_issues)
        # Whether the work that is needed is done.
        self._is_done: Mask = self.has_work & np.where(
            terms.is_timeboxed, self.done >= self.target * (1 - _ROUNDING), totals.open_issues == 0
        )
        self.is_past_deadline: Mask = time >= terms.deadline
        self.is_finished: Mask = (time >= terms.over) | (
            ~terms.is_timeboxed
            & (totals.open_issues == 0)
            & (self.is_past_deadline | (self._is_done & ~terms.is_dated))
        )
        # Whether there is a finish to forecast.
        self.is_open: Mask = self.has_work & ~self.is_finished & ~self._is_done

    @column
    def met(self) -> Mask:
        """Whether the work that is needed is done, and was done in time."""
        is_scope = self._is_done & ~self.terms.is_timeboxed
        in_time = self.where(is_scope, lambda it: it.finish <= it.terms.deadline, True)
        return np.asarray(self._is_done & in_time & (self.rolled_over == 0))

    @column
    def finish(self) -> Array:
        """When the work that is needed was done, or a scope goal was closed."""
        terms, is_done = self.terms, self._is_done & ~self.is_cut
        finish = np.where(~terms.is_timeboxed & (self.time >= terms.closed), terms.closed, NEVER)
        finish = np.where(self._is_done, self._until, finish)
        finish = self.where(is_done & ~terms.is_timeboxed, lambda it: it.ledgers.emptied(it._row), finish)
        return np.asarray(self.where(is_done & terms.is_timeboxed, Progress._reached, finish))

    @column
    def is_dormant(self) -> Mask:
        goes_on = ~self.terms.is_timeboxed & ~self.is_finished & ~self.is_cut
        return goes_on & lies_untouched(self.terms, self.touched, self.time)

    @column
    def held(self) -> Array:
        """The scope with all that was cut from it, which a further cut does not change."""
        return self.scope + self.totals.cut_points(self.weight)

    @column
    def share_gone(self) -> Array:
        return self.terms.share_gone(self.time)

    @column
    def spent(self) -> Array:
        totals = self.totals
        # Hours that an issue already had when it was first seen, by a stated start, were for earlier work.
        earlier = self.where(
            (totals.opening_hours > 0) & self.terms.has_start,
            lambda it: it.at(np.minimum(it.terms.start, it._until)).opening_hours,
            0.0,
        )
        hours = np.maximum((totals.opening_hours + totals.added_hours - earlier).round(6), 0)
        return np.where(totals.hour_reports > 0, hours, np.nan)

    @column
    def bugs_at_deadline(self) -> Array:
        bugs = np.where(self.is_past_deadline, self.totals.open_bugs, np.nan)
        goes_on = self.is_past_deadline & ~self.terms.is_timeboxed
        return np.asarray(self.where(goes_on, lambda it: it.at(it.terms.deadline).open_bugs, bugs))

    @column
    def committed_at(self) -> Array:
        """When a timeboxed milestone took on its commitment."""
        return np.minimum(commitment_time(self.terms), self._until)

    @column
    def committed(self) -> Totals:
        changes = (
            None if self._changes is None else np.where(self.committed_at == self._until, self._changes, 0)
        )
        return self.ledgers.totals(self.ledgers.row(self.terms.milestone, self.committed_at), changes)

    def at(self, time: Array) -> Totals:
        return self.ledgers.at(self.terms.milestone, time)

    def weigh(self, totals: Totals, time: Array) -> Array:
        unestimated = totals.open_unestimated + totals.done_unestimated
        (chosen,) = (unestimated + totals.dropped_unestimated + totals.moved_unestimated).nonzero()
        weight = np.ones(len(time))
        if len(chosen):
            median = self.histories.median_estimate(self.terms.project[chosen], time[chosen])
            weight[chosen] = np.where(np.isnan(median), 1, median)
        return weight

    def _commit(self) -> None:
        totals, is_timeboxed = self.committed, self.terms.is_timeboxed
        weight = self.weigh(totals, self.committed_at)
        self.commitment = (totals.points("done", weight) + totals.points("open", weight)) * is_timeboxed
        # Otherwise a falling median would fail a sprint that finished all that it committed to.
        rests_on_it = is_timeboxed & (totals.open_unestimated + totals.done_unestimated > 0)
        self.weight = np.maximum(self.weight, weight * rests_on_it)

    def _rolled_over(self) -> Array:
        last_day = self.terms.last_day()
        moved = (
            self.at(np.minimum(self._until, self.terms.deadline)).moved_issues
            - self.at(last_day).moved_issues
        )
        return np.maximum(moved, 0) * (self._until > last_day)

    def _rolled_points(self) -> Array:
        last_day = self.terms.last_day()
        moved = self.totals.points("moved", self.weight) - self.at(last_day).points("moved", self.weight)
        return np.maximum(moved, 0) * (self._until > last_day)

    def _reached(self) -> Array:
        """When a commitment that is met last came to be."""
        owner, rows = spread(self.ledgers.row(self.terms.milestone, self.committed_at), self._row)
        before, least = self.ledgers.totals(rows), self.commitment[owner] * (1 - _ROUNDING)
        was_short = (before.open_issues > 0) & (before.points("done", self.weight[owner]) < least)
        changes = self.ledgers.times[rows[was_short] + 1]
        earliest = np.where(commitment_time(self.terms) > self._until, self.touched, self.committed_at)
        return np.maximum(highest(owner[was_short], changes, len(self.time), DAWN), earliest)


def progress_at(histories: Histories, milestone: Indexes, time: Array) -> tuple[Indexes, Progress]:
    """Which of these milestones are known and not dropped at their times, and where those stand."""
    chosen, terms = histories.version_at(milestone, time)
    return chosen, Progress(histories, terms, time[chosen])


def commitment_time(terms: Terms) -> Array:
    is_late = (terms.start < terms.first_held) & (terms.first_held < NEVER)
    return np.where(is_late, terms.first_held + _PLANNING, terms.start)


def is_under_way(totals: Totals) -> Mask:
    """An issue or two that were filed early under a milestone do not start its clock."""
    return (totals.work > 0) | (totals.open_issues > 2)


def lies_untouched(terms: Terms, touched: Array, time: Array) -> Mask:
    """Whether that is long enough to be dormant."""
    is_old = time - touched >= _SURELY_AWAKE
    if is_old.any():
        old, calendar = terms[is_old.nonzero()[0]], terms.calendar
        since = calendar.position(np.array([np.maximum(touched[is_old], old.start), old.due]))
        idle, late = calendar.tick(time[is_old]) - since
        is_late = ~old.is_dated | (late > _DORMANT_WEEKS_LATE * calendar.week)
        is_old[is_old] = (idle > DORMANT_WEEKS * calendar.week) & is_late
    return is_old
