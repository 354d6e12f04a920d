"""GitHub's webhooks and REST objects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from riskwarden.sources.github.projects import ON_BOARD, Card
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import Change, milestone_versions, was
from riskwarden.sources.trackers.events import link, mentioned_epic, no_longer_counted
from riskwarden.sources.trackers.labels import Identity, Ticket, issue_events, kind_of, labelled, past_of
from riskwarden.sources.trackers.meanings import role_of
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import Document, day_of, optional_time, parse_time, shaped, title
from riskwarden_schemas.events import NO_BOARD, Event, IssueState, Milestone

_EPICS = "github:epic:"
# Changing a parent may leave the child's time as it was, and must still outrank the child's last hook.
_LATER = {"added": timedelta(milliseconds=1), "removed": timedelta(milliseconds=2)}
_DROPPED_REASONS = ("not_planned", "duplicate")
_PARENT = re.compile(r"/repos/([^/]+/[^/]+)/issues/(\d+)")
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
    parent_issue_url: str | UnsetType | None = UNSET
    state_reason: str | None = None
    labels: list[GitHubNamed | str] | None = None
    type: GitHubNamed | str | None = None
    milestone: GitHubMilestone | None = None
    pull_request: Document | None = None
    sub_issues_summary: Document | None = None
    issue_dependencies_summary: Document | None = None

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
    sub_issue: GitHubIssue | None = None
    parent_issue: GitHubIssue | None = None


@dataclass
class Surroundings:
    """What an import knows about a repository."""

    # An issue's log names milestones only by title.
    milestone_ids: dict[str, int] = field(default_factory=dict)
    cards: dict[int, Card] = field(default_factory=dict)
    boards_refused: bool = False


def translate(document: Document, options: ReadOptions) -> list[Event] | None:
    """None if GitHub did not write this."""
    if "number" in document and "id" in document and "due_on" in document:
        milestone = shaped(document, GitHubMilestone)
        return saved_milestone(milestone, projects_of("github", milestone.path(), options), options)
    if "number" in document and "id" in document and "state" in document and "head" not in document:
        return saved_issue(shaped(document, GitHubIssue), options) if _is_issue(document) else []
    if document.keys() & {"sender", "zen", "installation", "pusher"} or (
        "action" in document and document.keys() & {"issue", "sub_issue", "milestone", "repository"}
    ):
        return translate_hook(document, options)
    return [] if document.keys() & {"node_id", "html_url", "avatar_url"} else None


def translate_hook(document: Document, options: ReadOptions) -> list[Event]:
    if not document.keys() & {"issue", "sub_issue", "milestone"} or "pull_request" in document:
        return []
    hook = shaped(document, GitHubHook)
    path = hook.repository.full_name if hook.repository else None
    # In a comment's hook, it is the comment that was deleted.
    deleted = hook.action == "deleted" and "comment" not in document
    if hook.sub_issue and hook.parent_issue:
        return _parent_hook(hook.sub_issue, hook.parent_issue, hook.action or "", path, options)
    if hook.issue:
        return _issue_hook(hook, hook.issue, path, deleted, options)
    if hook.milestone:
        projects = projects_of("github", path or hook.milestone.path(), options)
        return [_milestone(hook.milestone, project, options, deleted) for project in projects]
    return []


def saved_issue(
    issue: GitHubIssue,
    options: ReadOptions,
    log: Iterable[GitHubIssueEvent] | None = None,
    around: Surroundings | None = None,
) -> list[Event]:
    """With its past."""
    if issue.is_pull_request():
        return []
    around = around or Surroundings()
    identity, present = _read(issue, None, options)
    updated = issue.updated(options)
    events: list[Event] = [
        version
        for epic in _as_epic(issue, identity, present, options)
        for version in milestone_versions(epic, identity.created or updated)
    ]
    if not is_counted(issue, options):
        return events
    states: list[tuple[datetime, IssueState]] = []
    joined: list[Change[Ticket]] = []
    left: list[Change[Ticket]] = []
    for entry in log or ():
        time = parse_time(entry.created_at)
        if entry.event == "closed":
            states.append((time, "dropped" if entry.state_reason in _DROPPED_REASONS else "done"))
        elif entry.event == "reopened":
            states.append((time, "todo"))
        elif entry.event == "milestoned":
            joined.append(was(time, milestone=None))
        elif entry.event == "parent_issue_added":
            joined.append(was(time, epic=None))
        elif entry.event == "demilestoned" and entry.milestone:
            known = around.milestone_ids.get(entry.milestone.title)
            left.append(was(time, milestone=None if known is None else _milestone_id(known)))
    closed = optional_time(issue.closed_at)
    # A swap of milestones is two entries in one second, in either order. Leaving comes first.
    changes = None if log is None else left + joined
    if around.boards_refused:
        present = replace(present, unseen=ON_BOARD, guessed=(NO_BOARD,))
    elif around.cards:
        present = replace(present, unseen=ON_BOARD)
    timeline = past_of(present, identity, updated, closed, states, changes)
    if card := around.cards.get(issue.number):
        timeline = card.merged(timeline)
    if issue.milestone:
        events += saved_milestone(issue.milestone, identity.projects, options)
    return [*events, *_mentions(identity, timeline), *issue_events(identity, timeline)]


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
        and role_of("github", _name(issue.type), sources)[0] in ("task", "bug")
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
    if issue.is_pull_request():
        return []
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


def _parent_hook(
    child: GitHubIssue, parent: GitHubIssue, action: str, path: str | None, options: ReadOptions
) -> list[Event]:
    """`sub_issue_added` goes to the parent's repository and `parent_issue_added` to the child's."""
    change = action.rpartition("_")[2]
    if change not in _LATER:
        return []
    home = f"/repos/{parent.path() or path}/issues/{parent.number}"
    child = replace(child, parent_issue_url=home if change == "added" else None)
    time = max(child.updated(options), parent.updated(options)) + _LATER[change]
    events = _present(child, child.path() or path, options, time)
    if change == "added":
        parent = replace(parent, sub_issues_summary={"total": 1})
    return [*events, *_as_epic(parent, *_read(parent, parent.path() or path, options), options)]


def _present(
    issue: GitHubIssue, path: str | None, options: ReadOptions, time: datetime | None = None
) -> list[Event]:
    if issue.state is None:
        return []
    identity, ticket = _read(issue, path, options)
    time = time or issue.updated(options)
    events: list[Event] = [*_as_epic(issue, identity, ticket, options)]
    if not is_counted(issue, options):
        was_other = time != identity.created
        return events + [
            no_longer_counted(each, time, identity.id) for each in identity.projects if was_other
        ]
    unseen = (*ON_BOARD, _EPICS) if issue.parent_issue_url is UNSET else ON_BOARD
    timeline = [(time, replace(ticket, unseen=unseen))]
    events += [*issue_events(identity, timeline), *_mentions(identity, timeline)]
    if issue.milestone:
        events += [_milestone(issue.milestone, project, options) for project in identity.projects]
    return events


def _dropped(issue: GitHubIssue, path: str | None, time: datetime, options: ReadOptions) -> list[Event]:
    identity, ticket = _read(issue, path, options)
    ticket = replace(ticket, state="dropped", blocked=False)
    events: list[Event] = [replace(each, time=time) for each in _as_epic(issue, identity, ticket, options)]
    if is_counted(issue, options):
        return [*events, *issue_events(identity, [(time, ticket)])]
    return events + [no_longer_counted(project, time, identity.id) for project in identity.projects]


def _read(issue: GitHubIssue, path: str | None, options: ReadOptions) -> tuple[Identity, Ticket]:
    sources, origin = options.config.sources, path or issue.path()
    labels = list(filter(None, map(_name, issue.labels or ())))
    identity = Identity(
        id=issue_id(issue),
        key=f"{origin or ''}#{issue.number}",
        url=link(issue.html_url),
        origin=origin,
        projects=projects_of("github", origin, options),
        kind=kind_of("github", _name(issue.type), labels, sources),
        created=optional_time(issue.created_at),
    )
    closed = issue.state == "closed"
    ticket = labelled(closed, issue.state_reason in _DROPPED_REASONS, labels, sources.github)
    parent = _PARENT.search(issue.parent_issue_url or "")
    return identity, replace(
        ticket,
        milestone=_milestone_id(issue.milestone.id) if issue.milestone else None,
        epic=f"{_EPICS}{parent[1]}#{parent[2]}" if parent else None,
        blocked=ticket.blocked
        or (not closed and bool((issue.issue_dependencies_summary or {}).get("blocked_by"))),
    )


def _as_epic(issue: GitHubIssue, identity: Identity, ticket: Ticket, options: ReadOptions) -> list[Milestone]:
    """A parent is a milestone of its sub-issues, as long as those count."""
    sources = options.config.sources
    is_parent = (issue.sub_issues_summary or {}).get("total")
    if not (
        sources.github.sub_issues
        and (is_parent or role_of("github", _name(issue.type), sources)[0] == "epic")
    ):
        return []
    updated = issue.updated(options)
    epic = Milestone(
        "",
        updated,
        f"{_EPICS}{identity.key}",
        closed=optional_time(issue.closed_at) or updated if ticket.state == "done" else None,
        dropped=ticket.state == "dropped" or None,
        name=title(identity.key),
        kind="epic",
        unseen=("start", "due"),
    )
    return [replace(epic, project=project) for project in identity.projects]


def _mentions(identity: Identity, timeline: list[tuple[datetime, Ticket]]) -> list[Milestone]:
    time, epic = next(((time, each.epic) for time, each in timeline if each.epic), (timeline[0][0], None))
    return [mentioned_epic(each, time, epic, epic.removeprefix(_EPICS)) for each in identity.projects if epic]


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
        kind="release",
    )


def _milestone_id(number: int) -> str:
    return f"github:milestone:{number}"


def _name(value: GitHubNamed | str | None) -> str | None:
    return value.name if isinstance(value, GitHubNamed) else value
