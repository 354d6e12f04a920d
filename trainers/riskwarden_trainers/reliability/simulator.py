"""Simulated failure histories, as untidy as real ones: bursts, ties, working hours and coarse clocks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from riskwarden.forecasts.reliability.features import MEMORY, Floats, Integers
from riskwarden_trainers.reliability.intensity import TIMES, expected_failures, log_uniform

_TIMES = np.r_[0.0, TIMES]


@dataclass
class SimulatedFailures:
    # The start, at zero, and then the time of each failure.
    positions: Floats
    # How many of those failures were observed. The others are the future.
    observed: int
    # The mean number of failures by each of `_TIMES`, for the future beyond `positions`.
    expected: Floats
    growth: bool

    def count_between(self, last: Integers, end: Floats) -> Floats:
        """How many failures follow number `last` up to the time `end`."""
        drawn = self.positions.searchsorted(end, "right") - 1 - last
        beyond = np.interp(end, _TIMES, self.expected) - np.interp(self.positions[-1], _TIMES, self.expected)
        return np.asarray(drawn + np.floor(beyond.clip(0)))


def simulate(random: Generator) -> SimulatedFailures:
    size = log_uniform(random, *((20, 500) if random.random() < 0.6 else (3, 1.5 * MEMORY)))
    growth = random.random() < 0.7
    expected = np.r_[0.0, expected_failures(random, size, growth)]
    gaps = _scatter(random, int(3 * size) + 60)
    if random.random() < 0.55:
        gaps *= _spells(random, len(gaps))
    if random.random() < 0.42:
        gaps *= _bursts(random, len(gaps))
    steps = np.cumsum(gaps / gaps.mean())
    if random.random() < 0.12:
        steps = _working_hours(random, steps)
    times = np.interp(steps, expected, _TIMES)
    if random.random() < 0.3:
        times = _coarse_clock(random, times, size)
    return SimulatedFailures(np.r_[0.0, times], int(times.searchsorted(1.0)), expected, growth)


def _scatter(random: Generator, count: int) -> Floats:
    kind = random.random()
    if kind < 0.45:
        return random.standard_exponential(count)
    if kind < 0.58:
        return random.weibull(random.uniform(0.55, 1.1), count)
    if kind < 0.88:
        return random.standard_gamma(random.uniform(0.4, 1.1), count)
    if kind < 0.93:
        return random.lognormal(0, random.uniform(0.7, 1.6), count)
    return random.standard_gamma(log_uniform(random, 1.3, 8) ** random.choice((1, 3)), count)


def _spells(random: Generator, count: int) -> Floats:
    """Good and bad spells that last some failures, and then pass."""
    length = log_uniform(random, 2, 60)
    strength = log_uniform(random, 0.15, 0.9)
    shocks = random.standard_normal(count)
    if random.random() < 0.5:
        return np.asarray(np.exp(strength * shocks[np.cumsum(random.random(count) < 1 / length) % count]))
    memory = 1 - 1 / length
    shocks[1:] *= np.sqrt(1 - memory**2)
    return np.asarray(np.exp(strength * lfilter([1], [1, -memory], shocks)))


def _bursts(random: Generator, count: int) -> Floats:
    """One fault shows as several failures, close together or at the same moment."""
    follows = random.random(count) < log_uniform(random, 0.02, 0.6)
    follows[0] = False
    if random.random() < 0.05:
        start = random.integers(1, count // 3)
        follows[start : start + random.integers(5, 50)] = True
    return np.where(follows, 0.0 if random.random() < 0.35 else log_uniform(random, 0.001, 0.15), 1.0)


def _working_hours(random: Generator, steps: Floats) -> Floats:
    """Few failures are seen at night or at weekends."""
    period, busy_share = log_uniform(random, 0.5, 60), random.uniform(0.25, 0.75)
    phase = random.random()
    cycles, within = np.divmod(np.r_[0.0, steps] / period + phase, 1)
    warped = cycles + np.interp(within, (0, random.uniform(0.85, 1), 1), (0, busy_share, 1))
    return np.asarray((warped[1:] - warped[0]) * period)


def _coarse_clock(random: Generator, times: Floats, size: float) -> Floats:
    """Times in whole days, say, or in whole test runs, of which each is at most one failure."""
    if random.random() < 0.65:
        tick = log_uniform(random, 0.01, 4) / size
        return np.ceil(times / tick) * tick
    tick = log_uniform(random, 0.02, 0.6) / size
    runs = np.floor(np.diff(times, prepend=0.0) / tick) + random.integers(1, 3)
    return np.asarray(runs.cumsum() * tick)
