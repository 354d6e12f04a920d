"""Builds the shipped classifiers from public sprints and simulated teams."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from riskwarden.errors import InputError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.success.calendar import EVERY_DAY
from riskwarden.forecasts.success.chronicle import CHECKPOINTS
from riskwarden.forecasts.success.features import FEATURES
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.milestones import Objective
from riskwarden_trainers.success.examples import (
    Example,
    inputs,
    labels,
    read_examples,
    simulated_examples,
    undecided,
)
from riskwarden_trainers.success.fitting import fit_classifier, save_classifier, score_models

_TEAMS, _TEST_TEAMS = 1200, 400
# All simulated teams together count as much as so many moments of real sprints.
_SIMULATED_WEIGHT = 2000
_SIMULATED = f"{_TEAMS} simulated teams"
_SPRINTS = (
    "the Jira sprints of Choetkiertikul, Dam, Tran, Ghose and Grundy, "
    "Predicting Delivery Capability in Iterative Software Development, IEEE TSE 2018"
)


class Corpus:
    """Real sprints by organisation, and simulated teams."""

    def __init__(self, sprints: Path, seed: int) -> None:
        files = sorted(sprints.glob("*.jsonl.gz"))
        if len(files) < 2:
            raise InputError(
                f"{sprints} must hold ORGANISATION.jsonl.gz for at least two organisations: "
                "set RISKWARDEN_TEST_DATA to the folder that holds sprints/"
            )
        options = ReadOptions(Config(), datetime.now(UTC))
        # Their totals are real only at the checkpoints, so no other moment is read.
        self.real = {
            file.name.partition(".")[0]: read_examples(
                read_files([file], options), options.now, options.now, EVERY_DAY, lambda: CHECKPOINTS
            )
            for file in files
        }
        self._seed = seed
        self._simulated = simulated_examples(_TEAMS, seed)

    def train(
        self,
        folder: Path,
        without: str | None = None,
        scores: Mapping[Objective, Mapping[str, float | None]] | None = None,
    ) -> Models:
        names = [name for name in self.real if name != without]
        for objective in FEATURES:
            real = undecided((example for name in names for example in self.real[name]), objective)
            simulated = undecided(self._simulated, objective)
            examples = real + simulated
            weights = np.repeat([1, _SIMULATED_WEIGHT / len(simulated)], [len(real), len(simulated)])
            save_classifier(
                folder,
                objective,
                fit_classifier(objective, inputs(examples, objective), labels(examples, objective), weights),
                data=f"{_SIMULATED}, and {', '.join(names)} from {_SPRINTS}" if real else _SIMULATED,
                simulated=not real,
                seed=self._seed,
                scores=scores[objective] if scores else {},
            )
        return Models(folder)


def build_defaults(folder: Path, seed: int, sprints: Path | None = None) -> None:
    if sprints is None:
        sprints = Path(os.environ.get("RISKWARDEN_TEST_DATA", "")) / "sprints"
    corpus = Corpus(sprints, seed)
    unseen = simulated_examples(_TEST_TEAMS, seed + 1)
    with TemporaryDirectory() as scratch:
        models = corpus.train(Path(scratch))
        scores = {objective: _figures("simulated", models, unseen, objective) for objective in FEATURES}
        for name, examples in corpus.real.items():
            scores["schedule"] |= _figures(
                f"{name}_left_out", corpus.train(Path(scratch), name), examples, "schedule"
            )
    corpus.train(folder, scores=scores)


def _figures(
    name: str, models: Models, examples: Sequence[Example], objective: Objective
) -> dict[str, float | None]:
    scores = score_models(models, examples, objective)
    return {f"brier_{name}": scores.brier, f"calibration_error_{name}": scores.calibration_error}
