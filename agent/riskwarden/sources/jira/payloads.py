"""Tells Jira's webhooks and REST objects apart."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira.issues import IssueReader, worklog
from riskwarden.sources.jira.milestones import (
    JiraSprint,
    Version,
    is_sprint,
    sprint_at,
    sprint_history,
    version_at,
    version_history,
)
from riskwarden.sources.jira.shapes import ChangelogEntry, JiraIssue, WorkEntry
from riskwarden.sources.jira.site import Site
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.projects import any_holder
from riskwarden.sources.values import Document, optional_time, shaped
from riskwarden_schemas.events import Event

_OTHER_OBJECTS = {"clauseNames", "statusCategory", "columnConfig", "accountId", "avatarUrls", "histories"}


class Comment(Struct):
    updated: str | None = None


class JiraHook(Struct, rename="camel"):
    webhook_event: str = ""
    timestamp: float | str | None = None
    issue: JiraIssue | None = None
    changelog: ChangelogEntry | None = None
    comment: Comment | str | None = None
    sprint: JiraSprint | None = None
    version: Version | None = None
    worklog: WorkEntry | None = None


def translate(document: Document, site: Site, options: ReadOptions) -> list[Event] | None:
    """None if Jira did not write this."""
    issue = document.get("issue")
    if "webhookEvent" in document or (isinstance(issue, dict) and "fields" in issue):
        return translate_hook(document, options)
    project = any_holder(options)
    if "key" in document and "id" in document and isinstance(document.get("fields"), dict):
        reader = IssueReader(shaped(document, JiraIssue), site, options)
        if reader.fields.status is None:
            raise InputError(f"issue {str(document['key'])[:40]!r} has no `status`: ask Jira for that field")
        return reader.saved_events()
    if is_sprint(document):
        return [*sprint_history(shaped(document, JiraSprint), project, options.now, options.now)]
    if "timeSpentSeconds" in document and "issueId" in document:
        entry = shaped(document, WorkEntry)
        time = optional_time(entry.updated or entry.created) or options.now
        return [worklog(entry, entry.issue_id, project, time)]
    if document.keys() >= {"id", "released", "archived"}:
        return [*version_history(shaped(document, Version), project, options.now, options)]
    is_other = "/rest/" in str(document.get("self")) or document.keys() >= {"created", "items"}
    return [] if is_other or document.keys() & _OTHER_OBJECTS else None


def translate_hook(document: Document, options: ReadOptions) -> list[Event]:
    kind = str(document.get("webhookEvent") or "jira:issue_updated").removeprefix("jira:")
    subject, _, action = kind.partition("_")
    # Deleting an issue deletes its comments, and those hooks must not bring it back.
    if subject not in ("issue", "comment", "worklog", "sprint", "version") or kind == "comment_deleted":
        return []
    hook = shaped(document, JiraHook)
    sent = optional_time(hook.timestamp)
    time, project = sent or options.now, any_holder(options)
    deleted = action in ("deleted", "merged")
    if subject == "sprint" and hook.sprint:
        return [replace(sprint_at(hook.sprint, project, time), dropped=deleted or None)]
    if subject == "version" and hook.version:
        version = version_at(hook.version, project, time, options)
        closed = time if action == "released" else version.closed and min(version.closed, time)
        return [replace(version, closed=closed, dropped=deleted or None)]
    events: list[Event] = []
    if subject == "worklog" and (entry := hook.worklog):
        changed = optional_time(entry.updated or entry.created) or time
        issue = entry.issue_id or (hook.issue.id if hook.issue else None)
        if issue:
            events.append(worklog(entry, issue, project, max(changed, time) if deleted else changed, deleted))
    if hook.issue:
        events += _issue_hook(hook, hook.issue, sent, kind == "issue_deleted", options)
    return events


def _issue_hook(
    hook: JiraHook, issue: JiraIssue, sent: datetime | None, deleted: bool, options: ReadOptions
) -> list[Event]:
    reader = IssueReader(
        issue,
        Site(options.config.sources.jira),
        options,
        hook.changelog.items or () if hook.changelog else (),
    )
    commented = hook.comment.updated if isinstance(hook.comment, Comment) else None
    # A hook may be sent long after the change, so the issue's own time comes first.
    time = optional_time(reader.fields.updated or commented) or sent or options.now
    time = max(time, sent or time) if deleted else time
    return reader.hook_events(time, deleted=deleted, is_comment=hook.webhook_event.startswith("comment"))
