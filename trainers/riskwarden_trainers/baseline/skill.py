"""Scores the whole procedure on projects that it has not seen: pruning and labels are redone in each fold."""

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.baseline.grid import Grid
from riskwarden.forecasts.baseline.variables import Floats
from riskwarden_trainers.baseline.networks import BaselineNetwork, Threshold, fit_classifier, fit_threshold
from riskwarden_trainers.baseline.projects import FOLDS, METRIC_LEVELS, Projects, Rows

# A gain counts as skill when it is this many standard errors above none.
_STANDARD_ERRORS = 2
_COMBINATIONS = 64


class Score(Struct, kw_only=True):
    """Mean squared errors, which for a probability is the Brier score. Skill is 1 - error / base_error."""

    error: float
    base_error: float
    skill: float | None
    beats_base: bool


class Skill(Struct, kw_only=True):
    folds: int
    base_rate: float
    threshold: Score
    prior: Score
    posterior: Score
    outcome: Score | None


def measure_skill(projects: Projects, outcomes: Floats | None, seed: int) -> Skill:
    """`outcomes` are what really happened, as 1, 0 or NaN. They are only scored against."""
    folds = projects.folds(FOLDS, seed + 1)
    scale = projects.metric.variable(METRIC_LEVELS)  # Only to add up errors; each fold trains on its own.
    reached = scale.encode(projects.metric.codes)[:, 0]
    usual, mean, prior, posterior, labels, rate, outcome_rate = np.zeros((7, len(projects)))
    for fold in np.unique(folds):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        past, new = projects.take(seen), projects.take(unseen)
        threshold = fit_threshold(past, seed)
        classifier = fit_classifier(threshold, past, seed)
        usual[unseen] = scale.encode(threshold.usual(new))[:, 0]
        mean[unseen] = reached[seen].mean()
        labels[unseen], rate[unseen] = threshold.successes(new), threshold.successes(past).mean()
        prior[unseen] = _priors(threshold, classifier, new)
        posterior[unseen] = classifier(threshold.inputs(new))
        if outcomes is not None:
            known = outcomes[seen][~np.isnan(outcomes[seen])]
            outcome_rate[unseen] = known.mean() if len(known) else 0.5
    return Skill(
        folds=len(np.unique(folds)),
        base_rate=float(labels.mean()),
        threshold=score(usual, mean, reached, projects.groups),
        prior=score(prior, rate, labels, projects.groups),
        posterior=score(posterior, rate, labels, projects.groups),
        outcome=None if outcomes is None else score(posterior, outcome_rate, outcomes, projects.groups),
    )


def score(forecasts: Floats, base: Floats, truth: Floats, groups: Rows) -> Score:
    known = ~np.isnan(truth)
    errors, base_errors = (forecasts - truth)[known] ** 2, (base - truth)[known] ** 2
    gains = np.bincount(np.unique(groups[known], return_inverse=True)[1], base_errors - errors)
    return Score(
        error=float(errors.mean()),
        base_error=float(base_errors.mean()),
        skill=float(1 - errors.sum() / base_errors.sum()) if base_errors.any() else None,
        beats_base=len(gains) > 1
        and bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))),
    )


def _priors(threshold: Threshold, classifier: BaselineNetwork, projects: Projects) -> list[float]:
    """Each project's prior given its factors: all that the method can say before it starts."""
    codes = np.column_stack([projects.factors[index].codes for index in threshold.kept]).tolist()
    return [
        Grid(
            threshold.factors,
            threshold.metric,
            [None if np.isnan(code) else code for code in row],
            _COMBINATIONS,
        )
        .prior(classifier)
        .share
        for row in codes
    ]
