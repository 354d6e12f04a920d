"""A project's issues and milestones, with every version of each and the totals that follow from them."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from operator import eq
from sys import intern

from riskwarden.state.bugs import BugReports
from riskwarden.state.doubts import Doubts
from riskwarden.state.estimates import Estimates
from riskwarden.state.issue_versions import Fragments, ends_reopened, omits_hours, thin_versions
from riskwarden.state.ledger import Ledger, Stage, charge, step
from riskwarden.state.partial_reports import fill_milestones
from riskwarden.state.versions import insert_version, time_of
from riskwarden_schemas.events import Event, Issue, Milestone, Worklog
from riskwarden_schemas.status import IssueCounts

DAWN = datetime.min.replace(tzinfo=UTC)
NEVER = datetime.max.replace(tzinfo=UTC)
_REMEMBERED_REVISIONS = 8


class Backlog:
    """An event that follows its issue's last one is booked at once, and any other by `settle`."""

    def __init__(self) -> None:
        self.issues: dict[str, list[Issue]] = {}
        self.milestones: dict[str, list[Milestone]] = {}
        self.ledgers: defaultdict[str, Ledger] = defaultdict(Ledger)
        self.reports = BugReports(self.issues)
        self.revision = 0
        self.milestone_revision = 0
        self._counts = {"todo": 0, "doing": 0, "done": 0, "dropped": 0}
        # Kept only once an unestimated issue has needed them.
        self._estimates: Estimates | None = None
        self._doubts: Doubts | None = None
        # The reports on milestones whose versions are not simply their events.
        self._milestone_reports: dict[str, list[Milestone]] = {}
        self._fragments: dict[str, Fragments] = {}
        self._unsettled: set[str] = set()
        # Open issues that were done earlier, in the milestones that they are in now.
        self._reopened: set[str] = set()
        self._earliest_change = NEVER
        self._earliest_changes: deque[datetime] = deque(maxlen=_REMEMBERED_REVISIONS)

    def add_issue(self, issue: Issue) -> bool:
        if issue.milestones:
            issue.milestones = _shared(issue.milestones)
        key = issue.id
        versions = self.issues.get(key)
        last = versions[-1] if versions else None
        if (
            issue.partial
            or key in self._fragments
            or (last is not None and (issue.time <= last.time or omits_hours(last, issue)))
        ):
            return self._add_fragment(issue)
        if versions is None or last is None:
            self.issues[key] = [issue]
        else:
            issue.id = last.id
            versions.append(issue)
            self._counts[last.state] -= 1
        self._counts[issue.state] += 1
        self._book(last, issue, 1)
        if issue.kind == "bug" or (last is not None and last.kind == "bug"):
            self.reports.touch(key)
        return True

    def add_milestone(self, milestone: Milestone) -> bool:
        versions = self.milestones.setdefault(milestone.id, [])
        if milestone.unseen and milestone.id not in self._milestone_reports:
            self._milestone_reports[milestone.id] = list(versions)
        reports = self._milestone_reports.get(milestone.id, versions)
        if not insert_version(reports, milestone):
            return False
        if reports is not versions:
            fill_milestones(versions, reports, milestone.time)
        self.milestone_revision += 1
        self._earliest_change = min(self._earliest_change, milestone.time)
        return True

    def add_worklog(self, worklog: Worklog) -> bool:
        entries = self._fragments_of(worklog.issue).worklogs
        return insert_version(entries.setdefault(worklog.id, []), worklog)

    def holds_milestone(self, milestone: str) -> bool:
        return milestone in self.ledgers or milestone in self.milestones

    def holds_issue(self, issue: str) -> bool:
        fragments = self._fragments.get(issue)
        return issue in self.issues or (fragments is not None and bool(fragments.full or fragments.partial))

    def counts(self) -> IssueCounts:
        self.settle()
        return IssueCounts(*self._counts.values())

    def records(self) -> Iterator[Event]:
        for key, versions in self.issues.items():
            if key not in self._fragments:
                yield from versions
        for fragments in self._fragments.values():
            yield from fragments.records()
        for key, milestone in self.milestones.items():
            yield from self._milestone_reports.get(key, milestone)

    def settle(self) -> None:
        """Brings `issues`, the totals and `revision` up to date. Call it before reading them."""
        while self._unsettled:
            key = self._unsettled.pop()
            fragments = self._fragments[key]
            versions = fragments.resolve()
            self._rewrite(key, versions)
            if versions is fragments.full:
                del self._fragments[key]
        if self._earliest_change is not NEVER:
            self.revision += 1
            self._earliest_changes.append(self._earliest_change)
            self._earliest_change = NEVER

    def unchanged_before(self, revision: int) -> datetime:
        """Whatever was worked out at `revision`, for a moment before this one, still holds."""
        behind = self.revision - revision
        if behind > len(self._earliest_changes):
            return DAWN
        return min((self._earliest_changes[-step] for step in range(1, behind + 1)), default=NEVER)

    def median_estimate(self, time: datetime) -> float | None:
        if self._estimates is None:
            self._estimates = Estimates(self.issues.values())
        return self._estimates.median(time)

    def doubts(self) -> Doubts:
        self.settle()
        if self._doubts is None:
            self._doubts = Doubts(self.issues.values())
        return self._doubts

    def revision_of(self, milestone: str) -> int:
        """Rises whenever a milestone's totals, or the weight of its unestimated issues, may have changed."""
        ledger = self.ledgers.get(milestone)
        return (ledger.revision if ledger else 0) + (self._estimates.revision if self._estimates else 0)

    def age(self, cutoff: datetime, moments: Sequence[datetime]) -> None:
        """Drops old versions, leaving the totals as they are at the sorted `moments` and from `cutoff` on."""
        self.settle()
        for key, versions in self.issues.items():
            if len(versions) < 3 or versions[2].time > cutoff:
                continue
            kept = thin_versions(versions, cutoff, moments)
            fragments = self._fragments.get(key)
            if fragments is None:
                self._rewrite(key, kept)
            # A worklog can be edited at any time, and what that changes depends on the versions around it.
            elif not fragments.worklogs:
                fragments.thin(kept, cutoff)
                self._unsettled.add(key)
        self.settle()
        for ledger in self.ledgers.values():
            ledger.tidy()

    def _add_fragment(self, issue: Issue) -> bool:
        if issue.id not in self._fragments:
            versions = self.issues.get(issue.id, [])
            index = bisect_left(versions, issue.time, key=time_of)
            if versions[index : index + 1] == [issue]:
                return False
        for milestone in issue.milestones or ():
            self.ledgers.setdefault(milestone, Ledger())
        fragments = self._fragments_of(issue.id)
        return insert_version(fragments.partial if issue.partial else fragments.full, issue)

    def _fragments_of(self, key: str) -> Fragments:
        self._unsettled.add(key)
        if key not in self._fragments:
            self._fragments[key] = Fragments(self.issues.get(key, ()))
        return self._fragments[key]

    def _rewrite(self, key: str, versions: list[Issue]) -> None:
        old = self.issues.get(key, [])
        if versions == old:
            return
        same = [*map(eq, old, versions), False].index(False)
        was_reopened = ends_reopened(old[:same])
        for history, sign in ((old, -1), (versions, 1)):
            (self._reopened.add if was_reopened else self._reopened.discard)(key)
            for index in range(same, len(history)):
                self._book(history[index - 1] if index else None, history[index], sign)
            if history:
                self._counts[history[-1].state] += sign
        self.issues[key] = versions
        if any(version.kind == "bug" for version in (*old, *versions)):
            self.reports.touch(key)

    def _book(self, before: Issue | None, after: Issue, sign: int) -> None:
        """Posts one step of an issue. A sign of -1 takes it back."""
        was: Stage = "dropped" if before is None else before.state
        stage: Stage = after.state
        held = None if before is None else before.milestones
        stays = held == after.milestones
        if after.id in self._reopened:
            was = "reopened"
            self._reopened.remove(after.id)
        if stays and (was == "done" or was == "reopened") and (stage == "todo" or stage == "doing"):
            stage = "reopened"
            self._reopened.add(after.id)
        time = after.time
        if time < self._earliest_change:
            self._earliest_change = time
        if self._estimates is not None:
            self._estimates.post(before, after, sign)
        if self._doubts is not None:
            self._doubts.post(before, after, sign)
        if not held and not after.milestones:
            return
        spent = after.spent_hours
        if before is None:
            change = step("dropped", None, None, stage, after.points, after.kind)
            if spent is not None:
                change += charge(0, spent, opening=True)
        else:
            change = step(
                was, before.points, before.kind, stage if stays else "dropped", after.points, after.kind
            )
            if spent is not None and spent != before.spent_hours:
                change += charge(before.spent_hours or 0, spent, opening=False)
            if not stays:
                for milestone in held or ():
                    self.ledgers[milestone].post(time, change * sign)
                change = step("dropped", None, None, stage, after.points, after.kind)
        for milestone in after.milestones or ():
            self.ledgers[milestone].post(time, change if sign > 0 else -change)


@lru_cache(maxsize=16384)
def _shared(milestones: tuple[str, ...]) -> tuple[str, ...]:
    """One tuple for all the issues with the same milestones, each named once."""
    return tuple(sorted({intern(milestone) for milestone in milestones}))
