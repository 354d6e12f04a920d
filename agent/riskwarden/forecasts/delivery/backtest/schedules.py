"""How good the schedule forecasts would have been on a finished history, beside those of other methods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.delivery.backtest.peers import monte_carlo_chances, spi_rule
from riskwarden.forecasts.delivery.columns import Array, Indexes
from riskwarden.forecasts.delivery.hindsight import Checkpoints
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.scores import Scores, score_forecasts
from riskwarden.forecasts.delivery.terms import KINDS
from riskwarden_schemas.status.milestones import PastForecast

METHODS = {
    "riskwarden": "riskwarden",
    "base_rate": "Base rate so far",
    "spi_rule": "SPI at least 1",
    "monte_carlo": "Monte Carlo on milestones",
    "daily_monte_carlo": "Monte Carlo on days",
}
FEW_MILESTONES = 30
TOO_FEW = "With so few milestones, these scores are largely chance."
# A history's last event comes a little before its last milestone's end.
_NEARLY_OVER = 0.75
NOTHING_TO_SCORE = "no finished milestone had a due date, and work to deliver, while it ran"


class Trial(NamedTuple):
    forecast: PastForecast
    # In the order of `METHODS`. Monte Carlo has none until a few milestones are finished.
    probabilities: tuple[float, ...]
    kind: str


class ScheduleBacktest(Struct, kw_only=True):
    """`scores` cover all forecasts, and `methods` the `compared` ones that every method could make."""

    forecasts: list[PastForecast]
    milestones: int
    scores: Scores | None
    by_progress: dict[str, Scores]
    by_kind: dict[str, Scores]
    compared: int
    methods: dict[str, Scores]


def concluded(histories: Histories, last_event: Array | float, now: float) -> Indexes:
    """The versions whose outcome shows by `last_event`, where histories stop. By project, oldest first."""
    judged, every = histories.shared(Judged), np.arange(len(histories.each))
    project, version, _ = judged.latest(every[::-1], np.full(len(every), now), len(histories.events) + 1)
    terms = histories.terms[version]
    last = np.broadcast_to(last_event, len(every))[::-1][project]
    return version[judged.met(version) | (np.minimum(terms.deadline, terms.at_share(_NEARLY_OVER)) <= last)][
        ::-1
    ]


def run_trials(
    predictor: Predictor, histories: Histories, versions: Indexes, shares: Sequence[float]
) -> list[Trial]:
    past = Checkpoints(predictor, histories, versions, shares)
    return [
        Trial(it, (it.probability, it.base_rate, spi, *drawn), KINDS[kind])
        for it, spi, drawn, kind in zip(
            past.rows(),
            spi_rule(past.progress).tolist(),
            monte_carlo_chances(past.progress),
            histories.terms.kind[past.version].tolist(),
            strict=True,
        )
    ]


def summarise(trials: Sequence[Trial]) -> ScheduleBacktest:
    scored = [trial for trial in trials if not trial.forecast.decided]
    methods = max((len(trial.probabilities) for trial in scored), default=0)
    compared = [trial for trial in scored if len(trial.probabilities) == methods]
    return ScheduleBacktest(
        forecasts=[trial.forecast for trial in trials],
        milestones=len({(trial.forecast.project, trial.forecast.milestone) for trial in trials}),
        scores=_score(scored) if scored else None,
        by_progress={
            f"{share:g}": _score([trial for trial in scored if trial.forecast.progress == share])
            for share in sorted({trial.forecast.progress for trial in scored})
        },
        by_kind={
            kind: _score([trial for trial in scored if trial.kind == kind])
            for kind in sorted({it.kind for it in scored})
        },
        compared=len(compared),
        methods={method: _score(compared, index) for index, method in enumerate(list(METHODS)[:methods])},
    )


def _score(trials: Sequence[Trial], method: int = 0) -> Scores:
    return score_forecasts(
        [trial.probabilities[method] for trial in trials], [trial.forecast.success for trial in trials]
    )
