"""The thesis's experiment: fit on the first 70% of a history, and forecast the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.reliability.fitted import Floats
from riskwarden_trainers.thesis.codings import Cumulative, Intervals
from riskwarden_trainers.thesis.networks import Architecture, Elman, FeedForward
from riskwarden_trainers.thesis.predictors import CountPredictor, NextPredictor
from riskwarden_trainers.thesis.rivals import FAMILIES, GrowthModel, Naive

Task = Literal["failures", "short_term", "long_term"]

TRAINING_PERCENT = 70
ONE_LAYER, SEVERAL_LAYERS, ELMAN_UNITS = (6,), (6, 4), 6
TITLES: dict[Task, str] = {
    "failures": "Cumulative failures from time",
    "short_term": "Short term: the time of the next failure",
    "long_term": "Long term: the times of all later failures",
}


class Errors(Struct, kw_only=True):
    """Means over the seeds, on the steps that the model answered. The relative error is in percent."""

    model: str
    answered: int
    average_relative_error: float | None = None
    rmse: float | None = None
    mae: float | None = None
    mean_error: float | None = None
    rmse_by_seed: list[float] = []

    @classmethod
    def measure(cls, model: str, forecasts: Floats, actual: Floats) -> "Errors":
        """`forecasts` has one row for each seed."""
        answered = np.isfinite(forecasts).all(axis=0)
        if not answered.any():
            return cls(model=model, answered=0)
        misses = (forecasts - actual)[:, answered]
        rmses = np.sqrt((misses**2).mean(axis=1))
        return cls(
            model=model,
            answered=int(answered.sum()),
            average_relative_error=float(100 * np.abs(misses / actual[answered]).mean()),
            rmse=float(rmses.mean()),
            mae=float(np.abs(misses).mean()),
            mean_error=float(misses.mean()),
            rmse_by_seed=rmses.tolist(),
        )


@dataclass(frozen=True)
class Contender:
    """`slug` ends its file's name."""

    name: str
    slug: str
    predictor: CountPredictor | NextPredictor


class PredictorComparison:
    def __init__(self, intervals: Floats, lags: int, seeds: Sequence[int]) -> None:
        split = len(intervals) * TRAINING_PERCENT // 100
        self.seeds = seeds
        self.past, self.later = intervals[:split], intervals[split:]
        self.networks = _fit_networks(self.past, lags, seeds)
        times = intervals.cumsum()[split:]
        self.actual: dict[Task, Floats] = {
            "failures": np.arange(split + 1.0, len(intervals) + 1),
            "short_term": times,
            "long_term": times,
        }
        rivals: list[GrowthModel | Naive] = [
            *(GrowthModel(family, self.past) for family in FAMILIES),
            Naive(self.past),
        ]
        models: dict[str, CountPredictor | NextPredictor | GrowthModel | Naive] = {
            **{network.name: network.predictor for network in self.networks},
            **{rival.name: rival for rival in rivals},
        }
        self.forecasts: dict[Task, dict[str, Floats]] = {task: {} for task in TITLES}
        for name, model in models.items():
            if not isinstance(model, NextPredictor):
                self.forecasts["failures"][name] = np.atleast_2d(model.counts(times))
            if not isinstance(model, CountPredictor):
                self.forecasts["short_term"][name] = np.atleast_2d(model.short_term(self.later))
                self.forecasts["long_term"][name] = np.atleast_2d(model.long_term(len(self.later)))
        self.errors = {
            task: [Errors.measure(name, rows, self.actual[task]) for name, rows in forecasts.items()]
            for task, forecasts in self.forecasts.items()
        }

    def winner(self, task: Task) -> str:
        """The lowest RMSE among the models that answered every step."""
        complete = [errors for errors in self.errors[task] if errors.answered == len(self.later)]
        return min(complete, key=lambda errors: errors.rmse or 0).model


def _fit_networks(past: Floats, lags: int, seeds: Sequence[int]) -> list[Contender]:
    networks = [
        Contender("Time to count, 1 layer", "count", CountPredictor(FeedForward(1, ONE_LAYER), past, seeds)),
        Contender(
            "Time to count, 2 layers",
            "count_deep",
            CountPredictor(FeedForward(1, SEVERAL_LAYERS), past, seeds),
        ),
    ]
    architectures: list[tuple[str, str, Architecture]] = [
        ("Lags, 1 layer", "lags", FeedForward(lags, ONE_LAYER)),
        ("Lags, 2 layers", "lags_deep", FeedForward(lags, SEVERAL_LAYERS)),
        ("Elman", "elman", Elman(ELMAN_UNITS)),
    ]
    codings: dict[str, Cumulative | Intervals] = {
        "times": Cumulative(past.sum(), past.sum()),
        "intervals": Intervals(),
    }
    for values, coding in codings.items():
        for name, slug, architecture in architectures:
            predictor = NextPredictor(architecture, coding, past, seeds)
            networks.append(Contender(f"{name}, on {values}", f"{values}_{slug}", predictor))
    return networks
