"""Imports a GitHub repository."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from riskwarden.sources.github import payloads as github
from riskwarden.sources.github.payloads import GitHubIssue, GitHubIssueEvent, GitHubMilestone
from riskwarden.sources.imports.client import Client, GoneError
from riskwarden.sources.imports.importer import Importer, Page, Scope
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import shaped
from riskwarden_schemas.events import Event

_OLDEST_FIRST: dict[str, str | int] = {"state": "all", "sort": "created", "direction": "asc", "per_page": 100}


class GitHubImporter(Importer):
    def __init__(self, client: Client, options: ReadOptions) -> None:
        super().__init__(client, options)
        self._milestone_ids: dict[str, int] = {}

    def milestones(self, origin: str) -> list[Event]:
        items = self.client.items(f"repos/{quote(origin)}/milestones", {"state": "all"})
        milestones = [shaped(item, GitHubMilestone) for item in items]
        self._milestone_ids = {each.title or "": each.id for each in milestones}
        options = self.options
        return [
            event
            for each in milestones
            for event in github.saved_milestone(each, projects_of("github", each.path(), options), options)
        ]

    def pages(self, scope: Scope, cursor: str | None) -> Iterator[Page]:
        query = _OLDEST_FIRST | ({"since": f"{scope.since:%Y-%m-%dT%H:%M:%SZ}"} if scope.since else {})
        for answer in self.client.pages(f"repos/{quote(scope.origin)}/issues", query, cursor):
            issues = self._counted(answer.body)
            logs = self.client.each(partial(self._log, scope), issues)
            options = self.options
            events = [
                event
                for issue, log in zip(issues, logs, strict=True)
                for event in github.saved_issue(issue, options, log, self._milestone_ids)
            ]
            yield Page(events, len(issues), cursor=answer.next_url)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for answer in self.client.pages(f"repos/{quote(origin)}/issues", _OLDEST_FIRST):
            yield from map(github.issue_id, self._counted(answer.body))

    def _counted(self, body: object) -> list[GitHubIssue]:
        return [issue for issue in shaped(body, list[GitHubIssue]) if github.is_counted(issue, self._options)]

    def _log(self, scope: Scope, issue: GitHubIssue) -> list[GitHubIssueEvent]:
        """A request for each issue is what the rate limit is spent on, so ask only where it can matter."""
        may_have_moved = self._milestone_ids and (issue.milestone or issue.updated_at != issue.created_at)
        if scope.history and (may_have_moved or issue.state_reason == "reopened"):
            with suppress(GoneError):
                path = f"repos/{quote(scope.origin)}/issues/{issue.number}/events"
                return [shaped(item, GitHubIssueEvent) for item in self.client.items(path)]
        return []
