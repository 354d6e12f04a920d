"""A set of projects, and the events that belong to no single one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from riskwarden.state.project import Project
from riskwarden.state.records import Record, Redating
from riskwarden.state.shared import SharedEvents
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import ANY_PROJECT, Event, Retirement

R = TypeVar("R", bound=Record)
_NOT_A_PROJECTS = frozenset({Retirement, Redating})


class Portfolio:
    def __init__(self) -> None:
        self.projects: dict[str, Project] = {}
        self.shared = SharedEvents(self.projects)
        # Projects that changed or were retired since the caller last emptied this.
        self.changed: set[str] = set()
        # Remembered so that a repeat of one removes nothing that arrived since.
        self._retirements: dict[tuple[str, datetime], Retirement] = {}
        self.redatings: list[Redating] = []

    def apply(self, records: Iterable[Record]) -> list[Record]:
        """Folds records in, and returns those that changed something: all that a checkpoint must keep."""
        kept: list[Record] = []
        # One project at a time, so that its state stays in the processor's cache.
        for name, own in by_project(records).items():
            kept += self._apply_own(name, own)
        return kept

    def records(self) -> Iterator[Record]:
        """Applying these to an empty portfolio, in this order, gives this one."""
        projects = (project.records() for project in self.projects.values())
        unowned = chain(self._retirements.values(), self.redatings, self.shared.records())
        return chain(unowned, chain.from_iterable(projects))

    def records_of(self, name: str) -> Iterator[Record]:
        return (self.shared if name == ANY_PROJECT else self.projects[name]).records()

    def rebuild(self, name: str, records: Iterable[Record]) -> None:
        """Puts these in the place of `records_of(name)`."""
        if name == ANY_PROJECT:
            self.shared.clear()
        else:
            del self.projects[name]
            self.changed.add(name)
        self.apply(records)

    def _apply_own(self, name: str, records: list[Record]) -> list[Record]:
        if self.shared.in_use or name == ANY_PROJECT or not _NOT_A_PROJECTS.isdisjoint(map(type, records)):
            return list(filter(None, map(self._apply, records)))
        project = self.projects.get(name) or Project(name)
        kept: list[Record] = []
        try:
            kept.extend(filter(None, map(project.apply, records)))
        finally:  # A caller that goes on after a fault must still hear of the records before it.
            if kept:
                self.projects[name] = project
                self.changed.add(name)
        return kept

    def _apply(self, record: Record) -> Record | None:
        if type(record) is Retirement:
            return record if self._retire(record) else None
        if type(record) is Redating:
            self.redatings.append(record)
            return record
        name = record.project
        if name == ANY_PROJECT:
            return record if self._share(record) else None
        project = self.projects.get(name) or Project(name)
        waiting = self.shared.introduce(project, record)
        if not (stored := project.apply(record)):
            return None
        self.projects[name] = project
        self.changed.add(name)
        for shared in waiting:
            self._apply(replace(shared, project=name))
        return stored

    def _share(self, record: Record) -> bool:
        holders = self.shared.add(record)
        for name in holders or ():
            self._apply(replace(record, project=name))
        return holders is not None

    def _retire(self, retirement: Retirement) -> bool:
        name, time = retirement.project, retirement.time
        if (name, time) in self._retirements:
            return False
        self._retirements[name, time] = retirement
        if project := self.projects.get(name):
            later = (record for record in project.records() if record.time > time)
            self.rebuild(name, (record for record in later if not self._was_handed(record)))
        return True

    def _was_handed(self, record: Record) -> bool:
        """A shared event alone must not keep a project alive. It returns if its subject stays."""
        return replace(record, project=ANY_PROJECT) in self.shared.versions_of(record)


def by_project(records: Iterable[R]) -> dict[str, list[R]]:
    grouped: defaultdict[str, list[R]] = defaultdict(list)
    for record in records:
        grouped[record.project].append(record)
    return grouped


def in_time_order(events: Sequence[Event]) -> list[Event]:
    """Events in order of arrival, sorted by time so that they still give the same state.

    A retirement that was followed by older events has no place in time. It goes, with what it removed.
    """
    if Retirement in map(type, events):
        first = {(e.project, e.time): at for at, e in reversed([*enumerate(events)]) if type(e) is Retirement}
        kept: list[Event] = []
        oldest: dict[str, datetime] = {}
        removed: dict[str, datetime] = {}
        for at, event in reversed([*enumerate(events)]):
            name, time = event.project, event.time
            if type(event) is not Retirement:
                if name not in removed or time > removed[name]:
                    oldest[name] = min(time, oldest.get(name, time))
                    kept.append(event)
            elif first[name, time] == at:
                if name in oldest and oldest[name] <= time:
                    removed[name] = max(time, removed.get(name, time))
                else:
                    kept.append(event)
        events = kept[::-1]
    return sorted(events, key=time_of)
