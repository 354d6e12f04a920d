"""Turns what was reported about one issue into its whole versions, and thins out old ones."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from riskwarden.state.partial_reports import fill_issue
from riskwarden.state.versions import supersedes, time_of
from riskwarden_schemas.events import Issue, Worklog

# A tracker stamps a worklog, and the issue update that already includes it, a moment apart.
_SAME_MOMENT = timedelta(seconds=2)
# Only an issue that a program flips or meters has more.
MOST_OLD_VERSIONS = 100
_counted = attrgetter("state", "kind", "points", "milestones", "spent_hours", "team")


class Fragments:
    """The reports on an issue whose versions are not simply its events."""

    __slots__ = ("full", "partial", "worklogs")

    def __init__(self, full: Iterable[Issue]) -> None:
        self.full = list(full)
        self.partial: list[Issue] = []
        self.worklogs: dict[str, list[Worklog]] = {}

    def records(self) -> Iterator[Issue | Worklog]:
        yield from self.full
        yield from self.partial
        for key in sorted(self.worklogs):
            yield from self.worklogs[key]

    def resolve(self) -> list[Issue]:
        """One whole version for each moment at which something was reported, oldest first."""
        if not self.partial and not self.worklogs and not any(map(omits_hours, self.full, self.full[1:])):
            return self.full
        versions: list[Issue] = []
        logged: dict[str, float] = {}
        # Sub-tasks' hours, one by one and as their parent sums them. Either may be behind the other.
        below: dict[str, dict[str, float]] = {}
        spent: float | None = None
        stated: datetime | None = None
        version = full = None
        for record in sorted(self.records(), key=time_of):
            time = record.time
            if isinstance(record, Worklog):
                if record.on != "issue":
                    below.setdefault(record.on, {})[record.id] = record.hours
                else:
                    if stated is None or time - stated > _SAME_MOMENT:
                        spent = max((spent or 0) + record.hours - logged.get(record.id, 0), 0)
                    logged[record.id] = record.hours
            else:
                if not record.partial:
                    version = full = record
                elif (version or not record.if_known) and (
                    full is None or full.time != time or supersedes(record, full)
                ):
                    version = fill_issue(record, version)
                else:
                    continue
                if record.spent_hours is not None:
                    spent, stated = record.spent_hours, time
            if version is not None:
                if versions and versions[-1].time == time:
                    versions.pop()
                total = (spent or 0) + max(sum(each.values()) for each in below.values()) if below else spent
                if version.time != time or version.spent_hours != total:
                    version = replace(version, time=time, spent_hours=total)
                versions.append(version)
        return versions

    def thin(self, kept: Sequence[Issue], cutoff: datetime) -> None:
        """Puts the `kept` whole versions in place of the reports that made them, up to `cutoff`."""
        self.full = [each for each in kept if each.time <= cutoff] + _after(self.full, cutoff)
        self.partial = _after(self.partial, cutoff)


def omits_hours(before: Issue, after: Issue) -> bool:
    """Hours are cumulative, so a version that has none keeps those of the one before."""
    return after.spent_hours is None and before.spent_hours is not None


def ends_reopened(versions: Sequence[Issue]) -> bool:
    """Whether the last version is open, and was done since it joined the milestones that it is in."""
    for version in reversed(versions):
        if version.milestones != versions[-1].milestones or version.state == "dropped":
            break
        if version.state == "done":
            return version is not versions[-1]
    return False


def thin_versions(versions: Sequence[Issue], cutoff: datetime) -> list[Issue]:
    """Leaves out the old versions that changed nothing which totals and forecasts read."""
    # The last one up to the cutoff stays, since later partial reports are filled in from it.
    old = max(bisect_right(versions, cutoff, key=time_of) - 1, 1)
    steps = [step for step in pairwise(versions[:old]) if _counted(step[0]) != _counted(step[1])]
    excess = len(steps) - MOST_OLD_VERSIONS
    kept = [
        after
        for index, (before, after) in enumerate(steps)
        if index >= excess or before.milestones != after.milestones
    ]
    return [versions[0], *kept, *versions[old:]]


def _after(events: list[Issue], cutoff: datetime) -> list[Issue]:
    return [event for event in events if event.time > cutoff]
