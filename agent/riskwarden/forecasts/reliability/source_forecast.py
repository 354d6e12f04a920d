"""Turns a batch of observed sources into their statuses, with one run of each network."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from riskwarden.forecasts.reliability.distributions import LEVELS, Count, joint_band, rounded
from riskwarden.forecasts.reliability.features import (
    MAX_REACH,
    MEMORY,
    Floats,
    Moments,
    current_interval,
)
from riskwarden.forecasts.reliability.fitted import FittedNetwork
from riskwarden.forecasts.reliability.observation import Observation
from riskwarden.forecasts.reliability.predictor import (
    MIN_FAILURES,
    FailurePredictor,
    Outlook,
    Question,
    has_evidence,
)
from riskwarden.forecasts.reliability.run_clocks import Clock, RunObservation
from riskwarden.forecasts.reliability.run_trend import run_trends
from riskwarden.forecasts.reliability.scorecard import Scorecard
from riskwarden.forecasts.reliability.trend import (
    TARGET_REACHES,
    Trend,
    growth_cases,
    laplace_trend,
    time_to_intensity,
)
from riskwarden_schemas.status.reliability import Quantiles, ReliabilityStatus

# The intensity is the rate over a coming time that holds about this many failures.
_INTENSITY_FAILURES = 8
_LATEST_FAILURES = 12
# Few enough to stay in the processor's cache. A new source brings 50 past ones to score.
_BATCH_HISTORIES = 200
_FITTED_MEMORY = 512
_FAILURES_FOR_TARGET = 10
_ASSUMED_GROWTH = (
    "further failures assume that the faults run out, which the history does not show yet: "
    "turn `growth` off if the code keeps changing"
)


class Goals(Struct, frozen=True):
    """A source's settings, with the defaults filled in."""

    mission: float | None = None
    horizon: float | None = None
    target_mtbf: float | None = None
    growth: bool = True
    network: FittedNetwork | None = None
    # Whether a horizon far beyond the observed time gets a rough answer instead of none.
    extrapolates: bool = False


class SourceForecast:
    """One source on its way through the batch. `complete` fills in its `status`."""

    def __init__(self, observation: Observation, goals: Goals, scorecard: Scorecard) -> None:
        self._observation, self._goals, self._scorecard = observation, goals, scorecard
        self.by_runs = observation.by_runs
        flaky_ratio = observation.by_runs.flaky_ratio if observation.by_runs else None
        self.status = ReliabilityStatus(
            failures=observation.failures,
            quiet_seconds=round(observation.quiet(), 6) if observation.timeline.positions else None,
            flaky_ratio=None if flaky_ratio is None else rounded(flaky_ratio),
        )
        # A copy of the part that forecasts read, since an array cannot grow while it is viewed.
        self._first = max(0, len(observation.timeline.positions) - 1 - MEMORY - Scorecard.SIZE)
        self._positions: Floats = np.frombuffer(observation.timeline.positions[self._first :])
        self._last = len(self._positions) - 1
        # The same failures, on the clock that the next one is forecast on.
        self._waited, self._waits = observation.timeline, self._positions
        if observation.by_runs:
            self._waited = observation.by_runs.elapsed
            self._waits = np.frombuffer(self._waited.positions[self._first :])
        self.status.note = lack_of_evidence(observation.failures, self._positions)
        if self.status.note and goals.target_mtbf and self._outlasted(goals.target_mtbf):
            self.status.target, self.status.seconds_to_target = "reached", 0.0

    def add_moments(self, moments: Moments) -> None:
        """The present, and the past moments whose forecasts can now be scored."""
        self._discounted = self._observation.discounted(self._positions[-MEMORY - 1 :])
        self._row = self._wait_row = moments.add(self._discounted)
        if self._waits is not self._positions:
            self._wait_row = moments.add(self._waits)
        due = self._scorecard.due(self._waited)
        self._due = range(due.start - self._first, due.stop - self._first)
        self._scorable = [last for last in self._due if has_evidence(self._waits, last)]
        if network := self._goals.network:  # It is not scored on the failures that it was fitted to.
            fitted = network.fitted_failures - (self._observation.failures - self._last)
            self._scorable = [last for last in self._scorable if last >= fitted]
        if self._scorable:
            moments.add(self._waits, self._scorable)
        self._other_clocks: dict[Clock, tuple[int, float]] = {}
        if by_runs := self._observation.by_runs:
            for clock, (positions, quiet) in by_runs.clocks.items():
                if clock != "counted runs" and has_evidence(positions, len(positions) - 1):
                    self._other_clocks[clock] = moments.add(positions), quiet

    def add_questions(self, outlook: Outlook, trends: Iterator[Trend], questions: list[Question]) -> None:
        """Fills in what the next interval tells, and asks for the counts that the rest needs."""
        status, goals = self.status, self._goals
        quiet = self._observation.discounted_quiet()
        quantiles = outlook.wait(self._wait_row, quiet).quantiles()
        too_soon: list[bool] = []
        if (by_runs := self._observation.by_runs) and "runs" in by_runs.clocks and not goals.network:
            soonest = by_runs.soonest(LEVELS, Scorecard.SIZE + 1)
            quantiles = Quantiles(*map(rounded, map(max, astuple(quantiles), soonest[-1].tolist())))
            failures = self._waits[-len(soonest) + 1 :]
            too_soon = (failures[1:] - failures[:-1] < soonest[:-2, 0] - 1e-6).tolist()
        status.next_failure = self._fitted(self._last, self._observation.quiet()) or quantiles
        if goals.mission is not None:
            status.mission_seconds = goals.mission
            status.mission_reliability = round(outlook.wait(self._row, quiet).survival(goals.mission), 6)
        positions = self._discounted
        if by_runs:
            trend = next(trends)
            self._add_by_runs(by_runs, outlook)
        else:
            laplace, trend = laplace_trend(positions, quiet)
            status.laplace = round(laplace, 4)
        status.trend = trend
        self._score_past(outlook)
        status.scored_forecasts, status.coverage = self._scorecard.summary(too_soon)

        observed = outlook.spans[self._row] + quiet
        self._window = min(_INTENSITY_FAILURES * current_interval(outlook.scales[self._row], quiet), observed)
        self._least_intensity = 0.0
        if status.trend == "worsening":
            # The count network expects a relapse to pass, which is no figure for the present.
            latest = min(_LATEST_FAILURES, len(positions) - 1)
            p75 = outlook.wait(self._row, quiet).quantiles().p75
            slowest = max((positions.item(-1) + quiet - positions.item(-1 - latest)) / latest, p75)
            self._least_intensity = 1 / slowest if slowest else 0.0
        self._target_horizons = [reach * observed for reach in TARGET_REACHES] if goals.target_mtbf else []
        # The present rate takes no credit for faults that may run out later.
        questions.append((self._row, quiet, self._window, False))
        for horizon in self._target_horizons:
            questions.append((self._row, quiet, horizon, goals.growth))
        if goals.horizon is not None:
            self._growths = growth_cases(goals.growth, trend)
            questions += [(self._row, quiet, goals.horizon, growth) for growth in self._growths]
            status.horizon_seconds = goals.horizon
            self._reach = goals.horizon / observed

    def _add_by_runs(self, by_runs: RunObservation, outlook: Outlook) -> None:
        status = self.status
        for clock, (row, quiet) in self._other_clocks.items():
            quantiles = outlook.wait(row, quiet).quantiles()
            if clock == "days":
                status.next_failure_days = quantiles
            else:
                status.next_failure_runs = Quantiles(*(max(1, round(each)) for each in astuple(quantiles)))
                status.laplace = round(laplace_trend(*by_runs.clocks["counted runs"])[0], 4)

    def take_counts(self, counts: Iterator[Count]) -> None:
        status = self.status
        intensity = max(next(counts).typical() / self._window, self._least_intensity)
        status.intensity, status.mtbf = rounded(intensity), rounded(1 / intensity)
        ahead = [next(counts).typical() for _ in self._target_horizons]
        if self._goals.horizon is not None:
            further = joint_band([next(counts) for _ in self._growths])
            if self._reach <= MAX_REACH or self._goals.extrapolates:
                status.further_failures = further
            if self._reach > MAX_REACH:
                status.note = f"the horizon is more than {MAX_REACH:g} times the time observed"
            elif self._reach > 1 and len(self._growths) > 1:
                status.note = _ASSUMED_GROWTH
        if self._goals.target_mtbf:
            self._judge_target(self._goals.target_mtbf, intensity, ahead)

    def _judge_target(self, target_mtbf: float, intensity: float, ahead: list[float]) -> None:
        status = self.status
        if self._last < _FAILURES_FOR_TARGET and not self._outlasted(target_mtbf):
            status.note = status.note or f"the target is judged from {_FAILURES_FOR_TARGET} failures on"
        elif intensity * target_mtbf <= 1:
            status.target, status.seconds_to_target = "reached", 0.0
        else:
            time = time_to_intensity(1 / target_mtbf, intensity, self._target_horizons, ahead)
            if time is None or status.trend != "improving":
                status.target = "not in sight"
            else:
                status.target, status.seconds_to_target = "in sight", rounded(time)

    def _outlasted(self, target_mtbf: float) -> bool:
        """At the target's rate, so long a silence has a chance of 5%."""
        return self._observation.quiet() >= 3 * target_mtbf

    def _score_past(self, outlook: Outlook) -> None:
        hits: list[bool | None] = [None] * len(self._due)
        for row, last in enumerate(self._scorable, self._wait_row + 1):
            hit = outlook.covered[row]
            if self._goals.network and (fitted := self._fitted(last, 0.0)):
                hit = fitted.p05 <= self._waits.item(last + 1) - self._waits.item(last) <= fitted.p95
            hits[last - self._due.start] = hit
        self._scorecard.record(self._waited, hits)

    def _fitted(self, last: int, quiet: float) -> Quantiles | None:
        if self._goals.network is None:
            return None
        intervals = np.diff(self._waits[max(0, last - _FITTED_MEMORY) : last + 1])
        return self._goals.network.next_failure(intervals, quiet)


def lack_of_evidence(failures: int, positions: Floats) -> str | None:
    if failures < MIN_FAILURES:
        return f"too little evidence: a forecast needs {MIN_FAILURES} failures"
    if not has_evidence(positions, len(positions) - 1):
        return "too little evidence: the failures came all at once, with no time between them"
    return None


def complete(predictor: FailurePredictor, forecasts: Sequence[SourceForecast]) -> None:
    ready: list[SourceForecast] = []
    moments = Moments()
    for each in forecasts:
        if each.status.note is None:
            ready.append(each)
            each.add_moments(moments)
        if ready and (len(moments) >= _BATCH_HISTORIES or each is forecasts[-1]):
            _complete_batch(Outlook(predictor, moments), ready)
            ready, moments = [], Moments()


def _complete_batch(outlook: Outlook, ready: list[SourceForecast]) -> None:
    trends = iter(run_trends([each.by_runs.outcomes for each in ready if each.by_runs]))
    questions: list[Question] = []
    for each in ready:
        each.add_questions(outlook, trends, questions)
    counts = iter(outlook.counts(questions))
    for each in ready:
        each.take_counts(counts)
