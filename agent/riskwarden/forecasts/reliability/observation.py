"""What each source of a project has shown so far."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.reliability.features import Floats
from riskwarden.forecasts.reliability.run_clocks import RunObservation, observe_runs
from riskwarden.state.bugs import AGE_EDGES, BugReports
from riskwarden.state.project import Project
from riskwarden.state.timeline import Timeline
from riskwarden_schemas.status.reliability import FailureSource

_AGES = (*AGE_EDGES, 1e12)
_LEAST_LASTING_SHARE = 0.1
# As if so many more reports had lasted, so that one early drop does not halve the rate.
_PRIOR_REPORTS = 3
_LONGEST_TICK = 600.0


class Observation(Struct):
    timeline: Timeline
    failures: int
    # The source's clock now. Equal observations of an unchanged timeline give equal forecasts.
    clock: float
    # For bugs: how long each of `_AGES` is on a clock that is stretched for the drops still to come.
    stretched_ages: tuple[float, ...] | None = None
    by_runs: RunObservation | None = None

    def discounted(self, times: Floats) -> Floats:
        """Where fewer reports will last, those that stand now count as further apart."""
        if self.stretched_ages is None:
            return times
        return -np.interp(self.clock - times, _AGES, self.stretched_ages)

    def quiet(self) -> float:
        return self.clock - self.timeline.positions[-1] if self.timeline.positions else 0.0

    def discounted_quiet(self) -> float:
        if self.stretched_ages is None:
            return self.quiet()
        return float(np.interp(self.quiet(), _AGES, self.stretched_ages))


def observe(
    project: Project, source: FailureSource, branches: tuple[str, ...], now: datetime, test_time: Timeline
) -> Observation | None:
    """None for a source that has never spoken. For tests, `test_time` is brought up to date and used."""
    if source == "tests":
        history = project.runs.history(branches)
        if not history.tally.runs:
            return None
        timeline, clock, by_runs = observe_runs(history.log, test_time)
        return Observation(timeline, history.failures, clock, by_runs=by_runs)
    if source == "failures":
        timeline = project.failures.timeline()
        count = project.failures.count
        return Observation(timeline, count, project.failures.clock()) if count else None
    reports = bug_reports(project)
    if not reports.times:
        return Observation(reports.timeline, 0, 0.0) if any(reports.drops) else None
    clock = bug_clock(reports, project.moment(now).timestamp())
    return Observation(reports.timeline, len(reports.times), clock, _stretched_ages(reports, clock))


def bug_reports(project: Project) -> BugReports:
    project.backlog.settle()
    project.backlog.reports.refresh()
    return project.backlog.reports


def bug_clock(reports: BugReports, now: float) -> float:
    """The calendar, in ticks of at most 1% of a usual interval: a quiet project is rarely worked out anew."""
    positions = reports.timeline.positions
    if not positions:
        return 0.0
    recent = min(len(positions), 10)
    tick = min(max((positions[-1] - positions[-recent]) // (100 * recent), 1.0), _LONGEST_TICK)
    return max(now - now % tick, reports.times[-1])


def _stretched_ages(reports: BugReports, clock: float) -> tuple[float, ...] | None:
    """From a life table of the project's own reports."""
    if not any(reports.drops[1:-1]):
        return None
    stretches = [1.0]
    lasting, dropped_later = 1.0, reports.drops[-1]
    for band in reversed(range(len(AGE_EDGES) - 1)):
        dropped = reports.drops[band] if band else 0  # A drop within the hour is over too soon to matter.
        standing = bisect_right(reports.times, clock - (AGE_EDGES[band] + AGE_EDGES[band + 1]) / 2)
        hazard = dropped / (dropped + dropped_later + standing + _PRIOR_REPORTS)
        from_middle = lasting * (1 - hazard) / (1 - hazard / 2)
        stretches.append(1 / max(from_middle, _LEAST_LASTING_SHARE))
        lasting *= 1 - hazard
        dropped_later += dropped
    return _accumulated(stretches[::-1])


def _accumulated(stretches: Sequence[float]) -> tuple[float, ...]:
    lengths = ((end - start) * each for (start, end), each in zip(pairwise(_AGES), stretches, strict=True))
    return tuple(accumulate(lengths, initial=0.0))
