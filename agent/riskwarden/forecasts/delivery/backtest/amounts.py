"""Scores for forecasts that are quantiles of an amount."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct


class QuantileScores(Struct):
    """`loss` is the mean pinball loss of log(1 + amount).

    `held` is the share of outcomes at or under each quantile.
    """

    forecasts: int
    loss: float
    held: list[float]
    # The share from the first quantile to the last.
    inside: float


def score_quantiles(
    quantiles: Sequence[Sequence[float]], outcomes: Sequence[float], levels: Sequence[float]
) -> QuantileScores:
    said, actual, wanted = (
        np.array(quantiles, dtype=float),
        np.array(outcomes, dtype=float)[:, None],
        np.array(levels),
    )
    errors = np.log1p(actual.clip(0)) - np.log1p(said.clip(0))
    return QuantileScores(
        len(said),
        round(float(np.maximum(wanted * errors, (wanted - 1) * errors).mean()), 4),
        (actual <= said).mean(axis=0).round(4).tolist(),
        round(float(((said[:, :1] <= actual) & (actual <= said[:, -1:])).mean()), 4),
    )


def compare(
    rows: Sequence[tuple[float, dict[str, Sequence[float] | None]]], levels: Sequence[float]
) -> dict[str, QuantileScores]:
    """Each row is an outcome and each method's quantiles.

    Methods are scored on the rows that all can answer.
    """
    methods = [
        name for name in (rows[0][1] if rows else ()) if any(said[name] is not None for _, said in rows)
    ]
    shared = [(outcome, said) for outcome, said in rows if all(said[name] is not None for name in methods)]
    outcomes = [outcome for outcome, _ in shared]
    return {
        name: score_quantiles([said[name] or () for _, said in shared], outcomes, levels)
        for name in methods
        if shared
    }
