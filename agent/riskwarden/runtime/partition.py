"""One partition's projects and plans, and what is still to be scored, reviewed and committed."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice

import msgspec
from msgspec import Struct

from riskwarden.codec import MAX_CLOCK_SKEW, encode_event
from riskwarden.forecasts.scorer import Scorer
from riskwarden.log.interface import Batch, Changes, State
from riskwarden.runtime.arrivals import LIVE, Arrivals, LateArrival
from riskwarden.runtime.inspection import ProjectCopies
from riskwarden.runtime.intake import DeadLetter, Origin, Sorted, dead_letter, refused_lines
from riskwarden.runtime.plans import PLANS_PREFIX, PartitionPlans
from riskwarden.runtime.readiness import LONGEST_LOAD_SECONDS, LoadingProjects
from riskwarden.runtime.state_store import StateStore, joined, read_frames
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.project import Project
from riskwarden.state.records import Record
from riskwarden.state.redating import redate, review_redatings
from riskwarden.state.versions import project_of
from riskwarden_schemas.events import ANY_PROJECT, Acknowledgement, Event, Retirement
from riskwarden_schemas.status import ProjectStatus

logger = logging.getLogger(__name__)
HEAD = "head"
# Ageing rewrites the snapshot, so it runs only this many times in a retention period.
_AGEINGS = 60
# Looking for wrong dates reads every record of the projects that are ahead.
_REDATING_SECONDS = 60


class Head(Struct):
    rejected: int = 0
    aged: datetime | None = None


class Committed(Struct):
    """What a commit made final. A status of None withdraws its project."""

    statuses: dict[str, ProjectStatus | None] = {}
    events: int = 0
    dead_letters: list[DeadLetter] = []


def read_head(state: State) -> Head:
    return msgspec.json.decode(state[HEAD], type=Head) if HEAD in state else Head()


class Partition:
    def __init__(self, state: State, plans: PartitionPlans, now: datetime) -> None:
        self.plans = plans
        self.portfolio = Portfolio()
        self.copies = ProjectCopies(self.portfolio)
        self._store = StateStore(state)
        self._arrivals, self._loading = Arrivals(), LoadingProjects()
        self._head = read_head(state)
        self.rejected = self._head.rejected
        for frame in joined(read_frames(state)):
            self.portfolio.apply(frame.records)
            self._arrivals.note(frame.late)
        self.portfolio.changed.clear()
        lately = now - timedelta(seconds=LONGEST_LOAD_SECONDS)
        self._loading.note(each.project for each in self._arrivals.all() if each.arrived > lately)
        self._statuses: dict[str, ProjectStatus] = {}
        # Dicts serve as queues without repeats. Changed projects go before those for which only time passed.
        self._changed = dict.fromkeys(self.portfolio.projects)
        self._stale: dict[str, None] = {}
        self._to_age: list[str] = []
        self._unreviewed: set[str] = set()
        # Changed up to the moment of first catching up, and not published since.
        self._backlog = set(self._changed)
        self._has_caught_up = False
        self._kept: list[Record] = []
        # No record is dated later than this.
        self._latest = max([now, *(project.moment(now) for project in self.portfolio.projects.values())])
        self._redating_tried = -math.inf
        self._oldest: dict[str, datetime] = {}
        self._changes, self._outcome = Changes(), Committed()

    @property
    def has_news(self) -> bool:
        return bool(self._changed or self._stale or self._to_age or self._store.writing_snapshot)

    @property
    def unscored(self) -> int:
        return len(self._changed)

    @property
    def restored(self) -> bool:
        """Whether every project that was stored, or waiting in the log, has a published status."""
        return self._has_caught_up and not self._backlog

    @property
    def awaits_history(self) -> bool:
        return bool(self._loading)

    def names(self) -> set[str]:
        """Every project that may have a published status."""
        return self._statuses.keys() | self._outcome.statuses.keys()

    def fold(self, batch: Batch, read: Sorted, now: datetime) -> None:
        events, types = read.events, set(map(type, read.events))
        refused = len(read.dead_letters)
        try:
            kept = self.portfolio.apply(events)
        except Exception:
            logger.exception("An event could not be applied")
            self._store.snapshot_wanted = True
            kept = list[Record](self._apply_singly(batch, read))
        self._kept += kept
        self.copies.folded(kept, self.portfolio.changed)
        self._note_late(kept, now - LIVE)
        self._note_changed(now)
        if Retirement in types and Retirement in set(map(type, kept)):
            self._store.snapshot_wanted = True
        if Acknowledgement in types:
            for event in events:
                if type(event) is Acknowledgement:
                    self.plans.acknowledge(event)
        for route, lines in read.forwards.items():
            self._changes.forwards.setdefault(route, []).extend(lines)
        self._changes.dead_letters += map(msgspec.json.encode, read.dead_letters)
        self._outcome.dead_letters += read.dead_letters
        self._head.rejected += refused_lines(read.dead_letters)
        self._outcome.events += read.counted - (len(read.dead_letters) - refused)

    def follow_clock(self, now: datetime) -> None:
        """Recovers from a clock that was wrong."""
        moved, latest = review_redatings(self.portfolio, now), now + MAX_CLOCK_SKEW
        if self._latest > latest and time.monotonic() > self._redating_tried + _REDATING_SECONDS:
            if names := redate(self.portfolio, now, latest):
                logger.warning(
                    "The clock was ahead, so events of %r and %d more are dated now",
                    names[-1],
                    len(names) - 1,
                )
                moved = True
            else:
                self._redating_tried = time.monotonic()
            self._latest = max([now, *(project.moment(now) for project in self.portfolio.projects.values())])
        if moved:
            self._store.snapshot_wanted = True
            self.copies.folded(None, self.portfolio.changed)
            self._note_changed(now)

    def rescore_all(self) -> None:
        self._stale |= dict.fromkeys(self.portfolio.projects)

    def waiting(self, *, stale: bool) -> int:
        return len(self._stale if stale else self._changed)

    def take_unscored(self, count: int, *, stale: bool) -> list[Project]:
        names = list(islice(self._stale if stale else self._changed, count))
        for name in names:
            self._changed.pop(name, None)
            self._stale.pop(name, None)
        return [self.portfolio.projects[name] for name in names]

    def scored(self, name: str, status: ProjectStatus) -> None:
        self._statuses[name] = self._outcome.statuses[name] = status
        self._unreviewed.add(name)

    def mark_due(self, settled: float, history_pause: float, now: datetime) -> None:
        """Call only while caught up. Queues the projects whose plans wait for nothing but time."""
        self._has_caught_up = True
        due = self.plans.due(now)
        for name in due.union(self._loading.release(settled, history_pause)):
            if name not in self.portfolio.projects:
                self.plans.review({name: None}, now)
            elif name not in due and name in self._statuses:
                self._unreviewed.add(name)  # Its history is whole, and was scored as it came.
            elif name not in self._unreviewed:
                self._changed[name] = None

    def review(self, now: datetime) -> None:
        """Call only while caught up."""
        current = self._unreviewed.difference(self._changed)
        self._unreviewed -= current
        self.plans.review({name: self._statuses[name] for name in current}, now, self._loading)

    def age(self, scorer: Scorer, now: datetime, retention: timedelta, deadline: float) -> None:
        """Goes through the projects when that is due, until `deadline`, and goes on at the next call."""
        if self._head.aged is None:
            self._head.aged = now
        if not self._to_age and abs(now - self._head.aged) < retention / _AGEINGS:
            return
        self._to_age = self._to_age or list(self.portfolio.projects)
        while self._to_age:
            if time.monotonic() > deadline:
                return
            if project := self.portfolio.projects.get(self._to_age.pop()):
                try:
                    scorer.age(project, self._arrivals.cutoff(project.name, now, retention))
                except Exception:
                    logger.exception("Old detail of %r could not be dropped", project.name)
                self._stale[project.name] = None
        self.portfolio.shared.age(self._arrivals.cutoff(ANY_PROJECT, now, retention))
        self._head.aged, self._store.snapshot_wanted = now, True

    def prepare(self, now: datetime, refusals: Mapping[str, str]) -> Changes:
        """All that has changed since the last commit that succeeded."""
        late = [LateArrival(name, now, oldest) for name, oldest in self._oldest.items()]
        self._arrivals.note(late)
        self._store.append(self._kept, late)
        self._kept, self._oldest = [], {}
        # What a failed commit held of the plans is made afresh, since a topic may now refuse its records.
        plans = self.plans.prepare(refusals)
        state = {key: value for key, value in self._changes.state.items() if not key.startswith(PLANS_PREFIX)}
        state |= self._store.take_changes() | plans.state
        if state or self._changes.dead_letters:
            state[HEAD] = msgspec.json.encode(self._head)
        self._changes.state, self._changes.actions = state, plans.actions
        return self._changes

    def compact(self) -> bool:
        """Call after `prepare`. Adds part of a snapshot to the changes if one is due, and says if it did."""
        if self._store.snapshot_due:
            self._store.start_snapshot(self.portfolio.records(), self._arrivals.all())
        self._store.continue_snapshot()
        changes = self._store.take_changes()
        if changes:
            self._changes.state |= changes | {HEAD: msgspec.json.encode(self._head)}
        return bool(changes)

    def committed(self) -> Committed:
        outcome, self._changes, self._outcome = self._outcome, Changes(), Committed()
        self.rejected = self._head.rejected
        self.copies.committed()
        self._backlog.difference_update(outcome.statuses)
        for name in self.plans.committed(outcome.statuses):
            if name in self._statuses:
                outcome.statuses[name] = self.plans.concluded(name, self._statuses[name])
        return outcome

    def _apply_singly(self, batch: Batch, read: Sorted) -> Iterator[Event]:
        """Part of the batch was applied before the failure, so all that does not fail counts as new."""
        for event in read.events:
            try:
                self.portfolio.apply([event])
            except Exception as error:
                origin = Origin(batch.topic, batch.topic_partition)
                reason = f"the event could not be applied: {error!r}"
                read.dead_letters.append(dead_letter(reason, origin, encode_event(event)))
            else:
                yield event

    def _note_late(self, kept: list[Record], live: datetime) -> None:
        late = [record for record in kept if record.time < live]
        for record in late:
            if record.time < self._oldest.get(record.project, live):
                self._oldest[record.project] = record.time
        self._loading.note(map(project_of, late))

    def _note_changed(self, now: datetime) -> None:
        for name in self.portfolio.changed:
            if name in self.portfolio.projects:
                self._changed[name] = None
                self._latest = self.portfolio.projects[name].moment(self._latest)
                if not self._has_caught_up:
                    self._backlog.add(name)
                continue
            for known in (self._changed, self._stale, self._statuses, self._oldest):
                known.pop(name, None)
            self._unreviewed.discard(name)
            self._arrivals.forget(name)
            self._outcome.statuses[name] = None
            self.plans.review({name: None}, now)
        self.portfolio.changed.clear()
