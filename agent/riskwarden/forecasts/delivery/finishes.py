"""The distribution of a finish, from which both the dates and the chance of being on time come."""

from functools import cached_property
from typing import Protocol

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, highest, known, logit, pair, sigmoid, within
from riskwarden.forecasts.delivery.learning import release_corrections, sprint_corrections
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, WIDTH, quantiles
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.reasons import SPRINT_MASKS, release_reasons, sprint_reasons
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden_schemas.status.milestones import Reason

LEVELS = (0.02, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.98)
MEDIAN = LEVELS.index(0.5)
# Until a milestone ends, work can still be reopened, or finished against all odds.
LEAST, MOST = 0.001, 0.985
# Working days at which a release's distribution is read, and lengths of a sprint at which its is.
_DAYS = np.geomspace(0.02, 8000, 140)
_LENGTHS = np.geomspace(1 / 128, 128, 19)
# An unusually old issue is as likely as not to need this share of its age again.
_STALL = 0.4


class Finishes(Protocol):
    # The position in each milestone's calendar that `days` count from.
    origin: Array

    def on_time(self) -> Array:
        """NaN without a due date."""

    @property
    def days(self) -> Array:
        """Working days, for each of `LEVELS`."""

    def reasons(self) -> list[tuple[list[Reason], str | None]]:
        """With the slowest team."""


class ReleaseFinishes:
    """Of milestones that go on until they are done or closed. Each team's part is forecast apart."""

    def __init__(self, networks: Networks, snapshots: Snapshots) -> None:
        self._mixture, self._progress = networks.finish, snapshots.progress[snapshots.releases]
        self._parts, self._inputs = parts, inputs = snapshots.parts, snapshots.finish_inputs
        self._owner, self._firsts, terms = parts.owner, parts.firsts, self._progress.terms
        self._outputs = self._mixture.run(inputs.rows)
        self.corrections = release_corrections(networks, self._progress)
        self._corrections = self.corrections[parts.owner, :WIDTH]
        self._oldest = _oldest_in_parts(snapshots)
        self.origin = terms.tick(self._progress.time)
        left = np.maximum(terms.origin + terms.days - self.origin, 0)
        self._left = np.where(terms.is_dated, left, np.nan)[:, None]

    def on_time(self) -> Array:
        return self._whole(self._by_team(self._left[self._owner]))[:, 0]

    @cached_property
    def days(self) -> Array:
        grid = _DAYS + np.minimum.reduceat(self._inputs.wait, self._firsts)[:, None]
        return quantiles(grid, self._whole(self._by_team(grid[self._owner])), LEVELS)

    def reasons(self) -> list[tuple[list[Reason], str | None]]:
        inputs, left, slowest = self._inputs, self._left[self._owner], self._firsts
        if len(self._owner) > len(slowest):
            # It is the least likely to be done at the median.
            at_median = self._by_team(self.days[self._owner, MEDIAN, None])[:, 0]
            slowest = pair(self._owner, at_median).argsort(kind="stable")[self._firsts]
        # What the chance would be with just the time that its pace needs, with nothing before it, with no
        # track record and with nothing stuck.
        needed = inputs.days_at_pace[self._owner, None]
        alone = left * (1 + inputs.ahead / inputs.open_issues)[:, None]
        others = [
            self._by_team(np.hstack([left, needed, alone])),
            self._by_team(left, corrections=np.array([UNCORRECTED])),
            self._by_team(left, stalled=False),
        ]
        chances = self._whole(np.hstack(others))
        left = np.where(self._progress.is_past_deadline, 0, self._left[:, 0])
        effects = np.where(left > 0, chances[:, 0] - chances[:, 1:].T, np.nan)
        weekly = inputs.rate * inputs.share * self._progress.terms.calendar.week
        own = inputs.open_issues, self._parts.team.year_done, weekly, inputs.ahead, inputs.days
        facts = np.array([*(each[slowest] for each in own), left]).T.tolist()
        teams = self._parts.shares.name[slowest].tolist()
        reasons = map(release_reasons, teams, facts, zip(*map(known, effects), strict=True))
        return list(zip(reasons, teams, strict=True))

    def _by_team(self, days: Array, corrections: Array | None = None, stalled: bool = True) -> Array:
        worked = np.maximum(days - self._inputs.wait[:, None], 0)
        corrections = self._corrections if corrections is None else corrections
        weight, steady, usual = self._mixture.experts(self._outputs, corrections, worked)
        # The usual expert has learnt what stuck issues do to real projects. Arithmetic has to be told.
        if stalled and self._oldest.any():
            steady = np.minimum(steady, _unstuck(worked, self._oldest[:, None]))
        return weight * steady + (1 - weight) * usual

    def _whole(self, by_team: Array) -> Array:
        """Teams are late partly together, so this lies between the slowest's chance and the product."""
        if len(by_team) > len(self._firsts):
            by_team = np.sqrt(
                np.minimum.reduceat(by_team, self._firsts) * np.multiply.reduceat(by_team, self._firsts)
            )
        return bounded(by_team)


class SprintFinishes:
    """When each sprint would meet its goal, if it went on for as long as that takes."""

    def __init__(self, networks: Networks, snapshots: Snapshots) -> None:
        self._classifier, self._inputs = networks.sprint, snapshots.sprint_inputs
        self._corrections = sprint_corrections(networks, snapshots)
        # A stuck issue holds up only a sprint that has no other work to make up for it.
        oldest = highest(snapshots.stalls.owner, snapshots.stalls.age, snapshots.count, 0)
        self._oldest = oldest[snapshots.sprints, None] * (self._inputs.spare < 1e-6)
        self.origin: Array = snapshots.progress.terms.origin[snapshots.sprints] + self._inputs.elapsed[:, 0]

    def on_time(self) -> Array:
        return self._chances(self._inputs.as_due, self._inputs.left)[:, 0]

    @cached_property
    def days(self) -> Array:
        inputs = self._inputs
        others = (inputs.elapsed + inputs.left) * _LENGTHS
        left = np.hstack([inputs.left, others])
        chances = self._chances(np.hstack([inputs.as_due, inputs.rows(others)]), left)
        order, each = left.argsort(axis=1, kind="stable"), np.arange(len(left))[:, None]
        odds = np.maximum.accumulate(logit(chances)[each, order], axis=1)
        return np.exp(quantiles(np.log(left[each, order]), odds, [np.log(it / (1 - it)) for it in LEVELS]))

    def reasons(self) -> list[tuple[list[Reason], str | None]]:
        inputs = self._inputs
        chances = self._chances(
            inputs.as_due * np.vstack([np.ones(SPRINT_MASKS.shape[1]), SPRINT_MASKS]), inputs.left
        )
        own = inputs.remaining, inputs.left, inputs.pace, inputs.usual_points(), inputs.spare
        facts = np.column_stack([*own, inputs.past.successes(), inputs.past.count]).tolist()
        effects = (chances[:, :1] - chances[:, 1:]).tolist()
        return [(reasons, None) for reasons in map(sprint_reasons, facts, effects)]

    def _chances(self, rows: Array, days: Array) -> Array:
        odds = (log_odds(self._classifier, rows) - self._corrections[:, :1]) / self._corrections[:, 1:]
        return bounded(np.minimum(sigmoid(odds), _unstuck(days, self._oldest)))


def bounded(chances: Array) -> Array:
    return LEAST + (MOST - LEAST) * chances


def _oldest_in_parts(snapshots: Snapshots) -> Array:
    """A milestone that has one part counts the stalls of every team."""
    parts, stalls = snapshots.parts, snapshots.stalls
    rows = snapshots.releases[parts.owner]
    oldest = highest(stalls.owner, stalls.age, snapshots.count, 0)[rows]
    (shared,) = ((np.bincount(parts.owner)[parts.owner] > 1) & (oldest > 0)).nonzero()
    if len(shared):
        keys = pair(rows[shared], parts.shares.team[shared])
        stall, part = within(pair(stalls.owner, stalls.team), keys, keys + 1j)
        oldest[shared] = highest(part, stalls.age[stall], len(shared), 0)
    return oldest


def _unstuck(days: Array, oldest: Array) -> Array:
    """The chance that an unusually old issue is done within so many days."""
    return np.asarray((days + 1e-9) / (days + 1e-9 + _STALL * oldest))
