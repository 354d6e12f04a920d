"""The forecasts that were due for past moments, made again from what was known then."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.sprints import PRECEDENTS
from riskwarden.forecasts.delivery.learning import CHECKPOINTS, checkpoints
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Progress, judged
from riskwarden.forecasts.delivery.snapshots import Moment, Snapshot
from riskwarden.forecasts.delivery.statuses import milestone_status
from riskwarden_schemas.status.milestones import BurnUpPoint, PastForecast

TRACK_RECORD_LENGTH = 20
_STEPS = 60

# How a milestone ended, a share of its time, and where it stood then.
Checkpoint = tuple[Progress, float, Snapshot]


def past_checkpoints(
    history: MilestoneHistory, finals: Iterable[Progress], shares: Sequence[float], *, in_full: bool = False
) -> Iterator[Checkpoint]:
    return (
        (final, *each) for final in finals for each in checkpoints(history, final, shares, in_full=in_full)
    )


def past_forecasts(predictor: Predictor, past: Sequence[Checkpoint]) -> list[PastForecast]:
    chances = predictor.on_time([snapshot for _, _, snapshot in past])
    return [
        PastForecast(
            project=final.version.event.project,
            milestone=final.key,
            progress=share,
            time=snapshot.progress.time,
            probability=chance or 0,
            success=final.met,
            decided=snapshot.progress.time >= snapshot.progress.version.deadline or chance in (None, 0),
            base_rate=_base_rate(snapshot.moment),
        )
        for (final, share, snapshot), chance in zip(past, chances, strict=True)
    ]


def recent(moment: Moment) -> list[Progress]:
    """The milestones that a project's track record is made of, oldest first."""
    return list(islice(judged(moment.history, moment.time), TRACK_RECORD_LENGTH))[::-1]


def recent_forecasts(predictor: Predictor, moment: Moment) -> list[PastForecast]:
    past = list(past_checkpoints(moment.history, recent(moment), CHECKPOINTS))
    return [each for each in past_forecasts(predictor, past) if not each.decided]


def burn_up(predictor: Predictor, present: Snapshot) -> list[BurnUpPoint]:
    """One milestone from its start until now, or until its end."""
    progress, history = present.progress, present.moment.history
    version, last = progress.version, progress.time
    if progress.state == "finished":
        last = min(
            last,
            version.deadline
            if version.is_timeboxed
            else max(progress.finish or version.deadline, version.start),
        )
    first = min(version.start, last)
    times: list[datetime] = sorted(
        {first + (last - first) * step / _STEPS for step in range(_STEPS)} - {last}
    )
    snapshots = [*filter(None, (Moment(history, time).snapshot(progress.key) for time in times)), present]
    statuses = map(milestone_status, snapshots, predictor.forecast(snapshots))
    return [
        BurnUpPoint(
            min(snapshot.progress.time, last),
            it.success.schedule,
            it.scope_points,
            it.target_points,
            it.done_points,
            it.reasons,
        )
        for snapshot, it in zip(snapshots, statuses, strict=True)
    ]


def _base_rate(moment: Moment) -> float:
    history = moment.history
    since = history.period_start(moment.time)
    rate: float | None = history.recall(("base rate", since))
    if rate is None:
        met = [each.met for each in islice(judged(history, since), PRECEDENTS)]
        rate = history.remember(("base rate", since), since, round((sum(met) + 1) / (len(met) + 2), 4))
    return rate
