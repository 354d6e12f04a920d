"""What `/metrics` answers."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from operator import is_
from typing import Any, NamedTuple
from zlib import crc32

from prometheus_client import disable_created_metrics, generate_latest

from riskwarden.metrics.exposition import Gauge
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.series import TABLES, project_labels
from riskwarden_schemas.status import ProjectStatus

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# About how many projects are written together. More cost less each, but more often change for a neighbour.
_BLOCK = 16
_PIECE_BYTES = 2**21


class _Table(NamedTuple):
    parts: list[Any]
    samples_by_gauge: list[bytes]


class _Block(NamedTuple):
    statuses: list[ProjectStatus]
    labels: list[str]
    tables: list[_Table]


class MetricsPage:
    """Thread-safe. Between scrapes it keeps the text, and writes again only what changed."""

    def __init__(self, instruments: Instruments) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._instruments = instruments
        self._blocks: dict[tuple[str, ...], _Block] = {}

    def render(self, statuses: Mapping[str, ProjectStatus]) -> bytes:
        return b"".join(self.stream(statuses))

    def stream(self, statuses: Mapping[str, ProjectStatus]) -> Iterator[bytes]:
        """In pieces, as a server holds several copies of each. Not small ones: each waits for the GIL."""
        piece = [generate_latest(self._instruments.registry)]
        groups, blocks = list(_groups(sorted(statuses))), []
        kept = self._blocks = {names: old for names in groups if (old := self._blocks.get(names))}
        for names in groups:
            block = kept[names] = _render(names, [statuses[name] for name in names], kept.get(names))
            blocks.append(block)
        for index, table in enumerate(TABLES):
            columns = zip(*(block.tables[index].samples_by_gauge for block in blocks), strict=True)
            for text in map(Gauge.text, table.gauges, columns):
                piece.append(text)
                if sum(map(len, piece)) > _PIECE_BYTES:
                    yield b"".join(piece)
                    piece = []
        yield b"".join(piece)


def _groups(names: list[str]) -> Iterator[tuple[str, ...]]:
    """The names themselves say where a group starts, so one that comes or goes moves no other."""
    starts = [at for at, name in enumerate(names) if not at or not crc32(name.encode()) % _BLOCK]
    return (tuple(names[start:end]) for start, end in pairwise([*starts, len(names)]))


def _render(names: tuple[str, ...], statuses: list[ProjectStatus], old: _Block | None) -> _Block:
    if old and all(map(is_, statuses, old.statuses)):
        return old
    labels = [project_labels(name, status.labels) for name, status in zip(names, statuses, strict=True)]
    times, tables = [status.time for status in statuses], []
    for index, table in enumerate(TABLES):
        parts = list(map(table.part, statuses))
        if old and old.labels == labels and old.tables[index].parts == parts:
            tables.append(_Table(parts, old.tables[index].samples_by_gauge))
        else:
            tables.append(_Table(parts, table.samples(zip(labels, parts, times, strict=True))))
    return _Block(statuses, labels, tables)
