"""GitHub behind the trackers' interface."""

from riskwarden.sources.github import payloads
from riskwarden.sources.github.importer import GitHubImporter
from riskwarden.sources.trackers.interface import Headers, Tracker, is_hub_signature
from riskwarden.sources.values import Document
from riskwarden_schemas.events import Event

_KINDS = ("issues", "issue_comment", "sub_issues", "milestone")


class GitHub(Tracker):
    title = "GitHub"
    importer = GitHubImporter

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        return is_hub_signature(headers.get("x-hub-signature-256"), body, secret)

    def read_hook(self, document: Document, headers: Headers) -> list[Event]:
        is_used = headers.get("x-github-event") in (None, *_KINDS)
        return payloads.translate_hook(document, self.options) if is_used else []

    def read_saved(self, document: Document) -> list[Event] | None:
        return payloads.translate(document, self.options)


TRACKER = GitHub
