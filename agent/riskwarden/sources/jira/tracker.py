"""Jira behind the trackers' interface."""

from riskwarden.credentials import basic_password, same_secret
from riskwarden.sources.jira import payloads
from riskwarden.sources.jira.importer import JiraImporter
from riskwarden.sources.jira.site import Site
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.interface import Headers, Tracker, is_hub_signature
from riskwarden.sources.values import Document
from riskwarden_schemas.events import Event


class Jira(Tracker):
    title = "Jira"
    importer = JiraImporter

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._site = Site(options.config.sources.jira)

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        password = basic_password(headers.get("authorization", ""))
        return is_hub_signature(headers.get("x-hub-signature"), body, secret) or same_secret(password, secret)

    def read_hook(self, document: Document, headers: Headers) -> list[Event]:
        return payloads.translate_hook(document, self.options)

    def read_saved(self, document: Document) -> list[Event] | None:
        return payloads.translate(document, self._site, self.options)

    def see_page(self, page: Document) -> None:
        if isinstance(names := page.get("names"), dict):
            self._site.learn_fields(names)

    def has_learned(self) -> bool:
        return bool(self._site.field_names) or len(self._site.categories) > 1


TRACKER = Jira
