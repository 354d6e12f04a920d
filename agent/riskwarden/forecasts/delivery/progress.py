"""Where a milestone stands at one moment, and what counts as meeting its objectives."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.versions import MilestoneVersion
from riskwarden.state.backlog import DAWN, NEVER
from riskwarden.state.ledger import Totals, count, unpack
from riskwarden_schemas.events import Issue

State = Literal["planned", "active", "overdue", "dormant", "finished"]

# A milestone is dormant once it is untouched for so many weeks, and that many past its due date.
DORMANT_WEEKS, _DORMANT_WEEKS_LATE = 13, 4
_SURELY_AWAKE = timedelta(weeks=DORMANT_WEEKS - 1)
# A sprint that held nothing at its start commits to what it holds this long after its first issue.
_PLANNING = timedelta(hours=4)
# Thirds that were written with nine decimals still add up.
_ROUNDING = 1e-8
_deadline = attrgetter("deadline")


class Progress(Struct, gc=False):
    """Work is in points, with unestimated issues weighed in."""

    key: str
    version: MilestoneVersion
    time: datetime
    totals: Totals
    # That of an unestimated issue.
    weight: float
    done: float
    scope: float
    target: float
    spent: float | None
    state: State = "active"
    # Whether the work that is needed is done, and was done in time.
    met: bool = False
    # Issues that left on the last working day.
    rolled_over: int = 0
    # When the work that is needed was done, or the milestone was closed.
    finish: datetime | None = None
    # Of a timeboxed milestone: when it took on its commitment, and what it held then.
    committed_at: datetime = DAWN
    committed: Totals | None = None
    commitment: float = 0
    rolled_points: float = 0
    bugs_at_deadline: int | None = None

    @property
    def is_open(self) -> bool:
        """Whether there is a finish to forecast."""
        return self.state != "finished" and self.finish is None and self.has_work

    @property
    def has_work(self) -> bool:
        if self.version.is_timeboxed:
            return self.target > 0
        return bool(self.totals.open_issues or self.totals.done_issues or self.rolled_over)

    @property
    def held(self) -> float:
        """The scope with all that was cut from it, which a further cut does not change."""
        return self.scope + cut_points(self.totals, self.weight)

    def size_of(self, issue: Issue) -> float:
        return self.weight if issue.points is None else max(issue.points, 0)


def read_progress(
    history: MilestoneHistory, key: str, version: MilestoneVersion, time: datetime, cut: int = 0
) -> Progress:
    """`cut` is a change to the milestone's ledger, as if it were made at `time`."""
    until = min(time, version.deadline if version.is_timeboxed else version.closed)
    totals = unpack(history.totals(key, until) + cut)
    # Once all is done, a median that moves does not rewrite it.
    is_done = not (totals.open_issues or cut or version.is_timeboxed)
    weight = weigh(history, totals, history.last_change(key, until) if is_done else until)
    progress = Progress(
        key, version, time, totals, weight, 0, 0, 0, _spent(history, key, version, totals, until)
    )
    if version.is_timeboxed:
        _commit(history, progress, until, cut)
    progress.done = done_points(totals, progress.weight)
    progress.scope = progress.target = progress.done + open_points(totals, progress.weight)
    if version.is_timeboxed:
        _judge_commitment(history, progress, until, bool(cut))
    else:
        _judge_scope(history, progress, until, bool(cut))
    if progress.state == "active" and time < version.start:
        progress.state = "planned"
    return progress


def judged(history: MilestoneHistory, time: datetime, timeboxed: bool | None = None) -> Iterator[Progress]:
    """The milestones whose deadline had passed by `time`, as they stood at it, newest first."""
    by_deadline = history.by_deadline
    for index in reversed(range(bisect_right(by_deadline, time, key=_deadline))):
        version = by_deadline[index]
        if (
            timeboxed in (None, version.is_timeboxed)
            and history.version_at(version.event.id, time) is version
        ):
            final = history.recall(version)
            if final is None:
                until = version.deadline
                final = read_progress(history, version.event.id, version, until)
                history.remember(version, until, final)
            if final.has_work:
                yield final


def weigh(history: MilestoneHistory, totals: Totals, time: datetime) -> float:
    if not (
        totals.open_unestimated
        or totals.done_unestimated
        or totals.dropped_unestimated
        or totals.moved_unestimated
    ):
        return 1.0
    median = history.backlog.median_estimate(time)
    return 1.0 if median is None else median


def open_points(totals: Totals, weight: float) -> float:
    return totals.open_points + totals.open_unestimated * weight


def doing_points(totals: Totals, weight: float) -> float:
    return totals.doing_points + totals.doing_unestimated * weight


def done_points(totals: Totals, weight: float) -> float:
    return totals.done_points + totals.done_unestimated * weight


def cut_points(totals: Totals, weight: float) -> float:
    return totals.dropped_points + totals.dropped_unestimated * weight + _moved_points(totals, weight)


def _moved_points(totals: Totals, weight: float) -> float:
    return totals.moved_points + totals.moved_unestimated * weight


def is_under_way(packed: int) -> bool:
    """An issue or two that were filed early under a milestone do not start its clock."""
    return count(packed, "work") > 0 or count(packed, "open_issues") > 2


def is_dormant(
    history: MilestoneHistory, version: MilestoneVersion, touched: datetime, time: datetime
) -> bool:
    if time - touched < _SURELY_AWAKE:
        return False
    calendar = history.calendar
    now = calendar.tick(time)
    return now - calendar.position(max(touched, version.start)) > DORMANT_WEEKS * calendar.week and (
        version.due is None or now - calendar.position(version.due) > _DORMANT_WEEKS_LATE * calendar.week
    )


def _spent(
    history: MilestoneHistory, key: str, version: MilestoneVersion, totals: Totals, until: datetime
) -> float | None:
    if not totals.hour_reports:
        return None
    hours = totals.opening_hours + totals.added_hours
    # Hours that an issue already had when it was first seen, by a stated start, were for earlier work.
    if totals.opening_hours and version.event.start is not None:
        hours -= unpack(history.totals(key, min(version.start, until))).opening_hours
    return max(round(hours, 6), 0.0)


def _commit(history: MilestoneHistory, progress: Progress, until: datetime, cut: int) -> None:
    key, start = progress.key, progress.version.start
    first = history.first_held(key)
    progress.committed_at = at = min(first + _PLANNING if start < first < NEVER else start, until)
    progress.committed = totals = unpack(history.totals(key, at) + (cut if at == until else 0))
    weight = weigh(history, totals, at)
    progress.commitment = done_points(totals, weight) + open_points(totals, weight)
    if totals.open_unestimated or totals.done_unestimated:
        # Otherwise a falling median would fail a sprint that finished all that it committed to.
        progress.weight = max(progress.weight, weight)


def _judge_commitment(history: MilestoneHistory, progress: Progress, until: datetime, is_cut: bool) -> None:
    """The goal is as many points as it committed to, or all that it holds if that is less."""
    version, totals, weight = progress.version, progress.totals, progress.weight
    if totals.moved_issues and until > (last_day := version.last_day()):
        before = unpack(history.totals(progress.key, last_day))
        progress.rolled_points = max(_moved_points(totals, weight) - _moved_points(before, weight), 0)
    # One that has lost all its work has delivered nothing.
    progress.target = min(progress.commitment, progress.scope + progress.rolled_points) or progress.commitment
    progress.met = progress.target > 0 and progress.done >= progress.target * (1 - _ROUNDING)
    if progress.met:
        progress.finish = until if is_cut else _reached(history, progress, until)
    if progress.time >= version.deadline:
        progress.state, progress.bugs_at_deadline = "finished", totals.open_bugs


def _reached(history: MilestoneHistory, progress: Progress, until: datetime) -> datetime:
    """When a commitment that is met last came to be."""
    key = progress.key
    while (change := history.last_change(key, until)) > progress.committed_at:
        until = change - timedelta(microseconds=1)
        before = unpack(history.totals(key, until))
        if before.open_issues and done_points(before, progress.weight) < progress.commitment * (
            1 - _ROUNDING
        ):
            return change
    return progress.committed_at


def _judge_scope(history: MilestoneHistory, progress: Progress, until: datetime, is_cut: bool) -> None:
    key, version, totals, time = progress.key, progress.version, progress.totals, progress.time
    if version.due and totals.moved_issues and until > (last_day := version.last_day()):
        late, early = (history.totals(key, each) for each in (min(until, version.deadline), last_day))
        progress.rolled_over = max(count(late, "moved_issues") - count(early, "moved_issues"), 0)
    if not totals.open_issues and (totals.done_issues or progress.rolled_over):
        progress.finish = until if is_cut else _emptied(history, key, until)
        progress.met = progress.finish <= version.deadline and not progress.rolled_over
    elif time >= version.closed:
        progress.finish = version.closed
    is_over = time >= version.deadline
    if is_over:
        progress.bugs_at_deadline = count(history.totals(key, version.deadline), "open_bugs")
    if time >= version.closed or (
        not totals.open_issues and (is_over or (progress.finish and not version.due))
    ):
        progress.state = "finished"
    elif not is_cut and is_dormant(history, version, history.last_change(key, time), time):
        progress.state = "dormant"
    elif is_over:
        progress.state = "overdue"


def _emptied(history: MilestoneHistory, key: str, until: datetime) -> datetime:
    """When the last open issue went. A milestone that never held one finished when it was first filled."""
    times = (
        next((time for time, before in ledger.back_from(until) if count(before, "open_issues")), None)
        for _, ledger in history.ledgers(key)
    )
    return max(filter(None, times), default=None) or history.first_held(key)
