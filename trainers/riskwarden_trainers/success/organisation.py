"""Learns an organisation's own classifiers from its event files, and tests them on its latest milestones."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.success.calendar import WorkingTime
from riskwarden.forecasts.success.chronicle import CHECKPOINTS
from riskwarden.forecasts.success.classifiers import MODEL_NAMES
from riskwarden.forecasts.success.features import FEATURES
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden.state.versions import time_of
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

LEAST_MILESTONES = 10
_TRAINING_SHARE = 0.7
# The default's opinion on simulated teams counts as so many of the organisation's own examples. It steadies
# a short history, and fills in kinds of milestone that the organisation has not had yet.
_DEFAULT_WEIGHT, _DEFAULT_TEAMS = 120, 100


class Comparison(Struct, kw_only=True):
    """Brier scores on the milestones that ran after `split`, by a classifier that saw only earlier ones."""

    split: datetime
    trained_on: int
    tested_on: int
    brier: float
    default_brier: float
    beats_default: bool
    written: bool


class Report(Struct, kw_only=True):
    out: str
    objectives: dict[Objective, Comparison]
    skipped: dict[Objective, str]

    def describe(self) -> str:
        lines = []
        for objective, each in self.objectives.items():
            verdict = "beat" if each.beats_default else "did not beat"
            lines += [
                f"{objective}: your classifier {verdict} the default: "
                f"Brier score {each.brier:.4f} against {each.default_brier:.4f} (lower is better).",
                f"  Trained on {each.trained_on} milestones up to {each.split:%Y-%m-%d}, "
                f"tested on {each.tested_on} later ones.",
            ]
            if not each.written:
                lines.append("  It was not written, so the default stays.")
            elif not each.beats_default:
                lines.append(f"  To keep the default, delete {MODEL_NAMES[objective]}.onnx from the folder.")
        lines += [f"{objective}: the default stays, as {cause}." for objective, cause in self.skipped.items()]
        return "\n".join([*lines, f"To use what was written, set `models: {self.out}` in the configuration."])


class _Learner:
    def __init__(self, seed: int, only_if_better: bool) -> None:
        self._seed, self._only_if_better = seed, only_if_better
        self._default = Models()
        self._simulated = simulated_examples(_DEFAULT_TEAMS, seed)

    def learn(self, examples: Sequence[Example], objective: Objective, out: Path) -> Comparison:
        split = _split(examples)
        earlier = [example for example in examples if example.final_terms.end <= split]
        later = [example for example in examples if example.case.time >= split]
        with TemporaryDirectory() as scratch:
            self._train(earlier, objective, Path(scratch), {})
            brier = score_models(Models(Path(scratch)), later, objective).brier
        default_brier = score_models(self._default, later, objective).brier
        written = brier < default_brier or not self._only_if_better
        if written:
            self._train(examples, objective, out, {"brier": brier, "default_brier": default_brier})
        else:
            for suffix in (".onnx", ".json"):
                (out / MODEL_NAMES[objective]).with_suffix(suffix).unlink(missing_ok=True)
        return Comparison(
            split=split,
            trained_on=_milestones(earlier),
            tested_on=_milestones(later),
            brier=brier,
            default_brier=default_brier,
            beats_default=brier < default_brier,
            written=written,
        )

    def _train(
        self, examples: Sequence[Example], objective: Objective, out: Path, scores: dict[str, float]
    ) -> None:
        simulated = inputs(undecided(self._simulated, objective), objective)
        opinion = self._default.get(MODEL_NAMES[objective]).run(simulated)
        rows, outcomes = [simulated, simulated], [np.zeros(len(simulated)), np.ones(len(simulated))]
        weights = list(opinion.T * _DEFAULT_WEIGHT / len(simulated))
        if own := undecided(examples, objective):
            rows.append(inputs(own, objective))
            outcomes.append(labels(own, objective))
            weights.append(np.ones(len(own)))
        classifier = fit_classifier(objective, np.vstack(rows), np.hstack(outcomes), np.hstack(weights))
        data = (
            f"{_milestones(examples)} of the organisation's milestones, drawn towards the default classifier"
        )
        save_classifier(
            out, objective, classifier, data=data, simulated=False, seed=self._seed, scores=scores
        )


def train_from_events(
    files: Sequence[Path], out: Path, config: Config, seed: int, *, only_if_better: bool = False
) -> Report:
    """With `only_if_better`, a classifier that loses to the default is not written, and its last one goes."""
    now = datetime.now(UTC)
    events = read_files(files, ReadOptions(config, now))
    last_event = max(map(time_of, events), default=now)
    examples = read_examples(events, last_event, now, WorkingTime(config.calendar), lambda: CHECKPOINTS)
    labelled = {
        objective: [example for example in examples if example.outcomes[objective] is not None]
        for objective in FEATURES
    }
    skipped = {
        objective: cause for objective, own in labelled.items() if (cause := _obstacle(own, objective))
    }
    if len(skipped) == len(labelled):
        raise InputError(
            f"nothing can be learnt, as {skipped['schedule']}. The default classifier needs no training."
        )
    out.mkdir(parents=True, exist_ok=True)
    learner = _Learner(seed, only_if_better)
    comparisons = {
        objective: learner.learn(own, objective, out)
        for objective, own in labelled.items()
        if objective not in skipped
    }
    return Report(out=str(out), objectives=comparisons, skipped=skipped)


def _obstacle(examples: Sequence[Example], objective: Objective) -> str | None:
    count = _milestones(examples)
    if count < LEAST_MILESTONES:
        return f"too few milestones have a {objective} outcome: {count}, and it takes {LEAST_MILESTONES}"
    outcomes = {example.outcomes[objective] for example in examples}
    if len(outcomes) == 1:
        ended = "met" if True in outcomes else "missed"
        return f"there is one class only: all {count} milestones {ended} their {objective}"
    split = _split(examples)
    if all(example.case.time < split for example in examples):
        return f"most milestones end together, on {split:%Y-%m-%d}, which leaves no later ones to test on"
    return None


def _split(examples: Sequence[Example]) -> datetime:
    ends = sorted(terms.end for terms in {example.final_terms for example in examples})
    return ends[round(len(ends) * _TRAINING_SHARE) - 1]


def _milestones(examples: Sequence[Example]) -> int:
    return len({example.final_terms for example in examples})
