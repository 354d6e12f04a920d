"""The schedule's chance alone, for a dry run of a long history. It spares every date, hour and reason."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.forecasts.delivery.progress import read_progress
from riskwarden.forecasts.delivery.snapshots import NO_CUT, Moment, Snapshot
from riskwarden.forecasts.delivery.statuses import progress_status
from riskwarden.state.project import Project
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import Success


class ScheduleChances:
    def __init__(self, delivery: DeliveryForecaster) -> None:
        self._delivery = delivery

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        moments = [self._delivery.moment(project, now) for project in projects]
        pairs = [
            (status, snapshot)
            for status, moment in zip(statuses, moments, strict=True)
            for snapshot in _not_over(moment)
        ]
        chances = self._delivery.predictor.on_time([snapshot for _, snapshot in pairs])
        for (status, snapshot), chance in zip(pairs, chances, strict=True):
            status.milestones[snapshot.progress.key] = progress_status(
                snapshot.progress, Success(schedule=chance)
            )
        for moment in moments:
            moment.history.tidy(moment.time)


def _not_over(moment: Moment) -> Iterator[Snapshot]:
    history, time = moment.history, moment.time
    for key in history.versions:
        version = history.version_at(key, time)
        if version is None or version.due is None or time >= version.over:
            continue
        if time >= version.deadline:  # Its chance is settled, so it needs no forecast.
            yield Snapshot(moment, read_progress(history, key, version, time), NO_CUT)
        elif snapshot := moment.snapshot(key, version, in_full=False):
            yield snapshot
