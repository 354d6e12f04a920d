"""The paper's procedure: a threshold function, labels from it, and a classifier, both pruned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import ModelProto

from riskwarden.forecasts.baseline.variables import Floats, Variable
from riskwarden_trainers.baseline.marquardt import Fit, Perceptron, train
from riskwarden_trainers.baseline.projection import Projection
from riskwarden_trainers.baseline.projects import FACTOR_LEVELS, METRIC_LEVELS, Projects, Rows
from riskwarden_trainers.graphs import Chain

MOST_HIDDEN_UNITS = 5
# A factor or a hidden unit stays if it divides the validation error by at least this.
LEAST_TOLL = 1.02
GRID_EXAMPLES = 400
_SEARCH_HIDDEN_UNITS = 3
_SEARCH_ROWS = 400
_SEARCH_SWEEPS = 3


@dataclass(frozen=True)
class BaselineNetwork:
    projection: Projection
    fit: Fit
    offset: float = 0.0
    scale: float = 1.0

    def __call__(self, rows: ArrayLike) -> Floats:
        inputs = self.projection.apply(np.asarray(rows, dtype=np.float64))
        return self.offset + self.scale * self.fit.perceptron.forward(self.fit.weights, inputs)[1]

    def to_onnx(self, output: str, *, exponential: bool = False) -> ModelProto:
        first, second = self.fit.perceptron.layers(self.fit.weights)
        chain = Chain(["rows", len(self.projection.means)]).then("Sub", self.projection.means)
        chain.dense(self.projection.matrix @ first[:-1], first[-1]).then("Tanh")
        chain.dense(self.scale * second[:-1], self.offset + self.scale * second[-1])
        if self.fit.perceptron.classifies:
            chain.then("Sigmoid")
        if exponential:
            chain.then("Exp")
        return chain.finish(output)


@dataclass(frozen=True)
class Threshold:
    """What this organisation usually reaches on such a project. `kept` indexes the table's factors."""

    kept: tuple[int, ...]
    factors: tuple[Variable, ...]
    metric: Variable
    network: BaselineNetwork

    def inputs(self, projects: Projects) -> Floats:
        """The classifier's inputs. The regression network takes all but the last, which is the metric."""
        columns = [*(projects.factors[index] for index in self.kept), projects.metric]
        variables = [*self.factors, self.metric]
        return np.hstack([one.encode(column.codes) for one, column in zip(variables, columns, strict=True)])

    def usual(self, projects: Projects) -> Floats:
        outputs = self.network(self.inputs(projects)[:, :-1])
        return np.exp(outputs) if self.metric.logarithmic else outputs

    def successes(self, projects: Projects) -> NDArray[np.bool_]:
        reached, usual = projects.metric.codes, self.usual(projects)
        return reached < usual if projects.lower_is_better else reached > usual


def fit_threshold(projects: Projects, seed: int) -> Threshold:
    variables = [column.variable(FACTOR_LEVELS) for column in projects.factors]
    blocks = [one.encode(column.codes) for one, column in zip(variables, projects.factors, strict=True)]
    metric = projects.metric.variable(METRIC_LEVELS)
    values = metric.encode(projects.metric.codes)[:, 0]
    offset, scale = float(values.mean()), float(values.std()) or 1.0
    targets = (values - offset) / scale
    sample = np.random.default_rng(seed).permutation(len(projects))[:_SEARCH_ROWS]
    sample_folds = projects.take(sample).pruning_folds(seed)

    def validation_error(subset: frozenset[int]) -> float:
        rows = np.hstack([blocks[index][sample] for index in sorted(subset)])
        inputs = Projection.fit(rows).apply(rows)
        perceptron = Perceptron(inputs.shape[1], _SEARCH_HIDDEN_UNITS, classifies=False)
        return train(perceptron, inputs, targets[sample], sample_folds, seed).validation_error

    # Few projects prove less, so each factor and unit must gain more, as under BIC.
    toll = max(LEAST_TOLL, projects.group_count ** (1 / projects.group_count))
    kept = _prune_factors(len(variables), validation_error, toll)
    rows = np.hstack([blocks[index] for index in kept])
    folds = projects.pruning_folds(seed)
    projection, fit = _prune_units(rows, targets, folds, [Projection.fit(rows)], seed, toll, classifies=False)
    factors = tuple(variables[index] for index in kept)
    return Threshold(kept, factors, metric, BaselineNetwork(projection, fit, offset, scale))


def fit_classifier(threshold: Threshold, projects: Projects, seed: int) -> BaselineNetwork:
    rows = threshold.inputs(projects)
    # The better the factors explain the metric, the surer the 5% rule is to drop the one component that
    # tells success from failure. So the paper's projection competes with one that leaves the metric whole.
    projections = [Projection.fit(rows), threshold.network.projection.beside(Projection.fit(rows[:, -1:]))]
    folds = projects.pruning_folds(seed)
    points, verdicts = _grid_examples(threshold, projects.lower_is_better, seed)
    rows = np.vstack([rows, points])
    targets = np.concatenate([threshold.successes(projects), verdicts], dtype=np.float64)
    folds = np.concatenate([folds, np.arange(len(points)) % (folds.max() + 1)])
    return BaselineNetwork(
        *_prune_units(rows, targets, folds, projections, seed, LEAST_TOLL, classifies=True)
    )


def _grid_examples(
    threshold: Threshold, lower_is_better: bool, seed: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Points of the grid, labelled by the threshold.

    Real projects lie close to the threshold. From a few dozen of them alone, a classifier cannot tell
    which side of it the rest of the grid is on, and the prior would be chance.
    """
    random = np.random.default_rng(seed)
    variables = [*threshold.factors, threshold.metric]
    points = np.hstack([one.encode(random.choice(one.levels, GRID_EXAMPLES)) for one in variables])
    return points, (points[:, -1] > threshold.network(points[:, :-1])) != lower_is_better


def _prune_factors(
    count: int, validation_error: Callable[[frozenset[int]], float], toll: float
) -> tuple[int, ...]:
    """Adds or drops one factor at a time, from the best single one and from all of them.

    The first start suits a few factors among many; the second finds those that only matter together.
    """

    @cache
    def cost(subset: frozenset[int]) -> float:
        return validation_error(subset) * toll ** len(subset) if subset else np.inf

    def descend(subset: frozenset[int], order: Sequence[int]) -> frozenset[int]:
        for _ in range(_SEARCH_SWEEPS):
            for index in order:
                if cost(subset ^ {index}) < cost(subset):
                    subset ^= {index}
        return subset

    best_first = sorted(range(count), key=lambda index: cost(frozenset({index})))
    grown = descend(frozenset(best_first[:1]), best_first)
    shrunk = descend(frozenset(best_first), best_first[::-1])
    return tuple(sorted(grown if cost(grown) <= cost(shrunk) else shrunk))


def _prune_units(
    rows: Floats,
    targets: Floats,
    folds: Rows,
    projections: Sequence[Projection],
    seed: int,
    toll: float,
    *,
    classifies: bool,
) -> tuple[Projection, Fit]:
    candidates = [
        (one, train(Perceptron(one.components, hidden, classifies), one.apply(rows), targets, folds, seed))
        for one in projections
        for hidden in range(1, MOST_HIDDEN_UNITS + 1)
    ]
    return min(candidates, key=lambda pair: pair[1].validation_error * toll ** pair[1].perceptron.hidden)
