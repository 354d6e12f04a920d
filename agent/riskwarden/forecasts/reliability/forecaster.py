"""Keeps each project's reliability up to date, working out only the sources that changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import get_args
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.curve import Curve, failure_curve
from riskwarden.forecasts.reliability.fitted import FittedNetwork
from riskwarden.forecasts.reliability.observation import bug_clock, bug_reports, observe
from riskwarden.forecasts.reliability.predictor import FailurePredictor
from riskwarden.forecasts.reliability.scorecard import Scorecard
from riskwarden.forecasts.reliability.source_forecast import Goals, SourceForecast, complete
from riskwarden.forecasts.silence import is_silent
from riskwarden.state.project import Project
from riskwarden.state.timeline import Timeline
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import seconds
from riskwarden_schemas.config.reliability import SourceSettings
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.reliability import FailureSource, ReliabilityStatus, TestTotals
from riskwarden_schemas.status.tests import TestHealth

_SOURCES: tuple[FailureSource, ...] = get_args(FailureSource)
_DEFAULT_GOALS: dict[FailureSource, Goals] = {
    "tests": Goals(mission=3600.0, horizon=8 * 3600.0, growth=False),
    "bugs": Goals(mission=86400.0, horizon=14 * 86400.0, growth=False),
    "failures": Goals(mission=3600.0, horizon=86400.0),
}
# Enough to spread the cost of a network's run, and few enough to stay in the processor's cache.
_BATCH_PROJECTS = 48

Reliability = tuple[TestTotals, dict[FailureSource, ReliabilityStatus]]
# What each source's status depends on, in the order of `_SOURCES`.
_Marks = tuple[int, tuple[int, float], int]


class _Memo:
    __slots__ = ("marks", "result", "scorecards", "test_time")

    def __init__(self) -> None:
        self.marks: _Marks = (0, (0, 0.0), 0)
        self.result: Reliability = TestTotals(), {}
        self.scorecards: dict[FailureSource, Scorecard] = {}
        self.test_time = Timeline()


class ReliabilityForecaster:
    def __init__(self, config: Config, models: Models) -> None:
        settings = config.reliability
        self._predictor = FailurePredictor(models)
        self._branches = settings.branches
        self._goals = {
            source: _override(goals, getattr(settings, source), models)
            for source, goals in _DEFAULT_GOALS.items()
        }
        self._project_goals = {
            (project, source): _override(self._goals[source], own, models)
            for project, sources in settings.projects.items()
            for source, own in sources.items()
        }
        self._memos: WeakKeyDictionary[Project, _Memo] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        for status, result in zip(statuses, self.score(projects, now), strict=True):
            status.tests, status.reliability = result
            if (health := status.test_health) and "tests" in status.reliability:
                tests = status.reliability["tests"]
                if (checked := _without_false_calm(tests, health)) is not tests:
                    status.reliability = status.reliability | {"tests": checked}
            if "bugs" in status.reliability and is_silent("tracker", status):
                status.reliability = status.reliability | {"bugs": _unheard(status.reliability["bugs"])}

    def score(self, projects: Sequence[Project], now: datetime) -> list[Reliability]:
        """An unchanged project gets the same objects as before."""
        memos, changed = [], []
        for project in projects:
            memo = self._memos.get(project) or self._memos.setdefault(project, _Memo())
            memos.append(memo)
            reports = bug_reports(project)
            clock = bug_clock(reports, project.moment(now).timestamp()) if reports.times else 0.0
            marks = project.runs.revision, (reports.revision, clock), project.failures.revision
            if marks != memo.marks:
                changed.append((project, memo, marks))
        for start in range(0, len(changed), _BATCH_PROJECTS):
            self._update(changed[start : start + _BATCH_PROJECTS], now)
        return [memo.result for memo in memos]

    def age(self, project: Project, cutoff: datetime) -> None:
        project.runs.age(cutoff, self._branches)
        project.failures.age(cutoff)

    def curve(self, project: Project, source: FailureSource, now: datetime) -> Curve | None:
        """None for a source that has never spoken."""
        observation = observe(project, source, self._branches, now, Timeline())
        if observation is None:
            return None
        goals = replace(self._goals_of(project, source), horizon=None)
        return failure_curve(self._predictor, observation, goals)

    def _goals_of(self, project: Project, source: FailureSource) -> Goals:
        return self._project_goals.get((project.name, source)) or self._goals[source]

    def _update(self, changed: list[tuple[Project, _Memo, _Marks]], now: datetime) -> None:
        forecasts: list[SourceForecast] = []
        results = []
        for project, memo, marks in changed:
            totals, before = memo.result
            statuses = {}
            for source, mark, old_mark in zip(_SOURCES, marks, memo.marks, strict=True):
                if mark == old_mark:
                    if source in before:
                        statuses[source] = before[source]
                elif observation := observe(project, source, self._branches, now, memo.test_time):
                    goals = self._goals_of(project, source)
                    scorecard = memo.scorecards.setdefault(source, Scorecard())
                    forecasts.append(SourceForecast(observation, goals, scorecard))
                    statuses[source] = forecasts[-1].status
            if marks[0] != memo.marks[0]:
                tally = project.runs.history(self._branches).tally
                totals = TestTotals(tally.runs, tally.passed, tally.failed, tally.skipped, tally.flaky)
            results.append((totals, statuses))
        complete(self._predictor, forecasts)
        # Only now, so that a batch which failed leaves no half-made status behind.
        for (_, memo, marks), result in zip(changed, results, strict=True):
            memo.marks, memo.result = marks, result


def _without_false_calm(status: ReliabilityStatus, health: TestHealth) -> ReliabilityStatus:
    """No new failure is good news only while the tests run and pass."""
    failing = health.state == "red" or health.quarantined_count
    if health.state == "green" and not failing:
        return status
    if not (status.next_failure or status.target):
        return status
    return replace(
        status,
        trend="stable" if status.trend == "improving" else status.trend,
        target="not in sight" if status.target and (failing or status.target == "not in sight") else None,
        seconds_to_target=None,
        note="these figures hold only once the tests are seen to pass again",
    )


def _unheard(bugs: ReliabilityStatus) -> ReliabilityStatus:
    """Every figure gets better with each day that brings no report, and a dead feed brings none."""
    return ReliabilityStatus(
        failures=bugs.failures,
        note="the tracker is silent, so new bugs may have gone unreported",
        quiet_seconds=bugs.quiet_seconds,
        scored_forecasts=bugs.scored_forecasts,
        coverage=bugs.coverage,
    )


def _override(goals: Goals, settings: SourceSettings, models: Models) -> Goals:
    return Goals(
        seconds(settings.mission) if settings.mission else goals.mission,
        seconds(settings.horizon) if settings.horizon else goals.horizon,
        seconds(settings.target_mtbf) if settings.target_mtbf else goals.target_mtbf,
        goals.growth if settings.growth is None else settings.growth,
        FittedNetwork(models.get(settings.network)) if settings.network else goals.network,
    )
