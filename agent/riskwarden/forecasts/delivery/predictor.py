"""From snapshots to forecasts. A chance that is unknown is NaN."""

from dataclasses import dataclass, field

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, Indexes, between, sigmoid
from riskwarden.forecasts.delivery.finishes import MOST, Finishes, ReleaseFinishes, SprintFinishes, bounded
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, WIDTH, quantiles
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.snapshots import Snapshots

_MOST_IF_MET = 0.999
DECIMALS = 4
# Hours still to spend, as multiples of what the open work should cost.
_MULTIPLES = np.concatenate([[0], np.geomspace(0.02, 50, 80)])


@dataclass(slots=True)
class Forecasts:
    schedule: Array
    budget: Array
    quality: Array
    overall: Array
    # P50 and P85 at the end.
    hours: Array
    # With the rows that they are for.
    finishes: list[tuple[Indexes, Finishes]] = field(default_factory=list)


class Predictor:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def on_time(self, progress: Progress, decimals: int = DECIMALS) -> Array:
        """The schedule's chance alone."""
        chances = progress.where(
            progress.is_open & progress.terms.is_dated & ~progress.is_past_deadline,
            lambda it: _chances(len(it.time), self._finishes(Snapshots(it))),
            np.nan,
        )
        return _schedule(progress, chances, decimals)

    def forecast(self, snapshots: Snapshots) -> Forecasts:
        progress = snapshots.progress
        forecasts = outcomes(progress)
        forecasts.finishes = self._finishes(snapshots)
        forecasts.schedule = _schedule(progress, _chances(snapshots.count, forecasts.finishes))
        if len(snapshots.spending):
            self._forecast_hours(snapshots, forecasts)
        if len(snapshots.limited):
            self._forecast_quality(snapshots, forecasts)
        forecasts.overall = _overall(progress, forecasts)
        return forecasts

    def _finishes(self, snapshots: Snapshots) -> list[tuple[Indexes, Finishes]]:
        methods = (snapshots.releases, ReleaseFinishes), (snapshots.sprints, SprintFinishes)
        return [(rows, method(self.networks, snapshots)) for rows, method in methods if len(rows)]

    def _forecast_hours(self, snapshots: Snapshots, forecasts: Forecasts) -> None:
        rows, mixture = snapshots.spending, self.networks.hours
        inputs, corrections = snapshots.hours_inputs(rows), np.tile(UNCORRECTED, (snapshots.count, 1))
        for releases, finishes in forecasts.finishes:
            if isinstance(finishes, ReleaseFinishes):
                corrections[releases] = finishes.corrections[:, WIDTH:]
        spent, budget, base = inputs.spent[:, None], inputs.budget[:, None], inputs.base[:, None]
        multiples = np.hstack([np.maximum(budget - spent, 0) / base, np.tile(_MULTIPLES, (len(rows), 1))])
        chances = bounded(mixture.chances(mixture.run(inputs.rows), corrections[rows], multiples))
        is_open = snapshots.progress.totals.open_issues[rows] > 0
        ends = (spent + base * quantiles(_MULTIPLES, chances[:, 1:], (0.5, 0.85)) * is_open[:, None]).round(2)
        chance = np.where(np.isnan(inputs.budget), np.nan, _published(np.where(is_open, chances[:, 0], MOST)))
        forecasts.budget[rows] = chance = np.fmin(forecasts.budget[rows], chance)
        # On the side of the budget that the published chance says, whatever the rounding.
        ends = np.where(chance[:, None] >= (0.5, 0.85), np.fmin(ends, budget), np.fmax(ends, budget + 0.01))
        forecasts.hours[rows] = np.maximum(ends, spent)

    def _forecast_quality(self, snapshots: Snapshots, forecasts: Forecasts) -> None:
        rows = snapshots.limited
        chance = bounded(sigmoid(log_odds(self.networks.quality, snapshots.quality_inputs())))
        progress, schedule = snapshots.progress[rows], forecasts.schedule[rows]
        # Where all that a milestone holds is done, none of its bugs is open.
        least = np.where(schedule > 0, schedule, MOST * progress.met) * ~progress.terms.is_timeboxed
        forecasts.quality[rows] = _published(
            np.minimum(least + (1 - least) * chance, np.maximum(least, MOST))
        )


def outcomes(progress: Progress) -> Forecasts:
    """The objectives that are met or missed already."""
    terms, has_work = progress.terms, progress.has_work
    schedule = np.where(has_work & terms.is_dated & progress.is_past_deadline, progress.met, np.nan)
    budget = np.where(progress.is_finished & (progress.spent <= terms.budget), 1, np.nan)
    budget = np.where(has_work, np.where(progress.spent > terms.budget, 0, budget), np.nan)
    is_settled = has_work & ~np.isnan(terms.bug_limit) & (progress.is_past_deadline | progress.is_finished)
    quality = progress.where(is_settled, lambda it: 1.0 - (it.bugs_at_deadline > it.terms.bug_limit), np.nan)
    return Forecasts(
        schedule, budget, quality, np.full(len(budget), np.nan), np.full((len(budget), 2), np.nan)
    )


def _chances(count: int, finishes: list[tuple[Indexes, Finishes]]) -> Array:
    chances = np.full(count, np.nan)
    for rows, each in finishes:
        chances[rows] = each.on_time()
    return chances


def _schedule(progress: Progress, chance: Array, decimals: int = DECIMALS) -> Array:
    chance = progress.where(progress.met, lambda it: MOST + (_MOST_IF_MET - MOST) * it.share_gone, chance)
    chance = np.where(
        progress.is_past_deadline | (progress.rolled_over > 0), progress.met, _published(chance, decimals)
    )
    return np.where(progress.terms.is_dated & progress.has_work, chance, np.nan)


def _overall(progress: Progress, forecasts: Forecasts) -> Array:
    """Being on time settles a scope goal's bugs. Otherwise the objectives are taken to be independent."""
    terms = progress.terms
    has_limit = ~np.isnan(terms.bug_limit) & (terms.is_timeboxed | ~terms.is_dated)
    counts = np.array([terms.is_dated, ~np.isnan(terms.budget), has_limit])
    chances = np.where(counts, [forecasts.schedule, forecasts.budget, forecasts.quality], 1)
    overall = np.where(counts.any(axis=0), chances.prod(axis=0), np.nan)
    return np.where((chances == 0).any(axis=0), 0, np.where(overall == 1, 1, _published(overall)))


def _published(chance: Array, decimals: int = DECIMALS) -> Array:
    """Rounding never makes a chance certain."""
    step = 10.0**-decimals
    return between(chance.round(decimals), step, 1 - step)
