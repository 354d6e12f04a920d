"""What the three trackers' importers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from riskwarden.sources.imports.client import Client
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.events import Event


@dataclass(frozen=True)
class Scope:
    # A Jira key or a repository's path.
    origin: str
    # Only issues that changed from then on.
    since: datetime | None = None
    history: bool = True


@dataclass
class Page:
    events: list[Event]
    # How many of the tracker's items this page held, and how many there are, if it says.
    items: int = 0
    total: int | None = None
    # Where to go on from, once these events are safe. None after the last page.
    cursor: str | None = None


class Importer(ABC):
    def __init__(self, client: Client, options: ReadOptions) -> None:
        self.client = client
        self._options = options

    @property
    def options(self) -> ReadOptions:
        """With the present time, since issues go on changing while an import runs."""
        return replace(self._options, now=datetime.now(UTC))

    @abstractmethod
    def milestones(self, origin: str) -> list[Event]:
        """Call it before `pages`, which uses what it learns."""

    @abstractmethod
    def pages(self, scope: Scope, cursor: str | None) -> Iterator[Page]:
        """Issues, oldest first, so that new ones shift no page."""

    @abstractmethod
    def issue_ids(self, origin: str) -> Iterator[str]:
        """Of all issues that count."""
