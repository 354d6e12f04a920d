"""GitLab's webhooks and REST objects."""

import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import Change, milestone_versions, steps
from riskwarden.sources.trackers.events import end_of, link, mentioned_epic, no_longer_counted, rank_of
from riskwarden.sources.trackers.labels import Identity, Ticket, issue_events, kind_of, labelled, past_of
from riskwarden.sources.trackers.meanings import configured, is_blocked, role_of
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
from riskwarden_schemas.events import STATUS, Event, IssueState, Milestone

# A task is GitLab's sub-task. The others are not work to deliver.
_OTHER_TYPES = ("Task", "Objective", "Key Result", "Test Case", "Requirement")
_CLOSED_ITERATION = (3, "3")
_CATEGORIES: dict[str, IssueState] = {"in_progress": "doing", "canceled": "dropped"}
# Hooks name neither.
_NOT_IN_HOOKS = ("gitlab:iteration:", "gitlab:epic:")
_GROUP_PATH = re.compile(r"/groups/(.+?)(?:/-)?/(?:epics|work_items)/")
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


class GitLabEpic(Timebox):
    iid: int = 0
    closed_at: str | None = None

    def key(self) -> str:
        group = _GROUP_PATH.search(link(self.web_url or self.url) or "")
        return f"{group[1] if group else ''}&{self.iid}"


class WorkItemStatus(Struct):
    name: str | None = None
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
    epic: GitLabEpic | None = None
    relative_position: float | None = None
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
    if "source_branch" in document or "sha" in document:
        return []
    if document.keys() & {"labels", "author", "milestone", "confidential"} or re.search(
        "/(issues|epics)/", url
    ):
        if "/epics/" in url or ("project_id" not in document and "group_id" in document):
            return saved_epic(shaped(document, GitLabEpic), [any_holder(options)], options)
        return saved_issue(shaped(document, GitLabIssue), options)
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
    has_logs, logs = logs is not None, logs or {}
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
    updated = issue.updated(options)
    # Statuses have no log, so those of the past are left to what hooks said.
    settled = closed if closed and present.state in ("done", "dropped") else updated
    present = replace(present, unseen=() if present.rank else ("rank",))
    timeline = [
        (
            time,
            ticket
            if ticket.has_status and time >= settled
            else replace(ticket, unseen=(*ticket.unseen, STATUS)),
        )
        for time, ticket in past_of(present, identity, updated, closed, states, changes if has_logs else None)
    ]
    if issue.epic and present.epic:
        first = timeline[0][0]
        events += [mentioned_epic(each, first, present.epic, issue.epic.key()) for each in identity.projects]
    return [*events, *issue_events(identity, timeline)]


def saved_timebox(box: Timebox, kind: str, projects: list[str], options: ReadOptions) -> list[Event]:
    opened = optional_time(box.created_at) or box.updated(options)
    return [
        version
        for project in projects
        for version in milestone_versions(_timebox(box, kind, project, options), opened)
    ]


def saved_epic(epic: GitLabEpic, projects: list[str], options: ReadOptions) -> list[Event]:
    updated = epic.updated(options)
    present = Milestone(
        "",
        updated,
        _timebox_id("epic", epic.id),
        start=day_of(epic.start_date),
        due=day_of(epic.due_date),
        closed=optional_time(epic.closed_at) or updated if epic.state == "closed" else None,
        name=title(epic.key()),
        kind="epic",
    )
    versions = milestone_versions(present, optional_time(epic.created_at) or updated)
    return [replace(version, project=project) for project in projects for version in versions]


def is_counted(issue: GitLabIssue, options: ReadOptions) -> bool:
    name = issue.type_name()
    sources = options.config.sources
    is_other = is_among(name, _OTHER_TYPES) and not configured(sources.gitlab.types, name)
    return not is_other and role_of("gitlab", name, sources)[0] in ("task", "bug")


def issue_id(issue: GitLabIssue) -> str:
    return f"gitlab:issue:{issue.id}"


def _issue_hook(hook: IssueHook, options: ReadOptions) -> list[Event]:
    issue, changes = hook.object_attributes, hook.changes or {}
    path = hook.project.path_with_namespace if hook.project else None
    identity, ticket = _read(issue, path or issue.path(), hook.labels or issue.labels, options)
    time = issue.updated(options)
    if not is_counted(issue, options):
        # `changes` does not tell of a new type, so any later hook may be the first since it was an issue.
        was_other = issue.action not in (None, "open")
        return [no_longer_counted(project, time, identity.id) for project in identity.projects if was_other]
    if issue.action in ("delete", "destroy"):
        ticket = replace(ticket, state="dropped")
    if "total_time_spent" in changes:
        ticket = replace(ticket, spent_hours=ticket.spent_hours or 0.0)
    return [*issue_events(identity, [(time, replace(ticket, unseen=_NOT_IN_HOOKS))])]


def _read(
    issue: GitLabIssue, path: str | None, given: list[Label | str] | None, options: ReadOptions
) -> tuple[Identity, Ticket]:
    sources = options.config.sources
    labels = [each if isinstance(each, str) else each.title or each.name or "" for each in given or ()]
    identity = Identity(
        id=issue_id(issue),
        key=f"{path or ''}#{issue.iid}",
        url=link(issue.web_url or issue.url),
        origin=path,
        projects=projects_of("gitlab", path, options),
        kind=kind_of("gitlab", issue.type_name(), labels, sources),
        created=optional_time(issue.created_at),
    )
    status = issue.status if isinstance(issue.status, WorkItemStatus) else WorkItemStatus()
    chosen = configured(sources.gitlab.statuses, status.name)
    meaning = _CATEGORIES.get((status.category or "").lower())
    duplicate = issue.duplicated_to_id or (issue.links or {}).get("closed_as_duplicate_of")
    closed = issue.state == "closed" if issue.state else issue.state_id == 2
    ticket = labelled(
        closed, bool(issue.moved_to_id or duplicate or meaning == "dropped"), labels, sources.gitlab
    )
    milestone = issue.milestone.id if issue.milestone else issue.milestone_id
    return identity, replace(
        ticket,
        state=chosen or ("doing" if ticket.state == "todo" and meaning == "doing" else ticket.state),
        milestone=_timebox_id("milestone", milestone) if milestone else None,
        iteration=_timebox_id("iteration", issue.iteration.id) if issue.iteration else None,
        epic=_timebox_id("epic", issue.epic.id) if issue.epic else None,
        points=estimate(issue.weight),
        spent_hours=hours(issue.total_time_spent or (issue.time_stats or {}).get("total_time_spent") or None),
        rank=rank_of(issue.relative_position),
        blocked=ticket.blocked or is_blocked(status.name),
        has_status=bool(status.category),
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
    due = day_of(box.due_date)
    closed = updated if box.state == "closed" or box.state in _CLOSED_ITERATION else None
    # An iteration closes by itself when its last day is over, whenever it was last updated.
    if closed and kind == "iteration" and due and end_of(due, options) < options.now:
        closed = end_of(due, options)
    return Milestone(
        project,
        updated,
        _timebox_id(kind, box.id),
        start=start or (created.isoformat() if created else None),
        due=due,
        closed=closed,
        name=title(box.title) or (f"Iteration from {start}" if kind == "iteration" and start else None),
        goal="commitment" if kind == "iteration" else None,
        kind="sprint" if kind == "iteration" else "release",
    )


def _timebox_id(kind: str, number: int) -> str:
    return f"gitlab:{kind}:{number}"
