"""The networks' classes, and the distributions that their probabilities describe."""

from bisect import bisect_right
from collections.abc import Sequence
from math import exp

import numpy as np

from riskwarden.forecasts.reliability.features import Floats, Integers
from riskwarden_schemas.status.reliability import Band, Quantiles

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])

# Upper ends of the classes of the next interval over the recent mean. The first class is exactly zero.
_WAIT_EDGES = np.exp(np.r_[-np.inf, -7:-3:1, -3:-1:0.5, -1:1.5:0.25, 1.5:3:0.5, 3:6:1])
# Past the last edge the tail is a power law: what has lasted long is likely to last about as long again.
_TAIL_POWER = 1.5
_TAIL_RATIOS = np.exp(np.arange(1, 41) * 0.25)
_TAIL_SURVIVAL = _TAIL_RATIOS**-_TAIL_POWER
_KNOTS = np.r_[_WAIT_EDGES, _WAIT_EDGES[-1] * _TAIL_RATIOS]
_KNOT_LIST: list[float] = _KNOTS.tolist()
_WIDTHS = np.diff(_KNOTS)
_LONGEST_QUIET = 1000.0
# A little probability is kept for a surprise, which also keeps the far tail from resting on noise.
_SURPRISE = 0.002
_SURPRISE_SURVIVAL = _SURPRISE * (1 + _KNOTS) ** -_TAIL_POWER
_LOWEST_RATES = 0.7 / _KNOTS[1:]
_TAIL_HAZARD = 2.5
_LEVEL_HAZARDS = -np.log1p(-LEVELS)

# Edges of the classes of log((count + a uniform fraction) / (1 + the count at the recent rate)).
_COUNT_EDGES = np.r_[
    -9, -6:-3:1, -3:-1.2:0.3, -1.2:-0.31:0.15, -0.3:0.29:0.075, 0.3:0.89:0.15, 0.9:2.2:0.3, 2.5, 3, 4, 5
]
_COUNT_KNOTS = np.exp(_COUNT_EDGES)
_BAND_LEVELS = LEVELS[::2]

WAIT_CLASSES = len(_WAIT_EDGES) + 1
COUNT_CLASSES = len(_COUNT_EDGES) - 1


def rounded(value: float) -> float:
    return float(f"{value:.6g}")


def wait_classes(ratios: Floats) -> Integers:
    return np.searchsorted(_WAIT_EDGES, ratios)


def count_classes(smoothed_counts: Floats, expected: Floats) -> Integers:
    return np.searchsorted(_COUNT_KNOTS[1:-1], smoothed_counts / (1 + expected))


def cumulative_hazards(probabilities: Floats) -> Floats:
    """One row for each `Wait`. In the tail the rate never rises, so more quiet never shortens a wait."""
    survival = np.empty((len(probabilities), len(_KNOTS)))
    probabilities[:, :0:-1].cumsum(axis=1, out=survival[:, len(_WAIT_EDGES) - 1 :: -1])
    np.multiply(probabilities[:, -1:], _TAIL_SURVIVAL, out=survival[:, len(_WAIT_EDGES) :])
    hazards = -np.log(survival * (1 - _SURPRISE) + _SURPRISE_SURVIVAL)
    rates = (hazards[:, 1:] - hazards[:, :-1]) / _WIDTHS
    in_tail = hazards[:, 1:] > _TAIL_HAZARD
    falling = np.minimum.accumulate(np.where(in_tail, rates, np.inf), axis=1)
    hazards[:, 1:] = np.where(in_tail, np.maximum(falling, _LOWEST_RATES), rates) * _WIDTHS
    return np.asarray(np.maximum(hazards, 0).cumsum(axis=1))


def covered(hazards: Floats, ratios: Floats) -> list[bool]:
    """For each `Wait` with no quiet time: whether this multiple of its scale is inside the 90% interval."""
    below, rows = _KNOTS[1:-1].searchsorted(ratios, "right"), np.arange(len(ratios))
    low, beyond = hazards[rows, below], np.minimum(ratios, _KNOTS[-1]) - _KNOTS[below]
    survival = np.exp(-low - (hazards[rows, below + 1] - low) / _WIDTHS[below] * beyond)
    inside: list[bool] = ((survival <= 0.95) & ((survival >= 0.05) | (ratios == 0))).tolist()
    return inside


def cumulative_counts(probabilities: Floats) -> Floats:
    """One row for each `Count`."""
    cumulative = np.zeros((len(probabilities), len(_COUNT_KNOTS)))
    probabilities.cumsum(axis=1, out=cumulative[:, 1:])
    return cumulative


class Wait:
    """The time to the next failure, given that none came in the `quiet` time since the last."""

    __slots__ = ("_elapsed", "_hazards", "_quiet", "_scale")

    def __init__(self, hazards: Floats, scale: float, quiet: float) -> None:
        self._hazards = hazards
        # The far tail looks the same at every scale, so a longer silence only stretches it.
        self._scale = max(scale, quiet / _LONGEST_QUIET)
        self._quiet = quiet / self._scale
        self._elapsed = self._hazard_at(self._quiet) if quiet else 0.0

    def quantiles(self) -> Quantiles:
        ends = np.interp(_LEVEL_HAZARDS + self._elapsed, self._hazards, _KNOTS).tolist()
        return Quantiles(*[rounded((end - self._quiet) * self._scale) for end in ends])

    def survival(self, time: float) -> float:
        """The probability of no failure within `time` from now."""
        return exp(self._elapsed - self._hazard_at(self._quiet + time / self._scale))

    def _hazard_at(self, ratio: float) -> float:
        """What `np.interp` gives, in a quarter of the time for one number."""
        above = bisect_right(_KNOT_LIST, ratio)
        low = self._hazards.item(above - 1)
        if above == len(_KNOT_LIST):
            return low
        start, end = _KNOT_LIST[above - 1], _KNOT_LIST[above]
        return low + (self._hazards.item(above) - low) / (end - start) * (ratio - start)


class Count:
    """The number of failures within a horizon."""

    __slots__ = ("_cumulative", "_scale")

    def __init__(self, cumulative: Floats, expected: float) -> None:
        self._cumulative = cumulative
        self._scale = 1 + expected

    def band(self) -> Band:
        low, median, high = np.interp(_BAND_LEVELS, self._cumulative, _COUNT_KNOTS).tolist()
        return Band(int(low * self._scale), int(median * self._scale), int(high * self._scale))

    def typical(self) -> float:
        """A mean that floods do not sway. A Poisson count plus a fraction has its median 1/3 above it."""
        median = float(np.interp(0.5, self._cumulative, _COUNT_KNOTS)) * self._scale
        return max(median - 1 / 3, 1 / 6)


def joint_band(cases: Sequence[Count]) -> Band:
    """That of the first case, reaching as high as any of them."""
    bands = [count.band() for count in cases]
    return Band(bands[0].p05, bands[0].p50, max(band.p95 for band in bands))
