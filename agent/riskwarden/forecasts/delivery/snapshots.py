"""All that a forecast knows about one milestone at one moment."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.finish import Part, read_work
from riskwarden.forecasts.delivery.inputs.hours import Costs, read_costs
from riskwarden.forecasts.delivery.inputs.quality import Bugs, read_bugs
from riskwarden.forecasts.delivery.inputs.queues import Queues, Turnover
from riskwarden.forecasts.delivery.inputs.sprints import (
    Precedents,
    Sprint,
    read_precedents,
    read_sprint,
    runs_as_sprint,
)
from riskwarden.forecasts.delivery.progress import Progress, read_progress
from riskwarden.forecasts.delivery.stuck import Stall, stalls
from riskwarden.forecasts.delivery.throughput import YEAR, Teams
from riskwarden.forecasts.delivery.versions import MilestoneVersion
from riskwarden.state.ledger import Ledger, count


@dataclass(slots=True, frozen=True)
class Cut:
    """Open work that a what-if takes out, or adds."""

    # What it does to each team's ledger.
    changes: Mapping[str | None, int] = field(default_factory=dict)
    issues: frozenset[str] = frozenset()


NO_CUT = Cut()
_INSTANT = timedelta(microseconds=1)


@dataclass(slots=True)
class Snapshot:
    """One that has `parts` or `sprint` has a finish to forecast."""

    moment: "Moment"
    progress: Progress
    cut: Cut
    parts: list[Part] = field(default_factory=list)
    sprint: tuple[Sprint, Precedents] | None = None
    costs: Costs | None = None
    bugs: Bugs | None = None

    @property
    def has_forecast(self) -> bool:
        return bool(self.parts or self.sprint)

    def stalls(self) -> list[Stall]:
        totals = self.progress.totals
        if not (
            totals.doing_points
            or totals.doing_unestimated
            or totals.reopened_points
            or totals.reopened_unestimated
        ):
            return []
        found = stalls(self.moment.history, self.progress.key, self.progress.time)
        return [each for each in found if each.issue.id not in self.cut.issues]


class Moment:
    """A project at one time. Its milestones share what is read about the project as a whole."""

    def __init__(self, history: MilestoneHistory, time: datetime) -> None:
        self.history, self.time = history, time

    @property
    def period(self) -> tuple[int, datetime]:
        """The same for as long as nothing changes about a milestone that is over."""
        return self.history.edition, self.history.period_start(self.time)

    @cached_property
    def teams(self) -> Teams:
        return Teams(self.history, self.time)

    @cached_property
    def queues(self) -> Queues:
        return Queues(self.history, self.teams, self.time)

    def snapshot(
        self, key: str, version: MilestoneVersion | None = None, cut: Cut = NO_CUT, *, in_full: bool = True
    ) -> Snapshot | None:
        """Nothing for a milestone that is dropped or not yet known. `version` stands in for its own.

        Unless it is `in_full`, it serves the schedule alone.
        """
        history = self.history
        version = version or history.version_at(key, self.time)
        if version is None:
            return None
        progress = read_progress(history, key, version, self.time, sum(cut.changes.values()))
        snapshot = Snapshot(self, progress, cut)
        if progress.state == "finished" or not progress.has_work or self._is_forgotten(progress):
            return snapshot
        grown, turnover = 0.0, Turnover()
        # A sprint is forecast in points, so a scope goal whose issues weigh nothing cannot be.
        if (
            progress.is_open
            and progress.held + progress.target > 0
            and runs_as_sprint(history, version, self.time)
        ):
            # One that a what-if gives more time is no precedent for itself.
            until = min(self.time, (history.version_at(key, self.time) or version).deadline - _INSTANT)
            snapshot.sprint = (
                read_sprint(history, progress),
                read_precedents(history, until, version.is_timeboxed),
            )
        elif progress.is_open:
            snapshot.parts = self._parts(progress, cut)
            turnover = snapshot.parts[0].turnover
            grown = sum(each.work.joined for each in snapshot.parts) / max(progress.totals.joined, 1)
        if not in_full:
            return snapshot
        if progress.spent or version.event.budget_hours is not None:
            snapshot.costs = read_costs(progress, self.teams.whole(), grown)
        snapshot.bugs = read_bugs(history, progress, turnover)
        return snapshot

    def _is_forgotten(self, progress: Progress) -> bool:
        """Nothing can be said about when a milestone will finish that nobody has touched for a year."""
        if progress.state != "dormant":
            return False
        calendar, touched = self.history.calendar, self.history.last_change(progress.key, self.time)
        return calendar.tick(self.time) - calendar.position(touched) > YEAR * calendar.week

    def _parts(self, progress: Progress, cut: Cut) -> list[Part]:
        teams, queues, key = self.teams, self.queues, progress.key
        ledgers: defaultdict[str | None, list[Ledger]] = defaultdict(list)
        changes: defaultdict[str | None, int] = defaultdict(int)
        for name, ledger in self.history.ledgers(key):
            ledgers[name if teams.are_several else None].append(ledger)
        for name, change in cut.changes.items():
            changes[name if teams.are_several else None] += change
        parts = []
        for name in sorted({*ledgers, *changes}, key=lambda name: name or ""):
            own = ledgers[name]
            if not teams.are_several or count(
                sum(it.at(self.time) for it in own) + changes[name], "open_issues"
            ):
                team = teams.named(name)
                parts.append(
                    Part(
                        name,
                        read_work(self.history, progress, own, team, changes[name]),
                        queues.of(key, progress.version, name),
                        team.throughput,
                        queues.turnover(progress.version.kind),
                    )
                )
        return parts
