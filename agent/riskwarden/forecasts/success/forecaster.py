"""Keeps every milestone's status current, working out again only what an event or the clock has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import isfinite
from operator import attrgetter
from weakref import WeakKeyDictionary

from riskwarden.errors import InputError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.success.calendar import WorkingTime
from riskwarden.forecasts.success.chronicle import Case, Chronicle, history_of
from riskwarden.forecasts.success.classifiers import Classifiers
from riskwarden.forecasts.success.hindsight import recent_forecasts, track_record
from riskwarden.forecasts.success.history import History
from riskwarden.forecasts.success.standing import Course, Standing
from riskwarden.forecasts.success.statuses import milestone_status
from riskwarden.forecasts.success.story import tell_story
from riskwarden.forecasts.success.terms import Terms
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus, PastForecast, Story, TrackRecord

MAX_DAYS_MOVED = 3650
MAX_POINTS_DROPPED = 1e12
# So many projects' past forecasts are made together.
_BATCH_PROJECTS = 64


@dataclass(slots=True)
class _Watch:
    """An unfinished milestone, and what its status was last made from."""

    terms: Terms
    mark: tuple[int, int, bool] | None = None
    basis: tuple[Standing, bool] | None = None


@dataclass(slots=True)
class _Period:
    """A stretch of time in which none of a project's milestones is finished or redefined."""

    edition: int
    since: datetime
    until: datetime
    history: History
    track_record: TrackRecord | None
    watches: list[_Watch] = field(default_factory=list)
    statuses: dict[str, MilestoneStatus] = field(default_factory=dict)


class SuccessForecaster:
    def __init__(self, config: Config, models: Models) -> None:
        self.classifiers = Classifiers(models)
        self._calendar = WorkingTime(config.calendar)
        self._chronicles: WeakKeyDictionary[Project, Chronicle] = WeakKeyDictionary()
        self._periods: WeakKeyDictionary[Project, _Period] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for status, result in zip(statuses, self.score(projects, now), strict=True):
            status.milestones, status.track_record = result

    def score(
        self, projects: Sequence[Project], now: datetime
    ) -> list[tuple[dict[str, MilestoneStatus], TrackRecord | None]]:
        """A status that did not change is the same object as before."""
        times = {project: project.moment(now) for project in projects if project.backlog.milestones}
        periods = self._current_periods(times)
        stale: list[tuple[Project, _Period, _Watch, tuple[int, int, bool]]] = []
        cases: list[Case] = []
        for project, time in times.items():
            backlog, period = project.backlog, periods[project]
            for watch in period.watches:
                terms = watch.terms
                started = time >= terms.start
                mark = (backlog.revision_of(terms.event.id), terms.tick(time), started)
                if mark == watch.mark:
                    continue
                standing = Course(backlog, terms).standing(time)
                if (standing, started) == watch.basis and not standing.met:
                    watch.mark = mark
                else:
                    stale.append((project, period, watch, mark))
                    cases.append(Case(terms, time, standing, period.history))
        forecasts = self.classifiers.forecast_open(cases)
        for (project, period, watch, mark), case, forecast in zip(stale, cases, forecasts, strict=True):
            period.statuses[case.terms.event.id] = milestone_status(project.backlog, case, forecast)
            watch.mark, watch.basis = mark, (case.standing, mark[2])
        return [
            (dict(period.statuses), period.track_record) if period else ({}, None)
            for period in map(periods.get, projects)
        ]

    def age(self, project: Project, cutoff: datetime) -> None:
        project.backlog.age(cutoff, self.chronicle(project).moments(cutoff))

    def what_if(
        self,
        project: Project,
        milestone: str,
        now: datetime,
        *,
        drop_points: float = 0,
        days_later: float = 0,
    ) -> MilestoneStatus:
        """Takes open points out of both scope and goal, and moves the due date by calendar days."""
        if not isfinite(drop_points) or abs(drop_points) > MAX_POINTS_DROPPED:
            raise InputError(f"the points to drop must be a number within {MAX_POINTS_DROPPED:g} of zero")
        if not isfinite(days_later) or abs(days_later) > MAX_DAYS_MOVED:
            raise InputError(f"the due date can move by at most {MAX_DAYS_MOVED} days")
        case = self._present(project, milestone, now)
        terms, time = case.terms, case.time
        if days_later:
            terms = terms.moved(timedelta(days=days_later))
        standing = Course(project.backlog, terms).standing(min(time, terms.end))
        # An overdue milestone that is given more time is no precedent for itself.
        precedents = self.chronicle(project).precedents(time)
        history = history_of(each for each in precedents if each.terms is not case.terms)
        changed = Case(terms, time, standing.without(drop_points), history)
        return milestone_status(project.backlog, changed, *self.classifiers.forecast_open([changed]))

    def story(self, project: Project, milestone: str, now: datetime) -> Story:
        return tell_story(self.chronicle(project), self.classifiers, self._present(project, milestone, now))

    def past_forecasts(self, project: Project, now: datetime) -> list[PastForecast]:
        """Those behind the track record, oldest first."""
        return recent_forecasts(self.classifiers, [(self.chronicle(project), project.moment(now))])[0]

    def chronicle(self, project: Project) -> Chronicle:
        chronicle = self._chronicles.get(project)
        if chronicle is None:
            chronicle = self._chronicles[project] = Chronicle(project.backlog, self._calendar)
        chronicle.refresh()
        return chronicle

    def _present(self, project: Project, milestone: str, now: datetime) -> Case:
        case = self.chronicle(project).case(milestone, project.moment(now))
        if case is None:
            raise InputError(f"project {project.name!r} has no milestone {milestone!r}")
        return case

    def _current_periods(self, times: Mapping[Project, datetime]) -> dict[Project, _Period]:
        periods: dict[Project, _Period] = {}
        lapsed: list[tuple[Project, tuple[Chronicle, datetime]]] = []
        for project, time in times.items():
            chronicle, period = self.chronicle(project), self._periods.get(project)
            if period and period.edition == chronicle.edition and period.since <= time < period.until:
                periods[project] = period
            else:
                lapsed.append((project, (chronicle, time)))
        for first in range(0, len(lapsed), _BATCH_PROJECTS):
            batch = dict(lapsed[first : first + _BATCH_PROJECTS])
            recent = recent_forecasts(self.classifiers, batch.values())
            for (project, moment), forecasts in zip(batch.items(), recent, strict=True):
                periods[project] = self._periods[project] = _new_period(*moment, track_record(forecasts))
        return periods


def _new_period(chronicle: Chronicle, time: datetime, record: TrackRecord | None) -> _Period:
    period = _Period(chronicle.edition, time, chronicle.next_change(time), chronicle.history(time), record)
    known = filter(None, (chronicle.terms_at(milestone, time) for milestone in chronicle.terms))
    for terms in sorted(known, key=attrgetter("start", "event.id")):
        if time < terms.end:
            period.watches.append(_Watch(terms))
            continue
        ending = chronicle.ending(terms)
        if ending.status is None:
            case = Case(terms, time, ending.standing, period.history)
            ending.status = milestone_status(chronicle.backlog, case, None)
        period.statuses[terms.event.id] = ending.status
    return period
