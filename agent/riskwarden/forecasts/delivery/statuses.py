"""Writes a snapshot, and the forecast made from it, as a milestone's status."""

from bisect import bisect_right
from datetime import datetime, timedelta

from riskwarden.forecasts.delivery.finishes import LEVELS, MEDIAN, Finish
from riskwarden.forecasts.delivery.predictor import Forecast
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.reasons import MET
from riskwarden.forecasts.delivery.snapshots import Snapshot
from riskwarden.forecasts.delivery.stuck import list_stuck
from riskwarden.forecasts.delivery.versions import TICKS
from riskwarden_schemas.status.milestones import FinishCurve, MilestoneStatus, Success

_DECIMALS = 6
_SECOND = timedelta(seconds=1)
_P15, _P85 = LEVELS.index(0.15), LEVELS.index(0.85)


def progress_status(progress: Progress, success: Success) -> MilestoneStatus:
    """The part of a status that needs no forecast but these chances."""
    version, totals, done = progress.version, progress.totals, progress.done
    event, share = version.event, version.share_gone(min(progress.time, version.deadline))
    earned = done / progress.target if progress.target else None
    return MilestoneStatus(
        name=event.name,
        state=progress.state,
        kind=version.kind,
        goal=version.goal,
        start=version.start,
        due=version.due,
        due_date=version.due_date,
        factors=event.factors,
        progress=share if version.days else None,
        open_issues=totals.open_issues,
        scope_points=round(progress.scope, _DECIMALS),
        target_points=round(progress.target, _DECIMALS),
        done_points=round(done, _DECIMALS),
        spent_hours=progress.spent,
        open_bugs=totals.open_bugs,
        spi=None if earned is None else _ratio(earned, share),
        cpi=None
        if earned is None or not event.budget_hours
        else _ratio(earned * event.budget_hours, progress.spent),
        defect_rate=_ratio(totals.open_bugs + totals.done_bugs, done),
        success=success,
    )


def milestone_status(snapshot: Snapshot, forecast: Forecast) -> MilestoneStatus:
    progress, history = snapshot.progress, snapshot.moment.history
    status = progress_status(progress, forecast.success)
    if forecast.hours:
        status.hours_p50, status.hours_p85 = forecast.hours
    finished = progress.finish and progress.finish.astimezone(history.calendar.zone)
    if progress.state == "finished":
        status.finished = finished
        return status
    if status.open_issues and progress.state != "dormant":
        status.stuck = list_stuck(
            history, progress.key, progress.time, snapshot.stalls(), snapshot.cut.issues
        )
    if finish := forecast.finish:
        times = _times(snapshot, finish, forecast.success.schedule)
        status.finish_p15, status.finish_p50, status.finish_p85 = times[_P15], times[MEDIAN], times[_P85]
        status.finish_curve = _curve(snapshot, finish, times, forecast.success.schedule)
        status.reasons, status.slowest_team = finish.reasons, finish.slowest_team
    elif progress.met:
        status.finish_p15 = status.finish_p50 = status.finish_p85 = finished
        status.reasons = [MET]
    return status


def _times(snapshot: Snapshot, finish: Finish, on_time: float | None) -> list[datetime]:
    """Each on the side of the due date that the published chance says, whatever the rounding."""
    version, zone = snapshot.progress.version, snapshot.moment.history.calendar.zone
    # At least one step of the clock ahead, so that no date has passed before the next is worked out.
    least = max(version.days / TICKS * bool(snapshot.sprint), 1e-4)
    times = [version.calendar.time_of(finish.origin + max(days, least)) for days in finish.days]
    if version.due is not None and on_time is not None:
        before, after = version.due - _SECOND, version.due + _SECOND
        times = [
            min(it, before) if on_time >= level else max(it, after)
            for it, level in zip(times, LEVELS, strict=True)
        ]
    return [time.astimezone(zone) for time in times]


def _curve(snapshot: Snapshot, finish: Finish, times: list[datetime], on_time: float | None) -> FinishCurve:
    version = snapshot.progress.version
    origin = min(version.calendar.time_of(finish.origin), times[0] - _SECOND)
    curve = FinishCurve([origin, *times], [0, *LEVELS])
    if version.due is not None and on_time and origin < version.due:
        place = bisect_right(curve.times, version.due)
        curve.times.insert(place, version.due)
        curve.chances.insert(place, on_time)
    return curve


def _ratio(value: float, base: float | None) -> float | None:
    return round(value / base, _DECIMALS) if base else None
