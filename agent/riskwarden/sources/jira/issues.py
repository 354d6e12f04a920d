"""Turns a Jira issue into events: its present for a hook, and its whole past for a saved one."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.sources.jira import workflow
from riskwarden.sources.jira.custom_fields import CustomFields
from riskwarden.sources.jira.facts import Facts, aspect_of, changes_of, project_key
from riskwarden.sources.jira.milestones import epic_id, sprint_history, version_history, version_id
from riskwarden.sources.jira.shapes import Fields, Item, JiraIssue, Named, WorkEntry, WorkPage
from riskwarden.sources.jira.site import Site
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.changelog import rewind, was
from riskwarden.sources.trackers.events import link, mentioned_epic, no_longer_counted, subtask_hours
from riskwarden.sources.trackers.meanings import is_blocked, role_of
from riskwarden.sources.trackers.projects import default_team, projects_of
from riskwarden.sources.values import day_of, hours, is_among, optional_time, shaped, title
from riskwarden_schemas.config.sources import TypeRole
from riskwarden_schemas.events import NO_HISTORY, NO_POINTS, Event, Issue, Milestone, Worklog

Timeline = list[tuple[datetime, Facts]]


def issue_id(number: object) -> str:
    return f"jira:issue:{number}"


def worklog(entry: WorkEntry, issue: object, project: str, time: datetime, deleted: bool = False) -> Worklog:
    logged = 0.0 if deleted else hours(entry.time_spent_seconds) or 0.0
    return Worklog(project, time, f"jira:worklog:{entry.id}", issue_id(issue), logged)


def hours_below(project: str, time: datetime, issue: str, total: float, own: float | None) -> Worklog:
    """What an issue's Σ Time Spent holds beyond its own time."""
    return Worklog(project, time, "jira:subtasks", issue, max(total - (own or 0), 0), "subtasks")


def browse_url(site: str | None, key: str) -> str | None:
    return link(f"{site.rstrip('/')}/browse/{key}") if site and key else None


class IssueReader:
    def __init__(
        self, issue: JiraIssue, site: Site, options: ReadOptions, items: Iterable[Item] = ()
    ) -> None:
        """`items` are a hook's changes."""
        self._issue, self._site, self._options, self._items = issue, site, options, list(items)
        self._id, self._sources = issue_id(issue.id), options.config.sources
        self._raw = issue.fields or {}
        self._histories = (issue.changelog.histories if issue.changelog else None) or []
        try:
            self.fields = shaped(self._raw, Fields)
        except InputError as error:
            raise InputError(f"issue {str(issue.id)[:40]!r}: {error}".replace("`$", "`fields")) from None
        self._created = optional_time(self.fields.created)
        # Comment hooks carry few fields.
        self._is_whole = "created" in self._raw
        histories = sorted(self._histories, key=lambda history: -history.id)
        self._changes = [*self._items, *(item for history in histories for item in history.items or ())]
        self._learn()
        self._custom = custom = CustomFields(self._raw, self._changes, site)
        self._sprints, self._rank = custom.sprints(), custom.rank()
        self._points_field, self._points = custom.points()
        self._shows_epic, self._epic = custom.epic()
        self._role = self._find_role()
        self._address = site.url or issue.address.partition("/rest/")[0] or site.settings.url

    @property
    def is_counted(self) -> bool:
        return self._role in ("task", "bug")

    def hook_events(self, time: datetime, *, deleted: bool, is_comment: bool) -> list[Event]:
        if not (self.fields.status or deleted):
            return []
        present = self._present()
        moved = next((str(item.from_string) for item in self._items if item.name == "Key"), present.key)
        before = replace(present, key=moved, project_key=project_key(moved) or present.project_key)
        if not self.is_counted:
            timeline = [(time, before), (time, present)] if moved != present.key else [(time, present)]
            return self._uncounted(timeline, deleted) if self._is_whole or deleted else []
        unseen = [*self._unseen_points(), *([] if self._shows_epic else [epic_id("")])]
        events = self._versions(time, present, *unseen, *([] if present.team else ["team"]))
        if is_comment and "resolution" not in self._raw:
            # Without the resolution, "done" could be "won't do". A comment changes neither.
            events = [event for event in events if event.state != "done"]
        if deleted:
            events = [replace(event, state="dropped", guessed=()) for event in events]
        if moved != present.key:
            events += self._left(time, before, present)
        return [*events, *self._hours_below(time), *self._milestones([(time, present)])]

    def saved_events(self, *, with_subtasks: bool = False) -> list[Event]:
        """`with_subtasks` says that those are read too, and they know when their hours were spent."""
        if not self.fields.status:
            return []
        timeline = self._timeline()
        if not self.is_counted:
            return self._uncounted(timeline, deleted=False)
        log, events = self._issue.changelog, list[Event]()
        is_cut = log is None or log.histories is None or log.total > len(self._histories)
        for index, (time, facts) in enumerate(timeline):
            versions = self._versions(time, facts, *self._unseen_points())
            if index:
                events += self._left(time, timeline[index - 1][1], facts)
            elif is_cut and len(timeline) > 1:
                versions = [replace(each, guessed=(*each.guessed, NO_HISTORY)) for each in versions]
            events += versions
        last, present = timeline[-1]
        for entry in self._worklogs():
            time = optional_time(entry.created or entry.updated) or last
            events += [worklog(entry, self._issue.id, each, time) for each in self._projects(present)]
        if not (with_subtasks and self._raw.get("subtasks")):
            events += [each for time in sorted({self._settled(), last}) for each in self._hours_below(time)]
        return events + self._milestones(timeline)

    def _uncounted(self, timeline: Timeline, deleted: bool) -> list[Event]:
        last, present = timeline[-1]
        projects = self._projects(present)
        events: list[Event] = []
        # Jira marks a sub-task as one. Other types may have been counted under other settings.
        if self._role != "subtask" or any(item.name.lower() == "issuetype" for item in self._changes):
            events += [no_longer_counted(project, last, self._id) for project in projects]
        if self._role == "epic":
            events += self._epic_versions(timeline, deleted)
        elif self._role == "subtask" and (parent := self.fields.parent) and parent.id:
            spent: list[tuple[datetime, object, float | None]] = [
                (time, parent.id, 0 if deleted else facts.spent_hours)
                for time, facts in timeline
                if facts.spent_hours is not None or any(item.name == "timespent" for item in self._items)
            ]
            moves = (item for item in self._changes if aspect_of(item, self._site) == "parent")
            spent += [
                (last, item.from_id, 0) for item in moves if str(item.from_id or parent.id) != str(parent.id)
            ]
            events += [
                subtask_hours(project, time, self._id, issue_id(holder), hours)
                for time, holder, hours in spent
                for project in projects
            ]
        return events

    def _epic_versions(self, timeline: Timeline, deleted: bool) -> list[Event]:
        events: list[Event] = []
        start, closed = self._custom.start(), None
        for index, (time, facts) in enumerate(timeline):
            state, _ = workflow.state_of(facts.status, facts.category, facts.resolution, self._sources.jira)
            closed = closed or (time if index else min(self._settled(), time)) if state == "done" else None
            epic = Milestone(
                "",
                time,
                epic_id(facts.key),
                start=start,
                due=facts.due,
                closed=closed,
                # Children name their epic by its key, so after a move it is another one.
                dropped=deleted or state == "dropped" or facts.key != timeline[-1][1].key or None,
                name=title(facts.key),
                kind="epic",
                unseen=() if start or self._site.was_asked else ("start",),
            )
            events += [replace(epic, project=project) for project in self._projects(facts) if facts.key]
        return events

    def _hours_below(self, time: datetime) -> list[Event]:
        total, own = hours(self.fields.aggregatetimespent), hours(self.fields.timespent)
        if total is None or (total == own and not self._raw.get("subtasks")):
            return []
        return [hours_below(each, time, self._id, total, own) for each in self._projects(self._present())]

    def _updated(self) -> datetime:
        fields = self.fields
        return optional_time(fields.updated or fields.resolutiondate or fields.created) or self._options.now

    def _settled(self) -> datetime:
        """When it reached its present status, as far as its fields tell."""
        fields, updated = self.fields, self._updated()
        return min(
            optional_time(fields.resolutiondate or fields.statuscategorychangedate) or updated, updated
        )

    def _timeline(self) -> Timeline:
        updated, settled = self._updated(), self._settled()
        changes = changes_of(self._histories, self._points_field, self._site)
        # Without a log, it was to do until it reached its present status, and its hours were spent by then.
        changes.setdefault("status", [was(settled, status=None, category="new")])
        changes.setdefault("resolution", [was(settled, resolution=None)])
        changes.setdefault("timespent", [was(updated if self._worklogs() else settled, spent_hours=None)])
        changes.setdefault("flagged", [was(updated, flagged=False)])
        log = [change for each in changes.values() for change in each]
        return rewind(self._present(), log, self._created or updated, updated)

    def _worklogs(self) -> list[WorkEntry]:
        page = self.fields.worklog
        return page.worklogs if isinstance(page, WorkPage) else page or []

    def _present(self) -> Facts:
        fields, key = self.fields, self._issue.key
        status = fields.status
        return Facts(
            key=key,
            project_key=fields.project.key if fields.project and fields.project.key else project_key(key),
            type_name=self._name(fields.issuetype, self._sources.jira.types),
            status=self._name(status, self._sources.jira.statuses),
            category=status.status_category.key if status and status.status_category else None,
            resolution=self._name(fields.resolution, self._sources.jira.resolutions),
            points=self._points,
            sprints=frozenset(self._sprints),
            versions=frozenset(version_id(version.id) for version in fields.fix_versions or ()),
            spent_hours=hours(fields.timespent),
            parent=self._epic,
            flagged=self._custom.is_flagged(),
            team=self._custom.team(),
            due=day_of(fields.duedate) if self._role == "epic" else None,
        )

    @staticmethod
    def _name(value: Named | str | None, configured: Iterable[str]) -> str | None:
        """The same in every user's language, unless the settings go by the translated one."""
        if not isinstance(value, Named):
            return value
        return (
            value.name if is_among(value.name, tuple(configured)) else value.untranslated_name or value.name
        )

    def _find_role(self) -> TypeRole:
        kind = self.fields.issuetype
        level = 0 if kind is None else -1 if kind.subtask else kind.hierarchy_level or 0
        role, _ = role_of("jira", self._name(kind, self._sources.jira.types), self._sources)
        return role if not level else "subtask" if level < 0 else "epic" if level == 1 else "left_out"

    def _unseen_points(self) -> list[str]:
        """A payload must not blank points that we cannot find in it."""
        return [] if self._points_field else ["points"]

    def _versions(self, time: datetime, facts: Facts, *unseen: str) -> list[Issue]:
        whole = self._is_whole
        state, guessed = workflow.state_of(facts.status, facts.category, facts.resolution, self._sources.jira)
        role, doubt = role_of("jira", facts.type_name, self._sources)
        lists_milestones = whole or "fixVersions" in self._raw or self._sprints
        others = (*sorted(facts.versions), *([epic_id(facts.parent)] if facts.parent else ()))
        return [
            Issue(
                project,
                time,
                self._id,
                state,
                kind=None if not facts.type_name else "bug" if role == "bug" else "task",
                points=facts.points,
                milestones=(*self._sprints_in(project, facts), *others) if lists_milestones else None,
                spent_hours=facts.spent_hours,
                created=self._created,
                partial=not whole or bool(unseen),
                key=title(facts.key),
                url=browse_url(self._address, facts.key),
                team=title(facts.team) or (default_team(facts.project_key, project) if whole else None),
                rank=self._rank,
                blocked=facts.flagged or is_blocked(facts.status) or None,
                unseen=unseen if whole else (),
                guessed=(*guessed, *doubt, *([NO_POINTS] if "points" in unseen else ())),
            )
            for project in self._projects(facts)
        ]

    def _left(self, time: datetime, before: Facts, after: Facts) -> list[Issue]:
        """A moved issue keeps its id, so it is dropped only where it no longer is."""
        if before.project_key == after.project_key:
            return []
        still = self._projects(after)
        gone = (old for old in self._versions(time, before) if old.project not in still)
        return [replace(old, state="dropped", guessed=()) for old in gone]

    def _milestones(self, timeline: Timeline) -> list[Event]:
        events: list[Event] = []
        versions = {version_id(version.id): version for version in self.fields.fix_versions or ()}
        told = set()
        for time, facts in timeline:
            epic = facts.parent if self._shows_epic and facts.parent == self._epic else None
            for project in self._projects(facts):
                for name in (*self._sprints_in(project, facts), *sorted(facts.versions), epic):
                    if name is None or (project, name) in told:
                        continue
                    told.add((project, name))
                    if sprint := self._sprints.get(name):
                        # A start may later be set in the past, and must outrank a copy with no dates.
                        seen = time if sprint.start_date else min(self._created or time, time)
                        events += sprint_history(sprint, project, seen, self._options.now)
                    elif name in versions:
                        events += version_history(versions[name], project, time, self._options, is_copy=True)
                    elif name == epic:
                        events.append(mentioned_epic(project, time, epic_id(name), name))
        return events

    def _projects(self, facts: Facts) -> list[str]:
        return projects_of("jira", facts.project_key, self._options)

    def _sprints_in(self, project: str, facts: Facts) -> list[str]:
        parts = self._sources.projects.get(project)
        if parts is None or not parts.boards:
            return sorted(facts.sprints)
        return sorted(name for name in facts.sprints if self._site.boards.get(name) in (None, *parts.boards))

    def _learn(self) -> None:
        site, status = self._site, self.fields.status
        if status and status.id and status.status_category and status.status_category.key:
            site.categories.setdefault(str(status.id), status.status_category.key)
        if not site.was_asked:
            names = {item.field_id: item.name for item in self._changes if item.field_id}
            site.learn_fields(names | (self._issue.names or {}))
