"""GitLab behind the trackers' interface."""

import hmac
from base64 import b64decode, b64encode

from riskwarden.credentials import same_secret
from riskwarden.sources.gitlab import payloads
from riskwarden.sources.gitlab.importer import GitLabImporter
from riskwarden.sources.trackers.interface import Headers, Tracker
from riskwarden.sources.values import Document
from riskwarden_schemas.events import Event


class GitLab(Tracker):
    title = "GitLab"
    importer = GitLabImporter

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        return same_secret(headers.get("x-gitlab-token", ""), secret) or _is_signed(headers, body, secret)

    def read_hook(self, document: Document, headers: Headers) -> list[Event]:
        return payloads.translate_hook(document, self.options)

    def read_saved(self, document: Document) -> list[Event] | None:
        return payloads.translate(document, self.options)


def _is_signed(headers: Headers, body: bytes, secret: str) -> bool:
    try:
        key = b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        return False
    prefix = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode(errors="replace")
    expected = "v1," + b64encode(hmac.digest(key, prefix + body, "sha256")).decode()
    return bool(key) and any(
        same_secret(given, expected) for given in headers.get("webhook-signature", "").split()
    )


TRACKER = GitLab
