"""Imports a Jira project, from Cloud or Data Center."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from urllib.parse import quote

from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.sources.imports.client import GoneError, Query
from riskwarden.sources.imports.importer import Importer, Page, Scope
from riskwarden.sources.jira.issues import IssueReader, issue_id
from riskwarden.sources.jira.milestones import (
    Sprint,
    Version,
    sprint_at,
    sprint_history,
    sprint_id,
    version_at,
)
from riskwarden.sources.jira.shapes import Changelog, ChangelogEntry, JiraIssue, JiraStatus, Named
from riskwarden.sources.jira.site import Site
from riskwarden.sources.trackers.projects import any_holder, projects_of
from riskwarden.sources.values import Document, shaped
from riskwarden_schemas.events import Event

_FIELDS = (
    *("status", "resolution", "issuetype", "project", "fixVersions", "timespent", "worklog"),
    *("created", "updated", "resolutiondate", "statuscategorychangedate"),
)
_PAGE_SIZE = 100
_SPRINT_FIELD_TYPE = "com.pyxis.greenhopper.jira:gh-sprint"

logger = logging.getLogger(__name__)


class Field(Named):
    id: str = ""
    schema: Document | None = None


class Board(Struct):
    id: int


class SearchResults(Struct, rename="camel"):
    issues: list[JiraIssue]
    total: int | None = None
    next_page_token: str | None = None


class Slice(Struct, rename="camel"):
    values: list[Document] = []
    worklogs: list[Document] = []
    total: int | None = None
    is_last: bool | None = None


class JiraImporter(Importer):
    def milestones(self, origin: str) -> list[Event]:
        """Nothing says when a plan last changed, so what is still open is also dated now."""
        options = self.options
        project = any_holder(options)
        answer = self.client.get(f"rest/api/2/project/{quote(origin, safe='')}/versions")
        events: list[Event] = [
            version_at(version, project, options.now, options)
            for version in shaped(answer.body, list[Version])
        ]
        for board in self._boards(origin):
            sprints = []
            with suppress(GoneError):
                sprints = [shaped(item, Sprint) for item in self._all(f"rest/agile/1.0/board/{board}/sprint")]
            if not any(sprint.is_in("active") for sprint in sprints):
                logger.warning("%s: board %d has no active sprint", origin, board)
            for sprint in sprints:
                self._site.boards[sprint_id(sprint.id)] = sprint.board or board
                events += sprint_history(sprint, project, options.now, options.now)
                if not sprint.is_in("closed"):
                    events.append(sprint_at(sprint, project, options.now))
        return events

    def pages(self, scope: Scope, cursor: str | None) -> Iterator[Page]:
        settings = self._options.config.sources.jira
        fields = [*_FIELDS, *self._site.points_fields(settings), *self._site.sprint_fields(settings)]
        query = {"fields": ",".join(fields)} | ({"expand": "changelog"} if scope.history else {})
        for results, following in self._search(scope, query, cursor):
            issues = self.client.each(partial(self._completed, scope), results.issues)
            options = self.options
            events = [
                event for each in issues for event in IssueReader(each, self._site, options).saved_events()
            ]
            yield Page(events, len(issues), results.total, following)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for results, _ in self._search(Scope(origin), {"fields": "issuetype", "maxResults": 1000}, None):
            for issue in results.issues:
                if IssueReader(issue, self._site, self._options).is_counted:
                    yield issue_id(issue.id)

    @cached_property
    def _is_cloud(self) -> bool:
        return (
            shaped(self.client.get("rest/api/2/serverInfo").body, Document).get("deploymentType") == "Cloud"
        )

    @cached_property
    def _site(self) -> Site:
        settings, site = self._options.config.sources.jira, Site()
        fields = shaped(self.client.get("rest/api/2/field").body, list[Field])
        names = {
            each.id: "Sprint" if (each.schema or {}).get("custom") == _SPRINT_FIELD_TYPE else each.name
            for each in fields
        }
        site.learn_fields(names, settings)
        # Data Center's changelog names a field and gives no id.
        site.field_names |= {name: names[name] or "" for name in settings.points_fields if name in names}
        if found := site.points_fields(settings):
            logger.info("Points are in %s", ", ".join(found))
        else:
            logger.warning("No field of story points was found: set sources.jira.points_fields")
        for status in shaped(self.client.get("rest/api/2/status").body, list[JiraStatus]):
            if status.status_category and status.status_category.key:
                site.categories[str(status.id)] = status.status_category.key
        return site

    def _boards(self, origin: str) -> list[int]:
        listed = self._options.config.sources.projects
        chosen = [
            listed[name].boards if name in listed else ()
            for name in projects_of("jira", origin, self._options)
        ]
        boards = {board for each in chosen for board in each}
        # All of them, since a sprint that is left out must be known to be another board's.
        with suppress(GoneError):
            found = self._all("rest/agile/1.0/board", {"projectKeyOrId": origin})
            boards |= {shaped(item, Board).id for item in found if item.get("type") != "kanban"}
        return sorted(boards)

    def _search(
        self, scope: Scope, query: Query, cursor: str | None
    ) -> Iterator[tuple[SearchResults, str | None]]:
        # A bare number is epoch milliseconds. A date would be read in the token owner's zone.
        recent = f" AND updated >= {int(scope.since.timestamp() * 1000)}" if scope.since else ""
        jql = f"project = {json.dumps(scope.origin)}{recent} ORDER BY created ASC, key ASC"
        query = {"jql": jql, "maxResults": _PAGE_SIZE, **query}
        while True:
            if self._is_cloud:
                place = {"nextPageToken": cursor} if cursor else {}
                results = shaped(
                    self.client.get("rest/api/3/search/jql", {**query, **place}).body, SearchResults
                )
                if cursor and results.next_page_token == cursor:
                    raise InputError("Jira's search keeps giving the same page")
                cursor = results.next_page_token
            else:
                start = int(cursor or 0)
                results = shaped(
                    self.client.get("rest/api/2/search", {**query, "startAt": start}).body, SearchResults
                )
                end = start + len(results.issues)
                cursor = str(end) if start < end < (results.total or 0) else None
            yield results, cursor
            if not cursor:
                return

    def _completed(self, scope: Scope, issue: JiraIssue) -> JiraIssue:
        """A search cuts long changelogs and worklogs short."""
        if not scope.history:
            return issue
        path, changelog = f"rest/api/2/issue/{quote(str(issue.id), safe='')}", issue.changelog
        with suppress(GoneError):
            if changelog and changelog.total > len(changelog.histories or ()):
                if self._is_cloud:
                    changelog.histories = shaped(list(self._all(f"{path}/changelog")), list[ChangelogEntry])
                else:
                    answer = self.client.get(path, {"expand": "changelog", "fields": "id"})
                    issue.changelog = shaped(answer.body, JiraIssue).changelog or Changelog()
            page = shaped((issue.fields or {}).get("worklog") or {}, Slice)
            if issue.fields and (page.total or 0) > len(page.worklogs):
                issue.fields["worklog"] = list(self._all(f"{path}/worklog"))
        return issue

    def _all(self, path: str, query: Query | None = None) -> Iterator[Document]:
        start = 0
        while True:
            answer = self.client.get(path, {**(query or {}), "startAt": start, "maxResults": _PAGE_SIZE})
            page = shaped(answer.body, Slice)
            items = page.values or page.worklogs
            yield from items
            start += len(items)
            if not items or (start >= (page.total or 0) if page.is_last is None else page.is_last):
                return
