"""Writes gauges in Prometheus's text format, several times faster than a client library's collectors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from riskwarden_schemas.status import ProjectStatus

Part = TypeVar("Part")
Subject = TypeVar("Subject")
Reader = Callable[[Subject], float | None]
# One subject's labels, and its values with commas between them. Whole lines would take ten times the memory.
Row = tuple[str, bytes]


def label(name: str, value: str) -> str:
    escaped = value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    return f',{name}="{escaped}"'


@dataclass(frozen=True)
class Gauge(Generic[Subject]):
    """`read` is one reader, or one for each value of the label `by`."""

    name: str
    description: str
    read: Reader[Subject] | Mapping[str, Reader[Subject]]
    by: str = ""

    def readers(self) -> dict[str, Reader[Subject]]:
        if isinstance(self.read, Mapping):
            return {label(self.by, value): read for value, read in self.read.items()}
        return {"": self.read}


class GaugeTable(Generic[Part, Subject]):
    """Gauges about one kind of subject. `subjects` lists them, with their labels, from `part` of a status."""

    def __init__(
        self,
        part: Callable[[ProjectStatus], Part],
        subjects: Callable[[Part], Iterable[tuple[str, Subject]]],
        *gauges: Gauge[Subject],
    ) -> None:
        self.part = part
        self.gauges = gauges
        self._subjects = subjects
        self._readers = [read for gauge in gauges for read in gauge.readers().values()]

    def rows(self, project_labels: str, status: ProjectStatus) -> tuple[Row, ...]:
        # JSON's numbers are Prometheus's, and msgspec prints them far faster than repr. NaN becomes null too.
        return tuple(
            (project_labels + labels, msgspec.json.encode([read(subject) for read in self._readers])[1:-1])
            for labels, subject in self._subjects(self.part(status))
        )

    def text(self, rows: Sequence[Row]) -> Iterator[str]:
        """The format wants all samples of a gauge together, so the rows are written column by column."""
        subjects = [labels for labels, _ in rows]
        values = b",".join([row for _, row in rows]).decode().split(",")
        columns = (values[index :: len(self._readers)] for index in range(len(self._readers)))
        for gauge in self.gauges:
            name = f"riskwarden_{gauge.name}"
            samples = [
                f"{name}{{{labels}{own_label}}} {value}\n"
                for own_label in gauge.readers()
                for labels, value in zip(subjects, next(columns), strict=False)
                if value != "null"
            ]
            if samples:
                yield "".join([f"# HELP {name} {gauge.description}\n# TYPE {name} gauge\n", *samples])
