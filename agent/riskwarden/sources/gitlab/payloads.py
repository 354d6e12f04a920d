"""GitLab's webhooks and REST objects."""

import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import Change, milestone_versions, steps
from riskwarden.sources.trackers.labels import Identity, Ticket, issue_events, kind_of, past_of, state_of
from riskwarden.sources.trackers.projects import any_holder, projects_of
from riskwarden.sources.values import (
    Document,
    day_of,
    estimate,
    hours,
    is_among,
    optional_time,
    parse_time,
    shaped,
    title,
)
from riskwarden_schemas.events import Event, IssueState, Milestone

# A task is GitLab's sub-task. The others are not work to deliver.
_OTHER_TYPES = ("Task", "Objective", "Key Result", "Test Case", "Requirement")
_PROJECT_PATH = re.compile(r"^https?://[^/]+/(?!groups/)(.+?)(?:/-)?/(?:issues|work_items|milestones)/")


class Label(Struct):
    title: str | None = None
    name: str | None = None


class GitLabResource(Struct, kw_only=True):
    id: int
    state: str | int | None = None
    url: str | None = None
    web_url: str | None = None
    created_at: str | None = None
    updated_at: str | None = None

    def updated(self, options: ReadOptions) -> datetime:
        return optional_time(self.updated_at or self.created_at) or options.now

    def path(self) -> str | None:
        found = _PROJECT_PATH.search(self.web_url or self.url or "")
        return found[1] if found else None


class Timebox(GitLabResource):
    """A milestone or an iteration."""

    title: str | None = None
    start_date: str | None = None
    due_date: str | None = None
    group_id: int | None = None


class WorkItemStatus(Struct):
    category: str | None = None


class GitLabIssue(GitLabResource, rename={"links": "_links"}):
    iid: int = 0
    state_id: int | None = None
    action: str | None = None
    type: str | None = None
    issue_type: str | None = None
    status: WorkItemStatus | str | None = None
    closed_at: str | None = None
    labels: list[Label | str] | None = None
    weight: float | str | None = None
    milestone_id: int | None = None
    milestone: Timebox | None = None
    iteration: Timebox | None = None
    moved_to_id: int | None = None
    duplicated_to_id: int | None = None
    total_time_spent: float | None = None
    time_stats: Document | None = None
    references: Document | None = None
    links: Document | None = None

    def type_name(self) -> str | None:
        return self.issue_type or self.type

    def path(self) -> str | None:
        return str((self.references or {}).get("full") or "").partition("#")[0] or super().path()


class GitLabIssueEvent(Struct):
    """An entry in one of an issue's logs: of its state, weight, milestone or iteration."""

    created_at: str
    action: str | None = None
    state: str | None = None
    weight: float | None = None
    milestone: Timebox | None = None
    iteration: Timebox | None = None


class GitLabProject(Struct):
    path_with_namespace: str | None = None


class IssueHook(Struct):
    object_attributes: GitLabIssue
    project: GitLabProject | None = None
    labels: list[Label | str] | None = None
    changes: Document | None = None


class MilestoneHook(Struct):
    object_attributes: Timebox
    project: GitLabProject | None = None
    action: str | None = None


def translate(document: Document, options: ReadOptions) -> list[Event] | None:
    """None if GitLab did not write this."""
    if document.keys() & {"object_kind", "event_name"}:
        return translate_hook(document, options)
    if "iid" not in document:
        return [] if document.keys() & {"web_url", "resource_type", "noteable_type"} else None
    url = str(document.get("web_url"))
    if "source_branch" in document or "sha" in document or "/epics/" in url:
        return []
    if document.keys() & {"labels", "author", "milestone", "confidential"} or "/issues/" in url:
        is_epic = "project_id" not in document and "group_id" in document
        return [] if is_epic else saved_issue(shaped(document, GitLabIssue), options)
    if not document.keys() & {"due_date", "start_date"}:
        return []
    box = shaped(document, Timebox)
    kind = "iteration" if "/iterations/" in url or isinstance(box.state, int) else "milestone"
    return saved_timebox(box, kind, _holders(box, box.path(), options), options)


def translate_hook(document: Document, options: ReadOptions) -> list[Event]:
    kind = document.get("object_kind")
    if kind in ("issue", "work_item"):
        return _issue_hook(shaped(document, IssueHook), options)
    if kind != "milestone":
        return []
    hook = shaped(document, MilestoneHook)
    box = hook.object_attributes
    projects = _holders(box, hook.project.path_with_namespace if hook.project else None, options)
    dropped = hook.action == "delete" or None
    return [replace(_timebox(box, "milestone", project, options), dropped=dropped) for project in projects]


def saved_issue(
    issue: GitLabIssue, options: ReadOptions, logs: dict[str, list[GitLabIssueEvent]] | None = None
) -> list[Event]:
    """With its past. `logs` may hold those of `state`, `weight`, `milestone` and `iteration`."""
    if not is_counted(issue, options):
        return []
    logs = logs or {}
    identity, present = _read(issue, issue.path(), issue.labels, options)
    closed_as: IssueState = "dropped" if present.state == "dropped" else "done"
    states: list[tuple[datetime, IssueState]] = [
        (parse_time(entry.created_at), closed_as if entry.state == "closed" else "todo")
        for entry in logs.get("state", ())
    ]
    weights = [(parse_time(entry.created_at), estimate(entry.weight)) for entry in logs.get("weight", ())]
    changes: list[Change[Ticket]] = steps("points", None, weights)
    events: list[Event] = []
    for kind in ("milestone", "iteration"):
        log = logs.get(kind, [])
        changes += _membership(kind, log)
        for box in filter(None, [getattr(holder, kind) for holder in (issue, *log)]):
            events += saved_timebox(box, kind, identity.projects, options)
    closed = optional_time(issue.closed_at)
    timeline = past_of(present, identity, issue.updated(options), closed, states, changes)
    return [*events, *issue_events(identity, timeline)]


def saved_timebox(box: Timebox, kind: str, projects: list[str], options: ReadOptions) -> list[Event]:
    opened = optional_time(box.created_at) or box.updated(options)
    return [
        version
        for project in projects
        for version in milestone_versions(_timebox(box, kind, project, options), opened)
    ]


def is_counted(issue: GitLabIssue, options: ReadOptions) -> bool:
    name = issue.type_name()
    return not is_among(name, _OTHER_TYPES) and not is_among(name, options.config.sources.left_out)


def issue_id(issue: GitLabIssue) -> str:
    return f"gitlab:issue:{issue.id}"


def _issue_hook(hook: IssueHook, options: ReadOptions) -> list[Event]:
    issue, changes = hook.object_attributes, hook.changes or {}
    counted = is_counted(issue, options)
    if not counted and (issue.action == "open" or not changes.keys() & {"type", "work_item_type_id"}):
        return []
    path = hook.project.path_with_namespace if hook.project else None
    identity, ticket = _read(issue, path or issue.path(), hook.labels or issue.labels, options)
    if not counted or issue.action in ("delete", "destroy"):
        ticket = replace(ticket, state="dropped")
    if "total_time_spent" in changes:
        ticket = replace(ticket, spent_hours=ticket.spent_hours or 0.0)
    events = issue_events(identity, [(issue.updated(options), ticket)])
    if options.config.sources.gitlab.imports and issue.action != "open" and "milestone_id" not in changes:
        # Hooks name no iteration, and must not take away the one that an import found.
        events = [
            replace(event, kind=event.kind or "task", milestones=None, partial=True) for event in events
        ]
    return [*events]


def _read(
    issue: GitLabIssue, path: str | None, labelled: list[Label | str] | None, options: ReadOptions
) -> tuple[Identity, Ticket]:
    sources = options.config.sources
    labels = [each if isinstance(each, str) else each.title or each.name or "" for each in labelled or ()]
    projects = projects_of("gitlab", path, options)
    created = optional_time(issue.created_at)
    identity = Identity(issue_id(issue), projects, kind_of(issue.type_name(), labels, sources), created)
    category = (issue.status.category or "").lower() if isinstance(issue.status, WorkItemStatus) else None
    duplicate = issue.duplicated_to_id or (issue.links or {}).get("closed_as_duplicate_of")
    closed = issue.state == "closed" if issue.state else issue.state_id == 2
    dropped = bool(issue.moved_to_id or duplicate or category == "canceled")
    state = state_of(closed, dropped, labels, sources.gitlab)
    milestone = issue.milestone.id if issue.milestone else issue.milestone_id
    return identity, Ticket(
        "doing" if state == "todo" and category == "in_progress" else state,
        _timebox_id("milestone", milestone) if milestone else None,
        _timebox_id("iteration", issue.iteration.id) if issue.iteration else None,
        estimate(issue.weight),
        hours(issue.total_time_spent or (issue.time_stats or {}).get("total_time_spent") or None),
    )


def _membership(kind: str, log: Iterable[GitLabIssueEvent]) -> list[Change[Ticket]]:
    values = []
    # A swap may log the removal and the addition at one time. The addition is what lasts.
    for entry in sorted(log, key=lambda entry: entry.action == "add"):
        box = getattr(entry, kind) if entry.action == "add" else None
        values.append((parse_time(entry.created_at), _timebox_id(kind, box.id) if box else None))
    return steps(kind, None, values)


def _holders(box: Timebox, path: str | None, options: ReadOptions) -> list[str]:
    """A group's milestone applies to every project whose issues it holds."""
    return projects_of("gitlab", path, options) if path and not box.group_id else [any_holder(options)]


def _timebox(box: Timebox, kind: str, project: str, options: ReadOptions) -> Milestone:
    updated = box.updated(options)
    start = day_of(box.start_date)
    created = optional_time(box.created_at)
    return Milestone(
        project,
        updated,
        _timebox_id(kind, box.id),
        start=start or (created.isoformat() if created else None),
        due=day_of(box.due_date),
        closed=updated if box.state == "closed" else None,
        name=title(box.title) or (f"Iteration from {start}" if kind == "iteration" and start else None),
        goal="commitment" if kind == "iteration" else None,
    )


def _timebox_id(kind: str, number: int) -> str:
    return f"gitlab:{kind}:{number}"
