"""What a tracker's package provides, as the class `TRACKER` of its module `tracker`."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from riskwarden.credentials import same_secret
from riskwarden.sources.imports.importer import Importer
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.values import Document
from riskwarden_schemas.events import Event

# With names in lower case.
Headers = Mapping[str, str]


class Tracker(ABC):
    """An instance reads one file or request."""

    title: ClassVar[str]
    importer: ClassVar[type[Importer]]

    def __init__(self, options: ReadOptions) -> None:
        self.options = options

    @staticmethod
    @abstractmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        """Whether a hook comes from someone who knows the secret."""

    @abstractmethod
    def read_hook(self, document: Document, headers: Headers) -> list[Event]:
        """Empty for a kind that we do not use."""

    @abstractmethod
    def read_saved(self, document: Document) -> list[Event] | None:
        """A saved hook or REST object. None if this tracker did not write it."""

    def see_page(self, page: Document) -> None:  # noqa: B027
        """A page of results, before its items are read."""

    def has_learned(self) -> bool:
        """Whether later documents have shown something that changes how earlier ones are read."""
        return False


def is_hub_signature(given: str | None, body: bytes, secret: str) -> bool:
    """WebSub's signature, which several trackers use."""
    return same_secret(given or "", "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex())
