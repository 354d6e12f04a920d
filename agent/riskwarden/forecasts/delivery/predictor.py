"""From snapshots to forecasts, in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from riskwarden.forecasts.delivery.finishes import (
    MOST,
    Finish,
    ReleaseFinishes,
    SprintFinishes,
    bounded,
)
from riskwarden.forecasts.delivery.inputs.columns import sigmoid
from riskwarden.forecasts.delivery.inputs.hours import HoursInputs
from riskwarden.forecasts.delivery.inputs.quality import quality_inputs
from riskwarden.forecasts.delivery.learning import Corrections, release_corrections
from riskwarden.forecasts.delivery.mixture import quantiles
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.snapshots import Snapshot
from riskwarden_schemas.status.milestones import Success

_MOST_IF_MET = 0.999
_DECIMALS = 4
# Small enough for the arrays to stay in the processor's cache.
_BATCH_SIZE = 128
# Hours still to spend, as multiples of what the open work should cost.
_MULTIPLES = np.concatenate([[0], np.geomspace(0.02, 50, 80)])


@dataclass(slots=True)
class Forecast:
    success: Success
    finish: Finish | None = None
    # P50 and P85 at the end.
    hours: tuple[float, float] | None = None


class Predictor:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def on_time(self, snapshots: Sequence[Snapshot]) -> list[float | None]:
        """The schedule's chance alone."""
        chances = [np.nan] * len(snapshots)
        for indexes, finishes in self._finishes(snapshots):
            for index, chance in zip(indexes, finishes.on_time().tolist(), strict=True):
                chances[index] = chance
        return [_schedule(each.progress, chance) for each, chance in zip(snapshots, chances, strict=True)]

    def forecast(self, snapshots: Sequence[Snapshot]) -> list[Forecast]:
        forecasts = [Forecast(outcome(each.progress)) for each in snapshots]
        for indexes, finishes in self._finishes(snapshots):
            for index, finish in zip(indexes, finishes.finishes(), strict=True):
                forecasts[index].finish = finish
        pairs = list(zip(snapshots, forecasts, strict=True))
        for snapshot, forecast in pairs:
            forecast.success.schedule = _schedule(
                snapshot.progress, forecast.finish.on_time if forecast.finish else np.nan
            )
        if spending := [pair for pair in pairs if pair[0].costs]:
            self._forecast_hours(spending)
        if limited := [pair for pair in pairs if pair[0].bugs]:
            self._forecast_quality(limited)
        for snapshot, forecast in pairs:
            forecast.success.overall = _overall(snapshot.progress, forecast.success)
        return forecasts

    def _finishes(
        self, snapshots: Sequence[Snapshot]
    ) -> Iterator[tuple[list[int], ReleaseFinishes | SprintFinishes]]:
        releases = [index for index, each in enumerate(snapshots) if each.parts]
        sprints = [index for index, each in enumerate(snapshots) if each.sprint]
        for method, indexes in ((ReleaseFinishes, releases), (SprintFinishes, sprints)):
            for first in range(0, len(indexes), _BATCH_SIZE):
                batch = indexes[first : first + _BATCH_SIZE]
                yield batch, method(self.networks, [snapshots[index] for index in batch])

    def _forecast_hours(self, pairs: Sequence[tuple[Snapshot, Forecast]]) -> None:
        costs = [it.costs for it, _ in pairs if it.costs]
        learnt = iter(release_corrections(self.networks, [it for it, _ in pairs if it.parts]))
        corrections = [(next(learnt) if it.parts else Corrections()).hours for it, _ in pairs]
        inputs, mixture = (
            HoursInputs(costs, np.array([it.finish.reach if it.finish else np.inf for _, it in pairs])),
            self.networks.hours,
        )
        room = (np.maximum(inputs.budget - inputs.spent, 0) / inputs.base)[:, None]
        multiples = np.hstack([room, np.broadcast_to(_MULTIPLES, (len(costs), len(_MULTIPLES)))])
        chances = bounded(mixture.chances(mixture.run(inputs.rows), np.array(corrections), multiples))
        hours = inputs.spent[:, None] + inputs.base[:, None] * quantiles(
            _MULTIPLES, chances[:, 1:], (0.5, 0.85)
        )
        for (snapshot, forecast), own, chance, ends in zip(
            pairs, costs, chances[:, 0].tolist(), hours.tolist(), strict=True
        ):
            if not snapshot.progress.totals.open_issues:
                chance, ends = MOST, [own.spent] * 2
            ends = [round(end, 2) for end in ends]
            if own.budget is not None:
                if forecast.success.budget is None:
                    forecast.success.budget = _published(chance)
                # On the side of the budget that the published chance says, whatever the rounding.
                ends = [
                    min(end, own.budget) if forecast.success.budget >= level else max(end, own.budget + 0.01)
                    for end, level in zip(ends, (0.5, 0.85), strict=True)
                ]
            forecast.hours = max(ends[0], own.spent), max(ends[1], own.spent)

    def _forecast_quality(self, pairs: Sequence[tuple[Snapshot, Forecast]]) -> None:
        # A sprint that has met its goal is taken to do little more.
        needed = np.array([each.finish.days_at_pace if each.finish else 1e6 for _, each in pairs])
        rows = quality_inputs([it.bugs for it, _ in pairs if it.bugs], needed)
        chances = bounded(sigmoid(log_odds(self.networks.quality, rows)))
        for (snapshot, forecast), chance in zip(pairs, chances.tolist(), strict=True):
            progress = snapshot.progress
            # Where all that a milestone holds is done, none of its bugs is open.
            least = 0 if progress.version.is_timeboxed else forecast.success.schedule or MOST * progress.met
            forecast.success.quality = _published(min(least + (1 - least) * chance, max(least, MOST)))


def _schedule(progress: Progress, chance: float) -> float | None:
    version = progress.version
    if version.due is None or not progress.has_work:
        return None
    if progress.time >= version.deadline or progress.rolled_over:
        return float(progress.met)
    if progress.met:
        return _published(MOST + (_MOST_IF_MET - MOST) * version.share_gone(progress.time))
    return None if isnan(chance) else _published(chance)


def outcome(progress: Progress) -> Success:
    """The objectives that are met or missed already."""
    event, success = progress.version.event, Success()
    if not progress.has_work:
        return success
    if event.due and progress.time >= progress.version.deadline:
        success.schedule = float(progress.met)
    if event.budget_hours is not None and progress.spent is not None:
        if progress.spent > event.budget_hours:
            success.budget = 0.0
        elif progress.state == "finished":
            success.budget = 1.0
    if event.max_open_bugs is not None and (
        progress.bugs_at_deadline is not None or progress.state == "finished"
    ):
        success.quality = float((progress.bugs_at_deadline or 0) <= event.max_open_bugs)
    return success


def _overall(progress: Progress, success: Success) -> float | None:
    """Being on time settles a scope goal's bugs. Otherwise the objectives are taken to be independent."""
    version = progress.version
    chances = [success.schedule] if version.due else []
    if version.event.budget_hours is not None:
        chances.append(success.budget)
    if version.event.max_open_bugs is not None and (version.is_timeboxed or not version.due):
        chances.append(success.quality)
    overall = 1.0
    for chance in chances:
        overall *= 1 if chance is None else chance
    if overall and (None in chances or not chances):
        return None
    return overall if overall in (0, 1) else _published(overall)


def _published(chance: float) -> float:
    """Rounding never makes a chance certain."""
    step = 10.0**-_DECIMALS
    return min(max(round(chance, _DECIMALS), step), 1 - step)
