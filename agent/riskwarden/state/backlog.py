"""A project's issues and milestones, with every version of each and the totals that follow from them."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from math import inf
from operator import attrgetter, eq
from sys import intern

from riskwarden.state.bugs import BugReports
from riskwarden.state.doubts import Doubts
from riskwarden.state.estimates import Estimates
from riskwarden.state.issue_versions import Fragments, ends_reopened, omits_hours, thin_versions
from riskwarden.state.ledger import JOINED, WORKED, Ledger, Stage, charge, step
from riskwarden.state.partial_reports import fill_milestones
from riskwarden.state.versions import insert_version, time_of
from riskwarden_schemas.events import Event, Issue, Milestone, Worklog
from riskwarden_schemas.status import IssueCounts

OPEN = frozenset(("todo", "doing", "reopened"))
_BUSY = frozenset(("doing", "done"))
_REMEMBERED_REVISIONS = 8
_kind_of = attrgetter("kind")


class Backlog:
    """An event that follows its issue's last one is booked at once, and any other by `settle`."""

    def __init__(self) -> None:
        self.issues: dict[str, list[Issue]] = {}
        self.milestones: dict[str, list[Milestone]] = {}
        # One for each milestone, and one of all issues as they were first done.
        self.ledgers: defaultdict[str, Ledger] = defaultdict(Ledger)
        self.throughput = Ledger()
        # The last versions of the open issues that are in a milestone, and those of them that are blocked.
        self.open_issues: dict[str, Issue] = {}
        self.blocked: dict[str, Issue] = {}
        # Of any issue. Times that are numbers are seconds, as in the ledgers.
        self.first_event, self.last_event = inf, -inf
        self.estimates = Estimates()
        self.reports = BugReports(self.issues)
        self.revision = 0
        self.milestone_revision = 0
        self._counts = {"todo": 0, "doing": 0, "done": 0, "dropped": 0}
        # Kept only once they have been asked for.
        self._doubts: Doubts | None = None
        # The reports on milestones whose versions are not simply their events.
        self._milestone_reports: dict[str, list[Milestone]] = {}
        self._fragments: dict[str, Fragments] = {}
        self._unsettled: set[str] = set()
        # Open issues that were done earlier, in the milestones that they are in now.
        self._reopened: set[str] = set()
        self._earliest_change = inf
        self._earliest_changes: deque[float] = deque(maxlen=_REMEMBERED_REVISIONS)

    def add_issue(self, issue: Issue) -> bool:
        if issue.milestones:
            issue.milestones = _shared(issue.milestones)
        key = issue.id
        versions = self.issues.get(key)
        last = versions[-1] if versions else None
        # An issue's versions share their equal strings, which would otherwise be half of their memory.
        if issue.team:
            issue.team = intern(issue.team)
        if last is not None:
            issue.id = last.id
            if issue.url == last.url and issue.key == last.key:
                issue.url, issue.key = last.url, last.key
            if issue.rank == last.rank:
                issue.rank = last.rank
        if (
            issue.partial
            or key in self._fragments
            or (last is not None and (issue.time <= last.time or omits_hours(last, issue)))
        ):
            return self._add_fragment(issue)
        if versions is None or last is None:
            versions = self.issues[key] = [issue]
        else:
            versions.append(issue)
            self._counts[last.state] -= 1
        self._counts[issue.state] += 1
        self._book(versions, len(versions) - 1, 1)
        self._index(issue)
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
        self._earliest_change = min(self._earliest_change, milestone.time.timestamp())
        return True

    def add_worklog(self, worklog: Worklog) -> bool:
        if versions := self.issues.get(worklog.issue):
            worklog.issue = versions[0].id
        entries = self._fragments_of(worklog.issue).worklogs
        if worklog.id in entries:
            return insert_version(entries[worklog.id], worklog)
        entries[worklog.id] = [worklog]
        return True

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
        if self._earliest_change < inf:
            self.revision += 1
            self._earliest_changes.append(self._earliest_change)
            self._earliest_change = inf

    def unchanged_before(self, revision: int) -> float:
        """Whatever was worked out at `revision`, for a moment before this one, still holds."""
        behind = self.revision - revision
        if behind > len(self._earliest_changes):
            return -inf
        return min((self._earliest_changes[-step] for step in range(1, behind + 1)), default=inf)

    def doubts(self) -> Doubts:
        self.settle()
        if self._doubts is None:
            self._doubts = Doubts(self.issues.values())
        return self._doubts

    def age(self, cutoff: datetime) -> None:
        """Drops the versions from before `cutoff` that no total or forecast reads."""
        self.settle()
        for key, versions in self.issues.items():
            if len(versions) < 3 or versions[2].time > cutoff:
                continue
            kept = thin_versions(versions, cutoff)
            fragments = self._fragments.get(key)
            if fragments is None:
                self._rewrite(key, kept)
            # A worklog can be edited at any time, and what that changes depends on the versions around it.
            elif not fragments.worklogs:
                fragments.thin(kept, cutoff)
                self._unsettled.add(key)
        self.settle()
        for whole in (*self.ledgers.values(), self.throughput):
            for ledger in (whole, *whole.teams().values()):
                ledger.settle()

    def _add_fragment(self, issue: Issue) -> bool:
        if issue.id not in self._fragments:
            versions = self.issues.get(issue.id, [])
            index = bisect_left(versions, issue.time, key=time_of)
            if versions[index : index + 1] == [issue]:
                return False
        for milestone in issue.milestones or ():
            if milestone not in self.ledgers:
                self.ledgers[milestone] = Ledger()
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
                self._book(history, index, sign)
            if history:
                self._counts[history[-1].state] += sign
        self.issues[key] = versions
        if versions:
            self._index(versions[-1])
        if "bug" in map(_kind_of, old + versions):
            self.reports.touch(key)

    def _index(self, last: Issue) -> None:
        is_open = last.milestones and last.state in OPEN
        if is_open:
            self.open_issues[last.id] = last
        else:
            self.open_issues.pop(last.id, None)
        if is_open and last.blocked:
            self.blocked[last.id] = last
        elif self.blocked:
            self.blocked.pop(last.id, None)

    def _book(self, history: list[Issue], index: int, sign: int) -> None:
        """Posts one step of an issue. A sign of -1 takes it back."""
        before, after = history[index - 1] if index else None, history[index]
        was: Stage = "absent" if before is None else before.state
        stage: Stage = after.state
        held = None if before is None else before.milestones
        stays = held == after.milestones
        if after.id in self._reopened:
            was = "reopened"
            self._reopened.remove(after.id)
        if stays and (was == "done" or was == "reopened") and (stage == "todo" or stage == "doing"):
            stage = "reopened"
            self._reopened.add(after.id)
        time = after.time.timestamp()
        if time < self._earliest_change:
            self._earliest_change = time
        if before is None or before.points != after.points or "dropped" in (was, stage):
            self.estimates.post(time, before, after, sign)
        if self._doubts is not None:
            self._doubts.post(before, after, sign)
        if before is None and time < self.first_event:
            self.first_event = time
        if time > self.last_event:
            self.last_event = time
        if stage == "done":
            self._book_throughput(history, index, time, sign)
        if not held and not after.milestones:
            return
        if before is not None and stays and before.team == after.team:
            change = _change(before, was, after, stage)
            for milestone in held or ():
                self.ledgers[milestone].post(after.team, time, change if sign > 0 else -change)
            return
        for milestone in held or ():
            assert before is not None
            # Where it stays, it is taken out and put back in, since its team may have changed.
            if milestone in (after.milestones or ()):
                change = _change(before, was, after, stage) - _entry(after, stage)
            else:
                change = _change(before, was, after, "moved" if was in OPEN and stage in OPEN else "absent")
            self.ledgers[milestone].post(before.team, time, change * sign)
        for milestone in after.milestones or ():
            is_new = milestone not in (held or ())
            change = _entry(after, stage, is_new * (JOINED + (stage != was and stage in _BUSY) * WORKED))
            if before is None and after.spent_hours is not None:
                change += charge(0, after.spent_hours, "opening_hours")
            elif is_new and index > 1 and (gone := _moved_out(history, index, milestone)):
                back = step("moved", gone[1].points, None, "absent", None, None)
                self.ledgers[milestone].post(gone[0].team, time, back * sign)
            self.ledgers[milestone].post(after.team, time, change if sign > 0 else -change)

    def _book_throughput(self, history: list[Issue], index: int, time: float, sign: int) -> None:
        """An issue counts when it is first done, and then only its hours do."""
        done = history[index]
        for earlier in range(index - 1, -1, -1):
            if history[earlier].state == "done":
                growth = (done.spent_hours or 0) - (history[earlier].spent_hours or 0)
                change = charge(0, growth, "done_hours") if growth > 0 else 0
                break
        else:
            change = _entry(done, "done")
        if change:
            self.throughput.post(done.team, time, change if sign > 0 else -change)


def _entry(issue: Issue, stage: Stage, counters: int = 0) -> int:
    """What an issue brings into a ledger."""
    change = step("absent", None, None, stage, issue.points, issue.kind, counters)
    if stage == "done" and issue.spent_hours:
        return change + charge(0, issue.spent_hours, "done_hours")
    return change


def _change(before: Issue, was: Stage, after: Issue, stage: Stage) -> int:
    """What a step adds to a ledger that held the issue before it."""
    had, has = before.spent_hours, after.spent_hours
    worked = (stage != was and stage in _BUSY) or (has is not None and has > (had or 0))
    change = step(was, before.points, before.kind, stage, after.points, after.kind, worked * WORKED)
    if has is not None and has != had:
        change += charge(had or 0, has, "added_hours")
    if (had and was == "done") or (has and stage == "done"):
        change += charge((was == "done" and had) or 0, (stage == "done" and has) or 0, "done_hours")
    return change


def _moved_out(history: list[Issue], index: int, milestone: str) -> tuple[Issue, Issue] | None:
    """The step, before `index`, in which the issue last left the milestone, if it was open then."""
    for earlier in range(index - 2, -1, -1):
        before, after = history[earlier], history[earlier + 1]
        if milestone in (before.milestones or ()):
            return (before, after) if before.state in OPEN and after.state in OPEN else None
    return None


@lru_cache(maxsize=16384)
def _shared(milestones: tuple[str, ...]) -> tuple[str, ...]:
    """One tuple for all the issues with the same milestones, each named once."""
    return tuple(sorted({intern(milestone) for milestone in milestones}))
