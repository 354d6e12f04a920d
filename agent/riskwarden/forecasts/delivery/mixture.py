"""A network that forecasts an amount as a mixture of two experts.

The steady expert trusts the arithmetic, and is narrow. The usual expert knows how real projects have gone,
and is wide. A gate weighs them by how steady the team has been, and a project's own record moves all three.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.delivery.columns import Array, sigmoid
from riskwarden.forecasts.delivery.posterior import Prior, fit_posterior
from riskwarden.forecasts.models import Models

# A network's outputs: the log odds of the steady expert, then each expert's median and log scale.
WIDTH = 5
# Corrections come in the same order: the log evidence, then each expert's offset and scale.
UNCORRECTED = (0.0, 0.0, 1.0, 0.0, 1.0)
_SURE = 3


class MixtureSettings(msgspec.Struct):
    # The networks forecast log(amount + shift).
    shift: float
    # For each expert, the scale below its median is 1 + skew times the one given, and above it 1 - skew.
    skews: tuple[float, float]
    prior: Prior


class Mixture:
    def __init__(self, models: Models, name: str, features: Sequence[str]) -> None:
        self._model = models.get(name, features)
        self.settings = msgspec.convert(self._model.manifest.settings, MixtureSettings)

    def run(self, rows: Array) -> Array:
        return self._model.run(rows).reshape(-1, WIDTH)

    def experts(self, outputs: Array, corrections: Array, amounts: Array) -> tuple[Array, Array, Array]:
        """The steady expert's weight, and each expert's chance of at most each row of `amounts`."""
        logs = np.log(amounts + self.settings.shift)
        chances = []
        for column, skew in zip((1, 3), self.settings.skews, strict=True):
            residuals = (logs - outputs[:, column, None]) / np.exp(outputs[:, column + 1, None])
            residuals = (residuals - corrections[:, column, None]) / corrections[:, column + 1, None]
            chances.append(sigmoid(residuals / (1 - skew * np.sign(residuals))))
        return sigmoid(outputs[:, :1] + corrections[:, :1]), *chances  # type: ignore[return-value]

    def chances(self, outputs: Array, corrections: Array, amounts: Array) -> Array:
        weight, steady, usual = self.experts(outputs, corrections, amounts)
        return weight * steady + (1 - weight) * usual

    def corrections(
        self, group: NDArray[np.intp], groups: int, outputs: Array, low: Array, high: Array, weights: Array
    ) -> Array:
        """For each group of past outputs, whose amounts turned out to lie from `low` to `high`."""
        blur = 0.04 * (low == high)
        low, high = np.log(low + self.settings.shift) - blur, np.log(high + self.settings.shift) + blur
        steady, usual = (
            fit_posterior(
                group, groups, (low - median) / scale, (high - median) / scale, weights, self.settings.prior
            )
            for median, scale in zip(outputs.T[1::2], np.exp(outputs.T[2::2]), strict=True)
        )
        evidence = (steady.log_evidence - usual.log_evidence).clip(-2 * _SURE, _SURE)
        return np.column_stack([evidence, steady.offset, steady.scale, usual.offset, usual.scale])


def quantiles(amounts: Array, chances: Array, levels: Sequence[float]) -> Array:
    """Where each row of rising `chances` reaches each level.

    The last amount stands for any that is beyond.
    """
    rows, wanted = np.arange(len(chances))[:, None], np.array(levels)
    short = (chances[:, None] < wanted[:, None]).sum(axis=2)
    below, above = np.maximum(short - 1, 0), np.minimum(short, chances.shape[1] - 1)
    between = (wanted - chances[rows, below]) / np.maximum(chances[rows, above] - chances[rows, below], 1e-12)
    amounts = np.broadcast_to(amounts, chances.shape)
    return np.asarray(
        amounts[rows, below] + between.clip(0, 1) * (amounts[rows, above] - amounts[rows, below])
    )
