"""Imports a Jira project, from Cloud or Data Center."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from urllib.parse import quote

import msgspec
from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.sources.imports.importer import Importer, ImportScope, Page, basic_authorization
from riskwarden.sources.jira.issues import IssueReader, issue_id
from riskwarden.sources.jira.milestones import (
    JiraSprint,
    Version,
    sprint_at,
    sprint_history,
    sprint_id,
    version_history,
)
from riskwarden.sources.jira.shapes import Changelog, ChangelogEntry, JiraIssue, JiraStatus, Named
from riskwarden.sources.jira.site import Site
from riskwarden.sources.trackers.projects import any_holder, projects_of
from riskwarden.sources.values import Document, shaped
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.events import Event

_FIELDS = (
    *("status", "resolution", "issuetype", "project", "fixVersions", "timespent", "worklog"),
    *("created", "updated", "resolutiondate", "statuscategorychangedate"),
    *("parent", "subtasks", "aggregatetimespent", "duedate"),
)
_PAGE_SIZE = 100
# Data Center may stop a search at 10,000 results, so a new one starts well before that.
_LONGEST_SEARCH = 5000
# What fields of these types are called in English, whatever the site calls them.
_FIELD_TYPES = {
    "gh-sprint": "Sprint",
    "gh-epic-link": "Epic Link",
    "gh-lexo-rank": "Rank",
    "jsw-story-points": "Story point estimate",
    "atlassian-team": "Team",
    "jpo-custom-field-baseline-start": "Start date",
}

Query = Mapping[str, str | int]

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
    is_last: bool | None = None


# Each page, with the cursor of the next.
Results = Iterator[tuple[SearchResults, str | None]]


class Offset(Struct):
    """A place in the search for ids above `after`, which so many issues came `before`."""

    after: str = ""
    before: int = 0
    start: int = 0
    last: str = ""
    total: int = 0


class Slice(Struct, rename="camel"):
    values: list[Document] = []
    worklogs: list[Document] = []
    total: int | None = None
    is_last: bool | None = None


class JiraImporter(Importer):
    example = "WEB"
    token_advice = (
        " (on Cloud also JIRA_USER; a token with scopes needs those of boards and sprints too, "
        "and the site https://api.atlassian.com/ex/jira/CLOUD_ID)"
    )

    @staticmethod
    def headers(token: str, sources: Sources) -> dict[str, str]:
        user = sources.jira.user or os.environ.get("JIRA_USER")
        given = {"Authorization": basic_authorization(user, token)} if user and token else None
        # Otherwise names come in the language of the token's owner.
        in_english = {"Accept-Language": "en", "X-Force-Accept-Language": "true"}
        return in_english | (given or Importer.headers(token, sources))

    def milestones(self, origin: str) -> list[Event]:
        """Nothing says when a plan last changed, so what is still open is also dated now."""
        options = self.options
        project = any_holder(options)
        answer = self.client.get(f"rest/api/2/project/{quote(origin, safe='')}/versions")
        events: list[Event] = [
            event
            for version in shaped(answer.body, list[Version])
            for event in version_history(version, project, options.now, options)
        ]
        for board in self._boards(origin):
            sprints = []
            with self.optional(f"the sprints of {origin}"):
                sprints = [
                    shaped(item, JiraSprint) for item in self._all(f"rest/agile/1.0/board/{board}/sprint")
                ]
                if not any(sprint.is_in("active") for sprint in sprints):
                    logger.warning("%s: board %d has no active sprint", origin, board)
            for sprint in sprints:
                self._site.boards[sprint_id(sprint.id)] = sprint.board or board
                events += sprint_history(sprint, project, options.now, options.now)
                if not sprint.is_in("closed"):
                    events.append(sprint_at(sprint, project, options.now))
        return events

    def pages(self, scope: ImportScope, cursor: str | None) -> Iterator[Page]:
        fields = ",".join([*_FIELDS, *self._site.custom_fields()])
        query = {"fields": fields} | ({"expand": "changelog"} if scope.history else {})
        for results, following in self._search(scope, query, cursor):
            issues = self.client.each(partial(self._completed, scope), results.issues)
            options = self.options
            events = [
                event
                for each in issues
                for event in IssueReader(each, self._site, options).saved_events(
                    with_subtasks=not scope.since
                )
            ]
            yield Page(events, len(issues), results.total, following)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for results, _ in self._search(
            ImportScope(origin), {"fields": "issuetype", "maxResults": 1000}, None
        ):
            for issue in results.issues:
                if IssueReader(issue, self._site, self._options).is_counted:
                    yield issue_id(issue.id)

    @cached_property
    def _server(self) -> Document:
        return shaped(self.client.get("rest/api/2/serverInfo").body, Document)

    @property
    def _is_cloud(self) -> bool:
        return self._server.get("deploymentType") == "Cloud"

    @cached_property
    def _site(self) -> Site:
        url = str(self._server.get("baseUrl") or self.client.address(""))
        site = Site(self._options.config.sources.jira, was_asked=True, url=url)
        for each in shaped(self.client.get("rest/api/2/field").body, list[Field]):
            kind = str((each.schema or {}).get("custom")).rpartition(":")[2]
            site.learn_field(each.id, each.name, each.untranslated_name, _FIELD_TYPES.get(kind))
        if found := site.points_fields():
            logger.info("Points are in %s", ", ".join(found))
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
        with self.optional(f"the sprints of {origin}"):
            found = self._all("rest/agile/1.0/board", {"projectKeyOrId": origin})
            boards |= {shaped(item, Board).id for item in found if item.get("type") != "kanban"}
        return sorted(boards)

    def _search(self, scope: ImportScope, query: Query, cursor: str | None) -> Results:
        # A bare number is epoch milliseconds. A date would be read in the token owner's zone.
        recent = f" AND updated >= {int(scope.since.timestamp() * 1000)}" if scope.since else ""
        jql = f"project = {json.dumps(scope.origin)}{recent}"
        search = self._search_cloud if self._is_cloud else self._search_data_center
        return search(scope.origin, jql, {"maxResults": _PAGE_SIZE, **query}, cursor)

    def _search_cloud(self, origin: str, jql: str, query: Query, cursor: str | None) -> Results:
        while True:
            place = {"nextPageToken": cursor} if cursor else {}
            asked = {**query, "jql": f"{jql} ORDER BY created ASC, key ASC", **place}
            results = shaped(self.client.get("rest/api/3/search/jql", asked).body, SearchResults)
            if cursor and results.next_page_token == cursor:
                raise InputError("Jira's search keeps giving the same page")
            cursor = results.next_page_token
            if not cursor and results.is_last is False:
                self.lacks(f"the newest issues of {origin}, as Jira's search stopped early")
            yield results, cursor
            if not cursor:
                return

    def _search_data_center(self, origin: str, jql: str, query: Query, cursor: str | None) -> Results:
        """By offset, and with a new search after the last id whenever offsets can no longer be trusted."""
        at = msgspec.json.decode(cursor, type=Offset) if cursor and cursor[0] == "{" else Offset()
        while True:
            asked = f"{jql}{f' AND id > {at.after}' if at.after else ''} ORDER BY id ASC"
            answer = self.client.get("rest/api/2/search", {**query, "jql": asked, "startAt": at.start})
            results = shaped(answer.body, SearchResults)
            total, count = results.total or 0, len(results.issues)
            # The site has stopped answering, or a deletion has moved issues up into the pages before.
            if at.start and (not count or total < at.total):
                at = Offset(after=at.last, before=at.before + at.start)
                continue
            if at.after and any(str(issue.id) == at.after for issue in results.issues):
                raise InputError("Jira's search keeps giving the same page")
            results.total, end = at.before + total, at.start + count
            if not count and total:
                self.lacks(
                    f"{total:,} of the {results.total:,} issues of {origin}, which Jira would not list"
                )
            if not count or end >= total:
                yield results, None
                return
            at = Offset(at.after, at.before, end, str(shaped(results.issues[-1].id, int)), total)
            if end >= _LONGEST_SEARCH:
                at = Offset(after=at.last, before=at.before + end)
            yield results, msgspec.json.encode(at).decode()

    def _completed(self, scope: ImportScope, issue: JiraIssue) -> JiraIssue:
        """A search cuts long changelogs and worklogs short."""
        if not scope.history:
            return issue
        path, changelog = f"rest/api/2/issue/{quote(str(issue.id), safe='')}", issue.changelog
        with self.optional(f"the history of issues of {scope.origin}"):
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
            if not items and (start < (page.total or 0) or page.is_last is False):
                self.lacks(f"all but {start:,} entries of {self.client.address(path)}")
            if not items or (start >= (page.total or 0) if page.is_last is None else page.is_last):
                return
