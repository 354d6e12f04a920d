"""How far a project's outcomes lie from what the networks said, and how widely they scatter.

A residual, on the logistic scale, is known to lie in an interval: a narrow one for a milestone that has
finished, and one without an upper end for a milestone that has not. Short milestones finish first, so
learning from the finished alone would be too hopeful.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.delivery.columns import Array, sigmoid

_LOGISTIC_VARIANCE = np.pi**2 / 3
_OUTLIER, _UNBOUNDED = 12, 60
_STEPS = 6


class Prior(NamedTuple):
    """Standard deviations, between projects, of the offset and of the log of the scale."""

    offset: float
    scale: float


class Posterior(NamedTuple):
    """For each group. With no outcomes, the offset is 0 and the scale is 1."""

    offset: Array
    # That of the next residual, the doubt about the offset included.
    scale: Array
    log_evidence: Array


def fit_posterior(
    group: NDArray[np.intp], groups: int, low: Array, high: Array, weights: Array, prior: Prior
) -> Posterior:
    """Laplace's approximation, for many groups of residuals at once."""

    def total(values: Array) -> Array:
        return np.asarray(np.bincount(group, weights * values, groups), dtype=np.float64)

    low = np.where(np.isinf(low), -_UNBOUNDED, low.clip(-_OUTLIER - 1, _OUTLIER))
    high = np.maximum(np.where(np.isinf(high), _UNBOUNDED, high.clip(-_OUTLIER, _OUTLIER + 1)), low + 1e-3)
    # A network's spread covers all projects, so that within one is smaller.
    usual = np.log1p(-(prior.offset**2) / _LOGISTIC_VARIANCE) / 2
    offset, log_scale = np.zeros(groups), np.full(groups, usual)
    for _ in range(_STEPS):
        scale = np.exp(log_scale)
        centre, spread = offset[group], scale[group]
        below, above = (low - centre) / spread, (high - centre) / spread
        under, over, width = sigmoid(below), sigmoid(above), np.minimum(above - below, _UNBOUNDED)
        curvature = under * (1 - under) + over * (1 - over)
        precision = total(curvature) / scale**2 + prior.offset**-2
        pull = total(under + over - 1) / scale - offset / prior.offset**2
        stretch = below * under - above * (1 - over) - width / np.expm1(width)
        offset += (pull / precision).clip(-1.5, 1.5)
        log_scale += (total(stretch) - (log_scale - usual) / prior.scale**2) / (
            total(3 * curvature + np.abs(stretch)) + prior.scale**-2
        )
    surprise = (offset / prior.offset) ** 2 + ((log_scale - usual) / prior.scale) ** 2
    evidence = total(np.log(over - under + 1e-5)) - (surprise + np.log(precision * prior.offset**2)) / 2
    return Posterior(offset, np.sqrt(np.exp(2 * log_scale) + 1 / precision / _LOGISTIC_VARIANCE), evidence)
