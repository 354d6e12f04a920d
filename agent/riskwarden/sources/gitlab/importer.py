"""Imports a GitLab project."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from urllib.parse import quote

from riskwarden.sources.gitlab import payloads as gitlab
from riskwarden.sources.gitlab.payloads import GitLabEpic, GitLabIssue, GitLabIssueEvent, Timebox
from riskwarden.sources.imports.importer import GoneError, Importer, ImportScope, Page, RefusedError
from riskwarden.sources.trackers.projects import any_holder, projects_of
from riskwarden.sources.values import Document, shaped
from riskwarden_schemas.events import Event

_OLDEST_FIRST: dict[str, str | int] = {
    "scope": "all",
    "order_by": "created_at",
    "sort": "asc",
    "per_page": 100,
}
# What REST leaves out. Apart, since a site without statuses refuses the whole query for them.
_QUERY = """query($path: ID!, $iids: [String!]) {
  project(fullPath: $path) { listed: %s(iids: $iids, first: 100) { nodes { iid %s } } }
}"""
_QUERIES = {
    "status": _QUERY % ("workItems", "widgets { ... on WorkItemWidgetStatus { status { name category } } }"),
    "relative_position": _QUERY % ("issues", "relative_position: relativePosition"),
}

logger = logging.getLogger(__name__)


class GitLabImporter(Importer):
    example = "group/name"
    public_site = "https://gitlab.com"

    @staticmethod
    def api_url(site: str) -> str:
        return site.removesuffix("/api/v4") + "/api/v4"

    def milestones(self, origin: str) -> list[Event]:
        options = self.options
        events = []
        for kind in ("milestone", "iteration"):
            # Only paid tiers have iterations. A project that is really gone fails on its issues.
            unpaid = suppress(GoneError, RefusedError)
            with unpaid if kind == "iteration" else self.optional(f"the milestones of {origin}"):
                for item in self.client.items(f"{_project(origin)}/{kind}s", {"include_ancestors": "true"}):
                    events += gitlab.saved_timebox(
                        shaped(item, Timebox), kind, [any_holder(options)], options
                    )
        return events

    def pages(self, scope: ImportScope, cursor: str | None) -> Iterator[Page]:
        query = _OLDEST_FIRST | ({"updated_after": scope.since.isoformat()} if scope.since else {})
        for documents, total, following in self._listing(scope.origin, query, cursor):
            self._complete(scope.origin, documents)
            histories = self.client.each(partial(self._events, scope), documents)
            events = [event for history in histories for event in history]
            yield Page(events + self._epics(documents), len(documents), total, following)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for documents, _, _ in self._listing(origin, _OLDEST_FIRST, None):
            for issue in shaped(documents, list[GitLabIssue]):
                if gitlab.is_counted(issue, self._options):
                    yield gitlab.issue_id(issue)

    def _listing(
        self, origin: str, query: dict[str, str | int], cursor: str | None
    ) -> Iterator[tuple[list[Document], int | None, str | None]]:
        count, total = 0, None
        for answer in self.client.pages(f"{_project(origin)}/issues", query, cursor):
            documents = shaped(answer.body, list[Document])
            # Past 10,000 issues GitLab no longer counts them.
            stated = answer.headers.get("x-total", "")
            count, total = count + len(documents), int(stated) if stated.isdecimal() else None
            if not cursor and not answer.next_url and total and count < total:
                self.lacks(f"{total - count:,} of the {total:,} issues of {origin}")
            yield documents, total, answer.next_url

    @cached_property
    def _queries(self) -> dict[str, str]:
        """Those that the site has not refused."""
        return dict(_QUERIES)

    @cached_property
    def _epics_read(self) -> set[tuple[int, str | None]]:
        return set()

    def _complete(self, origin: str, documents: list[Document]) -> None:
        by_number = {str(document.get("iid")): document for document in documents}
        for name, query in list(self._queries.items()) if documents else ():
            try:
                answer = self.client.graphql(query, path=origin, iids=list(by_number))
            except (GoneError, RefusedError) as error:
                logger.info("%s: no %s was read, so what hooks said of it stays: %s", origin, name, error)
                del self._queries[name]
                continue
            for node in shaped(
                ((answer.get("project") or {}).get("listed") or {}).get("nodes") or [], list[Document]
            ):
                for holder in shaped(node.get("widgets") or [node], list[Document]):
                    if holder.get(name) is not None:
                        by_number.get(str(node.get("iid")), {})[name] = holder[name]

    def _epics(self, documents: list[Document]) -> list[Event]:
        """An issue names its epic without the dates."""
        events = []
        for issue in shaped(documents, list[GitLabIssue]):
            if (epic := issue.epic) and (epic.id, issue.path()) not in self._epics_read:
                self._epics_read.add((epic.id, issue.path()))
                # A token for one project sees no group, and the epic is then known by its children alone.
                with suppress(GoneError, RefusedError):
                    whole = shaped(
                        self.client.get(f"groups/{epic.group_id}/epics/{epic.iid}").body, GitLabEpic
                    )
                    events += gitlab.saved_epic(
                        whole, projects_of("gitlab", issue.path(), self._options), self.options
                    )
        return events

    def _events(self, scope: ImportScope, document: Document) -> list[Event]:
        issue = shaped(document, GitLabIssue)
        logs = {}
        if scope.history and issue.updated_at != issue.created_at and gitlab.is_counted(issue, self._options):
            # Tiers without weights or iterations leave out their fields.
            for kind in filter(document.__contains__, ("state", "milestone", "iteration", "weight")):
                with self.optional(f"the history of issues of {scope.origin}"):
                    path = f"{_project(scope.origin)}/issues/{issue.iid}/resource_{kind}_events"
                    logs[kind] = [shaped(item, GitLabIssueEvent) for item in self.client.items(path)]
        return gitlab.saved_issue(issue, self.options, logs if scope.history else None)


def _project(origin: str) -> str:
    return f"projects/{quote(origin, safe='')}"
