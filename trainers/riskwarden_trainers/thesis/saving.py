"""Writes the compared networks. Those on intervals get the scatter that lets the agent serve them."""

from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize

from riskwarden.forecasts.reliability.fitted import EVIDENCE, FittedSettings, Floats, Scatter
from riskwarden_trainers.export import save_model
from riskwarden_trainers.thesis.codings import Intervals
from riskwarden_trainers.thesis.comparison import Contender, PredictorComparison
from riskwarden_trainers.thesis.networks import Elman
from riskwarden_trainers.thesis.predictors import NextPredictor

# A ratio below this is only known to be below it: failures at the same instant are common.
_RESOLUTION = 0.01
# The logarithms of shape and mean are drawn towards an exponential's, since there may be only five ratios.
_PRIOR_DEVIATIONS = np.array([0.15, 0.3])
# A history drifts on after the fit. This much brings the 90% interval to 90% on simulated ones.
WIDENING = 1.1


def fit_scatter(ratios: Floats) -> Scatter:
    """From intervals that the network did not train on, each divided by its forecast."""

    def scatter(logarithms: Floats) -> Scatter:
        shape, size = np.exp(logarithms).tolist()
        return Scatter(scale=size * (EVIDENCE - 1) ** (1 / shape), shape=shape)

    def cost(logarithms: Floats) -> float:
        candidate = scatter(logarithms)
        powers = (np.maximum(ratios, _RESOLUTION) / candidate.scale) ** candidate.shape
        hazards = EVIDENCE * np.log1p(powers)
        # The density lacks terms that are free of both parameters.
        densities = np.log(candidate.shape * powers / (1 + powers)) - hazards
        likelihood = np.where(ratios > _RESOLUTION, densities, np.log(-np.expm1(-hazards))).sum()
        return float(((logarithms / _PRIOR_DEVIATIONS) ** 2).sum() / 2 - likelihood)

    fitted = scatter(minimize(cost, np.zeros(2), bounds=[(-1.5, 1.5), (-5, 5)]).x)
    wider = Scatter(scale=1, shape=fitted.shape / WIDENING)
    median, unit_median = (float(np.median(one.remaining(0))) for one in (fitted, wider))
    return Scatter(scale=median / unit_median, shape=wider.shape)


def save_networks(
    comparison: PredictorComparison, folder: Path, prefix: str, source: str, failures: int
) -> list[str]:
    """Returns the models' names."""
    return [
        _save(comparison, network, folder, f"{prefix}_{network.slug}", source, failures)
        for network in comparison.networks
    ]


def _save(
    comparison: PredictorComparison, network: Contender, folder: Path, name: str, source: str, failures: int
) -> str:
    predictor, settings = network.predictor, None
    quantity = "cumulative time"
    if isinstance(predictor, NextPredictor) and isinstance(predictor.coding, Intervals):
        quantity = "relative interval"
        expected = predictor.next_values(comparison.later)[predictor.best]
        scatter = fit_scatter(comparison.later[expected > 0] / expected[expected > 0])
        settings = FittedSettings(
            "elman" if isinstance(predictor.architecture, Elman) else "lags", scatter, failures
        )
    save_model(
        folder,
        name,
        predictor.to_onnx(),
        description=f"A network fitted to one history of failures. {network.name}.",
        features=[f"{quantity}, {lag} back" for lag in reversed(range(predictor.architecture.inputs))],
        data=f"The first {len(comparison.past)} failures of {source}",
        simulated=False,
        seed=comparison.seeds[predictor.best],
        scores={
            f"{task}_rmse": errors.rmse_by_seed[predictor.best]
            for task, rows in comparison.errors.items()
            for errors in rows
            if errors.model == network.name and errors.answered
        },
        settings=msgspec.to_builtins(settings),
    )
    return name
