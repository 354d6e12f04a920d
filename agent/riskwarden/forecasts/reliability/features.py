"""What the networks see of a failure history: ratios alone, so that any time unit will do.

A history is read at a fixed number of places, so a forecast costs the same after 100 failures or 100,000.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Time = TypeVar("Time", float, Floats)

MEMORY = 4096
MIN_INTERVALS = 2
# The most that a horizon exceeds the observed time by, in training.
MAX_REACH = 20.0

_RECENT = 64
_RESUMED_AFTER = 10
_LATEST = (1, 2, 3, 5, 8, 12, 20, 32, 64, 128, 256)
_LATEST_SIXTEENTHS = (1, 2, 4, 6, 8, 12, 16)
_EIGHTHS = range(8)
_HALF_LIVES = (12.0, 4.0, np.inf)
_SHAPES = ("log", "log_squared", "log_step", "zero", "tiny", "small", "root")
# The recent mean stands for about this many intervals when it is weighed against failure-free time.
_SCALE_WEIGHT = 12.0

HISTORY_FEATURES = (
    *(f"mean_of_last_{count}" for count in _LATEST),
    *(f"mean_of_last_{share}_sixteenths" for share in _LATEST_SIXTEENTHS),
    *(f"mean_of_eighth_{eighth + 1}" for eighth in _EIGHTHS),
    *(f"{shape}_at_half_life_{half_life:g}" for shape in _SHAPES for half_life in _HALF_LIVES),
    "log_failures",
    "inverse_root_failures",
)
COUNT_FEATURES = (*HISTORY_FEATURES, "quiet", "quiet_share", "reach", "expected", "growth")


def _tables() -> tuple[NDArray[np.int16], Floats, Floats, Floats]:
    """For each length of history: where to read it, the spans' lengths, its size features and weights."""
    length = np.arange(MEMORY + 1, dtype=np.int32)[:, None]
    eighths = np.array(_EIGHTHS, dtype=np.int32)
    suffixes = np.hstack([length - _LATEST, length * (16 - np.array(_LATEST_SIXTEENTHS)) // 16])
    starts = np.hstack([suffixes, length * eighths // 8]).clip(0)
    ends = np.hstack([np.broadcast_to(length, suffixes.shape), -(-length * (eighths + 1) // 8)])
    places = np.hstack([(length + np.arange(-_RECENT, 1)).clip(0), starts, ends]).astype(np.int16)
    sizes = np.hstack([np.log(length.clip(1)) / 2 - 2, 3 / np.sqrt(length.clip(1)) - 0.5])
    ages = np.arange(_RECENT)[::-1, None]
    weights = 0.5 ** (ages / np.array(_HALF_LIVES)) * (ages < length[: _RECENT + 1, :, None].clip(1))
    return places, 1 / (ends - starts).clip(1), sizes, weights / weights.sum(axis=1, keepdims=True)


PLACES, _PER_INTERVAL, _SIZES, _WEIGHTS = _tables()
_STARTS = slice(_RECENT + 1, _RECENT + 1 + _PER_INTERVAL.shape[1])
_ENDS = slice(_STARTS.stop, None)
_ORIGIN = _STARTS.stop - len(_EIGHTHS)


class Histories(NamedTuple):
    """A batch of histories, one in each row."""

    features: Floats
    # The recent mean interval, which the networks' answers are relative to.
    scale: Floats
    span: Floats


class Moments:
    """Collects the moments to forecast from. Each is the history up to one of a source's positions."""

    def __init__(self) -> None:
        self._positions: list[Floats] = []
        self._size = 0
        self._starts: list[int] = []
        self._lasts: list[int] = []

    def __len__(self) -> int:
        return len(self._lasts)

    def add(self, positions: Floats, lasts: Sequence[int] | None = None) -> int:
        """Returns the first new row. Without `lasts`, the one moment is that of the last position."""
        row = len(self._lasts)
        self._lasts += [len(positions) - 1] if lasts is None else lasts
        self._starts += [self._size] * (len(self._lasts) - row)
        self._positions.append(positions)
        self._size += len(positions)
        return row

    def read(self) -> tuple[Floats, Integers, Floats]:
        """Each history's readings, how many intervals it has and, for a past moment, the next interval."""
        positions, lengths = np.concatenate(self._positions), np.minimum(self._lasts, MEMORY)
        ends = np.add(self._starts, self._lasts)
        readings = positions.take(PLACES.take(lengths, axis=0) + (ends - lengths)[:, None])
        return readings, lengths, np.abs(positions.take(ends + 1, mode="clip") - positions.take(ends))


def without_pause(readings: Floats) -> Floats:
    """Once failures have resumed, no one interval counts for more than all the other recent ones together.

    A stray early report or a break in testing would otherwise set the scale for dozens of failures.
    """
    recent = readings[:, 1 : _RECENT + 1] - readings[:, :_RECENT]
    settled = recent[:, :-_RESUMED_AFTER]
    longest = settled.max(axis=1, keepdims=True)
    others = readings[:, _RECENT, None] - readings[:, :1] - longest
    if (longest <= others).all():
        return readings
    began = np.take_along_axis(readings, settled.argmax(axis=1, keepdims=True), axis=1)
    return np.where((readings <= began) & (others > 0), readings + (longest - others).clip(0), readings)


def describe(readings: Floats, lengths: Integers) -> Histories:
    """Each history must span some time."""
    recent = readings[:, 1 : _RECENT + 1] - readings[:, :_RECENT]
    span = readings[:, _RECENT] - readings[:, _ORIGIN]
    weights = _WEIGHTS.take(lengths, axis=0, mode="clip")
    scale = (recent[:, None, :] @ weights)[:, 0, 0]
    if not scale.all():
        scale = np.where(scale > 0, scale, span / lengths)
    unit = scale[:, None]
    means = (readings[:, _ENDS] - readings[:, _STARTS]) * _PER_INTERVAL.take(lengths, axis=0) / unit
    ratios = recent / unit
    shapes = np.empty((len(_SHAPES), *ratios.shape))
    logs = np.multiply(np.log(ratios + 0.003) + 0.8, 0.7, out=shapes[0])
    np.multiply(logs, logs, out=shapes[1])
    shapes[2, :, 0] = 1
    np.abs(logs[:, 1:] - logs[:, :-1], out=shapes[2, :, 1:])
    shapes[3] = (recent == 0) * 4
    np.divide(0.1, ratios + 0.02, out=shapes[4])
    np.divide(0.8, ratios + 0.2, out=shapes[5])
    np.sqrt(ratios * 9, out=shapes[6])
    moments = (shapes.transpose(1, 0, 2) @ weights - _CENTRES).reshape(len(lengths), -1)
    levels = np.log(np.minimum(means, 300) + 0.003)
    return Histories(np.concatenate([levels, moments, _SIZES.take(lengths, axis=0)], axis=1), scale, span)


_CENTRES = np.array([0.0, 1.2, 1.1, 0.0, 0.5, 1.3, 2.5])[:, None]


def with_horizon(
    histories: Histories, quiet: Floats, horizon: Floats, growth: Floats
) -> tuple[Floats, Floats]:
    """The count network's input, and the count at the recent rate, which its answer is relative to."""
    interval, observed = current_interval(histories.scale, quiet), histories.span + quiet
    # A horizon beyond those of training is answered at the same rate as the longest of them.
    seen = np.minimum(horizon, MAX_REACH * observed)
    ratios = np.array(
        [1 + quiet / histories.scale, observed / histories.span, seen / observed, seen / interval]
    )
    logs = np.log(np.minimum(np.maximum(ratios.T, _LOWEST), _HIGHEST)) * (1, 1, 0.5, 0.4)
    return np.concatenate([histories.features, logs, growth[:, None] * 2 - 1], axis=1), horizon / interval


_LOWEST = np.array([1, 1, 1e-4, 1e-3])
_HIGHEST = np.array([300, 30, MAX_REACH, 3e4])


def current_interval(scale: Time, quiet: Time) -> Time:
    """A rough mean interval that allows for the failure-free time."""
    return scale + quiet / _SCALE_WEIGHT
