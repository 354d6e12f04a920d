"""The form of the catalogue's entries."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from riskwarden.signals.scales import AMOUNT, Scale
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.findings import ProjectState

Kind = Literal["project", "feed", "plan", "milestone", "cross_check", "source", "tests", "risk"]
# From a subject's part of the status to a number, word, flag or time. None is unknown.
Reader = Callable[[Any], Any]
Reasons = Callable[[Any], list[str]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject:
    """What signals are about, such as each open milestone."""

    kind: Kind
    # The series are written again only when this part of the status changes.
    part: Callable[[ProjectStatus], Any]
    # Each member's id and what the readers get, from that part and the time.
    members: Callable[[Any, datetime], Iterable[tuple[str, Any]]]
    # The series' label for a member's id, and further labels, in which the id stands in for unknown.
    label: str | None = None
    details: Mapping[str, Reader] = field(default_factory=dict)
    # The keys of a condition that narrow the members, and the values that `source` may take.
    selectors: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    # The feeds and the scorer's methods that move the signals. A dry run leaves out the others.
    feeds: tuple[Feed, ...] = ()
    methods: tuple[str, ...] = ()
    # Why a member stands as it does, in a few phrases.
    reasons: Reasons = lambda _: []

    def find(self, status: ProjectStatus, now: datetime) -> list[tuple[str, Any]]:
        return list(self.members(self.part(status), now))


@dataclass(frozen=True, eq=False)
class Signal:
    """One published figure. With a `name` plans and the gate can watch it; with a `series`, Prometheus."""

    subject: Subject
    # One reader, or one for each value of `by`, which is a label of the series and a key of a condition.
    read: Reader | Mapping[str, Reader]
    # For the series' help and the manual.
    meaning: str
    _: KW_ONLY
    name: str | None = None
    series: str | None = None
    scale: Scale = AMOUNT
    # A message's sentence, with {subject}, {value} and {by}; or a function from the member to such a one.
    says: str | Callable[[Any], str] = ""
    by: str | None = None
    # The value of `by` for a condition that gives none. Without one, the highest value counts.
    default: str | None = None
    # Tells apart the signals that share a series.
    labels: Mapping[str, str] = field(default_factory=dict)
    # In place of the subject's. A mapping has them for each value of `by`.
    reasons: Reasons | Mapping[str, Reasons] | None = None

    @property
    def label_names(self) -> list[str]:
        names = (self.subject.label, *self.subject.details, *self.labels, self.by)
        return [name for name in names if name]


class Remark(NamedTuple):
    """A finding, with the signal and member that it is about, so that a plan on them does not repeat it."""

    grade: ProjectState
    text: str
    about: tuple[str, str] | None = None


# Evidence that something is well. It is not shown, but without any a project is not on track.
WELL = Remark("on-track", "")


def at(path: str) -> Reader:
    """Reads a field such as `spi`, or `next_failure.p50`, whose parent may be unknown."""
    parent, _, name = path.rpartition(".")
    if not parent:
        return attrgetter(name)
    read_parent = attrgetter(parent)
    return lambda member: getattr(read_parent(member), name, None)


def each_of(parent: str, names: Iterable[str]) -> dict[str, Reader]:
    return {name: at(f"{parent}.{name}") for name in names}
