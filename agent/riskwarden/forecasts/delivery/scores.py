"""How good probabilities turned out to be."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

_BINS = 10


class CalibrationBin(Struct):
    forecasts: int
    probability: float
    success_rate: float


class Scores(Struct):
    """`auc` is null where all outcomes are the same."""

    brier: float
    calibration_error: float
    auc: float | None
    calibration: list[CalibrationBin]


def score_forecasts(probabilities: ArrayLike, outcomes: ArrayLike) -> Scores:
    chances, met = np.asarray(probabilities, dtype=float), np.asarray(outcomes, dtype=bool)
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    groups = [bins == index for index in range(_BINS) if index in bins]
    successes, failures = chances[met], np.sort(chances[~met])
    beaten = (failures.searchsorted(successes, "left") + failures.searchsorted(successes, "right")).sum() / 2
    pairs = len(successes) * len(failures)
    return Scores(
        _rounded(np.mean((chances - met) ** 2)),
        _rounded(sum(abs((chances - met)[group].sum()) for group in groups) / len(chances)),
        _rounded(beaten / pairs) if pairs else None,
        [
            CalibrationBin(int(group.sum()), _rounded(chances[group].mean()), _rounded(met[group].mean()))
            for group in groups
        ],
    )


def _rounded(value: float | np.floating) -> float:
    return round(float(value), 4)
