"""The distribution of a finish plus independent delays, each of which may or may not occur.

Delays lie on a grid and are convolved, so nothing is drawn at random. All times are in days.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.risks.evidence import Floats

_POINTS = 2048
# All the delays together span at most this many steps, which leaves room to round each of them up.
_STEPS = 896
_SHORTEST_STEP = 2**-5
_ROUNDING = 1e-9


class Delay(NamedTuple):
    """If it occurs, its length has a triangular distribution."""

    chance: float
    lowest: float
    likeliest: float
    highest: float


class DelayedFinish:
    """`days` and `chances` are the points of the undelayed finish's distribution function."""

    def __init__(self, days: Floats, chances: Floats, delays: Sequence[Delay]) -> None:
        self._days, self._chances = days, chances
        # A power of two, so that whole days fall on the grid.
        total = sum(delay.highest for delay in delays)
        self._step = 2.0 ** math.ceil(math.log2(max(total / _STEPS, _SHORTEST_STEP)))
        masses = np.zeros((len(delays), _POINTS))
        for row, delay in zip(masses, delays, strict=True):
            length = _on_grid(delay, self._step)
            row[: len(length)] = delay.chance * length
            row[0] += 1 - delay.chance
        spectra = np.fft.rfft(masses)
        before, after = np.cumprod(spectra, axis=0), np.cumprod(spectra[::-1], axis=0)[::-1]
        self._all = before[-1:]
        self._without_each = np.ones_like(spectra)
        self._without_each[1:] *= before[:-1]
        self._without_each[:-1] *= after[1:]

    def share_still_by(self, day: float) -> float:
        """Of the finishes by this day, the share that still are with the delays."""
        masses = np.fft.irfft(self._all[0])
        by_then = self._chance_by(day - self._step * np.arange(_POINTS))
        return min(max(float(masses @ by_then / by_then[0] if by_then[0] else masses[0]), 0), 1)

    def later(self, chance: float) -> float:
        """How far the delays move the day by which the finish has this chance."""
        return float(self._later(chance, self._all)[0])

    def later_without_each(self, chance: float) -> Floats:
        return self._later(chance, self._without_each)

    def _later(self, chance: float, spectra: np.ndarray) -> Floats:
        chance = min(chance, self._chances[-1])
        origin = _first_reaching(self._chances[None], chance)[0]
        day = np.interp(origin, np.arange(len(self._days)), self._days)
        half = _POINTS // 2
        undelayed = self._chance_by(day + self._step * np.arange(-half, half))
        # The convolution is circular, and only its second half is free of what wraps around.
        delayed = np.fft.irfft(spectra * np.fft.rfft(undelayed))[:, half:]
        return _first_reaching(delayed, chance) * self._step

    def _chance_by(self, days: Floats) -> Floats:
        chances: Floats = np.interp(days, self._days, self._chances, left=0)
        return chances


def _first_reaching(rows: Floats, chance: float) -> Floats:
    """For each rising row, the fractional index at which it reaches the chance."""
    after = np.minimum((rows < chance - _ROUNDING).sum(axis=1), rows.shape[1] - 1)
    each = np.arange(len(rows))
    high, low = rows[each, after], rows[each, np.maximum(after - 1, 0)]
    back = np.clip((high - chance) / np.maximum(high - low, _ROUNDING), 0, 1)
    indices: Floats = np.maximum(after - back, 0)
    return indices


def _on_grid(delay: Delay, step: float) -> Floats:
    """Each length is split between its two neighbouring steps, which keeps the mean."""
    _, low, mode, high = delay
    steps = np.arange(-1, math.ceil(high / step) + 2) * step
    # That split is the second difference of E[max(step - length, 0)].
    shortfall = np.maximum(steps - high, 0)
    within = np.clip(steps, low, high)
    if mode > low:
        shortfall += (np.minimum(within, mode) - low) ** 3 / (3 * (high - low) * (mode - low))
    if high > mode:
        past = np.maximum(within, mode)
        shortfall += (
            past - mode + ((high - past) ** 3 - (high - mode) ** 3) / (3 * (high - low) * (high - mode))
        )
    masses: Floats = np.diff(shortfall, 2) / step
    return masses
