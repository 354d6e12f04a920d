"""Keeps every milestone's status current, working out again only what an event or the clock has changed."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.backtest.finishes import (
    DatesHeld,
    dates_held,
    past_finishes,
    usual_moments,
)
from riskwarden.forecasts.delivery.calendar import WorkingTime
from riskwarden.forecasts.delivery.finishes import MOST
from riskwarden.forecasts.delivery.flow import Flow
from riskwarden.forecasts.delivery.hindsight import burn_up, recent_forecasts
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.networks import Networks
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.snapshots import Moment, Snapshot
from riskwarden.forecasts.delivery.statuses import milestone_status
from riskwarden.forecasts.delivery.versions import MilestoneVersion
from riskwarden.forecasts.delivery.what_if import (
    changed,
    cut_of,
    find_issues,
    open_issues,
    rescues,
    run_searches,
    smallest_cut,
    smallest_delay,
)
from riskwarden.forecasts.models import Models
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import parse_day_or_time
from riskwarden_schemas.queries import Change, HowMany, NamedIssue, WhatIf, When
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.findings import DataFinding
from riskwarden_schemas.status.milestones import (
    BurnUpPoint,
    MilestoneStatus,
    PastForecast,
)

# A milestone that is less likely than this is told what would rescue it.
_RESCUED_BELOW = 0.5
# So many projects are forecast together.
BATCH_PROJECTS = 128


@dataclass(slots=True)
class _Period:
    """A stretch of time in which none of a project's milestones reaches its deadline or is redefined."""

    mark: tuple[int, datetime]
    # Those that are not over for good.
    watched: list[MilestoneVersion] = field(default_factory=list)
    statuses: dict[str, MilestoneStatus] = field(default_factory=dict)
    findings: list[DataFinding] = field(default_factory=list)
    # What the watched ones' statuses were last made from.
    basis: object = None
    # The revisions of those that are finished, unless an issue is reopened or added.
    finished: dict[str, int] = field(default_factory=dict)


class DeliveryForecaster:
    def __init__(self, config: Config, models: Models) -> None:
        self.predictor = Predictor(Networks(models))
        self._calendar = WorkingTime(config.calendar)
        self._histories: WeakKeyDictionary[Project, MilestoneHistory] = WeakKeyDictionary()
        self._periods: WeakKeyDictionary[Project, _Period] = WeakKeyDictionary()
        self._in_outline = False

    def in_outline(self) -> "DeliveryForecaster":
        """The same forecasts without rescues, which take much of the time."""
        outline = copy(self)
        outline._periods, outline._in_outline = WeakKeyDictionary(), True
        return outline

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        """A milestone's status is the same object as before until its project or the clock moves on."""
        pairs = [pair for pair in zip(projects, statuses, strict=True) if pair[0].backlog.milestones]
        for first in range(0, len(pairs), BATCH_PROJECTS):
            batch = pairs[first : first + BATCH_PROJECTS]
            periods = self._update({project: self.moment(project, now) for project, _ in batch})
            for (_, status), period in zip(batch, periods, strict=True):
                status.milestones = dict(period.statuses)
                status.data_findings += period.findings

    def what_if(self, project: Project, change: Change, now: datetime) -> WhatIf:
        before = self._present(project, change.milestone, now)
        names = [name for each in change.drop_issues.split(",") if (name := each.strip())]
        dropped = find_issues(before, names)
        after = changed(before, cut_of(before, dropped, change.drop_points), change.days_later)
        days_later = None
        if change.target is not None:
            if names or change.drop_points or change.days_later:
                raise InputError("a target is for finding a change, so it goes without one")
            if before.progress.version.due is None or before.progress.state == "finished":
                raise InputError(
                    "only a milestone that is unfinished and has a due date has a chance to raise"
                )
            if change.target > MOST:
                raise InputError(
                    f"no forecast of open work is surer than {MOST}, so give a target up to that"
                )
            issues: int | None = 0
            days_later = 0
            if (self.predictor.on_time([before])[0] or 0) < change.target:
                searches = smallest_cut(before, change.target), smallest_delay(before, change.target)
                issues, days_later = run_searches(self.predictor, searches)
            dropped = open_issues(before)[: issues or 0]
            after = changed(before, cut_of(before, dropped))
        as_it_stands, with_change = self._statuses([before, after])
        return WhatIf(
            before=as_it_stands,
            after=with_change,
            drop_issues=None
            if change.target is not None and issues is None
            else [each.id for each in dropped],
            issues=[NamedIssue(each.id, each.key, each.url) for each in dropped],
            days_later=days_later,
        )

    def when(self, project: Project, issues: int, now: datetime) -> When:
        return self.flow(project, project.moment(now)).when(issues)

    def how_many(self, project: Project, by: str, now: datetime) -> HowMany:
        try:
            end = self._calendar.instant(parse_day_or_time(by), end_of_day=True)
        except ValueError:
            raise InputError(f"{by!r} is not a date such as 2026-03-31, or a time with its zone") from None
        if end <= project.moment(now):
            raise InputError(
                f"{by} has passed: the forecast is made at {project.moment(now):%Y-%m-%d %H:%M} UTC"
            )
        return self.flow(project, project.moment(now)).how_many(end)

    def flow(self, project: Project, time: datetime) -> Flow:
        return Flow(self.predictor.networks.flow, self.history(project), time)

    def burn_up(self, project: Project, milestone: str, now: datetime) -> list[BurnUpPoint]:
        return burn_up(self.predictor, self._present(project, milestone, now))

    def past_forecasts(self, project: Project, now: datetime) -> list[PastForecast]:
        """Those behind the track record, oldest first."""
        return recent_forecasts(self.predictor, self.moment(project, now))

    def dates_held(self, project: Project, now: datetime) -> DatesHeld | None:
        """How often releases and epics finished by their dates, as `backtest` counts it."""
        history, time = self.history(project), project.moment(now)
        moments = [
            each for each in usual_moments(history, time) if not history.versions[each[0]][-1].is_timeboxed
        ]
        return dates_held(
            row for row, _ in past_finishes(self.predictor, project.name, history, moments, time)
        )

    def history(self, project: Project) -> MilestoneHistory:
        history = self._histories.get(project)
        if history is None:
            history = self._histories[project] = MilestoneHistory(project.backlog, self._calendar)
        history.refresh()
        return history

    def moment(self, project: Project, now: datetime) -> Moment:
        return Moment(self.history(project), project.moment(now))

    def _present(self, project: Project, milestone: str, now: datetime) -> Snapshot:
        moment = self.moment(project, now)
        try:
            snapshot = moment.snapshot(moment.history.find(milestone, moment.time))
        except InputError as error:
            raise InputError(f"project {project.name!r}: {error}") from None
        assert snapshot is not None
        return snapshot

    def _update(self, moments: dict[Project, Moment]) -> list[_Period]:
        work: list[tuple[_Period, Snapshot | None]] = []
        bases = []
        for project, moment in moments.items():
            period, history = self._periods.get(project), moment.history
            if period is None or period.mark != moment.period:
                period = _Period(moment.period)
                work += [(period, each) for each in _fill(period, moment)]
            bases.append((period, basis := period.watched and _basis(period, moment)))
            if basis != period.basis:
                work += [
                    (period, moment.snapshot(key, each))
                    for each in period.watched
                    if period.finished.get(key := each.event.id) != history.revision(key)
                ]
        snapshots = [snapshot for _, snapshot in work if snapshot]
        for (period, _), snapshot, status in zip(work, snapshots, self._statuses(snapshots), strict=True):
            progress, history = snapshot.progress, snapshot.moment.history
            period.statuses[progress.key] = status
            if progress.time >= progress.version.over:
                history.remember(("status", progress.version), progress.version.over, status, lasting=True)
            elif status.state == "finished":
                period.finished[progress.key] = history.revision(progress.key)
                # So that a late event, which may move the median estimate, ends the period.
                history.remember("finished", history.last_change(progress.key, progress.time), None)
        # Only now, so that a batch which failed leaves no half-made period behind.
        for (project, moment), (period, basis) in zip(moments.items(), bases, strict=True):
            self._periods[project], period.basis = period, basis
            moment.history.tidy(moment.time)
        return [period for period, _ in bases]

    def _statuses(self, snapshots: Sequence[Snapshot]) -> list[MilestoneStatus]:
        if not snapshots:
            return []
        statuses = list(map(milestone_status, snapshots, self.predictor.forecast(snapshots)))
        if self._in_outline:
            return statuses
        failing = [
            (status, (snapshot, status.finish_p85))
            for snapshot, status in zip(snapshots, statuses, strict=True)
            if status.finish_p85 and status.state != "dormant" and not snapshot.cut.changes
            if status.success.schedule is not None and status.success.schedule < _RESCUED_BELOW
        ]
        for (status, _), rescue in zip(
            failing, rescues(self.predictor, [each for _, each in failing]), strict=True
        ):
            status.rescue = rescue
        return statuses


def _basis(period: _Period, moment: Moment) -> object:
    history, time = moment.history, moment.time
    clocks = [
        (each.share_gone(time), each.calendar.tick(time), time >= each.start)
        for each in period.watched
        if time < each.deadline
    ]
    return (
        history.backlog.revision,
        history.calendar.tick(time),
        time.astimezone(history.calendar.zone).date(),
        clocks,
    )


def _fill(period: _Period, moment: Moment) -> Iterator[Snapshot | None]:
    """Gives each milestone its place, and yields those that are over but have no status yet."""
    history = moment.history
    for key in history.versions:
        version = history.version_at(key, moment.time)
        if version is None:
            continue
        period.statuses[key] = known = history.recall(("status", version))
        if moment.time < version.over:
            period.watched.append(version)
            if version.due is not None and version.event.start is not None and version.due <= version.start:
                name = version.event.name or key
                text = f"{name} is due on {version.due_date}, before it starts. Correct its dates."
                period.findings.append(DataFinding("due-before-start", text))
        elif known is None:
            yield moment.snapshot(key, version)
