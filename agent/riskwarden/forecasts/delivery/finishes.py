"""The distribution of a finish, from which both the dates and the chance of being on time come."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.inputs.columns import Array, logit, sigmoid
from riskwarden.forecasts.delivery.inputs.finish import FinishInputs
from riskwarden.forecasts.delivery.inputs.sprints import SprintInputs
from riskwarden.forecasts.delivery.learning import release_corrections, sprint_corrections
from riskwarden.forecasts.delivery.mixture import UNCORRECTED, quantiles
from riskwarden.forecasts.delivery.networks import Networks, log_odds
from riskwarden.forecasts.delivery.reasons import SPRINT_MASKS, release_reasons, sprint_reasons
from riskwarden.forecasts.delivery.snapshots import Snapshot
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


class Finish(NamedTuple):
    # NaN without a due date.
    on_time: float
    # Working days from `origin`, a position in the milestone's calendar, for each of `LEVELS`.
    origin: float
    days: list[float]
    # What the work needs at its pace, with no allowance for anything.
    days_at_pace: float
    # The points that it has time for, if it ends when it is due.
    reach: float
    reasons: list[Reason]
    slowest_team: str | None = None


class ReleaseFinishes:
    """Of milestones that go on until they are done or closed. Each team's part is forecast apart."""

    def __init__(self, networks: Networks, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots, self._mixture = snapshots, networks.finish
        sizes = [len(each.parts) for each in snapshots]
        self._owner = np.repeat(np.arange(len(sizes)), sizes)
        self._firsts = np.cumsum([0, *sizes[:-1]])
        self._inputs = FinishInputs([part for each in snapshots for part in each.parts])
        self._outputs = self._mixture.run(self._inputs.rows)
        self._corrections = np.array([each.finish for each in release_corrections(networks, snapshots)])[
            self._owner
        ]
        oldest = []
        self._origins, left = [], []
        for snapshot in snapshots:
            stalls, version = snapshot.stalls(), snapshot.progress.version
            for part in snapshot.parts:
                own = [it.age for it in stalls if len(snapshot.parts) == 1 or it.issue.team == part.team]
                oldest.append(max(own, default=0))
            self._origins.append(version.calendar.tick(snapshot.progress.time))
            left.append(max(version.origin + version.days - self._origins[-1], 0) if version.due else np.nan)
        self._oldest, self._left = np.array(oldest, dtype=float), np.array(left)[:, None]

    def on_time(self) -> Array:
        return self._whole(self._by_team(self._left[self._owner]))[:, 0]

    def finishes(self) -> list[Finish]:
        inputs, left = self._inputs, self._left[self._owner]
        grid = _DAYS + np.minimum.reduceat(inputs.wait, self._firsts)[:, None]
        days = quantiles(grid, self._whole(self._by_team(grid[self._owner])), LEVELS)
        # The slowest team is the least likely to be done at the median.
        at_median = self._by_team(days[self._owner, MEDIAN, None])[:, 0].tolist()
        # What the chance would be with just the time that its pace needs, with nothing before it, with no
        # track record and with nothing stuck.
        pace = inputs.days + inputs.wait
        needed = np.maximum.reduceat(pace, self._firsts)[self._owner, None]
        alone = left * (1 + inputs.ahead / inputs.open_issues)[:, None]
        others = [
            self._by_team(np.hstack([left, needed, alone])),
            self._by_team(left, corrections=np.array([UNCORRECTED])),
            self._by_team(left, stalled=False),
        ]
        chances = self._whole(np.hstack(others)).tolist()
        facts = np.column_stack(
            [inputs.rate * inputs.share, inputs.ahead, inputs.days, self._oldest]
        ).tolist()
        found = []
        for index, (snapshot, first) in enumerate(zip(self._snapshots, self._firsts.tolist(), strict=True)):
            slowest = min(range(len(snapshot.parts)), key=lambda each: at_median[first + each])
            part = snapshot.parts[slowest]
            reasons = release_reasons(
                snapshot, part, self._left.item(index), facts[first + slowest], chances[index]
            )
            found.append(
                Finish(
                    chances[index][0],
                    self._origins[index],
                    days[index].tolist(),
                    needed.item(first),
                    np.inf,
                    reasons,
                    part.team,
                )
            )
        return found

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

    def __init__(self, networks: Networks, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots, self._classifier = snapshots, networks.sprint
        self._inputs = SprintInputs(*zip(*[each.sprint for each in snapshots if each.sprint], strict=True))
        self._corrections = sprint_corrections(networks, snapshots)
        # A stuck issue holds up only a sprint that has no other work to make up for it.
        oldest = [max([each.age for each in it.stalls()], default=0) for it in snapshots]
        self._oldest = np.array(oldest, dtype=float)[:, None] * (self._inputs.spare < 1e-6)

    def on_time(self) -> Array:
        return self._chances(self._inputs.rows(self._inputs.left), self._inputs.left)[:, 0]

    def finishes(self) -> list[Finish]:
        inputs = self._inputs
        left = np.hstack([inputs.left, (inputs.elapsed + inputs.left) * _LENGTHS])
        rows = inputs.rows(left)
        chances, without = np.hsplit(
            self._chances(
                np.hstack([rows, rows[:, :1] * SPRINT_MASKS]),
                np.hstack([left, inputs.left.repeat(len(SPRINT_MASKS), 1)]),
            ),
            [left.shape[1]],
        )
        order, each = left.argsort(axis=1, kind="stable"), np.arange(len(left))[:, None]
        odds = np.maximum.accumulate(logit(chances)[each, order], axis=1)
        days = np.exp(quantiles(np.log(left[each, order]), odds, [np.log(it / (1 - it)) for it in LEVELS]))
        facts = np.hstack([inputs.left, inputs.pace, inputs.usual_points(), inputs.spare]).tolist()
        effects, needed = (chances[:, :1] - without).tolist(), inputs.days_at_pace().tolist()
        found, reach = [], inputs.reach().tolist()
        for index, (snapshot, elapsed) in enumerate(
            zip(self._snapshots, inputs.elapsed.ravel().tolist(), strict=True)
        ):
            reasons = sprint_reasons(snapshot, facts[index], effects[index])
            origin = snapshot.progress.version.origin + elapsed
            found.append(
                Finish(
                    chances.item(index, 0), origin, days[index].tolist(), needed[index], reach[index], reasons
                )
            )
        return found

    def _chances(self, rows: Array, days: Array) -> Array:
        odds = (log_odds(self._classifier, rows) - self._corrections[:, :1]) / self._corrections[:, 1:]
        return bounded(np.minimum(sigmoid(odds), _unstuck(days, self._oldest)))


def bounded(chances: Array) -> Array:
    return LEAST + (MOST - LEAST) * chances


def _unstuck(days: Array, oldest: Array) -> Array:
    """The chance that an unusually old issue is done within so many days."""
    return (days + 1e-9) / (days + 1e-9 + _STALL * oldest)
