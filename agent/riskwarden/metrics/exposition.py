"""Writes gauges in Prometheus's text format, several times faster than a client library's collectors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from riskwarden.signals.entries import Reader, Subject
from riskwarden_schemas.status import ProjectStatus

# One subject's labels, and its values with commas between them. Whole lines would take ten times the memory.
Row = tuple[str, bytes]


def labels_text(labels: Mapping[str, str]) -> str:
    text = ""
    for name, value in labels.items():
        escaped = value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
        text += f',{name}="{escaped}"'
    return text


class Gauge(NamedTuple):
    name: str
    description: str
    # By the text of the labels that each adds.
    readers: dict[str, Reader]


class GaugeTable:
    """The gauges about one subject."""

    def __init__(self, subject: Subject, gauges: list[Gauge]) -> None:
        self.part = subject.part
        self.gauges = gauges
        self._subject = subject
        self._readers = [read for gauge in gauges for read in gauge.readers.values()]

    def rows(self, project_labels: str, status: ProjectStatus) -> tuple[Row, ...]:
        # JSON's numbers are Prometheus's, and msgspec prints them far faster than repr. NaN becomes null too.
        return tuple(
            (
                project_labels + self._labels(key, member),
                msgspec.json.encode([read(member) for read in self._readers])[1:-1],
            )
            for key, member in self._subject.members(self.part(status), status.time)
        )

    def _labels(self, key: str, member: Any) -> str:
        subject = self._subject
        if subject.label is None:
            return ""
        details = {name: read(member) or key for name, read in subject.details.items()}
        return labels_text({subject.label: key, **details})

    def text(self, rows: Sequence[Row]) -> Iterator[str]:
        """The format wants all samples of a gauge together, so the rows are written column by column."""
        subjects = [labels for labels, _ in rows]
        values = b",".join([row for _, row in rows]).decode().split(",")
        columns = (values[index :: len(self._readers)] for index in range(len(self._readers)))
        for gauge in self.gauges:
            name = f"riskwarden_{gauge.name}"
            samples = [
                f"{name}{{{labels}{own_label}}} {value}\n"
                for own_label in gauge.readers
                for labels, value in zip(subjects, next(columns), strict=False)
                if value != "null"
            ]
            if samples:
                yield "".join([f"# HELP {name} {gauge.description}\n# TYPE {name} gauge\n", *samples])
