"""Shares the partitions among replicas, and tells each where the others are."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from kafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment, ConsumerProtocolSubscription

from riskwarden.log.interface import FORMAT_VERSION, Roster


class _Seat(msgspec.Struct):
    url: str
    partitions: list[int]
    # The size of each topic that it reads. The leader's own view may be older, or lack a raw topic.
    sizes: dict[str, int] = {}
    # A leader of format 1 leaves this out of every seat, which also tells that there is one.
    format: int = 1


class Assignor(AbstractPartitionAssignor):  # type: ignore[misc]
    """The owner of partition p reads partitions p, p + n, p + 2n and so on of every topic."""

    name = "riskwarden"

    def __init__(self, url: str, roster: Roster, sizes: Mapping[str, int]) -> None:
        self._url, self._sizes = url, sizes
        self.roster = roster
        self.oldest_format = FORMAT_VERSION

    def metadata(self, topics: Iterable[str]) -> ConsumerProtocolSubscription:
        sizes = {topic: self._sizes[topic] for topic in topics}
        seat = _Seat(self._url, sorted(self.roster.own), sizes, FORMAT_VERSION)
        return ConsumerProtocolSubscription(0, sorted(seat.sizes), msgspec.json.encode(seat))

    def assign(self, cluster: Any, members: Sequence[Any]) -> dict[str, ConsumerProtocolAssignment]:
        count = self.roster.partitions
        seats = {each.member_id: msgspec.json.decode(each.metadata.user_data, type=_Seat) for each in members}
        for member, partitions in share(count, {id: seat.partitions for id, seat in seats.items()}).items():
            seats[member].partitions = partitions
        assignments = {}
        for member in members:
            own = seats[member.member_id]
            topics = [
                (topic, [p for p in range(size) if p % count in own.partitions])
                for topic, size in own.sizes.items()
            ]
            everybody = [own, *(seat for seat in seats.values() if seat is not own)]
            assignments[member.member_id] = ConsumerProtocolAssignment(
                0, topics, msgspec.json.encode(everybody)
            )
        return assignments

    def on_assignment(self, assignment: ConsumerProtocolAssignment, generation: int) -> None:
        own, *others = msgspec.json.decode(assignment.user_data, type=list[_Seat])
        self.oldest_format = min(seat.format for seat in (own, *others))
        peers = {seat.url: seat.partitions for seat in others if seat.url != self._url}
        self.roster = Roster(self.roster.partitions, frozenset(own.partitions), peers)


def share(count: int, held: Mapping[str, Collection[int]]) -> dict[str, list[int]]:
    """Even shares, with as few partitions moved as that allows: a move means loading state."""
    members = sorted(held, key=lambda member: (-len(held[member]), member))
    quotas = {member: len(range(rank, count, len(members))) for rank, member in enumerate(members)}
    free = set(range(count))
    shares = {}
    for member in members:
        shares[member] = sorted(free.intersection(held[member]))[: quotas[member]]
        free.difference_update(shares[member])
    spare = sorted(free)
    for member in members:
        shares[member] += [spare.pop() for _ in range(quotas[member] - len(shares[member]))]
    return shares
