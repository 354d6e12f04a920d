"""Jira's CSV export. It has no history, and names sprints and versions without their ids or dates."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from unicodedata import normalize

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira import workflow
from riskwarden.sources.jira.facts import project_key
from riskwarden.sources.jira.hierarchy import roles_of
from riskwarden.sources.jira.issues import browse_url, hours_below, issue_id
from riskwarden.sources.jira.milestones import epic_id, sprint_id, version_id
from riskwarden.sources.jira.site import CUSTOM_FIELDS, POINTS_NAMES
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.tables import Table
from riskwarden.sources.trackers.changelog import Change, milestone_versions, rewind, was
from riskwarden.sources.trackers.events import mentioned_epic, no_longer_counted, subtask_hours
from riskwarden.sources.trackers.meanings import Guesses, is_blocked, role_of
from riskwarden.sources.trackers.names import english
from riskwarden.sources.trackers.projects import default_team, projects_of
from riskwarden.sources.values import estimate, fold, hours, title
from riskwarden_schemas.events import NO_HISTORY, NO_POINTS, Event, Issue, IssueState, Milestone

KEY_COLUMNS = ("Issue key", "Issue id", "Work item key", "Work item id")
# "Custom field (Story Points)", in any language.
_CUSTOM = re.compile(r"[^(]*\((.+)\)")
_NUMBER = re.compile(r"(\d{1,3}(?:[., ']\d{3})+|\d+)(?:[.,]00?)?")
_SUM = "Σ"
_BY_NAME = "name:"
_MAX_NAME_IN_ID = 200


def is_header(cells: list[str]) -> bool:
    names = {english("fields", cell) for cell in cells}
    return "Status" in names and bool(names & {"Issue key", "Issue id"} or names >= {"Key", "Summary"})


def export_events(table: Table, options: ReadOptions) -> list[Event]:
    return _Export(table, options).events()


def link_named_milestones(events: list[Event]) -> list[Event]:
    """Gives an export's sprints and versions their real ids, where those were read along with it."""
    milestones = [event for event in events if type(event) is Milestone and event.id.startswith("jira:")]
    real: dict[str, set[str]] = {}
    for each in milestones:
        if each.name and each.kind != "epic" and _BY_NAME not in each.id:
            real.setdefault(_named_id(each.goal == "commitment", each.name), set()).add(each.id)
    links = {each.id: min(real[each.id]) for each in milestones if len(real.get(each.id, ())) == 1}
    if not links:
        return events
    for event in events:
        if type(event) is Issue and event.milestones:
            event.milestones = tuple(links.get(name, name) for name in event.milestones)
    return [event for event in events if not (type(event) is Milestone and event.id in links)]


def _named_id(is_sprint: bool, name: str) -> str:
    return (sprint_id if is_sprint else version_id)(
        _BY_NAME + normalize("NFKC", name).casefold()[:_MAX_NAME_IN_ID]
    )


def _field_names(header: str) -> set[str]:
    """What a column may be asked for by: its header, and the English for that."""
    header = normalize("NFKC", header).strip()
    if header.startswith(_SUM):
        return {_SUM + name for name in _field_names(header.lstrip(_SUM))}
    if known := english("fields", header):
        return {fold(header), fold(known)}
    custom = found[1] if (found := _CUSTOM.fullmatch(header)) else header
    known = english("fields", custom)
    # A custom field may be called Status too.
    return {
        fold(header),
        *map(fold, (custom, known) if known in CUSTOM_FIELDS else () if known else (custom,)),
    }


class _Export:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options, self._sources = table, options, options.config.sources
        self._positions: dict[str, list[int]] = {}
        for column, header in enumerate(table.header):
            for name in _field_names(header):
                self._positions.setdefault(name, []).append(column)
        settings = self._sources.jira
        self._keys, self._ids = self._codes("Issue key", "Key"), self._codes("Issue id")
        self._types, self._statuses = self._texts("Issue Type"), self._texts("Status")
        self._categories, self._resolutions = self._texts("Status Category"), self._texts("Resolution")
        self._projects, self._ranks = self._codes("Project key"), self._texts("Rank")
        self._teams, self._flags = self._texts(settings.team_field or "Team"), self._texts("Flagged")
        self._created, self._updated = self._times("Created"), self._times("Updated")
        self._resolved, self._moved = self._times("Resolved"), self._times("Status Category Changed")
        self._spent, self._total_spent = self._hours("Time Spent"), self._hours(f"{_SUM}Time Spent")
        self._sprints = self._columns(settings.sprint_field or "Sprint") or self._columns("Sprint")
        self._versions = self._columns("Fix versions")
        self._points = list(
            map(table.numbers, self._columns(*settings.points_fields) or self._columns(*POINTS_NAMES))
        )
        rows = {name: row for names in (self._ids, self._keys) for row, name in enumerate(names) if name}
        self._parents = [rows.get(name) for name in self._codes("Parent", "Parent key")]
        self._epic_keys = self._codes("Epic Link", "Parent key")
        self._roles = roles_of(self._types, self._parents, self._sources)

    def events(self) -> list[Event]:
        events: list[Event] = []
        for row, role in enumerate(self._roles):
            if not (self._ids[row] or self._keys[row]) or not self._statuses[row]:
                lacking = self._columns(*(("Issue key", "Key") if self._statuses[row] else ("Status",)))
                place = self._table.place(row, next(iter(lacking), 0))
                raise InputError(f"{place}: an issue needs a key and a status")
            origin = self._projects[row] or project_key(self._keys[row])
            for project in projects_of("jira", origin, self._options):
                if role in ("task", "bug"):
                    events += self._issue(row, project, origin)
                    continue
                # An earlier export may have had it under another type.
                events.append(no_longer_counted(project, self._span(row)[2], self._id(row)))
                if role == "epic":
                    events += self._epic(row, project)
                elif role == "subtask" and (parent := self._parents[row]) is not None and self._spent[row]:
                    settled = self._span(row)[1]
                    events.append(
                        subtask_hours(project, settled, self._id(row), self._id(parent), self._spent[row])
                    )
        return events

    def _issue(self, row: int, project: str, origin: str | None) -> Iterator[Event]:
        first, settled, last = self._span(row)
        state, guessed = self._state(row)
        role, doubt = role_of("jira", self._types[row], self._sources)
        milestones = list(self._milestones(row, project, first))
        present = Issue(
            project,
            last,
            self._id(row),
            state,
            kind=None if not self._types[row] else "bug" if role == "bug" else "task",
            points=next((estimate(each[row]) for each in self._points if each[row] is not None), None),
            milestones=tuple(each.id for each in milestones),
            spent_hours=self._spent[row],
            created=self._created[row],
            key=title(self._keys[row]),
            url=browse_url(self._sources.jira.url, self._keys[row]),
            team=title(self._teams[row]) or default_team(origin, project),
            rank=title(self._ranks[row]),
            blocked=bool(self._flags[row]) or is_blocked(self._statuses[row]) or None,
            guessed=(*guessed, *doubt, *(() if self._points else (NO_POINTS,))),
        )
        changes: list[Change[Issue]] = [
            was(settled, state="todo", spent_hours=None, guessed=(NO_HISTORY,)),
            was(last, blocked=None),
        ]
        yield from milestones
        yield from (replace(version, time=time) for time, version in rewind(present, changes, first, last))
        if (total := self._total_spent[row]) and total != self._spent[row]:
            yield hours_below(project, settled, present.id, total, self._spent[row])

    def _epic(self, row: int, project: str) -> list[Milestone]:
        (first, settled, last), (state, _) = self._span(row), self._state(row)
        key = self._keys[row] or self._ids[row]
        epic = Milestone(
            project,
            last,
            epic_id(key),
            start=self._start_days[row],
            due=self._due_days[row],
            closed=settled if state == "done" else None,
            dropped=state == "dropped" or None,
            name=title(key),
            kind="epic",
        )
        return milestone_versions(epic, first)

    def _milestones(self, row: int, project: str, time: datetime) -> Iterator[Milestone]:
        for is_sprint, columns in ((True, self._sprints), (False, self._versions)):
            for name in filter(None, (self._table.rows[row][column].strip() for column in columns)):
                named = Milestone(project, time, _named_id(is_sprint, name), name=title(name), kind="release")
                named.unseen = ("start", "due", "closed")
                yield replace(named, goal="commitment", kind="sprint") if is_sprint else named
        parent = self._parents[row]
        if key := self._epic_keys[row] or ("" if parent is None else self._keys[parent] or self._ids[parent]):
            yield mentioned_epic(project, time, epic_id(key), key)

    def _id(self, row: int) -> str:
        return issue_id(self._ids[row] or self._keys[row])

    def _state(self, row: int) -> tuple[IssueState, Guesses]:
        # Without a column of resolutions, a date still shows that there is one.
        resolution = self._resolutions[row] or ("Done" if self._resolved[row] else None)
        return workflow.state_of(self._statuses[row], self._categories[row], resolution, self._sources.jira)

    def _span(self, row: int) -> tuple[datetime, datetime, datetime]:
        """When it was created, reached its present status and last changed."""
        last = self._updated[row] or self._resolved[row] or self._created[row] or self._options.now
        return (
            min(self._created[row] or last, last),
            min(self._resolved[row] or self._moved[row] or last, last),
            last,
        )

    @cached_property
    def _start_days(self) -> list[str | None]:
        return self._days("Start date")

    @cached_property
    def _due_days(self) -> list[str | None]:
        return self._days("Due date")

    def _columns(self, *names: str) -> list[int]:
        folded = (_SUM + fold(name[1:]) if name.startswith(_SUM) else fold(name) for name in names)
        return [column for name in folded for column in self._positions.get(name, ())]

    def _texts(self, *names: str) -> list[str]:
        """Each row's first that is not empty."""
        columns = self._columns(*names)
        return [next(filter(None, (row[each].strip() for each in columns)), "") for row in self._table.rows]

    def _codes(self, *names: str) -> list[str]:
        """Keys and ids as Jira writes them, after a spreadsheet or a person has had them."""
        codes = (normalize("NFKC", text).upper().rstrip(".") for text in self._texts(*names))
        return [re.sub(r"\D", "", found[1]) if (found := _NUMBER.fullmatch(code)) else code for code in codes]

    def _hours(self, name: str) -> list[float | None]:
        columns = self._columns(name)
        return (
            list(map(hours, self._table.numbers(columns[0]))) if columns else [None] * len(self._table.rows)
        )

    def _stated_times(self, name: str) -> list[datetime | None]:
        if columns := self._columns(name):
            return self._table.times(columns[0], self._options.day_first, self._options.zone)
        return [None] * len(self._table.rows)

    def _times(self, name: str) -> list[datetime | None]:
        # Exports are in their maker's zone, which may be ahead of ours.
        return [time and min(time, self._options.now) for time in self._stated_times(name)]

    def _days(self, name: str) -> list[str | None]:
        zone = self._options.zone
        return [
            time.astimezone(zone).date().isoformat() if time else None for time in self._stated_times(name)
        ]
