"""Fits the classifiers and the mixtures. Each becomes one linear layer, which onnxruntime runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, Ridge

from riskwarden.forecasts.delivery.columns import Array, sigmoid
from riskwarden.forecasts.delivery.inputs import finish, flow, hours, quality, sprints
from riskwarden.forecasts.delivery.mixture import WIDTH, MixtureSettings
from riskwarden.forecasts.delivery.networks import FEATURES, FINISH, FLOW, HOURS, QUALITY, SPRINT
from riskwarden.forecasts.delivery.posterior import Prior
from riskwarden_trainers.delivery.examples import Examples
from riskwarden_trainers.export import save_model, to_onnx

_ROUNDS, _REWEIGHINGS = 20, 4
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
    """Which inputs feed what. In each pair the steady expert comes first."""

    # These have no negative weight.
    medians: tuple[Sequence[str], Sequence[str]]
    scales: tuple[Sequence[str], Sequence[str]]
    gate: Sequence[str]
    shift: float
    prior: Prior
    # Each expert's scale and skew put this share of its outcomes beyond each end of an interval.
    tail: float = 0.1


DESIGNS = {
    FINISH: MixtureDesign(
        medians=(finish.ARITHMETIC, (*finish.ARITHMETIC, *finish.HABITS, "drift")),
        scales=(finish.CONDITIONS, ("drift", "churn")),
        gate=finish.CONDITIONS,
        shift=1,
        prior=Prior(0.5, 0.15),
    ),
    HOURS: MixtureDesign(
        medians=(("own_cost", "team_cost", "growth"), hours.RATIOS),
        scales=(hours.CONDITIONS, ("own_undone", "issue_hours", "begun", "disagreement")),
        gate=("issue_hours", "variation", "begun", "timeboxed", "own_undone"),
        shift=0.25,
        prior=Prior(0.5, 0.15),
    ),
    FLOW: MixtureDesign(
        medians=(flow.COUNTS, flow.COUNTS),
        scales=(flow.CONDITIONS, flow.CONDITIONS),
        gate=("variation", "drift", "history"),
        shift=1,
        prior=Prior(0.3, 0.1),
        tail=0.02,
    ),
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


def _fit_classifier(rising: np.ndarray, examples: Examples) -> Network:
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
    """The steady expert learns from made-up outcomes and the usual one from real ones. The gate sees both."""
    both = Examples.join([real, made_up])
    rows, logs = np.column_stack([both.rows, np.ones(len(both))]), np.log(both.outcomes + design.shift)
    weights, skews, densities = np.zeros((WIDTH, rows.shape[1])), [], []
    for expert, own in enumerate((np.arange(len(real), len(both)), np.arange(len(real)))):
        inputs, conditions = (
            np.append(np.isin(features, it[expert]), True) for it in (design.medians, design.scales)
        )
        median, scale = weights[1 + 2 * expert], weights[2 + 2 * expert]
        median[inputs], scale[conditions], skew = _expert(
            rows[own][:, inputs], rows[own][:, conditions], logs[own], both.weights[own], design.tail
        )
        residuals = logs - rows @ median
        scales = np.exp(rows @ scale) * (1 - skew * np.sign(residuals))
        skews.append(skew)
        densities.append(sigmoid(residuals / scales) * sigmoid(-residuals / scales) / scales + 1e-9)
    gated, gate = np.append(np.isin(features, design.gate), True), np.full(len(both), 0.5)
    # By expectation and maximisation.
    for _ in range(_ROUNDS):
        steady = gate * densities[0] / (gate * densities[0] + (1 - gate) * densities[1])
        weights[0, gated] = _logistic(rows[:, gated][:, :-1], steady, both.weights, strength=3)
        gate = sigmoid(rows @ weights[0])
    return Network(
        weights, msgspec.to_builtins(MixtureSettings(design.shift, (skews[0], skews[1]), design.prior))
    )


def _expert(
    inputs: Array, conditions: Array, logs: Array, weights: Array, tail: float
) -> tuple[Array, Array, float]:
    """The weights of its median and of its log scale, and its skew. Both tables end with a column of ones."""
    precision = np.ones(len(logs))
    for _ in range(_REWEIGHINGS):
        fitted = Ridge(alpha=weights.sum() / 300, positive=True).fit(
            inputs[:, :-1], logs, weights * precision
        )
        residuals = logs - fitted.predict(inputs[:, :-1])
        distances = np.abs(residuals) + 0.01
        spread = GammaRegressor(alpha=0.02, solver="newton-cholesky").fit(
            conditions[:, :-1], distances, weights
        )
        scales = spread.predict(conditions[:, :-1])
        # This draws the fit from the mean towards the median.
        precision = 1 / (scales * (scales + distances))
        precision /= np.average(precision, weights=weights)
    middle = np.quantile(residuals, 0.5, weights=weights / scales, method="inverted_cdf")
    low, high = np.quantile(
        (residuals - middle) / scales, (tail, 1 - tail), weights=weights, method="inverted_cdf"
    )
    return (
        np.append(fitted.coef_, fitted.intercept_ + middle),
        np.append(spread.coef_, spread.intercept_ + np.log(max(high - low, 0.1) / 2 / np.log(1 / tail - 1))),
        round(float(np.clip((-low - high) / max(high - low, 0.1), -0.5, 0.5)), 3),
    )


def _logistic(rows: Array, chances: Array, weights: Array, strength: float) -> Array:
    """For outcomes that may be chances themselves."""
    classifier = LogisticRegression(C=1 / strength, solver="newton-cholesky", tol=1e-7).fit(
        np.vstack([rows, rows]),
        np.repeat([1, 0], len(rows)),
        np.concatenate([weights * chances, weights * (1 - chances)]),
    )
    return np.append(classifier.coef_[0], classifier.intercept_)
