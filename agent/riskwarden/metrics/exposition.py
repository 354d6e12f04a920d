"""Writes gauges in Prometheus's text format, several times faster than a client library's collectors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from riskwarden.signals.entries import Subject

# From members to their values.
Column = Callable[[Sequence[Any]], list[Any]]
_encode = msgspec.json.Encoder().encode


def labels_text(labels: Mapping[str, str]) -> str:
    return "".join(
        f',{name}="{value}"' for name, value in zip(labels, _escaped([*labels.values()]), strict=True)
    )


def _escaped(values: list[str]) -> list[str]:
    if "\\" in (joined := "".join(values)) or '"' in joined or "\n" in joined:
        return [value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") for value in values]
    return values


class Gauge(NamedTuple):
    name: str
    description: str
    # By the text of the labels that each adds.
    readers: dict[str, Column]

    def text(self, samples: Iterable[bytes]) -> bytes:
        if not (lines := b"".join(samples)):
            return b""
        name = f"riskwarden_{self.name}"
        head = f"# HELP {name} {self.description}\n# TYPE {name} gauge".encode()
        return b"".join((head, lines.replace(b"\n", f"\n{name}{{".encode()), b"\n"))


class GaugeTable:
    """The gauges about one subject."""

    def __init__(self, subject: Subject, gauges: list[Gauge]) -> None:
        self.part = subject.part
        self.gauges = gauges
        self._subject = subject

    def samples(self, projects: Iterable[tuple[str, Any, datetime]]) -> list[bytes]:
        """For each gauge, from projects' labels, parts and times. Lines lack the name, half their size."""
        found = [(own, *each) for own, part, time in projects for each in self._subject.members(part, time)]
        if not found:
            return [b""] * len(self.gauges)
        owners, keys, members = zip(*found, strict=True)
        labels = self._labels(owners, keys, members)
        return [
            "".join([_lines(labels, own, read(members)) for own, read in gauge.readers.items()]).encode(
                errors="replace"
            )
            for gauge in self.gauges
        ]

    def _labels(self, owners: Sequence[str], keys: Sequence[str], members: Sequence[Any]) -> list[str]:
        subject, labels = self._subject, [f"\n{own}" for own in owners]
        columns = {subject.label: list(keys)} if subject.label else {}
        for name, read in subject.details.items():
            columns[name] = [read(member) or key for key, member in zip(keys, members, strict=True)]
        for name, values in columns.items():
            labels = [
                f'{text},{name}="{value}"' for text, value in zip(labels, _escaped(values), strict=True)
            ]
        return labels


def _lines(labels: list[str], own_label: str, values: list[Any]) -> str:
    # JSON's numbers are Prometheus's, and msgspec prints them far faster than repr. NaN becomes null too.
    numbers, between = _encode(values)[1:-1].decode(), own_label + "} "
    if "null" in numbers:
        pairs = zip(labels, numbers.split(","), strict=True)
        return "".join([f"{text}{between}{number}" for text, number in pairs if number != "null"])
    pieces = [between] * (3 * len(labels))
    pieces[::3], pieces[2::3] = labels, numbers.split(",")
    return "".join(pieces)
