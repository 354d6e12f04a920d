"""Writes snapshots, and the forecasts made from them, as milestones' statuses."""

from bisect import bisect_right

import numpy as np

from riskwarden.forecasts.delivery.calendar import SECOND, datetimes
from riskwarden.forecasts.delivery.columns import Array, Indexes, known, records
from riskwarden.forecasts.delivery.finishes import LEVELS, MEDIAN, Finishes
from riskwarden.forecasts.delivery.predictor import Forecasts, Predictor
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.reasons import MET
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.stuck import list_stuck
from riskwarden.forecasts.delivery.terms import KINDS, TICKS
from riskwarden_schemas.status.milestones import FinishCurve, MilestoneStatus, Success

_DECIMALS = 6
_PUBLISHED = [LEVELS.index(0.15), MEDIAN, LEVELS.index(0.85)]
_STATES = np.array(["active", "planned", "overdue", "dormant", "finished"], object)


def progress_statuses(progress: Progress, successes: list[Success]) -> list[MilestoneStatus]:
    """The part of each status that needs no forecast but these chances."""
    terms, totals, done = progress.terms, progress.totals, progress.done
    events = list(map(progress.histories.events.__getitem__, terms.version.tolist()))
    share, earned = terms.share_gone(np.minimum(progress.time, terms.deadline)), _ratio(done, progress.target)
    stage = np.where(progress.is_past_deadline, 2, progress.time < terms.start)
    stage = np.where(progress.is_finished, 4, np.where(progress.is_dormant, 3, stage))
    last_day = np.where(terms.is_dated, terms.calendar.day_of(terms.due - 1), np.nan)
    return records(
        MilestoneStatus,
        name=[each.name for each in events],
        state=_STATES[stage].tolist(),
        kind=map(KINDS.__getitem__, terms.kind.tolist()),
        goal=[each.goal or "scope" for each in events],
        start=datetimes(terms.start),
        due=datetimes(terms.due),
        due_date=last_day.astype("datetime64[D]").tolist(),
        factors=[each.factors for each in events],
        progress=known(np.where(terms.is_dated, share, np.nan)),
        open_issues=totals.open_issues.astype(np.intp).tolist(),
        scope_points=_rounded(progress.scope),
        target_points=_rounded(progress.target),
        done_points=_rounded(done),
        spent_hours=known(progress.spent),
        open_bugs=totals.open_bugs.astype(np.intp).tolist(),
        spi=_rounded(_ratio(earned, share)),
        cpi=_rounded(_ratio(earned * np.where(terms.budget > 0, terms.budget, np.nan), progress.spent)),
        defect_rate=_rounded(_ratio(totals.open_bugs + totals.done_bugs, done)),
        success=successes,
    )


def full_statuses(predictor: Predictor, progress: Progress) -> list[MilestoneStatus]:
    """All but their rescues."""
    return milestone_statuses(snapshots := Snapshots(progress), predictor.forecast(snapshots))


def milestone_statuses(snapshots: Snapshots, forecasts: Forecasts) -> list[MilestoneStatus]:
    progress, zone = snapshots.progress, snapshots.histories.calendar.zone
    chances = known(np.array([forecasts.schedule, forecasts.budget, forecasts.quality, forecasts.overall]))
    statuses = progress_statuses(progress, list(map(Success, *chances)))
    for row, hours in zip(
        snapshots.spending.tolist(), forecasts.hours[snapshots.spending].tolist(), strict=True
    ):
        statuses[row].hours_p50, statuses[row].hours_p85 = hours
    (ended,) = (progress.is_finished | progress.met).nonzero()
    for row, finish in zip(ended.tolist(), datetimes(progress.finish[ended], zone), strict=True):
        status = statuses[row]
        if status.state == "finished":
            status.finished = finish
        else:
            status.finish_p15 = status.finish_p50 = status.finish_p85 = finish
            status.reasons = [MET]
    (working,) = (~progress.is_finished & ~progress.is_dormant & (progress.totals.open_issues > 0)).nonzero()
    for row, stuck in list_stuck(progress, snapshots.stalls, working.tolist()).items():
        statuses[row].stuck = stuck
    for rows, finishes in forecasts.finishes:
        times = datetimes(_curve_times(snapshots, forecasts, rows, finishes), zone)
        for index, (row, told) in enumerate(zip(rows.tolist(), finishes.reasons(), strict=True)):
            status, own = statuses[row], times[index * (len(LEVELS) + 1) : (index + 1) * (len(LEVELS) + 1)]
            status.finish_p15, status.finish_p50, status.finish_p85 = [own[1 + each] for each in _PUBLISHED]
            status.finish_curve = curve = FinishCurve(own, [0, *LEVELS])
            status.reasons, status.slowest_team = told
            if status.due and status.success.schedule and own[0] < status.due:
                place = bisect_right(own, status.due)
                own.insert(place, status.due)
                curve.chances.insert(place, status.success.schedule)
    return statuses


def finish_times(snapshots: Snapshots, forecasts: Forecasts) -> Array:
    """P15, P50 and P85 for each row, as its status gives them."""
    progress = snapshots.progress
    times = np.where(progress.met & ~progress.is_finished, progress.finish, np.nan)[:, None].repeat(3, axis=1)
    for rows, finishes in forecasts.finishes:
        times[rows] = _curve_times(snapshots, forecasts, rows, finishes)[:, 1:][:, _PUBLISHED]
    return times


def _curve_times(snapshots: Snapshots, forecasts: Forecasts, rows: Indexes, finishes: Finishes) -> Array:
    """Where the curve starts, and where it reaches each of `LEVELS`."""
    terms, on_time = snapshots.progress.terms[rows], forecasts.schedule[rows, None]
    # At least one step of the clock ahead, so that no date has passed before the next is worked out.
    least = np.maximum(terms.days / TICKS * snapshots.is_sprint[rows], 1e-4)[:, None]
    times = terms.time(finishes.origin[:, None] + np.maximum(finishes.days, least))
    # Each on the side of the due date that the published chance says, whatever the rounding.
    times = np.where(on_time >= LEVELS, np.minimum(times, terms.due[:, None] - SECOND), times)
    times = np.where(on_time < LEVELS, np.maximum(times, terms.due[:, None] + SECOND), times)
    return np.column_stack([np.minimum(terms.time(finishes.origin), times[:, 0] - SECOND), times])


def _rounded(values: Array) -> list[float | None]:
    return known(values.round(_DECIMALS))


def _ratio(value: Array, base: Array) -> Array:
    return value / np.where(base != 0, base, np.nan)
