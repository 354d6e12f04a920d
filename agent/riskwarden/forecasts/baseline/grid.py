"""Feeds a classifier the grid over factors and metric: the paper's input set."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from riskwarden.forecasts.baseline.variables import Floats, Variable

Classifier = Callable[[NDArray[np.float32]], Floats]
# A code for each factor, or None where it is not known.
Known = Sequence[float | None]

HISTOGRAM_BINS = 10
_BATCH_POINTS = 32_768


class GridPrior(Struct, kw_only=True):
    share: float
    standard_error: float
    points: int
    evaluated: int
    histogram: list[int]


class Grid:
    """The known factors are fixed. The others are listed, or sampled if they combine in over `most` ways."""

    def __init__(self, factors: Sequence[Variable], metric: Variable, known: Known, most: int) -> None:
        axes = [
            factor.encode(np.array(factor.levels if code is None else [code], dtype=np.float64))
            for factor, code in zip(factors, known, strict=True)
        ]
        sizes = [len(axis) for axis in axes]
        self._metric = metric
        self._combinations = math.prod(sizes)
        picks = _list(sizes) if self._combinations <= most else _sample(sizes, most)
        self._rows = np.hstack([axis[pick] for axis, pick in zip(axes, picks, strict=True)], dtype=np.float32)

    def posteriors(self, classifier: Classifier, values: Floats) -> Floats:
        """A row for each combination of factors, and a column for each value of the metric."""
        metric = self._metric.encode(values)[:, 0]
        step = max(1, _BATCH_POINTS // len(values))
        answers = []
        for start in range(0, len(self._rows), step):
            rows = self._rows[start : start + step]
            points = np.empty((len(rows), len(values), rows.shape[1] + 1), dtype=np.float32)
            points[:, :, :-1] = rows[:, None, :]
            points[:, :, -1] = metric
            answers.append(classifier(points.reshape(-1, points.shape[2])).reshape(len(rows), -1))
        return np.vstack(answers)

    def prior(self, classifier: Classifier) -> GridPrior:
        posteriors = self.posteriors(classifier, np.array(self._metric.levels))
        shares = (posteriors >= 0.5).mean(axis=1)
        sampled = len(shares) < self._combinations
        bins = np.minimum(posteriors * HISTOGRAM_BINS, HISTOGRAM_BINS - 1).astype(np.intp)
        return GridPrior(
            share=float(shares.mean()),
            # The error of independent draws, which is more than that of a balanced sample.
            standard_error=float(shares.std(ddof=1)) / math.sqrt(len(shares)) if sampled else 0.0,
            points=self._combinations * len(self._metric.levels),
            evaluated=posteriors.size,
            histogram=np.bincount(bins.ravel(), minlength=HISTOGRAM_BINS).tolist(),
        )


def _list(sizes: Sequence[int]) -> list[NDArray[np.intp]]:
    combinations = np.arange(math.prod(sizes))
    return [combinations // math.prod(sizes[index + 1 :]) % size for index, size in enumerate(sizes)]


def _sample(sizes: Sequence[int], count: int) -> list[NDArray[np.intp]]:
    """A Latin hypercube. Its seed is fixed, so that every replica publishes the same number."""
    random = np.random.default_rng(0)
    return [((random.permutation(count) + 0.5) * size / count).astype(np.intp) for size in sizes]
