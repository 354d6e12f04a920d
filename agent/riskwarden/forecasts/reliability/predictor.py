"""Runs the two default networks over a batch of histories."""

from collections.abc import Sequence

import numpy as np

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.distributions import (
    Count,
    Wait,
    covered,
    cumulative_counts,
    cumulative_hazards,
)
from riskwarden.forecasts.reliability.features import (
    COUNT_FEATURES,
    HISTORY_FEATURES,
    MEMORY,
    MIN_INTERVALS,
    Floats,
    Histories,
    Moments,
    describe,
    with_horizon,
    without_pause,
)

WAIT_MODEL = "next-failure"
COUNT_MODEL = "further-failures"
MIN_FAILURES = 3

# A history's row, its failure-free time, a horizon, and whether its faults are expected to run out.
Question = tuple[int, float, float, bool]


def has_evidence(positions: Floats, last: int) -> bool:
    """Whether the history up to `positions[last]` holds two intervals that are longer than zero."""
    if last < MIN_INTERVALS:
        return False
    start, end = positions.item(last - MEMORY if last > MEMORY else 0), positions.item(last)
    if start < positions.item(last - 1) < end:
        return True
    return bool(start < end and positions[positions.searchsorted(start, "right")] < end)


class FailurePredictor:
    def __init__(self, models: Models) -> None:
        self.waits = models.get(WAIT_MODEL, HISTORY_FEATURES)
        self.counts = models.get(COUNT_MODEL, COUNT_FEATURES)


class Outlook:
    """Forecasts from a batch of moments, each with evidence."""

    def __init__(self, predictor: FailurePredictor, moments: Moments) -> None:
        readings, lengths, outcomes = moments.read()
        self._count_model = predictor.counts
        self._histories = describe(without_pause(readings), lengths)
        self._hazards = cumulative_hazards(predictor.waits.run(self._histories.features))
        self.scales: list[float] = self._histories.scale.tolist()
        self.spans: list[float] = self._histories.span.tolist()
        # For a past moment: whether the interval that followed was inside the 90% interval.
        self.covered = covered(self._hazards, outcomes / self._histories.scale)

    def wait(self, row: int, quiet: float = 0.0) -> Wait:
        return Wait(self._hazards[row], self.scales[row], quiet)

    def counts(self, questions: Sequence[Question]) -> list[Count]:
        rows, quiet, horizon, growth = np.array(questions, dtype=np.float64).T
        chosen = rows.astype(np.intp)
        histories = Histories(*[column.take(chosen, axis=0) for column in self._histories])
        features, expected = with_horizon(histories, quiet, horizon, growth)
        cumulative = cumulative_counts(self._count_model.run(features))
        return [Count(*each) for each in zip(cumulative, expected.tolist(), strict=True)]
