"""What the trackers' importers share."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, ClassVar

from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config.sources import Sources
from riskwarden_schemas.events import Event

if TYPE_CHECKING:  # Reading a file must not wait for an HTTP library.
    from riskwarden.sources.imports.client import Client

_MAX_MISSING = 5


class GoneError(InputError):
    """The site has no such thing: it was deleted, or the tier does not have it."""


class RefusedError(InputError):
    """The token may not read it."""


class IncompleteError(InputError):
    """An import ran to its end without a part of what the tracker holds."""


@dataclass(frozen=True)
class ImportScope:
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


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class Importer(ABC):
    # What `riskwarden import` takes, and the site to ask if none is given.
    example: ClassVar[str]
    public_site: ClassVar[str | None] = None
    origin_pattern: ClassVar[str] = ".+"
    token_advice: ClassVar[str] = ""

    def __init__(self, client: "Client", options: ReadOptions) -> None:
        self.client = client
        self._options = options
        # What could not be read. The import goes on with the rest, and then fails.
        self.missing: list[str] = []

    @staticmethod
    def api_url(site: str) -> str:
        return site

    @staticmethod
    def headers(token: str, sources: Sources) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"} if token else {}

    @staticmethod
    def home(origin: str) -> str:
        """The key or path by which the tracker's own payloads name it."""
        return origin

    def lacks(self, part: str) -> None:
        if part not in self.missing and len(self.missing) < _MAX_MISSING:
            self.missing.append(part)

    def check_complete(self) -> None:
        missing, self.missing = self.missing, []
        if missing:
            raise IncompleteError(f"the import is incomplete, as it lacks {'; '.join(missing)}")

    @contextmanager
    def optional(self, part: str) -> Iterator[None]:
        """For what a site need not have. If it has it and refuses, the import is incomplete."""
        try:
            yield
        except GoneError:
            pass
        except RefusedError as error:
            if not any(each.startswith(part) for each in self.missing):
                self.lacks(f"{part} ({error})")

    @property
    def options(self) -> ReadOptions:
        """With the present time, since issues go on changing while an import runs."""
        return replace(self._options, now=datetime.now(UTC))

    @abstractmethod
    def milestones(self, origin: str) -> list[Event]:
        """Call it before `pages`, which uses what it learns."""

    @abstractmethod
    def pages(self, scope: ImportScope, cursor: str | None) -> Iterator[Page]:
        """Issues, oldest first, so that new ones shift no page."""

    @abstractmethod
    def issue_ids(self, origin: str) -> Iterator[str]:
        """Of all issues that count. What the listing lacks is in `missing`."""
