"""What `/metrics` answers."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from prometheus_client import disable_created_metrics, generate_latest

from riskwarden.metrics.exposition import Samples
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.series import TABLES, project_labels
from riskwarden_schemas.status import ProjectStatus

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_PROJECTS_AT_ONCE = 64
_PIECE_BYTES = 2**21
_PARTS = {table.part for table in TABLES}


class _Rendered(NamedTuple):
    status: ProjectStatus
    samples_by_table: list[Samples]


class MetricsPage:
    """Thread-safe. Between scrapes it keeps each project's text, and writes again only what changed."""

    def __init__(self, instruments: Instruments) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._instruments = instruments
        self._rendered: dict[str, _Rendered] = {}

    def render(self, statuses: Mapping[str, ProjectStatus]) -> bytes:
        return b"".join(self.stream(statuses))

    def stream(self, statuses: Mapping[str, ProjectStatus]) -> Iterator[bytes]:
        """In pieces, as a server holds several copies of each. Not small ones: each waits for the GIL."""
        piece = [generate_latest(self._instruments.registry)]
        kept = self._rendered = {name: old for name in statuses if (old := self._rendered.get(name))}
        changed = [
            name for name, status in statuses.items() if name not in kept or kept[name].status is not status
        ]
        for start in range(0, len(changed), _PROJECTS_AT_ONCE):
            kept |= _render(
                {name: statuses[name] for name in changed[start : start + _PROJECTS_AT_ONCE]}, kept
            )
        projects = [kept[name].samples_by_table for name in sorted(statuses)]
        for table, samples in zip(TABLES, zip(*projects, strict=True), strict=False):
            for text in table.text(samples):
                piece.append(text)
                if sum(map(len, piece)) > _PIECE_BYTES:
                    yield b"".join(piece)
                    piece = []
        yield b"".join(piece)


def _render(statuses: Mapping[str, ProjectStatus], kept: Mapping[str, _Rendered]) -> dict[str, _Rendered]:
    rendered = {}
    due: dict[object, dict[str, tuple[str, Any, datetime]]] = {read: {} for read in _PARTS}
    for name, status in statuses.items():
        old, labels = kept.get(name), project_labels(name, status.labels)
        rendered[name] = _Rendered(status, old.samples_by_table.copy() if old else [()] * len(TABLES))
        for read in _PARTS:
            part = read(status)
            if not old or old.status.labels != status.labels or read(old.status) != part:
                due[read][name] = labels, part, status.time
    for index, table in enumerate(TABLES):
        for name, samples in zip(due[table.part], table.samples(due[table.part].values()), strict=True):
            rendered[name].samples_by_table[index] = samples
    return rendered
