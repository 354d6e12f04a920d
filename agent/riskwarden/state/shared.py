"""Milestones and worklogs that name no project, and the projects that hold their subjects."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from riskwarden.state.project import Project
from riskwarden.state.records import Record
from riskwarden.state.versions import insert_version, time_of
from riskwarden_schemas.events import Issue, Milestone, Worklog


class SharedEvents:
    """Each holder keeps a copy. What is kept here is for a project that comes to hold the subject later."""

    def __init__(self, projects: Mapping[str, Project]) -> None:
        self._projects = projects
        self._milestones: dict[str, list[Milestone]] = {}
        self._worklogs: dict[str, dict[str, list[Worklog]]] = {}
        # The projects that have mentioned each subject. Most trackers need neither, so each starts late.
        self._milestone_holders: defaultdict[str, list[str]] | None = None
        self._issue_holders: defaultdict[str, list[str]] | None = None

    @property
    def in_use(self) -> bool:
        return self._milestone_holders is not None or self._issue_holders is not None

    def add(self, record: Record) -> list[str] | None:
        """The projects that are owed a copy, or None if the event changes nothing."""
        if type(record) is Milestone:
            if self._milestone_holders is None:
                self._milestone_holders = self._index(issues=False)
            if insert_version(self._milestones.setdefault(record.id, []), record):
                held = self._holders(self._milestone_holders, record.id)
                return [each.name for each in held if each.backlog.holds_milestone(record.id)]
        elif type(record) is Worklog:
            if self._issue_holders is None:
                self._issue_holders = self._index(issues=True)
            if insert_version(self._worklogs.setdefault(record.issue, {}).setdefault(record.id, []), record):
                held = self._holders(self._issue_holders, record.issue)
                return [each.name for each in held if each.backlog.holds_issue(record.issue)]
        return None

    def introduce(self, project: Project, record: Record) -> list[Record]:
        """Call before the project takes the record. Returns the events on the subjects that it brings in."""
        waiting: list[Record] = []
        holders = self._issue_holders
        if holders is not None and type(record) is Issue and not project.backlog.holds_issue(record.id):
            holders[record.id].append(project.name)
            for versions in self._worklogs.get(record.id, {}).values():
                waiting += versions
        if (holders := self._milestone_holders) is not None:
            for milestone in _milestones_of(record):
                if not project.backlog.holds_milestone(milestone):
                    holders[milestone].append(project.name)
                    waiting += self._milestones.get(milestone, ())
        return waiting

    def versions_of(self, record: Record) -> list[Milestone] | list[Worklog]:
        if type(record) is Milestone:
            return self._milestones.get(record.id, [])
        return self._worklogs.get(record.issue, {}).get(record.id, []) if type(record) is Worklog else []

    def age(self, cutoff: datetime) -> None:
        """An issue that turns up later states its own hours. A milestone's dates may be known only here."""
        for issue, entries in list(self._worklogs.items()):
            self._worklogs[issue] = {key: each for key, each in entries.items() if each[-1].time >= cutoff}
            if not self._worklogs[issue]:
                del self._worklogs[issue]
        for versions in self._milestones.values():
            old = bisect_left(versions, cutoff, key=time_of)
            # Of those that speak of the same fields, only the last still shows.
            versions[:old] = sorted({each.unseen: each for each in versions[:old]}.values(), key=time_of)

    def clear(self) -> None:
        self._milestones, self._worklogs = {}, {}

    def records(self) -> Iterator[Record]:
        for versions in self._milestones.values():
            yield from versions
        for entries in self._worklogs.values():
            for entry in entries.values():
                yield from entry

    def _holders(self, index: Mapping[str, list[str]], subject: str) -> list[Project]:
        return [
            self._projects[name] for name in dict.fromkeys(index.get(subject, ())) if name in self._projects
        ]

    def _index(self, *, issues: bool) -> defaultdict[str, list[str]]:
        index: defaultdict[str, list[str]] = defaultdict(list)
        for name, project in self._projects.items():
            records = project.backlog.records()
            if issues:
                subjects = {record.id for record in records if type(record) is Issue}
            else:
                subjects = {milestone for record in records for milestone in _milestones_of(record)}
            for subject in subjects:
                index[subject].append(name)
        return index


def _milestones_of(record: Record) -> Iterable[str]:
    if type(record) is Milestone:
        return (record.id,)
    return record.milestones or () if type(record) is Issue else ()
