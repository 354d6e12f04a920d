"""Trains both networks, and writes them with their manifests."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from riskwarden.forecasts.baseline.grid import Grid, GridPrior, Known
from riskwarden.forecasts.baseline.variables import BaselineSettings, Floats, feature_names
from riskwarden.forecasts.models import open_network
from riskwarden_trainers.baseline.networks import BaselineNetwork, Threshold, fit_classifier, fit_threshold
from riskwarden_trainers.baseline.projects import Projects
from riskwarden_trainers.baseline.skill import Skill, measure_skill
from riskwarden_trainers.export import save_model

# A grid of up to this many points is listed. Of a larger one, this many are sampled.
MOST_POINTS = 2_000_000


@dataclass(frozen=True)
class TrainedBaseline:
    projects: Projects
    threshold: Threshold
    classifier: BaselineNetwork
    skill: Skill
    seed: int

    @classmethod
    def train(cls, projects: Projects, outcomes: Floats | None, seed: int) -> "TrainedBaseline":
        threshold = fit_threshold(projects, seed)
        classifier = fit_classifier(threshold, projects, seed)
        return cls(projects, threshold, classifier, measure_skill(projects, outcomes, seed), seed)

    def prior(self, known: Known | None = None) -> GridPrior:
        """Comes from the exported network, which is the one that the agent runs."""
        session = open_network(self.classifier.to_onnx("posterior").SerializeToString())

        def classify(rows: NDArray[np.float32]) -> Floats:
            return np.asarray(session.run(None, {"features": rows})[0])

        factors, metric = self.threshold.factors, self.threshold.metric
        grid = Grid(factors, metric, known or [None] * len(factors), MOST_POINTS // len(metric.levels))
        return grid.prior(classify)

    def save_classifier(
        self, folder: Path, name: str, prior: GridPrior, data: str, *, simulated: bool
    ) -> Path:
        factors, metric = self.threshold.factors, self.threshold.metric
        settings = BaselineSettings(
            factors=factors, metric=metric, lower_is_better=self.projects.lower_is_better, prior=prior.share
        )
        save_model(
            folder,
            name,
            self.classifier.to_onnx("posterior"),
            description=f"The posterior that {metric.name} is better than usual, given these factors.",
            features=feature_names([*factors, metric]),
            data=data,
            simulated=simulated,
            seed=self.seed,
            scores={
                "posterior_brier": self.skill.posterior.error,
                "prior_brier": self.skill.prior.error,
                "base_rate_brier": self.skill.posterior.base_error,
            },
            settings=msgspec.to_builtins(settings),
        )
        return folder / f"{name}.onnx"

    def save_threshold(self, folder: Path, name: str, data: str) -> Path:
        threshold = self.threshold
        save_model(
            folder,
            name,
            threshold.network.to_onnx("threshold", exponential=threshold.metric.logarithmic),
            description=f"The usual {threshold.metric.name} of a project with these factors.",
            features=feature_names(threshold.factors),
            data=data,
            simulated=False,
            seed=self.seed,
            scores={"mse": self.skill.threshold.error, "mse_of_the_mean": self.skill.threshold.base_error},
            settings=msgspec.to_builtins({"factors": threshold.factors, "metric": threshold.metric}),
        )
        return folder / f"{name}.onnx"
