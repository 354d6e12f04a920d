"""A one-off import that holds one page at a time, and goes on from where it was interrupted."""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from riskwarden.codec import encode_events
from riskwarden.errors import InputError
from riskwarden.sources.imports.importer import Importer, ImportScope
from riskwarden.sources.translated import finished
from riskwarden_schemas.events import Event


class Place(msgspec.Struct):
    """How far an import has come."""

    # What was asked for. Another request starts afresh.
    request: str
    scope: int = 0
    cursor: str | None = None
    issues: int = 0
    total: int | None = None
    file_size: int = 0
    missing: list[str] = []


class ImportProgress:
    def __init__(self, path: Path, request: str) -> None:
        self.path, self._request = path, request

    def load(self) -> Place:
        try:
            place = msgspec.json.decode(self.path.read_bytes(), type=Place)
        except (FileNotFoundError, msgspec.DecodeError):
            return Place(self._request)
        return place if place.request == self._request else Place(self._request)

    def save(self, place: Place) -> None:
        draft = self.path.with_name(f"{self.path.name}.new")
        draft.write_bytes(msgspec.json.encode(place))
        draft.replace(self.path)


class EventFile:
    """It gets its name only once it is whole, so that half an import is never taken for the tracker."""

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._draft = path, path.with_name(f"{path.name}.partial")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file")
        if (self._draft.stat().st_size if self._draft.exists() else 0) < size:
            raise InputError(f"{self._draft} has lost what was imported so far")
        if self._draft.exists():
            os.truncate(self._draft, size)

    def append(self, events: list[Event]) -> int:
        lines = encode_events(events)
        with self._draft.open("ab") as file:
            file.write(gzip.compress(lines, 6) if self._path.suffix == ".gz" else lines)
            file.flush()
            os.fsync(file.fileno())
            return file.tell()

    def finish(self) -> None:
        self._draft.replace(self._path)


def backfill(
    importer: Importer,
    scopes: Sequence[ImportScope],
    place: Place,
    bookmark: ImportProgress,
    write: Callable[[list[Event]], int],
) -> Iterator[Place]:
    """Yields after each page. `write` returns once the events are safe, with the size of its file if any."""
    importer.missing = list(place.missing)
    for index, scope in list(enumerate(scopes))[place.scope :]:
        cursor, issues = (place.cursor, place.issues) if index == place.scope else (None, 0)
        if listed := importer.milestones(scope.origin):
            write(finished(listed, importer.options.now))
        for page in importer.pages(scope, cursor):
            size = write(finished(page.events, importer.options.now))
            # Resuming repeats this page, in case deletions have moved later issues up into it.
            bookmark.save(Place(place.request, index, cursor, issues, page.total, size, importer.missing))
            cursor, issues = page.cursor, issues + page.items
            yield Place(place.request, index, cursor, issues, page.total, size)
    # Even if something is missing, as resuming would not go back for it.
    bookmark.path.unlink(missing_ok=True)
    importer.check_complete()
