"""GitHub's webhooks and REST objects."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec import Struct

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import Change, milestone_versions, was
from riskwarden.sources.trackers.labels import Identity, Ticket, issue_events, kind_of, past_of, state_of
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import Document, day_of, is_among, optional_time, parse_time, shaped, title
from riskwarden_schemas.events import Event, IssueState, Milestone

_DROPPED_REASONS = ("not_planned", "duplicate")
_REPOSITORY = re.compile(r"/repos/([^/]+/[^/]+)|^https?://[^/]+/([^/]+/[^/]+)/(?:issues|milestones?)/")


class GitHubNamed(Struct):
    name: str | None = None


class Repository(Struct):
    full_name: str | None = None


class GitHubResource(Struct, kw_only=True):
    id: int
    state: str | None = None
    url: str | None = None
    html_url: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    closed_at: str | None = None

    def updated(self, options: ReadOptions) -> datetime:
        return optional_time(self.updated_at or self.closed_at or self.created_at) or options.now

    def path(self) -> str | None:
        found = _REPOSITORY.search(self.url or "") or _REPOSITORY.search(self.html_url or "")
        return found[1] or found[2] if found else None


class GitHubMilestone(GitHubResource):
    title: str | None = None
    due_on: str | None = None


class GitHubIssue(GitHubResource):
    number: int = 0
    repository_url: str | None = None
    parent_issue_url: str | None = None
    state_reason: str | None = None
    labels: list[GitHubNamed | str] | None = None
    type: GitHubNamed | str | None = None
    milestone: GitHubMilestone | None = None
    pull_request: Document | None = None

    def is_pull_request(self) -> bool:
        """Old versions gave plain issues a `pull_request` full of nulls."""
        links = self.pull_request
        return links is not None and (not links or any(link is not None for link in links.values()))

    def path(self) -> str | None:
        found = _REPOSITORY.search(self.repository_url or "")
        return found[1] if found else super().path()


class MilestoneTitle(Struct):
    title: str = ""


class GitHubIssueEvent(Struct):
    event: str
    created_at: str
    state_reason: str | None = None
    milestone: MilestoneTitle | None = None


class Transfer(Struct):
    new_issue: GitHubIssue | None = None
    new_repository: Repository | None = None
    old_issue: GitHubIssue | None = None
    old_repository: Repository | None = None


class GitHubHook(Struct):
    action: str | None = None
    issue: GitHubIssue | None = None
    milestone: GitHubMilestone | None = None
    repository: Repository | None = None
    changes: Transfer | None = None


def translate(document: Document, options: ReadOptions) -> list[Event] | None:
    """None if GitHub did not write this."""
    if "number" in document and "id" in document and "due_on" in document:
        milestone = shaped(document, GitHubMilestone)
        return saved_milestone(milestone, projects_of("github", milestone.path(), options), options)
    if "number" in document and "id" in document and "state" in document and "head" not in document:
        return saved_issue(shaped(document, GitHubIssue), options) if _is_issue(document) else []
    if document.keys() & {"sender", "zen", "installation", "pusher"} or (
        "action" in document and document.keys() & {"issue", "milestone", "repository"}
    ):
        return translate_hook(document, options)
    return [] if document.keys() & {"node_id", "html_url", "avatar_url"} else None


def translate_hook(document: Document, options: ReadOptions) -> list[Event]:
    if not document.keys() & {"issue", "milestone"} or "pull_request" in document:
        return []
    hook = shaped(document, GitHubHook)
    path = hook.repository.full_name if hook.repository else None
    # In a comment's hook, it is the comment that was deleted.
    deleted = hook.action == "deleted" and "comment" not in document
    if hook.issue:
        return _issue_hook(hook, hook.issue, path, deleted, options)
    if hook.milestone:
        projects = projects_of("github", path or hook.milestone.path(), options)
        return [_milestone(hook.milestone, project, options, deleted) for project in projects]
    return []


def saved_issue(
    issue: GitHubIssue,
    options: ReadOptions,
    log: Iterable[GitHubIssueEvent] = (),
    milestone_ids: Mapping[str, int] | None = None,
) -> list[Event]:
    """With its past. The log names milestones only by title, so `milestone_ids` maps titles to ids."""
    if not is_counted(issue, options):
        return []
    identity, present = _read(issue, None, options)
    states: list[tuple[datetime, IssueState]] = []
    joined: list[Change[Ticket]] = []
    left: list[Change[Ticket]] = []
    for entry in log:
        time = parse_time(entry.created_at)
        if entry.event == "closed":
            states.append((time, "dropped" if entry.state_reason in _DROPPED_REASONS else "done"))
        elif entry.event == "reopened":
            states.append((time, "todo"))
        elif entry.event == "milestoned":
            joined.append(was(time, milestone=None))
        elif entry.event == "demilestoned" and entry.milestone:
            known = (milestone_ids or {}).get(entry.milestone.title)
            left.append(was(time, milestone=None if known is None else _milestone_id(known)))
    closed = optional_time(issue.closed_at)
    # A swap of milestones is two entries in one second, in either order. Leaving comes first.
    timeline = past_of(present, identity, issue.updated(options), closed, states, left + joined)
    milestones = saved_milestone(issue.milestone, identity.projects, options) if issue.milestone else []
    return [*milestones, *issue_events(identity, timeline)]


def saved_milestone(milestone: GitHubMilestone, projects: list[str], options: ReadOptions) -> list[Event]:
    opened = optional_time(milestone.created_at) or milestone.updated(options)
    return [
        version
        for project in projects
        for version in milestone_versions(_milestone(milestone, project, options), opened)
    ]


def is_counted(issue: GitHubIssue, options: ReadOptions) -> bool:
    sources = options.config.sources
    return (
        not issue.is_pull_request()
        and not is_among(_name(issue.type), sources.left_out)
        and (sources.github.sub_issues or not issue.parent_issue_url)
    )


def issue_id(issue: GitHubIssue) -> str:
    return f"github:issue:{issue.id}"


def _is_issue(document: Document) -> bool:
    """Discussions, project boards and alerts have a number and a state too."""
    urls = f"{document.get('url')} {document.get('html_url')}"
    return "/issues/" in urls or ("labels" in document and "category" not in document)


def _issue_hook(
    hook: GitHubHook, issue: GitHubIssue, path: str | None, deleted: bool, options: ReadOptions
) -> list[Event]:
    time = issue.updated(options)
    if not is_counted(issue, options):
        became_epic = hook.action == "typed" and issue.updated_at != issue.created_at
        return _dropped(issue, path, time, options) if became_epic else []
    if deleted:
        return _dropped(issue, path, time, options)
    # A transfer gives the issue a new id. Each of its two hooks tells both halves, as either may be lost.
    moved = hook.changes or Transfer()
    if moved.new_issue:
        new_path = moved.new_repository.full_name if moved.new_repository else None
        time = max(time, moved.new_issue.updated(options))
        return _dropped(issue, path, time, options) + _present(moved.new_issue, new_path, options)
    if hook.action == "transferred":
        return _dropped(issue, path, time, options)
    events = _present(issue, path, options)
    if moved.old_issue:
        old_path = moved.old_repository.full_name if moved.old_repository else None
        events += _dropped(moved.old_issue, old_path, max(time, moved.old_issue.updated(options)), options)
    return events


def _present(issue: GitHubIssue, path: str | None, options: ReadOptions) -> list[Event]:
    if issue.state is None:
        return []
    identity, ticket = _read(issue, path, options)
    events: list[Event] = [*issue_events(identity, [(issue.updated(options), ticket)])]
    if issue.milestone:
        events += [_milestone(issue.milestone, project, options) for project in identity.projects]
    return events


def _dropped(issue: GitHubIssue, path: str | None, time: datetime, options: ReadOptions) -> list[Event]:
    identity, ticket = _read(issue, path, options)
    return [*issue_events(identity, [(time, Ticket("dropped", ticket.milestone))])]


def _read(issue: GitHubIssue, path: str | None, options: ReadOptions) -> tuple[Identity, Ticket]:
    sources = options.config.sources
    labels = list(filter(None, map(_name, issue.labels or ())))
    identity = Identity(
        issue_id(issue),
        projects_of("github", path or issue.path(), options),
        kind_of(_name(issue.type), labels, sources),
        optional_time(issue.created_at),
    )
    state = state_of(issue.state == "closed", issue.state_reason in _DROPPED_REASONS, labels, sources.github)
    return identity, Ticket(state, _milestone_id(issue.milestone.id) if issue.milestone else None)


def _milestone(
    milestone: GitHubMilestone, project: str, options: ReadOptions, deleted: bool = False
) -> Milestone:
    updated = milestone.updated(options)
    created = optional_time(milestone.created_at)
    return Milestone(
        project,
        updated,
        _milestone_id(milestone.id),
        start=created.isoformat() if created else None,
        # GitHub shows a day, and stores it as that day's midnight in some zone.
        due=day_of(milestone.due_on),
        closed=optional_time(milestone.closed_at) or updated if milestone.state == "closed" else None,
        dropped=deleted or None,
        name=title(milestone.title),
    )


def _milestone_id(number: int) -> str:
    return f"github:milestone:{number}"


def _name(value: GitHubNamed | str | None) -> str | None:
    return value.name if isinstance(value, GitHubNamed) else value
