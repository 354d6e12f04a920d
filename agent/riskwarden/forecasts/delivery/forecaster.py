"""Keeps every milestone's status current, and answers questions about one project's."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from datetime import datetime
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.backtest.finishes import (
    DatesHeld,
    dates_held,
    past_finishes,
    usual_moments,
)
from riskwarden.forecasts.delivery.calendar import WorkingTime, datetimes, micros
from riskwarden.forecasts.delivery.columns import Array
from riskwarden.forecasts.delivery.flow import Flows
from riskwarden.forecasts.delivery.hindsight import Checkpoints, burn_up
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.networks import Networks
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Progress, progress_at
from riskwarden.forecasts.delivery.rescues import statuses_with_rescues
from riskwarden.forecasts.delivery.standings import Standing, read_standings
from riskwarden.forecasts.delivery.statuses import full_statuses
from riskwarden.forecasts.delivery.track_record import TRACK_RECORD_LENGTH, track_records
from riskwarden.forecasts.delivery.what_if import what_if
from riskwarden.forecasts.models import Models
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import parse_day_or_time
from riskwarden_schemas.queries import Change, HowMany, WhatIf, When
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import BurnUpPoint, MilestoneStatus, PastForecast

# So many projects are forecast together, unless they hold more issues than this.
_BATCH_PROJECTS, _BATCH_ISSUES = 256, 50_000


class DeliveryForecaster:
    def __init__(self, config: Config, models: Models) -> None:
        self.predictor = Predictor(Networks(models))
        self._calendar = WorkingTime(config.calendar)
        self._histories: WeakKeyDictionary[Project, MilestoneHistory] = WeakKeyDictionary()
        self._standings: WeakKeyDictionary[Project, Standing] = WeakKeyDictionary()
        self._keeps_track = True
        self._statuses: Callable[[Predictor, Progress], list[MilestoneStatus]] = statuses_with_rescues

    def in_outline(self, *, rescues: bool) -> "DeliveryForecaster":
        """The same forecasts without track records, which are much of a first score."""
        outline = copy(self)
        outline._standings, outline._keeps_track = WeakKeyDictionary(), False
        outline._statuses = statuses_with_rescues if rescues else full_statuses
        return outline

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        """A milestone's status is the same object as before until its project or the clock moves on."""
        pairs = [pair for pair in zip(projects, statuses, strict=True) if pair[0].backlog.milestones]
        lapsed = {}
        for project, _ in pairs:
            project.backlog.settle()
            time, kept = micros(project.moment(now)), self._standings.get(project)
            if kept and time < kept.time:
                self.history(project).forget(time)
            if not (kept and kept.revision == project.backlog.revision and kept.time <= time < kept.until):
                lapsed[project] = time
        for batch in in_batches(list(lapsed)):
            self._update(batch, np.array([lapsed[project] for project in batch]))
        for project, status in pairs:
            kept = self._standings[project]
            status.milestones, status.track_record = dict(kept.statuses), kept.track_record
            status.data_findings += kept.findings

    def what_if(self, project: Project, change: Change, now: datetime) -> WhatIf:
        return what_if(self.predictor, self._present(project, change.milestone, now), change)

    def when(self, project: Project, issues: int, now: datetime) -> When:
        return self._flow(project, now).when(issues)

    def how_many(self, project: Project, by: str, now: datetime) -> HowMany:
        try:
            end = np.array([self._calendar.instant(parse_day_or_time(by), end_of_day=True)])
        except ValueError:
            raise InputError(f"{by!r} is not a date such as 2026-03-31, or a time with its zone") from None
        if end <= _moment(project, now):
            raise InputError(
                f"{by} has passed: the forecast is made at {project.moment(now):%Y-%m-%d %H:%M} UTC"
            )
        return HowMany(*datetimes(end), *self._flow(project, now).how_many(end)[0])

    def burn_up(self, project: Project, milestone: str, now: datetime) -> list[BurnUpPoint]:
        return burn_up(self.predictor, self._present(project, milestone, now))

    def past_forecasts(self, project: Project, now: datetime) -> list[PastForecast]:
        """Those behind the track record, oldest first."""
        histories, only = self.histories([project]), np.zeros(1, np.intp)
        _, versions, _ = histories.shared(Judged).latest(only, _moment(project, now), TRACK_RECORD_LENGTH)
        past = Checkpoints(self.predictor, histories, versions[::-1], CHECKPOINTS)
        return [each for each in past.rows() if not each.decided]

    def dates_held(self, project: Project, now: datetime) -> DatesHeld | None:
        """How often releases and epics finished by their dates, as `backtest` counts it."""
        histories, until = self.histories([project]), _moment(project, now)
        milestone, time = usual_moments(histories, until)
        goes_on = ~histories.last_terms.is_timeboxed[milestone]
        trials = past_finishes(self.predictor, histories, milestone[goes_on], time[goes_on], until)
        return dates_held(each.row for each in trials.values())

    def history(self, project: Project) -> MilestoneHistory:
        if project not in self._histories:
            self._histories[project] = MilestoneHistory(project.backlog, self._calendar)
        return self._histories[project]

    def histories(self, projects: Sequence[Project]) -> Histories:
        return Histories(list(map(self.history, projects)), self._calendar)

    def _flow(self, project: Project, now: datetime) -> Flows:
        only = np.zeros(1, np.intp)
        return Flows(self.predictor.networks.flow, self.histories([project]), only, _moment(project, now))

    def _present(self, project: Project, milestone: str, now: datetime) -> Progress:
        histories = self.histories([project])
        try:
            place = histories.milestone(0, self.history(project).find(milestone, project.moment(now)).id)
        except InputError as error:
            raise InputError(f"project {project.name!r}: {error}") from None
        return progress_at(histories, np.array([place]), _moment(project, now))[1]

    def _update(self, projects: Sequence[Project], time: Array) -> None:
        histories = self.histories(projects)
        # Its forecasts come first, since those of the present learn from the same ones.
        records = track_records(self.predictor, histories, time) if self._keeps_track else [None] * len(time)
        standings = read_standings(histories, time, partial(self._statuses, self.predictor))
        for project, standing, record in zip(projects, standings, records, strict=True):
            self._standings[project], standing.track_record = standing, record


def in_batches(projects: Sequence[Project]) -> Iterator[Sequence[Project]]:
    first = issues = 0
    for end, project in enumerate(projects, 1):
        issues += len(project.backlog.issues)
        if end - first == _BATCH_PROJECTS or issues > _BATCH_ISSUES or end == len(projects):
            yield projects[first:end]
            first, issues = end, 0


def _moment(project: Project, now: datetime) -> Array:
    return np.array([micros(project.moment(now))])
