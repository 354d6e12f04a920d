"""Jira's CSV export. It has no history, and names sprints and versions without their ids or dates."""

from collections.abc import Iterator
from datetime import datetime
from unicodedata import normalize

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira import workflow
from riskwarden.sources.jira.facts import project_key
from riskwarden.sources.jira.issues import issue_id
from riskwarden.sources.jira.milestones import sprint_id, version_id
from riskwarden.sources.jira.site import POINTS_NAMES
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.trackers.changelog import Change, rewind, was
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import estimate, hours, is_among, title
from riskwarden_schemas.events import Event, Issue, Milestone

KEY_COLUMNS = ("Issue key", "Issue id", "Work item key", "Work item id")
# Not Bug or Task, which some sites make kinds of sub-task.
_STORY_TYPES = ("Story", "User Story")
_BY_NAME = "name:"
_MAX_NAME_IN_ID = 200


def is_header(cells: list[str]) -> bool:
    names = set(map(fold, cells))
    has_key = not names.isdisjoint(map(fold, KEY_COLUMNS)) or names >= {"key", "summary"}
    return has_key and "status" in names


def export_events(table: Table, options: ReadOptions) -> list[Event]:
    return list(_Export(table, options).events())


def link_named_milestones(events: list[Event]) -> list[Event]:
    """Gives an export's sprints and versions their real ids, where those were read along with it."""
    milestones = [event for event in events if type(event) is Milestone and event.id.startswith("jira:")]
    real: dict[str, set[str]] = {}
    for each in milestones:
        if each.name and _BY_NAME not in each.id:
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


class _Export:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options, self._sources = table, options, options.config.sources
        settings = self._sources.jira
        self._keys = self._codes("Issue key", "Work item key", "Key")
        self._ids = self._codes("Issue id", "Work item id")
        self._types = self._texts("Issue Type", "Work type", "Type")
        self._sprints = self._custom(settings.sprint_field or "Sprint") or self._custom("Sprint")
        self._versions = table.columns("Fix Version/s") + table.columns("Fix versions")
        self._versions = sorted({*self._versions, *table.columns("Fix Version")})
        configured = [column for name in settings.points_fields for column in self._custom(name)]
        columns = configured or [column for name in POINTS_NAMES for column in self._custom(name)]
        self._points = [table.numbers(column) for column in columns]

    def events(self) -> Iterator[Event]:
        projects, statuses = self._codes("Project key"), self._texts("Status")
        categories, resolutions = self._texts("Status Category"), self._texts("Resolution")
        created, updated = self._times("Created"), self._times("Updated")
        resolved, moved = self._times("Resolved"), self._times("Status Category Changed")
        spent_column = self._table.column("Time Spent")
        spent = [] if spent_column is None else self._table.numbers(spent_column)
        milestones: dict[tuple[str, str], Milestone] = {}
        for row in self._counted_rows():
            last = updated[row] or resolved[row] or created[row] or self._options.now
            first = min(created[row] or last, last)
            settled = min(resolved[row] or moved[row] or last, last)
            names = self._milestones(row)
            for project in projects_of("jira", projects[row] or project_key(self._keys[row]), self._options):
                present = Issue(
                    project,
                    last,
                    issue_id(self._ids[row] or self._keys[row]),
                    workflow.state_of(statuses[row], categories[row], resolutions[row], self._sources),
                    workflow.kind_of(self._types[row], self._sources),
                    next((estimate(each[row]) for each in self._points if each[row] is not None), None),
                    tuple(names),
                    hours(spent[row]) if spent else None,
                    created[row],
                )
                changes: list[Change[Issue]] = [was(settled, state="todo", spent_hours=None)]
                yield from (
                    replace(state, time=time) for time, state in rewind(present, changes, first, last)
                )
                for name, milestone in names.items():
                    known = milestones.get((project, name))
                    if known is None or first < known.time:
                        milestones[project, name] = replace(milestone, project=project, time=first)
        yield from milestones.values()

    def _counted_rows(self) -> Iterator[int]:
        types = {
            name: kind
            for names in (self._ids, self._keys)
            for name, kind in zip(names, self._types, strict=True)
            if name
        }
        parents = [types.get(name, "") for name in self._codes("Parent id", "Parent")]
        # Whatever their types are called, a story's parent is an epic and its child a sub-task.
        epics = {
            parent
            for kind, parent in zip(self._types, parents, strict=True)
            if is_among(kind, _STORY_TYPES) and not is_among(parent, _STORY_TYPES)
        }
        left_out = (*self._sources.left_out, *epics)
        statuses = self._texts("Status")
        for row, kind in enumerate(self._types):
            if not (self._ids[row] or self._keys[row]) or not statuses[row]:
                column = self._table.column(*(("Issue key", "Key") if statuses[row] else ("Status",))) or 0
                raise InputError(f"{self._table.place(row, column)}: an issue needs a key and a status")
            if not is_among(kind, left_out) and (not parents[row] or is_among(parents[row], left_out)):
                yield row

    def _milestones(self, row: int) -> dict[str, Milestone]:
        found = {}
        for is_sprint, columns in ((True, self._sprints), (False, self._versions)):
            for name in filter(None, (self._table.rows[row][column].strip() for column in columns)):
                named = _named_id(is_sprint, name)
                milestone = Milestone("", self._options.now, named, name=title(name))
                found[named] = replace(milestone, goal="commitment") if is_sprint else milestone
        return found

    def _custom(self, name: str) -> list[int]:
        return self._table.columns(f"Custom field ({name})") + self._table.columns(name)

    def _texts(self, *names: str) -> list[str]:
        column = self._table.column(*names)
        return ["" if column is None else row[column].strip() for row in self._table.rows]

    def _codes(self, *names: str) -> list[str]:
        """Keys and ids as Jira writes them, after a spreadsheet or a person has had them."""
        return [
            normalize("NFKC", text).upper().removesuffix(".0").rstrip(".") for text in self._texts(*names)
        ]

    def _times(self, name: str) -> list[datetime | None]:
        column = self._table.column(name)
        if column is None:
            return [None] * len(self._table.rows)
        # Exports are in their maker's zone, which may be ahead of ours.
        times = self._table.times(column, self._options.day_first, self._options.zone)
        return [time and min(time, self._options.now) for time in times]
