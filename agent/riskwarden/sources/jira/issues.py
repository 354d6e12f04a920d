"""Turns a Jira issue into events: its present for a hook, and its whole past for a saved one."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira import workflow
from riskwarden.sources.jira.facts import Facts, changes_of, points_field_of, project_key
from riskwarden.sources.jira.milestones import (
    Sprint,
    is_sprint,
    read_sprint,
    sprint_history,
    sprint_id,
    version_history,
    version_id,
)
from riskwarden.sources.jira.shapes import Fields, Item, JiraIssue, Named, WorkEntry, WorkPage
from riskwarden.sources.jira.site import Site
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import rewind, was
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import estimate, hours, is_among, optional_time, shaped
from riskwarden_schemas.events import Event, Issue, Worklog

# "Story point estimate" on Cloud sites. It is only a last resort, as older sites number it otherwise.
_USUAL_POINTS_FIELD = "customfield_10016"

Timeline = list[tuple[datetime, Facts]]


def issue_id(number: object) -> str:
    return f"jira:issue:{number}"


def worklog(entry: WorkEntry, issue: object, project: str, time: datetime, deleted: bool = False) -> Worklog:
    logged = 0.0 if deleted else hours(entry.time_spent_seconds) or 0.0
    return Worklog(project, time, f"jira:worklog:{entry.id}", issue_id(issue), logged)


class IssueReader:
    def __init__(
        self, issue: JiraIssue, site: Site, options: ReadOptions, items: Iterable[Item] = ()
    ) -> None:
        """`items` are a hook's changes."""
        self._issue, self._site, self._options, self._items = issue, site, options, list(items)
        self._sources = options.config.sources
        self._raw = issue.fields or {}
        self._histories = (issue.changelog.histories if issue.changelog else None) or []
        try:
            self.fields = shaped(self._raw, Fields)
        except InputError as error:
            raise InputError(f"issue {str(issue.id)[:40]!r}: {error}".replace("`$", "`fields")) from None
        self._created = optional_time(self.fields.created)
        self._learn()
        self._sprints = self._find_sprints()
        self._points_field, self._points = self._find_points()

    @property
    def is_counted(self) -> bool:
        kind = self.fields.issuetype
        return kind is None or not (
            kind.subtask or kind.hierarchy_level or is_among(kind.name, self._sources.left_out)
        )

    def hook_events(self, time: datetime, *, deleted: bool, is_comment: bool) -> list[Event]:
        present = self._present()
        before = {item.name.lower(): str(item.from_string or "") for item in self._items}
        was_counted = before.get("issuetype") and not is_among(before["issuetype"], self._sources.left_out)
        if not (self.is_counted or was_counted) or not (self.fields.status or deleted):
            return []
        events = self._versions(time, present)
        if is_comment and "resolution" not in self._raw:
            # Without the resolution, "done" could be "won't do". A comment changes neither.
            events = [event for event in events if event.state != "done"]
        if deleted or not self.is_counted:
            events = [replace(event, state="dropped") for event in events]
        if old_key := project_key(before.get("key")):
            events += self._left(time, replace(present, project_key=old_key), present)
        return [*events, *self._milestones([(time, present)])]

    def saved_events(self) -> list[Event]:
        if not self.is_counted or not self.fields.status:
            return []
        timeline = self._timeline()
        events: list[Event] = []
        for index, (time, facts) in enumerate(timeline):
            if index:
                events += self._left(time, timeline[index - 1][1], facts)
            events += self._versions(time, facts)
        for entry in self._worklogs():
            time = optional_time(entry.created or entry.updated) or timeline[-1][0]
            events += [worklog(entry, self._issue.id, each, time) for each in self._projects(timeline[-1][1])]
        return events + self._milestones(timeline)

    def _timeline(self) -> Timeline:
        fields, present = self.fields, self._present()
        updated = (
            optional_time(fields.updated or fields.resolutiondate or fields.created) or self._options.now
        )
        changes = changes_of(self._histories, self._points_field, self._site, self._sources.jira)
        # Without a log, it was to do until it reached its present status, and its hours were spent by then.
        settled = optional_time(fields.resolutiondate or fields.statuscategorychangedate) or updated
        settled = min(settled, updated)
        changes.setdefault("status", [was(settled, status=None, category="new")])
        changes.setdefault("resolution", [was(settled, resolution=None)])
        changes.setdefault("timespent", [was(updated if self._worklogs() else settled, spent_hours=None)])
        log = [change for each in changes.values() for change in each]
        return rewind(present, log, self._created or updated, updated)

    def _worklogs(self) -> list[WorkEntry]:
        page = self.fields.worklog
        return page.worklogs if isinstance(page, WorkPage) else page or []

    def _present(self) -> Facts:
        fields = self.fields
        status = fields.status
        return Facts(
            fields.project.key if fields.project and fields.project.key else project_key(self._issue.key),
            fields.issuetype.name if fields.issuetype else None,
            status.name if status else None,
            status.status_category.key if status and status.status_category else None,
            fields.resolution.name if isinstance(fields.resolution, Named) else fields.resolution,
            self._points,
            frozenset(self._sprints),
            frozenset(version_id(version.id) for version in fields.fix_versions or ()),
            hours(fields.timespent),
        )

    def _versions(self, time: datetime, facts: Facts) -> list[Issue]:
        # Comment hooks carry few fields. And a hook must not blank points that we cannot find in it.
        whole = "created" in self._raw
        lists_milestones = whole or "fixVersions" in self._raw or self._sprints
        return [
            Issue(
                project,
                time,
                issue_id(self._issue.id),
                workflow.state_of(facts.status, facts.category, facts.resolution, self._sources),
                workflow.kind_of(facts.type_name, self._sources),
                facts.points,
                (*self._sprints_in(project, facts), *sorted(facts.versions)) if lists_milestones else None,
                facts.spent_hours,
                self._created,
                partial=not whole or self._points_field is None,
            )
            for project in self._projects(facts)
        ]

    def _left(self, time: datetime, before: Facts, after: Facts) -> list[Issue]:
        """A moved issue keeps its id, so it is dropped only where it no longer is."""
        if before.project_key == after.project_key:
            return []
        still = self._projects(after)
        return [
            replace(old, state="dropped") for old in self._versions(time, before) if old.project not in still
        ]

    def _milestones(self, timeline: Timeline) -> list[Event]:
        events: list[Event] = []
        versions = {version_id(version.id): version for version in self.fields.fix_versions or ()}
        told = set()
        for time, facts in timeline:
            for project in self._projects(facts):
                for name in (*self._sprints_in(project, facts), *sorted(facts.versions)):
                    if (project, name) in told:
                        continue
                    told.add((project, name))
                    if sprint := self._sprints.get(name):
                        # A start may later be set in the past, and must outrank a copy with no dates.
                        seen = time if sprint.start_date else min(self._created or time, time)
                        events += sprint_history(sprint, project, seen, self._options.now)
                    elif name in versions:
                        events += version_history(versions[name], project, time, self._options)
        return events

    def _projects(self, facts: Facts) -> list[str]:
        return projects_of("jira", facts.project_key, self._options)

    def _sprints_in(self, project: str, facts: Facts) -> list[str]:
        parts = self._sources.projects.get(project)
        if parts is None or not parts.boards:
            return sorted(facts.sprints)
        return sorted(name for name in facts.sprints if self._site.boards.get(name) in (None, *parts.boards))

    def _changes_newest_first(self) -> list[Item]:
        histories = sorted(self._histories, key=lambda history: -history.id)
        return [*self._items, *(item for history in histories for item in history.items or ())]

    def _learn(self) -> None:
        site, status = self._site, self.fields.status
        if status and status.id and status.status_category and status.status_category.key:
            site.categories.setdefault(str(status.id), status.status_category.key)
        names = {item.field_id: item.name for item in self._changes_newest_first() if item.field_id}
        site.learn_fields(names | (self._issue.names or {}), self._sources.jira)

    def _find_sprints(self) -> dict[str, Sprint]:
        configured = self._site.sprint_fields(self._sources.jira) if self._sources.jira.sprint_field else []
        names = configured or [name for name in self._raw if name.startswith("customfield_")]
        sprints = {}
        for value in filter(None, map(self._raw.get, (*names, "closedSprints", "sprint"))):
            for sprint in map(read_sprint, filter(is_sprint, value if isinstance(value, list) else [value])):
                sprints[sprint_id(sprint.id)] = sprint
                if sprint.board:
                    self._site.boards[sprint_id(sprint.id)] = sprint.board
        return sprints

    def _find_points(self) -> tuple[str | None, float | None]:
        """The field is None where this payload does not show which one holds the points."""
        settings = self._sources.jira
        known = [name for name in self._site.points_fields(settings) if name in self._raw]
        for name in known or ([] if settings.points_fields else [_USUAL_POINTS_FIELD]):
            if (points := estimate(self._raw.get(name))) is not None:
                return name, points
        for item in self._changes_newest_first():
            if changed := points_field_of(item, self._site, settings):
                return changed, None if changed in known else estimate(item.to_string)
        return (known[0] if known else None), None
