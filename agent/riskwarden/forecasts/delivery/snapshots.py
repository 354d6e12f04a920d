"""All that the forecasts know about milestones at some moments. Each piece is read when first needed."""

from functools import cached_property

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, Indexes, Mask, sums
from riskwarden.forecasts.delivery.inputs.finish import FinishInputs, Parts
from riskwarden.forecasts.delivery.inputs.hours import HoursInputs, has_hours
from riskwarden.forecasts.delivery.inputs.precedents import runs_as_sprint
from riskwarden.forecasts.delivery.inputs.quality import quality_inputs
from riskwarden.forecasts.delivery.inputs.sprints import SprintInputs
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.stuck import Stalls, read_stalls
from riskwarden.forecasts.delivery.throughput import YEAR


class Snapshots:
    def __init__(self, progress: Progress) -> None:
        self.progress, self.histories, self.count = progress, progress.histories, len(progress.time)
        is_forgotten = progress.where(progress.is_dormant, _is_forgotten, False)
        self._goes_on: Mask = ~progress.is_finished & progress.has_work & ~is_forgotten
        self.has_forecast: Mask = self._goes_on & progress.is_open
        # A sprint is forecast in points, so a scope goal whose issues weigh nothing cannot be.
        may_be_sprint = self.has_forecast & (progress.held + progress.target > 0)
        self.is_sprint: Mask = progress.where(may_be_sprint, runs_as_sprint, False)
        # The rows that have a finish to forecast, in either way.
        self.sprints: Indexes = self.is_sprint.nonzero()[0]
        self.releases: Indexes = (self.has_forecast & ~self.is_sprint).nonzero()[0]

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.progress[self.releases])

    @cached_property
    def finish_inputs(self) -> FinishInputs:
        return FinishInputs(self.parts)

    @cached_property
    def sprint_inputs(self) -> SprintInputs:
        return SprintInputs(self.progress[self.sprints])

    @cached_property
    def stalls(self) -> Stalls:
        return read_stalls(self.progress)

    @cached_property
    def spending(self) -> Indexes:
        """The rows that have hours to forecast."""
        return (self._goes_on & has_hours(self.progress)).nonzero()[0]

    @cached_property
    def limited(self) -> Indexes:
        """The rows whose limit of open bugs is still to be met or missed."""
        progress = self.progress
        return np.asarray(
            (self._goes_on & ~np.isnan(progress.terms.bug_limit) & ~progress.is_past_deadline).nonzero()[0]
        )

    def hours_inputs(self, chosen: Indexes) -> HoursInputs:
        grown, reach = np.zeros(self.count), np.full(self.count, np.inf)
        if len(self.releases):
            joined = sums(self.releases[self.parts.owner], self.parts.work.joined, self.count)
            grown = joined / np.maximum(self.progress.totals.joined, 1)
        if self.is_sprint[chosen].any():
            reach[self.sprints] = self.sprint_inputs.reach()
        return HoursInputs(self.progress[chosen], grown[chosen], reach[chosen])

    def quality_inputs(self) -> Array:
        # A sprint that has met its goal is taken to do little more.
        needed, finishes, bugs_left = facts = np.array([[1e6], [0], [0]]).repeat(self.count, axis=1)
        if len(self.releases):
            parts = self.parts
            needed[self.releases] = self.finish_inputs.days_at_pace
            finishes[self.releases] = parts.turnover.finishes[parts.firsts]
            bugs_left[self.releases] = parts.turnover.bugs_left[parts.firsts]
        if len(self.sprints):
            needed[self.sprints] = self.sprint_inputs.days_at_pace()
        return quality_inputs(self.progress[self.limited], *facts[:, self.limited])


def _is_forgotten(progress: Progress) -> Mask:
    """Nothing can be said about when a milestone will finish that nobody has touched for a year."""
    calendar = progress.terms.calendar
    return calendar.tick(progress.time) - calendar.position(progress.touched) > YEAR * calendar.week
