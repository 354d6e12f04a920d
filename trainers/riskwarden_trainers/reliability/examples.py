"""Training examples from simulated histories, described by the agent's own feature code."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from riskwarden.forecasts.reliability.distributions import count_classes, wait_classes
from riskwarden.forecasts.reliability.features import (
    MAX_REACH,
    MEMORY,
    MIN_INTERVALS,
    PLACES,
    Floats,
    Integers,
    describe,
    with_horizon,
)
from riskwarden_trainers.reliability.simulator import SimulatedFailures, simulate

_MOMENTS = 16
_QUIET_MOMENTS = 6
_HISTORIES_AT_ONCE = 200
# A wait that outlasts the watch is never seen to end. The agent adds the tail for those itself.
_END_OF_WATCH = 1.6


class IntervalExamples(NamedTuple):
    features: NDArray[np.float32]
    classes: Integers


class _Moments(NamedTuple):
    readings: Floats
    lengths: Integers
    quiet: Floats
    horizon: Floats
    growth: Floats
    next_time: Floats
    next_interval: Floats
    further: Floats


def draw_examples(random: Generator, histories: int) -> tuple[IntervalExamples, IntervalExamples]:
    """Examples of the next interval, and of the count within a horizon."""
    waits, counts = [], []
    for _ in range(0, histories, _HISTORIES_AT_ONCE):
        simulated = [simulate(random) for _ in range(_HISTORIES_AT_ONCE)]
        drawn = [_moments(random, each) for each in simulated if each.observed >= MIN_INTERVALS]
        moments = _Moments(*map(np.concatenate, zip(*drawn, strict=True)))
        described = describe(moments.readings, moments.lengths)
        at_failure = (moments.quiet == 0) & (moments.next_time < _END_OF_WATCH)
        classes = wait_classes(moments.next_interval / described.scale)
        waits.append(IntervalExamples(described.features[at_failure].astype(np.float32), classes[at_failure]))
        features, expected = with_horizon(described, moments.quiet, moments.horizon, moments.growth)
        smoothed = moments.further + random.random(len(expected))
        counts.append(IntervalExamples(features.astype(np.float32), count_classes(smoothed, expected)))
    return _joined(waits), _joined(counts)


def _joined(parts: list[IntervalExamples]) -> IntervalExamples:
    return IntervalExamples(*map(np.concatenate, zip(*parts, strict=True)))


def _moments(random: Generator, history: SimulatedFailures) -> _Moments:
    positions = history.positions
    candidates = np.arange(max(MIN_INTERVALS, history.observed // 3), history.observed + 1)
    candidates = candidates[(positions[candidates] > positions[(candidates - MEMORY).clip(0)])]
    silent, silences = _silences(random, positions, candidates)
    at_failure = random.permutation(candidates)[:_MOMENTS]
    last, quiet = np.r_[at_failure, silent], np.r_[np.zeros(len(at_failure)), silences]
    lengths = np.minimum(last, MEMORY)
    now = positions[last] + quiet
    # Half of the horizons are near the observed time, where most questions are and answers are hardest.
    near = random.random(len(last)) < 0.5
    reach = random.uniform(
        np.where(near, np.log(0.15), -np.log(30 * lengths)), np.log(np.where(near, 4, MAX_REACH))
    )
    horizon = (now - positions[last - lengths]) * np.exp(reach)
    return _Moments(
        positions[(last - lengths)[:, None] + PLACES[lengths]],
        lengths,
        quiet,
        horizon,
        np.full(len(last), float(history.growth)),
        positions[last + 1],
        positions[last + 1] - positions[last],
        history.count_between(last, now + horizon),
    )


def _silences(random: Generator, positions: Floats, candidates: Integers) -> tuple[Integers, Floats]:
    """Moments between failures. Each wait is drawn from the past alone, and kept if no failure ends it."""
    last = candidates.repeat(-(-200 // max(1, len(candidates))))
    earlier = (last - 12).clip(0)
    quiet = (
        (positions[last] - positions[earlier]) / (last - earlier) * np.exp(random.uniform(-2, 7, len(last)))
    )
    # Long silences are rare, so short ones are thinned out to leave room for them.
    mean = positions[last] / last
    wanted = random.random(len(last)) < (quiet / mean) * (_QUIET_MOMENTS * 8 / max(1, len(last)))
    kept = wanted & (quiet > 0) & (positions[last] + quiet < positions[last + 1])
    return last[kept], quiet[kept]
