"""The inputs for the hours that a milestone has still to spend."""

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, Mask, table
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.throughput import Throughput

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


def has_hours(progress: Progress) -> Mask:
    """Whether its hours are known."""

    def is_fresh(it: Progress) -> Mask:
        done_before = it.where(it.terms.is_timeboxed, lambda sprint: sprint.committed.done_issues, 0.0)
        return np.asarray((it.totals.done_issues <= done_before) & (it.share_gone <= _HOURS_DUE_BY))

    has_spent = progress.spent > 0
    return np.asarray(progress.where(~has_spent & ~np.isnan(progress.terms.budget), is_fresh, has_spent))


class HoursInputs:
    """The network forecasts the hours still to spend as a multiple of `base`."""

    def __init__(self, progress: Progress, grown: Array, reach: Array) -> None:
        it, done, is_timeboxed = progress.totals, progress.done, progress.terms.is_timeboxed
        project = Throughput(progress.histories, progress.terms.project, progress.time)
        team_points, team_hours = project.year_points(progress.weight), project.year_hours()
        self.spent = spent = np.where(progress.spent > 0, progress.spent, 0)
        self.budget = budget = progress.terms.budget
        # A timeboxed milestone pays only for the work that it has time for.
        needed = progress.scope - done - _DOING_CREDIT * it.points("doing", progress.weight)
        reached = np.where(is_timeboxed, np.minimum(needed, reach), needed)
        size = np.maximum(progress.held / np.maximum(it.held_issues, 1), 1e-6)
        held = np.maximum(progress.held, size)
        unfinished = np.maximum(spent - it.done_hours, 0)
        has_team = team_hours > 0
        seen = np.where(has_team, team_hours / (team_points + size), spent / (done + size))
        planned = np.where(budget > 0, budget / held, np.maximum(seen, 1e-6))
        own = (it.done_hours + _OWN_PRIOR * size * planned) / (done * (it.done_hours > 0) + _OWN_PRIOR * size)
        team = (team_hours + _TEAM_PRIOR * size * planned) / (team_points * has_team + _TEAM_PRIOR * size)
        # Where the milestone's own cost is far from the plan's, and well attested, the plan says little.
        cost = planned * (own / planned) ** (it.done_issues / (it.done_issues + 12))
        self.base = base = cost * (reached + size / 20)
        self.rows = table(
            np.log(own / cost).clip(-2, 2),
            np.log(team / cost).clip(-2, 2),
            -np.log1p(unfinished / base),
            np.log(base).clip(0, 4),
            np.log1p(grown),
            np.log1p(np.minimum(it.done_issues, 60)),
            np.log1p((it.held_issues - it.done_issues).clip(0, 60)),
            np.log(size * planned).clip(-1, 2),
            np.log(project.variation),
            np.abs(np.log(planned / own)).clip(0, 2),
            np.log1p(unfinished / (cost * np.maximum(held - done, size / 20))),
            is_timeboxed,
        )
