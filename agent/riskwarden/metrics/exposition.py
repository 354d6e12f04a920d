"""Writes gauges in Prometheus's text format, several times faster than a client library's collectors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from riskwarden.signals.entries import Subject

# From members to their values.
Column = Callable[[Sequence[Any]], list[Any]]
# One project's lines in each column of a table. They lack the gauge's name, which is half of a page.
Samples = tuple[bytes, ...]

# Parts the projects that are written together. Nothing else follows a line break but a project's labels.
_NEXT_PROJECT = "\n#"
_encode = msgspec.json.Encoder().encode


def labels_text(labels: Mapping[str, str]) -> str:
    values = _escaped(list(labels.values()))
    return "".join([f',{name}="{value}"' for name, value in zip(labels, values, strict=True)])


def _escaped(values: list[str]) -> list[str]:
    if "\\" in (joined := "".join(values)) or '"' in joined or "\n" in joined:
        return [value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") for value in values]
    return values


class Gauge(NamedTuple):
    name: str
    description: str
    # By the text of the labels that each adds.
    columns: dict[str, Column]


class GaugeTable:
    """The gauges about one subject."""

    def __init__(self, subject: Subject, gauges: list[Gauge]) -> None:
        self.part = subject.part
        self.gauges = gauges
        self._subject = subject

    def samples(self, projects: Iterable[tuple[str, Any, datetime]]) -> list[Samples]:
        """Takes each project's labels, part of the status and time. Many at once cost far less each."""
        found = [(labels, [*self._subject.members(part, time)]) for labels, part, time in projects]
        rows = [
            ("" if at else _NEXT_PROJECT, labels, *member)
            for labels, members in found
            for at, member in enumerate(members)
        ]
        if not rows:
            return [()] * len(found)
        marks, owners, keys, members = zip(*rows, strict=True)
        starts = self._labelled(
            [f"{mark}\n{own}" for mark, own in zip(marks, owners, strict=True)], keys, members
        )
        columns = [
            _lines(marks, starts, own_label, read(members))
            for gauge in self.gauges
            for own_label, read in gauge.columns.items()
        ]
        written = zip(*columns, strict=True)
        return [next(written) if members else () for _, members in found]

    def text(self, projects: Iterable[Samples]) -> Iterator[bytes]:
        """The format wants all samples of a gauge together."""
        columns = zip(*filter(None, projects), strict=True)
        for gauge in self.gauges:
            if lines := b"".join(chain.from_iterable(islice(columns, len(gauge.columns)))):
                name = f"riskwarden_{gauge.name}"
                yield f"# HELP {name} {gauge.description}\n# TYPE {name} gauge".encode()
                yield lines.replace(b"\n", f"\n{name}{{".encode())
                yield b"\n"

    def _labelled(self, starts: list[str], keys: Sequence[str], members: Sequence[Any]) -> list[str]:
        subject = self._subject
        labels = {subject.label: list(keys)} if subject.label else {}
        for name, read in subject.details.items():
            labels[name] = [read(member) or key for key, member in zip(keys, members, strict=True)]
        for name, values in labels.items():
            starts = [
                f'{text},{name}="{value}"' for text, value in zip(starts, _escaped(values), strict=True)
            ]
        return starts


def _lines(marks: Sequence[str], starts: list[str], own_label: str, values: list[Any]) -> list[bytes]:
    # JSON's numbers are Prometheus's, and msgspec prints them far faster than repr. NaN becomes null too.
    rows, between = (
        zip(marks, starts, _encode(values)[1:-1].decode().split(","), strict=True),
        own_label + "} ",
    )
    lines = [mark if number == "null" else f"{start}{between}{number}" for mark, start, number in rows]
    return "".join(lines).encode(errors="replace").split(_NEXT_PROJECT.encode())[1:]
