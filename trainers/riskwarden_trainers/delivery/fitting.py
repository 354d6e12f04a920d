"""Fits the classifiers and the mixtures. Each becomes one linear layer, which onnxruntime runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, Ridge

from riskwarden.forecasts.delivery.inputs import finish, flow, hours, quality, sprints
from riskwarden.forecasts.delivery.inputs.columns import Array, sigmoid
from riskwarden.forecasts.delivery.mixture import MixtureSettings
from riskwarden.forecasts.delivery.networks import FEATURES, FINISH, FLOW, HOURS, QUALITY, SPRINT
from riskwarden.forecasts.delivery.posterior import Prior
from riskwarden_trainers.delivery.examples import Examples
from riskwarden_trainers.export import save_model, to_onnx

_ROUNDS = 25
# The mean distance of a logistic variable from its median, in scales.
_MEAN_DEVIATION = 2 * np.log(2)
_DESCRIPTIONS = {
    FINISH: "The working days until a release or an epic finishes.",
    HOURS: "The hours that a milestone has still to spend, as a multiple of what its open work should cost.",
    FLOW: "The issues that a team finishes in some working days.",
    SPRINT: "The log odds that a sprint meets its commitment.",
    QUALITY: "The log odds that a milestone ends within its limit of open bugs.",
}
_RISING = {SPRINT: sprints.FEATURES, QUALITY: quality.MARGINS}


@dataclass(frozen=True)
class MixtureDesign:
    # What each expert's median is made from, with weights that are not negative. The steady one's come first.
    medians: tuple[Sequence[str], Sequence[str]]
    # What the gate and the scales are made from.
    conditions: Sequence[str]
    shift: float
    prior: Prior
    least_scale: float = 0.04


DESIGNS = {
    FINISH: MixtureDesign((finish.DURATIONS[:2], finish.DURATIONS), finish.CONDITIONS, 1, Prior(0.7, 0.15)),
    HOURS: MixtureDesign((hours.RATIOS, hours.RATIOS), hours.CONDITIONS, 0.25, Prior(0.4, 0.15)),
    FLOW: MixtureDesign((flow.COUNTS, flow.COUNTS), flow.CONDITIONS, 1, Prior(0.3, 0.2)),
}


@dataclass
class Network:
    """A row of weights for each output, with the intercept last."""

    weights: Array
    settings: dict[str, Any]

    def save(
        self, folder: Path, name: str, *, data: str, seed: int, scores: Mapping[str, float | None]
    ) -> None:
        layer = LinearRegression()
        layer.coef_, layer.intercept_ = self.weights[:, :-1].round(5), self.weights[:, -1].round(5)
        save_model(
            folder,
            name,
            to_onnx(layer, len(FEATURES[name])),
            description=_DESCRIPTIONS[name],
            features=FEATURES[name],
            data=data,
            simulated=False,
            seed=seed,
            scores=scores,
            settings=self.settings,
        )


def fit(name: str, real: Examples, made_up: Examples) -> Network:
    if name in DESIGNS:
        return _fit_mixture(FEATURES[name], DESIGNS[name], real, made_up)
    return _fit_classifier(np.isin(FEATURES[name], _RISING[name]), Examples.join([real, made_up]))


def _fit_classifier(rising: Array, examples: Examples) -> Network:
    """Logistic regression in which an input that would pull the wrong way is left out."""
    used = np.ones(len(rising))
    while True:
        weights = _logistic(examples.rows * used, examples.outcomes, examples.weights, strength=1)
        pulls = weights[:-1] * rising
        if pulls.min() >= 0:
            return Network(weights[None], {})
        used[pulls.argmin()] = 0


def _fit_mixture(
    features: Sequence[str], design: MixtureDesign, real: Examples, made_up: Examples
) -> Network:
    """By expectation and maximisation. The usual expert learns from real outcomes alone."""
    both = Examples.join([real, made_up])
    rows, logs = np.column_stack([both.rows, np.ones(len(both))]), np.log(both.outcomes + design.shift)
    is_real = np.arange(len(both)) < len(real)
    conditions = np.append(np.isin(features, design.conditions), True)
    weights, skews = np.zeros((5, rows.shape[1])), [0.0, 0.0]
    steady = np.where(is_real, 0.02, 0.9)
    for _ in range(_ROUNDS):
        densities = []
        for expert, shares in enumerate((steady, (1 - steady) * is_real)):
            own, inputs = (
                both.weights * shares + 1e-9,
                np.append(np.isin(features, design.medians[expert]), True),
            )
            median, scale = weights[1 + 2 * expert], weights[2 + 2 * expert]
            median[inputs], scale[conditions] = _expert(rows[:, inputs], rows[:, conditions], logs, own)
            scales = np.exp(rows @ scale)
            residuals = (logs - rows @ median) / scales
            # The skew is what puts P15 and P85 in their places.
            low, high = np.quantile(residuals, (0.15, 0.85), weights=own, method="inverted_cdf")
            skews[expert] = float(np.clip((-low - high) / (high - low), -0.5, 0.5).round(3))
            scale[-1] += np.log((high - low) / 2 / np.log(0.85 / 0.15))
            scales = np.maximum(np.exp(rows @ scale), design.least_scale)
            scales *= 1 - skews[expert] * np.sign(residuals)
            chance = sigmoid((logs - rows @ median) / scales)
            densities.append(chance * (1 - chance) / scales + 1e-9)
        weights[0, conditions] = _logistic(rows[:, conditions][:, :-1], steady, both.weights, strength=3)
        gate = sigmoid(rows @ weights[0])
        steady = gate * densities[0] / (gate * densities[0] + (1 - gate) * densities[1])
    return Network(
        weights, msgspec.to_builtins(MixtureSettings(design.shift, (skews[0], skews[1]), design.prior))
    )


def _expert(inputs: Array, conditions: Array, logs: Array, weights: Array) -> tuple[Array, Array]:
    """The weights of its median and of its log scale. Both tables end with a column of ones."""
    precision = np.ones(len(logs))
    for _ in range(2):
        fitted = Ridge(alpha=weights.sum() / 200, positive=True).fit(
            inputs[:, :-1], logs, weights * precision
        )
        residuals = logs - fitted.predict(inputs[:, :-1])
        distances = np.abs(residuals) / _MEAN_DEVIATION + 0.01
        spread = GammaRegressor(alpha=0.02, solver="newton-cholesky").fit(
            conditions[:, :-1], distances, weights
        )
        scales = spread.predict(conditions[:, :-1])
        precision = 1 / scales / np.average(1 / scales, weights=weights)
    middle = np.quantile(residuals, 0.5, weights=weights * precision, method="inverted_cdf")
    return np.append(fitted.coef_, fitted.intercept_ + middle), np.append(spread.coef_, spread.intercept_)


def _logistic(rows: Array, chances: Array, weights: Array, strength: float) -> Array:
    """For outcomes that may be chances themselves."""
    classifier = LogisticRegression(C=1 / strength, solver="newton-cholesky", tol=1e-7).fit(
        np.vstack([rows, rows]),
        np.repeat([1, 0], len(rows)),
        np.concatenate([weights * chances, weights * (1 - chances)]),
    )
    return np.append(classifier.coef_[0], classifier.intercept_)
