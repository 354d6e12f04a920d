"""Imports a GitHub repository."""

import logging
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from riskwarden.sources.github import payloads as github
from riskwarden.sources.github.payloads import GitHubIssue, GitHubIssueEvent, GitHubMilestone, Surroundings
from riskwarden.sources.github.projects import read_cards
from riskwarden.sources.imports.importer import GoneError, Importer, ImportScope, Page, RefusedError
from riskwarden.sources.trackers.projects import projects_of
from riskwarden.sources.values import shaped
from riskwarden_schemas.events import Event

_API = "https://api.github.com"
_OLDEST_FIRST: dict[str, str | int] = {"state": "all", "sort": "created", "direction": "asc", "per_page": 100}

logger = logging.getLogger(__name__)


class GitHubImporter(Importer):
    example = "owner/name"
    origin_pattern = "[^/]+/[^/]+"
    public_site = _API
    _around: Surroundings

    @staticmethod
    def api_url(site: str) -> str:
        return _API if site == "https://github.com" else site

    def milestones(self, origin: str) -> list[Event]:
        items = self.client.items(f"repos/{quote(origin)}/milestones", {"state": "all"})
        milestones = [shaped(item, GitHubMilestone) for item in items]
        self._around = around = Surroundings({each.title or "": each.id for each in milestones})
        options = self.options
        # GraphQL answers nobody without a token.
        if options.config.sources.github.projects and self.client.has_token:
            try:
                around.cards = read_cards(self.client, origin, options.config.sources.github)
            except RefusedError:
                around.boards_refused = True
            except GoneError as error:
                logger.info("%s: no Projects were read: %s", origin, error)
        events = [
            event
            for each in milestones
            for event in github.saved_milestone(each, projects_of("github", each.path(), options), options)
        ]
        for project in projects_of("github", origin, options):
            events += [event for card in around.cards.values() for event in card.iterations(project, options)]
        return events

    def pages(self, scope: ImportScope, cursor: str | None) -> Iterator[Page]:
        path, since = f"repos/{quote(scope.origin)}/issues", scope.since
        query = _OLDEST_FIRST | ({"since": f"{since:%Y-%m-%dT%H:%M:%SZ}"} if since else {})
        # A change on a board does not count as a change of its issue.
        moved = {each for each, card in self._around.cards.items() if since and card.updated >= since}
        for answer in self.client.pages(path, query, cursor):
            issues = shaped(answer.body, list[GitHubIssue])
            moved -= {issue.number for issue in issues}
            for number in () if answer.next_url else sorted(moved):
                with self.optional(f"issues of {scope.origin}"):
                    issues.append(shaped(self.client.get(f"{path}/{number}").body, GitHubIssue))
            issues = [issue for issue in issues if not issue.is_pull_request()]
            logs = self.client.each(partial(self._log, scope), issues)
            options = self.options
            events = [
                event
                for issue, log in zip(issues, logs, strict=True)
                for event in github.saved_issue(issue, options, log, self._around)
            ]
            yield Page(events, len(issues), cursor=answer.next_url)

    def issue_ids(self, origin: str) -> Iterator[str]:
        for answer in self.client.pages(f"repos/{quote(origin)}/issues", _OLDEST_FIRST):
            for issue in shaped(answer.body, list[GitHubIssue]):
                if github.is_counted(issue, self._options):
                    yield github.issue_id(issue)

    def _log(self, scope: ImportScope, issue: GitHubIssue) -> list[GitHubIssueEvent] | None:
        """A request for each issue is what the rate limit is spent on, so ask only where it can matter."""
        if not scope.history:
            return None
        has_changed = issue.milestone or issue.updated_at != issue.created_at
        may_have_moved = issue.parent_issue_url or (self._around.milestone_ids and has_changed)
        if (may_have_moved or issue.state_reason == "reopened") and github.is_counted(issue, self._options):
            with self.optional(f"the history of issues of {scope.origin}"):
                path = f"repos/{quote(scope.origin)}/issues/{issue.number}/events"
                return [shaped(item, GitHubIssueEvent) for item in self.client.items(path)]
        return []
