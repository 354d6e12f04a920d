"""Forecasts from one series of intervals, in its own unit, and how they would have fared."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from riskwarden.forecasts.reliability.distributions import LEVELS
from riskwarden.forecasts.reliability.features import Moments
from riskwarden.forecasts.reliability.observation import Observation
from riskwarden.forecasts.reliability.predictor import FailurePredictor, Outlook, has_evidence
from riskwarden.forecasts.reliability.scorecard import Scorecard
from riskwarden.forecasts.reliability.source_forecast import Goals, SourceForecast, complete
from riskwarden.state.timeline import Timeline
from riskwarden_schemas.status.reliability import Quantiles, ReliabilityStatus

FIRST_STEP = 10
_STEPS_AT_ONCE = 1024


class Step(Struct, gc=False):
    """The forecast from the first `k` intervals, and its distribution function at the next."""

    k: int
    next_failure: Quantiles | None = None
    u: float | None = None


class IntervalScores(Struct):
    forecasts: int
    # The share of outcomes inside the 90% interval.
    coverage: float
    # How far the values of `u` are from uniform.
    kolmogorov: float
    # Pinball loss over that of an exponential with the mean of the last ten intervals. Lower is better.
    pinball_ratio: float | None


def observe_series(
    intervals: Sequence[float], quiet: float = 0.0, failures: int | None = None
) -> Observation:
    timeline = Timeline(list(accumulate(intervals, initial=0.0)))
    return Observation(timeline, failures or len(intervals), timeline.positions[-1] + quiet)


def forecast_series(predictor: FailurePredictor, observation: Observation, goals: Goals) -> ReliabilityStatus:
    forecast = SourceForecast(observation, goals, Scorecard())
    complete(predictor, [forecast])
    return forecast.status


def backtest(predictor: FailurePredictor, intervals: Sequence[float]) -> list[Step]:
    positions = np.array(observe_series(intervals).timeline.positions)
    steps = [Step(k) for k in range(FIRST_STEP, len(intervals))]
    answered = [step for step in steps if has_evidence(positions, step.k)]
    for start in range(0, len(answered), _STEPS_AT_ONCE):
        batch = answered[start : start + _STEPS_AT_ONCE]
        (moments := Moments()).add(positions, [step.k for step in batch])
        outlook = Outlook(predictor, moments)
        for row, step in enumerate(batch):
            wait = outlook.wait(row)
            step.next_failure, step.u = wait.quantiles(), round(1 - wait.survival(intervals[step.k]), 6)
    return steps


def score_steps(steps: Sequence[Step], intervals: Sequence[float]) -> IntervalScores | None:
    rows = [
        (step.u, intervals[step.k], sum(intervals[step.k - 10 : step.k]) / 10, *astuple(step.next_failure))
        for step in steps
        if step.next_failure
    ]
    if not rows:
        return None
    table = np.array(rows)
    u, actual, recent_mean, quantiles = table[:, 0], table[:, 1:2], table[:, 2:3], table[:, 3:]
    errors = actual - np.array([quantiles, -recent_mean * np.log1p(-LEVELS)])
    loss, naive_loss = np.maximum(LEVELS * errors, (LEVELS - 1) * errors).sum(axis=(1, 2)).tolist()
    return IntervalScores(
        len(rows),
        round(float(np.mean((quantiles[:, :1] <= actual) & (actual <= quantiles[:, -1:]))), 4),
        round(kolmogorov_distance(u.tolist()), 4),
        round(loss / naive_loss, 4) if naive_loss else None,
    )


def kolmogorov_distance(u: Sequence[float]) -> float:
    return max(
        max(value - rank / len(u), (rank + 1) / len(u) - value) for rank, value in enumerate(sorted(u))
    )
