"""Imports a GitLab project."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from riskwarden.sources.gitlab import payloads as gitlab
from riskwarden.sources.gitlab.payloads import GitLabIssue, GitLabIssueEvent, Timebox
from riskwarden.sources.imports.client import GoneError
from riskwarden.sources.imports.importer import Importer, Page, Scope
from riskwarden.sources.trackers.projects import any_holder
from riskwarden.sources.values import Document, shaped
from riskwarden_schemas.events import Event

_OLDEST_FIRST: dict[str, str | int] = {
    "scope": "all",
    "order_by": "created_at",
    "sort": "asc",
    "per_page": 100,
}


class GitLabImporter(Importer):
    def milestones(self, origin: str) -> list[Event]:
        options = self.options
        events = []
        for kind in ("milestone", "iteration"):
            # Only paid tiers have iterations. A project that is really gone fails on its issues.
            with suppress(GoneError):
                for item in self.client.items(f"{_project(origin)}/{kind}s", {"include_ancestors": "true"}):
                    events += gitlab.saved_timebox(
                        shaped(item, Timebox), kind, [any_holder(options)], options
                    )
        return events

    def pages(self, scope: Scope, cursor: str | None) -> Iterator[Page]:
        query = _OLDEST_FIRST | ({"updated_after": scope.since.isoformat()} if scope.since else {})
        for answer in self.client.pages(f"{_project(scope.origin)}/issues", query, cursor):
            documents = shaped(answer.body, list[Document])
            histories = self.client.each(partial(self._events, scope), documents)
            # Past 10,000 issues GitLab no longer counts them.
            total = answer.headers.get("x-total", "")
            events = [event for history in histories for event in history]
            yield Page(events, len(documents), int(total) if total.isdecimal() else None, answer.next_url)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for item in self.client.items(f"{_project(origin)}/issues", _OLDEST_FIRST):
            if gitlab.is_counted(issue := shaped(item, GitLabIssue), self._options):
                yield gitlab.issue_id(issue)

    def _events(self, scope: Scope, document: Document) -> list[Event]:
        issue = shaped(document, GitLabIssue)
        logs = {}
        if scope.history and issue.updated_at != issue.created_at and gitlab.is_counted(issue, self._options):
            # Tiers without weights or iterations leave out their fields.
            for kind in filter(document.__contains__, ("state", "milestone", "iteration", "weight")):
                with suppress(GoneError):
                    path = f"{_project(scope.origin)}/issues/{issue.iid}/resource_{kind}_events"
                    logs[kind] = [shaped(item, GitLabIssueEvent) for item in self.client.items(path)]
        return gitlab.saved_issue(issue, self.options, logs)


def _project(origin: str) -> str:
    return f"projects/{quote(origin, safe='')}"
