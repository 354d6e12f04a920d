"""The inputs for the hours that a milestone has still to spend."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.inputs.columns import Array, Columns, table
from riskwarden.forecasts.delivery.progress import Progress, doing_points
from riskwarden.forecasts.delivery.throughput import Team

# Each rises with the hours. The first two are logs of a cost for each point, over that in `base`.
RATIOS = ("own_cost", "team_cost", "unpaid", "size", "growth")
# No cut of open work changes these.
CONDITIONS = ("own_done", "own_undone", "issue_hours", "variation", "disagreement", "begun", "timeboxed")
FEATURES = RATIOS + CONDITIONS
# An issue that is under way has had this share of its hours.
_DOING_CREDIT = 0.55
# The plan's cost for each point counts as so many issues: against the milestone's own, and the team's.
_OWN_PRIOR, _TEAM_PRIOR = 1, 10
# Work that is under way by this share of the time, with no hours on it, is not free: it is not logged.
_HOURS_DUE_BY = 0.25


class Costs(NamedTuple):
    spent: float
    budget: float | None
    open_points: float
    doing_points: float
    held_points: float
    held_issues: int
    done_points: float
    done_issues: int
    done_hours: float
    grown: float
    team_points: float
    team_hours: float
    variation: float
    timeboxed: bool


def read_costs(progress: Progress, team: Team, grown: float) -> Costs | None:
    """Nothing where hours are unknown."""
    totals, version = progress.totals, progress.version
    budget = version.event.budget_hours
    if not progress.spent and (
        budget is None
        or totals.done_issues > (progress.committed.done_issues if progress.committed else 0)
        or version.share_gone(progress.time) > _HOURS_DUE_BY
    ):
        return None
    team_points, team_hours = team.year(progress.weight)
    return Costs(
        progress.spent or 0,
        budget,
        progress.scope - progress.done,
        doing_points(totals, progress.weight),
        progress.held,
        totals.held_issues,
        progress.done,
        totals.done_issues,
        totals.done_hours,
        grown,
        team_points,
        team_hours,
        team.throughput.variation,
        version.is_timeboxed,
    )


class HoursInputs:
    """The network forecasts the hours still to spend as a multiple of `base`."""

    def __init__(self, costs: Sequence[Costs], reach: Array) -> None:
        it = Columns(costs)
        # A timeboxed milestone pays only for the work that it has time for.
        needed = it.open_points - _DOING_CREDIT * it.doing_points
        reached = np.where(it.timeboxed > 0, np.minimum(needed, reach), needed)
        self.spent, self.budget = it.spent, it.budget
        size = np.maximum(it.held_points / np.maximum(it.held_issues, 1), 1e-6)
        held = np.maximum(it.held_points, size)
        unfinished = np.maximum(it.spent - it.done_hours, 0)
        has_team = it.team_hours > 0
        seen = np.where(has_team, it.team_hours / (it.team_points + size), it.spent / (it.done_points + size))
        planned = np.where(it.budget > 0, it.budget / held, np.maximum(seen, 1e-6))
        own = (it.done_hours + _OWN_PRIOR * size * planned) / (
            it.done_points * (it.done_hours > 0) + _OWN_PRIOR * size
        )
        team = (it.team_hours + _TEAM_PRIOR * size * planned) / (
            it.team_points * has_team + _TEAM_PRIOR * size
        )
        # Where the milestone's own cost is far from the plan's, and well attested, the plan says little.
        cost = planned * (own / planned) ** (it.done_issues / (it.done_issues + 12))
        self.base = base = cost * (reached + size / 20)
        self.rows = table(
            np.log(own / cost).clip(-2, 2),
            np.log(team / cost).clip(-2, 2),
            -np.log1p(unfinished / base),
            np.log(base).clip(0, 4),
            np.log1p(it.grown),
            np.log1p(np.minimum(it.done_issues, 60)),
            np.log1p((it.held_issues - it.done_issues).clip(0, 60)),
            np.log(size * planned).clip(-1, 2),
            np.log(it.variation),
            np.abs(np.log(planned / own)).clip(0, 2),
            np.log1p(unfinished / (cost * np.maximum(held - it.done_points, size / 20))),
            it.timeboxed,
        )
