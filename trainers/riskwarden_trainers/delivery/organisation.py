"""Learns an organisation's own networks from its event files, and tests them on its latest milestones."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.backtest.schedules import concluded
from riskwarden.forecasts.delivery.calendar import WorkingTime, datetimes, micros
from riskwarden.forecasts.delivery.columns import known, pieces, sigmoid
from riskwarden.forecasts.delivery.learning import CHECKPOINTS, checkpoints
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, Mixture, quantiles
from riskwarden.forecasts.delivery.networks import (
    FEATURES,
    FINISH,
    HOURS,
    QUALITY,
    SPRINT,
    Networks,
    log_odds,
)
from riskwarden.forecasts.delivery.predictor import Predictor, outcomes
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.scores import score_forecasts
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.models import Models
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.milestones import Objective, Success
from riskwarden_trainers.delivery.defaults import simulated_examples
from riskwarden_trainers.delivery.examples import Examples, Past, read_examples, read_past
from riskwarden_trainers.delivery.fitting import DESIGNS, fit

LEAST_MILESTONES = 10
_TRAINING_SHARE = 0.7
_NETWORKS: dict[Objective, tuple[str, ...]] = {
    "schedule": (SPRINT, FINISH),
    "budget": (HOURS,),
    "quality": (QUALITY,),
}
# The default's opinion counts as so many of the organisation's own examples, on those and again on simulated
# teams. It steadies a short history, and fills in kinds of milestone that the organisation has not had yet.
_DEFAULT_WEIGHT, _DEFAULT_TEAMS = 60, 40
_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
_AMOUNTS = np.geomspace(0.001, 10_000, 200)


class LearningOutcome(Struct, kw_only=True):
    """Brier scores on the milestones that ran after `split`, by a classifier that saw only earlier ones."""

    split: datetime
    trained_on: int
    tested_on: int
    brier: float
    default_brier: float
    beats_default: bool
    written: bool


class LearningReport(Struct, kw_only=True):
    out: str
    objectives: dict[Objective, LearningOutcome]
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
                names = " and ".join(f"{name}.onnx" for name in _NETWORKS[objective])
                lines.append(f"  To keep the default, delete {names} from the folder.")
        lines += [f"{objective}: the default stays, as {cause}." for objective, cause in self.skipped.items()]
        return "\n".join([*lines, f"To use what was written, set `models: {self.out}` in the configuration."])


class _Ended(NamedTuple):
    version: int
    end: datetime
    outcome: Success


class _Learner:
    def __init__(self, files: Sequence[Path], config: Config, seed: int) -> None:
        self._now, self._seed, self._default = datetime.now(UTC), seed, Models()
        self._events = read_files(files, ReadOptions(config, self._now))
        self._calendar = WorkingTime(config.calendar)
        histories, _, last = past = self._past()
        self._examples = read_examples(past, lambda: CHECKPOINTS, self._now)
        self._simulated: dict[str, Examples] = {}
        terms = histories.terms[concluded(histories, last, micros(self._now))]
        it = outcomes(Progress(histories, terms, np.full(len(terms.version), micros(self._now))))
        successes = map(Success, *known(np.array([it.schedule, it.budget, it.quality])))
        self.ended = list(map(_Ended, terms.version.tolist(), datetimes(terms.deadline), successes))

    def learn(
        self, ended: Sequence[_Ended], objective: Objective, out: Path, only_if_better: bool
    ) -> LearningOutcome:
        split = _split(ended)
        with TemporaryDirectory() as scratch:
            self._train(objective, split, Path(scratch), {})
            tested, brier = self._score(Models(Path(scratch)), ended, objective, split)
        _, default_brier = self._score(self._default, ended, objective, split)
        written = brier < default_brier or not only_if_better
        for name in _NETWORKS[objective]:
            for suffix in (".onnx", ".json"):
                (out / name).with_suffix(suffix).unlink(missing_ok=True)
        if written:
            self._train(objective, self._now, out, {"brier": brier, "default_brier": default_brier})
        return LearningOutcome(
            split=split,
            trained_on=sum(each.end <= split for each in ended),
            tested_on=tested,
            brier=brier,
            default_brier=default_brier,
            beats_default=brier < default_brier,
            written=written,
        )

    def _past(self) -> Past:
        """Afresh for each set of networks, since a history remembers what they said."""
        return read_past([self._events] if self._events else [], self._calendar)

    def _train(self, objective: Objective, until: datetime, out: Path, scores: dict[str, float]) -> None:
        self._simulated = self._simulated or simulated_examples(_DEFAULT_TEAMS, self._seed)
        for name in _NETWORKS[objective]:
            own = self._examples.get(name)
            if own and len(own := own.where(own.ends <= until.timestamp())):
                network = fit(
                    name,
                    Examples.join([own, self._opinion(name, own)]),
                    self._opinion(name, self._simulated[name]),
                )
                data = f"{len(own)} moments in the organisation's milestones, drawn towards the default"
                network.save(out, name, data=data, seed=self._seed, scores=scores)

    def _opinion(self, name: str, examples: Examples) -> Examples:
        """The same moments, with the outcomes that the default expects."""
        if name not in DESIGNS:
            chances = sigmoid(log_odds(self._default.get(name), examples.rows))
            return replace(examples, outcomes=chances).weighing(_DEFAULT_WEIGHT)
        mixture = Mixture(self._default, name, FEATURES[name])
        chances = mixture.chances(mixture.run(examples.rows), np.array([UNCORRECTED]), _AMOUNTS)
        drawn = [replace(examples, outcomes=each) for each in quantiles(_AMOUNTS, chances, _LEVELS).T]
        return Examples.join(drawn).weighing(_DEFAULT_WEIGHT)

    def _score(
        self, models: Models, ended: Sequence[_Ended], objective: Objective, split: datetime
    ) -> tuple[int, float]:
        """The milestones and the Brier score of what the agent would have published from `split` on."""
        histories, predictor = self._past().histories, Predictor(Networks(models))
        finals = histories.terms[np.array([each.version for each in ended])]
        chosen, progress = checkpoints(histories, finals, CHECKPOINTS)
        (later,) = ((progress.time >= micros(split)) & ~progress.is_past_deadline).nonzero()
        said = [
            (index, chance)
            for each in (later[piece] for piece in pieces(len(later)))
            for index, chance in zip(
                (chosen[each] // len(CHECKPOINTS)).tolist(),
                known(getattr(predictor.forecast(Snapshots(progress[each])), objective)),
                strict=True,
            )
            if chance is not None
        ]
        if not said:
            raise InputError(
                f"nothing can be learnt, as no {objective} forecast after {split:%Y-%m-%d} is left to test on"
            )
        return len(dict(said)), score_forecasts(
            [chance for _, chance in said], [getattr(ended[index].outcome, objective) for index, _ in said]
        ).brier


def train_from_events(
    files: Sequence[Path], out: Path, config: Config, seed: int, *, only_if_better: bool = False
) -> LearningReport:
    """With `only_if_better`, a network that loses to the default is not written, and its last one goes."""
    learner = _Learner(files, config, seed)
    labelled = {
        aim: [it for it in learner.ended if getattr(it.outcome, aim) is not None] for aim in _NETWORKS
    }
    skipped = {
        objective: cause for objective, own in labelled.items() if (cause := _obstacle(own, objective))
    }
    if len(skipped) == len(labelled):
        raise InputError(
            f"nothing can be learnt, as {skipped['schedule']}. The default classifier needs no training."
        )
    out.mkdir(parents=True, exist_ok=True)
    learnt = {
        aim: learner.learn(own, aim, out, only_if_better)
        for aim, own in labelled.items()
        if aim not in skipped
    }
    return LearningReport(out=str(out), objectives=learnt, skipped=skipped)


def _obstacle(ended: Sequence[_Ended], objective: Objective) -> str | None:
    if len(ended) < LEAST_MILESTONES:
        return f"too few milestones have a {objective} outcome: {len(ended)}, and it takes {LEAST_MILESTONES}"
    outcomes = {getattr(each.outcome, objective) for each in ended}
    if len(outcomes) == 1:
        how = "met" if 1 in outcomes else "missed"
        return f"there is one class only: all {len(ended)} milestones {how} their {objective}"
    if (split := _split(ended)) == max(each.end for each in ended):
        return f"most milestones end together, on {split:%Y-%m-%d}, which leaves no later ones to test on"
    return None


def _split(ended: Sequence[_Ended]) -> datetime:
    return sorted(each.end for each in ended)[round(len(ended) * _TRAINING_SHARE) - 1]
