"""What the agent asks of a log. A log is split into partitions, each the home of some projects."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from riskwarden.errors import InputError

# Covers everything that is stored: both logs' own records, the journal, plans' records and backups.
FORMAT_VERSION = 2

# The keys that a log keeps in the state for itself start with this.
LOG_PREFIX = "log/"

State = dict[str, bytes]
# A plan's Kafka record: topic, key and value.
Action = tuple[str, bytes, bytes]
# Events as JSON lines, by project.
Lines = Mapping[str, Sequence[bytes]]


class Entry(NamedTuple):
    """The fields that we use of a Kafka record, which is passed in its place without a copy."""

    offset: int
    value: bytes | None
    timestamp: int = 0


class Batch(NamedTuple):
    partition: int
    # "checked" events have passed an agent's checks before, and were addressed to this partition by it.
    kind: Literal["events", "raw", "checked"]
    topic: str
    topic_partition: int
    entries: Sequence[Entry]
    # An agent has told the sender that these are kept, so no limit may refuse them now.
    accepted: bool = False


class Route(NamedTuple):
    """Where events are forwarded to, and whether they were `accepted`."""

    home: int
    accepted: bool = False


@dataclass(slots=True)
class Changes:
    """What one partition commits together with its place in the log."""

    # None deletes its key.
    state: dict[str, bytes | None] = field(default_factory=dict)
    # JSON lines for the projects of other partitions.
    forwards: dict[Route, list[bytes]] = field(default_factory=dict)
    dead_letters: list[bytes] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.state or self.forwards or self.dead_letters or self.actions)


class Roster(NamedTuple):
    """Who owns what."""

    partitions: int = 1
    own: frozenset[int] = frozenset()
    # The other replicas' URLs, each with its partitions.
    peers: Mapping[str, Collection[int]] = {}


class ReadProgress(NamedTuple):
    """Times are `time.monotonic()` readings."""

    lag: int
    # What this replica's partitions held at this time has been read.
    read: float
    # What any partition held at this time has been read, and has arrived if it was forwarded here.
    settled: float


class Log(Protocol):
    """Only `append`, `check_outputs` and `roster` may be used from other threads.

    UnavailableError means try again: nothing is lost, but partitions may have to be claimed anew.
    """

    roster: Roster

    def append(self, lines: Lines) -> None:
        """Returns once the events are durable. They will be read as `accepted`."""

    def check_outputs(self, topics: Collection[str]) -> None:
        """Raises InputError if plans cannot write to these topics."""

    def refusals(self) -> Mapping[str, str]:
        """The topics that take no actions for now, and why. A commit with one of those would fail."""

    def poll(self, timeout: float) -> list[Batch]:
        """Entries of claimed partitions. All must be folded before the next commit."""

    def unclaimed(self) -> Collection[int]:
        """Own partitions that stay unread until they are claimed."""

    def claim(self, partition: int, *, held: bool) -> State | None:
        """The stored state. None if the caller `held` it before and nobody else has changed it since."""

    def progress(self, *, settle: bool) -> ReadProgress:
        """`settled` costs requests, so it moves only if asked to."""

    def commit(self, changes: Mapping[int, Changes]) -> None:
        """Stores all or nothing, with the place that polling has reached in those partitions."""

    def close(self) -> None: ...


class DamageError(InputError):
    """Stored state is not what was written, so trying again cannot help."""


def check_version(version: int, place: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{place} has format version {version}, and this riskwarden reads up to {FORMAT_VERSION}. "
            "It was left untouched: upgrade riskwarden"
        )
