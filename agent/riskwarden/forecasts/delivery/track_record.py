"""How the schedule forecasts for each project's latest milestones turned out."""

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, Indexes, sums
from riskwarden.forecasts.delivery.hindsight import Checkpoints
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.judged import Judged
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden_schemas.status.milestones import TrackRecord

TRACK_RECORD_LENGTH = 20


def track_records(predictor: Predictor, histories: Histories, time: Array) -> list[TrackRecord | None]:
    """After a start it makes up to 80 forecasts again for each project, and then four for each that ends."""
    judged, every = histories.shared(Judged), np.arange(len(time))

    def score(project: Indexes) -> Array:
        owner, version, _ = judged.latest(project, time[project], TRACK_RECORD_LENGTH)
        errors = _errors(predictor, histories, version)
        return np.column_stack([sums(owner, each, len(project)) for each in (errors[:, 0] > 0, *errors.T)])

    records = histories.recalled("track record", every, every * 0, judged.last_turn(every, time), 4, score)
    return [
        TrackRecord(int(milestones), round(ours / forecasts, 4), round(base / forecasts, 4))
        if forecasts
        else None
        for milestones, forecasts, ours, base in records.tolist()
    ]


def _errors(predictor: Predictor, histories: Histories, version: Indexes) -> Array:
    """For each: its forecasts, their squared errors, and those of the base rate."""

    def score(chosen: Indexes) -> Array:
        it = Checkpoints(predictor, histories, version[chosen], CHECKPOINTS)
        errors = 1, (it.chance - it.met) ** 2, (it.base_rate - it.met) ** 2
        return np.column_stack([sums(it.owner, each * ~it.is_decided, len(chosen)) for each in errors])

    terms = histories.terms[version]
    slot = histories.slot[terms.milestone]
    return histories.recalled("errors", terms.project, slot, terms.judged_from, 3, score)
