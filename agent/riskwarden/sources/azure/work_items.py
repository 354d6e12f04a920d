"""Turns revisions of work items into events. Each revision is the whole item at one moment."""

from collections.abc import Callable, Collection
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.sources.azure.iterations import MAX_DEPTH, iteration_id, iteration_ids, mentioned_iteration
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.events import link, no_longer_counted, rank_of, subtask_hours
from riskwarden.sources.trackers.meanings import (
    Guesses,
    configured,
    guess,
    is_blocked,
    is_undelivered,
    named_state,
    role_of,
)
from riskwarden.sources.trackers.projects import default_team, projects_of
from riskwarden.sources.values import Document, amount, estimate, is_among, optional_time, title
from riskwarden_schemas.config.sources import Sources, TypeRole
from riskwarden_schemas.events import NO_HISTORY, Event, Issue, IssueState, Milestone

TYPE, STATE, PROJECT = "System.WorkItemType", "System.State", "System.TeamProject"
CHANGED, _CREATED, _PARENT = "System.ChangedDate", "System.CreatedDate", "System.Parent"
_AREA, _ITERATION, _TAGS, DELETED = (
    "System.AreaPath",
    "System.IterationPath",
    "System.Tags",
    "System.IsDeleted",
)
_SCHEDULING, _COMMON = "Microsoft.VSTS.Scheduling.", "Microsoft.VSTS.Common."
# Of the Agile, Scrum and CMMI processes.
_POINTS = tuple(_SCHEDULING + name for name in ("StoryPoints", "Effort", "Size"))
_SPENT, _START, _TARGET = (_SCHEDULING + name for name in ("CompletedWork", "StartDate", "TargetDate"))
_RANKS = (_COMMON + "StackRank", _COMMON + "BacklogPriority")
_REASONS = ("System.Reason", _COMMON + "ResolvedReason")
_CLOSED, _STATE_CHANGED, _BLOCKED = (
    _COMMON + "ClosedDate",
    _COMMON + "StateChangeDate",
    "Microsoft.VSTS.CMMI.Blocked",
)
FIELDS = (
    *(TYPE, STATE, PROJECT, CHANGED, _CREATED, _PARENT, _AREA, _ITERATION, _TAGS, DELETED),
    *(*_POINTS, _SPENT, _START, _TARGET, *_RANKS, *_REASONS, _CLOSED, _STATE_CHANGED, _BLOCKED),
)

_CATEGORIES: dict[str | None, IssueState] = {
    "Proposed": "todo",
    "InProgress": "doing",
    "Resolved": "doing",
    "Completed": "done",
    "Removed": "dropped",
}
# Those of the built-in processes. Hooks tell no category.
_STATES: dict[str, IssueState] = {
    **dict.fromkeys(("New", "Proposed", "Approved", "To Do"), "todo"),
    **dict.fromkeys(("Active", "Committed", "In Progress", "Doing", "Resolved"), "doing"),
    **dict.fromkeys(("Closed", "Done"), "done"),
    "Removed": "dropped",
}
_ROLES: dict[str, TypeRole] = {
    "Task": "subtask",
    "Feature": "epic",
    **dict.fromkeys(("Impediment", "Issue", "Risk", "Review", "Change Request"), "left_out"),
    **dict.fromkeys(("Test Case", "Test Plan", "Test Suite", "Shared Steps", "Shared Parameter"), "left_out"),
    **dict.fromkeys(("Code Review Request", "Code Review Response"), "left_out"),
    **dict.fromkeys(("Feedback Request", "Feedback Response"), "left_out"),
}
# In the Basic process an Issue is the backlog item, and in Agile and CMMI an impediment with these states.
_IMPEDIMENT_STATES = ("Proposed", "Active", "Resolved", "Closed")


class Relation(Struct):
    rel: str = ""
    url: str = ""


class WorkItem(Struct):
    id: int
    rev: int = 0
    url: str = ""
    fields: Document = {}
    relations: list[Relation] | None = None

    def text(self, name: str) -> str:
        return str(self.fields.get(name) or "")

    def parent(self) -> str | None:
        above = (
            each.url for each in self.relations or () if each.rel == "System.LinkTypes.Hierarchy-Reverse"
        )
        return self.text(_PARENT) or next(above, "").rpartition("/")[2] or None


def issue_id(number: object) -> str:
    return f"azure:issue:{number}"


class WorkItemReader:
    """An import sets what it learns from the site. Otherwise names decide."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.points_fields = sources.azure.points_fields or _POINTS
        self.categories_of: Callable[[str], dict[str, str]] = lambda type_name: {}
        # The iterations that need no mention, as their dates were read or they only group others.
        self.listed: Collection[str] = ()
        self.site: str | None = None
        self._last: dict[int, WorkItem] = {}

    def is_counted(self, item: WorkItem) -> bool:
        return self._role(item)[0] in ("task", "bug") and item.fields.get(DELETED) is not True

    def needs_earlier(self, item: WorkItem) -> bool:
        """Whether this may be a task that took its hours away from a parent which we have not seen."""
        is_new = item.id not in self._last and item.rev > 1
        return is_new and self._role(item)[0] == "subtask" and bool(item.fields.get(_SPENT))

    def saved_events(
        self, item: WorkItem, options: ReadOptions, *, follows_import: bool = False
    ) -> list[Event]:
        """Give an item's revisions in order. `follows_import` says that the earlier ones were read before."""
        earlier = self._last.get(item.id)
        read = {name: value for name in self.fields() if (value := item.fields.get(name)) is not None}
        self._last[item.id] = item = replace(item, fields=read)
        if earlier and earlier.rev > item.rev:
            earlier = None
        if earlier and earlier.fields | {CHANGED: None} == item.fields | {CHANGED: None}:
            return []
        events = self.events(item, earlier, options)
        if earlier or item.rev <= 1:
            return events
        if not self.is_counted(item):
            time = self._time(item, options)
            return events + [
                no_longer_counted(each, time, issue_id(item.id)) for each in self._projects(item, options)
            ]
        return events if follows_import else self._with_past(item, events)

    def fields(self) -> tuple[str, ...]:
        return (*FIELDS, *(name for name in self.points_fields if name not in FIELDS))

    def events(self, item: WorkItem, earlier: WorkItem | None, options: ReadOptions) -> list[Event]:
        time, name, role = self._time(item, options), issue_id(item.id), self._role(item)[0]
        projects, events = self._projects(item, options), list[Event]()
        for project in projects:
            if role in ("task", "bug"):
                events += self._issue(item, earlier, project, time)
            elif role == "epic":
                events.append(self._epic(item, project, time, options))
            elif role == "subtask" and (parent := item.parent()):
                spent = 0 if item.fields.get(DELETED) is True else amount(item.fields.get(_SPENT))
                if spent is not None or (earlier and earlier.fields.get(_SPENT)):
                    events.append(subtask_hours(project, time, name, issue_id(parent), spent))
        if earlier is None:
            return events
        was = self._role(earlier)[0]
        for project in self._projects(earlier, options):
            if was in ("task", "bug") and not (project in projects and role in ("task", "bug")):
                events.append(no_longer_counted(project, time, name))
            if was == "subtask" and (had := earlier.parent()) and (had, was) != (item.parent(), role):
                events.append(subtask_hours(project, time, name, issue_id(had), 0))
        return events

    def _issue(self, item: WorkItem, earlier: WorkItem | None, project: str, time: datetime) -> list[Event]:
        (role, doubt), (state, guessed) = self._role(item), self._state(item)
        path, area, parent = (
            item.text(_ITERATION).split("\\", MAX_DEPTH),
            item.text(_AREA).partition("\\")[2],
            item.parent(),
        )
        # A guess must not replace what an import knew about the same state.
        keeps_state = bool(guessed and earlier and earlier.text(STATE) == item.text(STATE))
        site = self.site or item.url.partition("/_apis/")[0]
        tags = item.text(_TAGS).split(";")
        issue = Issue(
            project,
            time,
            issue_id(item.id),
            state,
            kind="bug" if role == "bug" else "task",
            points=_first(item, self.points_fields),
            milestones=(*iteration_ids(path), *([f"azure:epic:{parent}"] if parent else ())),
            spent_hours=amount(item.fields.get(_SPENT)),
            created=optional_time(item.text(_CREATED)),
            partial=keeps_state,
            key=str(item.id),
            url=link(site and f"{site}/_workitems/edit/{item.id}"),
            team=title(area) or default_team(item.text(PROJECT), project),
            rank=rank_of(_first(item, _RANKS)),
            blocked=item.text(_BLOCKED) == "Yes" or any(map(is_blocked, (*tags, item.text(STATE)))) or None,
            unseen=("state",) if keeps_state else (),
            guessed=(*guessed, *doubt),
        )
        is_listed = len(path) < 2 or iteration_id(path) in self.listed
        return [issue] if is_listed else [issue, mentioned_iteration(project, time, path)]

    def _epic(self, item: WorkItem, project: str, time: datetime, options: ReadOptions) -> Milestone:
        state, _ = self._state(item)
        # These days are stored as the midnight of whoever chose them.
        start, due = (optional_time(item.text(name)) for name in (_START, _TARGET))
        return Milestone(
            project,
            time,
            f"azure:epic:{item.id}",
            start=_day(start, options),
            due=_day(due, options),
            closed=optional_time(item.text(_CLOSED)) or time if state == "done" else None,
            dropped=state == "dropped" or None,
            name=title(f"{item.text(TYPE)} {item.id}"),
            kind="epic",
        )

    def _with_past(self, item: WorkItem, events: list[Event]) -> list[Event]:
        """Without its earlier revisions, it was to do until it reached its present state."""
        settled = optional_time(item.text(_STATE_CHANGED) or item.text(_CLOSED))
        past: list[Event] = []
        for event in events:
            if type(event) is Issue and event.created and event.created < event.time:
                unknown = replace(event, state="todo", spent_hours=None, blocked=None, guessed=(NO_HISTORY,))
                past.append(replace(unknown, time=event.created))
                if settled and event.created < settled < event.time:
                    past.append(replace(event, time=settled))
        return past + events

    def _role(self, item: WorkItem) -> tuple[TypeRole, Guesses]:
        name = item.text(TYPE)
        if name == "Issue" and not is_among(item.text(STATE), _IMPEDIMENT_STATES):
            return configured(self._sources.azure.types, name) or "task", ()
        role = configured(self._sources.azure.types, name) or _ROLES.get(name)
        return (role, ()) if role else role_of("azure", name, self._sources)

    def _state(self, item: WorkItem) -> tuple[IssueState, Guesses]:
        settings, name = self._sources.azure, item.text(STATE)
        if item.fields.get(DELETED) is True:
            return "dropped", ()
        state = configured(settings.statuses, name) or _CATEGORIES.get(
            self.categories_of(item.text(TYPE)).get(name)
        )
        guessed: Guesses = ()
        if state is None:
            state = _STATES.get(name) or named_state(name) or ("done" if item.text(_CLOSED) else "doing")
            guessed = () if name in _STATES else guess("azure.statuses", state, name)
        # CMMI has no state for what was given up, and Agile closes a duplicate bug like a fixed one.
        reasons = [item.text(each) for each in _REASONS]
        if state == "done":
            state = configured(settings.resolutions, *reasons) or (
                "dropped" if any(map(is_undelivered, reasons)) else "done"
            )
        return state, guessed

    @staticmethod
    def _time(item: WorkItem, options: ReadOptions) -> datetime:
        return optional_time(item.text(CHANGED) or item.text(_CREATED)) or options.now

    @staticmethod
    def _projects(item: WorkItem, options: ReadOptions) -> list[str]:
        return projects_of("azure", item.text(PROJECT), options)


def _first(item: WorkItem, names: Collection[str]) -> float | None:
    return next((value for name in names if (value := estimate(item.fields.get(name))) is not None), None)


def _day(time: datetime | None, options: ReadOptions) -> str | None:
    return time.astimezone(options.zone).date().isoformat() if time and 1 < time.year < 9999 else None
