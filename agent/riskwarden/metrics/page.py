"""What `/metrics` answers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prometheus_client import disable_created_metrics, generate_latest

from riskwarden.metrics.exposition import Row
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.series import TABLES, project_labels
from riskwarden_schemas.status import ProjectStatus

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Rendered(NamedTuple):
    status: ProjectStatus
    rows_by_table: tuple[tuple[Row, ...], ...]


class MetricsPage:
    """Thread-safe. Between scrapes it keeps each project's text, and writes again only what changed."""

    def __init__(self, instruments: Instruments) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._instruments = instruments
        self._rendered: dict[str, _Rendered] = {}

    def render(self, statuses: Mapping[str, ProjectStatus]) -> bytes:
        return b"".join(self.stream(statuses))

    def stream(self, statuses: Mapping[str, ProjectStatus]) -> Iterator[bytes]:
        """A gauge at a time. A server that is handed a large page whole holds several copies of it."""
        rendered = {name: self._render_project(name, statuses[name]) for name in sorted(statuses)}
        self._rendered = rendered
        yield generate_latest(self._instruments.registry)
        for index, table in enumerate(TABLES):
            rows = [row for project in rendered.values() for row in project.rows_by_table[index]]
            yield from (text.encode(errors="replace") for text in table.text(rows))

    def _render_project(self, name: str, status: ProjectStatus) -> _Rendered:
        old = self._rendered.get(name)
        if old is not None and old.status is status:
            return old
        if old is not None and old.status.labels != status.labels:
            old = None
        labels = project_labels(name, status.labels)
        rows = [
            old.rows_by_table[index]
            if old is not None and table.part(old.status) == table.part(status)
            else table.rows(labels, status)
            for index, table in enumerate(TABLES)
        ]
        return _Rendered(status, tuple(rows))
