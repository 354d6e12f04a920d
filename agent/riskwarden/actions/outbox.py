"""The audit trail and the outbox, with the keyed records that store them."""

from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from riskwarden_schemas.status.plans import Action, DeliveryStatus, Transition

SubjectId = tuple[str, str, str]


def subject_id(transition: Transition) -> SubjectId:
    return transition.project, transition.plan, transition.subject


class Delivery(Struct, frozen=True):
    """A transition that one action is owed. It names no receiver, because those are secrets."""

    number: int
    action: Action
    transition: Transition

    @property
    def id(self) -> str:
        return f"{self.transition.key}/{self.action}"


class Result(Struct, frozen=True):
    delivery: str
    status: DeliveryStatus


class _Entry(Struct):
    number: int
    transition: Transition


class Outbox:
    def __init__(self, changes: dict[str, Struct | None]) -> None:
        self._changes = changes
        self._trails: defaultdict[str, dict[str, _Entry]] = defaultdict(dict)
        self._outbox: dict[str, Delivery] = {}
        self._last_number = 0

    def restore(self, records: Mapping[str, bytes]) -> None:
        entries = [
            msgspec.json.decode(records[key], type=_Entry) for key in records if key.startswith("audit/")
        ]
        owed = [
            msgspec.json.decode(records[key], type=Delivery) for key in records if key.startswith("outbox/")
        ]
        for entry in sorted(entries, key=lambda each: each.number):
            self._trails[entry.transition.project][entry.transition.key] = entry
        self._outbox = {each.id: each for each in sorted(owed, key=lambda each: each.number)}
        self._last_number = max([0, *(each.number for each in entries), *(each.number for each in owed)])

    def record(self, draft: Transition, keep: int) -> Transition:
        """Gives a transition its key, and keeps the latest `keep` of its project."""
        self._last_number += 1
        identity = msgspec.json.encode((*subject_id(draft), draft.time, self._last_number))
        transition = replace(draft, key=sha256(identity).hexdigest()[:32])
        trail = self._trails[transition.project]
        trail[transition.key] = self._changes[f"audit/{transition.key}"] = _Entry(
            self._last_number, transition
        )
        while len(trail) > keep:
            oldest = next(iter(trail))
            del trail[oldest]
            self._changes[f"audit/{oldest}"] = None
        return transition

    def owe(self, action: Action, transition: Transition) -> None:
        self._last_number += 1
        delivery = Delivery(self._last_number, action, transition)
        self._outbox[delivery.id] = self._changes[f"outbox/{delivery.id}"] = delivery
        self.note(transition, action, DeliveryStatus("waiting"))

    def settle(self, result: Result) -> Transition | None:
        """Returns the transition that the result is about, unless it was settled before."""
        delivery = self._outbox.get(result.delivery)
        if delivery is None:
            return None
        if result.status.outcome != "retrying":
            del self._outbox[delivery.id]
            self._changes[f"outbox/{delivery.id}"] = None
        self.note(delivery.transition, delivery.action, result.status)
        return delivery.transition

    def note(self, transition: Transition, action: Action, status: DeliveryStatus) -> None:
        if entry := self._trails[transition.project].get(transition.key):
            # A new object, because other threads may be reading the old one.
            entry.transition = replace(
                entry.transition, deliveries=entry.transition.deliveries | {action: status}
            )
            self._changes[f"audit/{transition.key}"] = entry

    def deliveries(self, transition: Transition) -> dict[Action, DeliveryStatus]:
        entry = self._trails[transition.project].get(transition.key)
        return entry.transition.deliveries if entry else {}

    def outbox(self) -> list[Delivery]:
        return list(self._outbox.values())

    def audit(self, project: str | None) -> list[Transition]:
        trails = self._trails.values() if project is None else [self._trails.get(project, {})]
        entries = sorted(
            (entry for trail in trails for entry in trail.values()), key=lambda each: each.number
        )
        return [entry.transition for entry in entries]
