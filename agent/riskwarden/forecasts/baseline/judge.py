"""Judges milestones against what the organisation usually reaches."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from riskwarden.errors import InputError
from riskwarden.forecasts.baseline.grid import Grid
from riskwarden.forecasts.baseline.variables import BaselineSettings, feature_names, fold
from riskwarden.forecasts.models import Models
from riskwarden.state.project import Project
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import Baseline, MilestoneStatus, Objective


class SuccessMetric(NamedTuple):
    name: str
    lower_is_better: bool


METRICS: dict[Objective, SuccessMetric] = {
    "schedule": SuccessMetric("spi", lower_is_better=False),
    "budget": SuccessMetric("cpi", lower_is_better=False),
    "quality": SuccessMetric("defect_rate", lower_is_better=True),
}

_COMBINATIONS = 256
_CURVE_POINTS = 129
_CACHED_VIEWS = 16_384
_CERTAINTY = 1e-6

_Factors = tuple[tuple[str, float | str], ...]


def model_name(objective: Objective) -> str:
    return f"baseline_{objective}"


class BaselineJudge:
    def __init__(self, models: Models) -> None:
        self._judges = {objective: _ObjectiveJudge(models, objective) for objective in METRICS}

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        self.judge([each for status in statuses for each in status.milestones.values() if not each.baseline])

    def judge(self, milestones: Sequence[MilestoneStatus]) -> None:
        for milestone in milestones:
            baselines = {}
            for objective, judge in self._judges.items():
                value = getattr(milestone, METRICS[objective].name)
                # A simulated verdict on an objective that nobody set would only be noise.
                if getattr(milestone.success, objective) is not None or (
                    value is not None and not judge.simulated
                ):
                    baselines[objective] = judge.judge(milestone.factors or {}, value)
            milestone.baseline = baselines


class _Judgement(NamedTuple):
    """All that a network says given some factors: the posterior is then a curve over the metric."""

    prior: float
    log_odds: Sequence[float]


class _ObjectiveJudge:
    def __init__(self, models: Models, objective: Objective) -> None:
        model = models.get(model_name(objective))
        try:
            self._settings = settings = msgspec.convert(model.manifest.settings, BaselineSettings)
        except msgspec.ValidationError as error:
            raise InputError(f"model {model.path} is not a baseline classifier: {error}") from None
        if settings.lower_is_better != METRICS[objective].lower_is_better:
            raise InputError(f"model {model.path} has the wrong direction for {METRICS[objective].name}")
        self._model = models.get(model_name(objective), feature_names([*settings.factors, settings.metric]))
        self.simulated = model.manifest.simulated
        self._values = settings.metric.spread(_CURVE_POINTS).tolist()
        # The first cache saves reading the factors; the second is shared by all that differ in unused ones.
        self._view_of = lru_cache(_CACHED_VIEWS)(self._read_factors)
        self._view_given = lru_cache(_CACHED_VIEWS)(self._run_network)

    def judge(self, factors: Mapping[str, float | str], value: float | None) -> Baseline:
        view = self._view_of(tuple(factors.items()))
        return Baseline(view.prior, None if value is None else self._posterior(view, value), self.simulated)

    def _posterior(self, view: _Judgement, value: float) -> float:
        values = self._values
        upper = min(max(bisect_right(values, value), 1), len(values) - 1)
        share = min(max((value - values[upper - 1]) / (values[upper] - values[upper - 1]), 0.0), 1.0)
        log_odds = view.log_odds[upper - 1] * (1 - share) + view.log_odds[upper] * share
        # Never 0 or 1, which would read as a certainty.
        return min(max(round(1 / (1 + math.exp(-log_odds)), 4), 0.0001), 0.9999)

    def _read_factors(self, factors: _Factors) -> _Judgement:
        given = {fold(name): value for name, value in sorted(factors)}
        return self._view_given(
            tuple(
                factor.code(given[fold(factor.name)]) if fold(factor.name) in given else None
                for factor in self._settings.factors
            )
        )

    def _run_network(self, known: tuple[float | None, ...]) -> _Judgement:
        settings = self._settings
        grid = Grid(settings.factors, settings.metric, known, _COMBINATIONS)
        is_conditional = any(code is not None for code in known)
        prior = grid.prior(self._model.run).share if is_conditional else settings.prior
        curve = grid.posteriors(self._model.run, np.array(self._values)).mean(axis=0)
        # A better metric never lowers the posterior, whatever a small network does far from its data.
        better = -1 if settings.lower_is_better else 1
        curve = np.maximum.accumulate(curve[::better])[::better].clip(_CERTAINTY, 1 - _CERTAINTY)
        return _Judgement(round(prior, 4), array("f", np.log(curve / (1 - curve))))
