"""What receivers are still owed, with the records that store it."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from riskwarden.plans.audit import Records
from riskwarden.plans.evaluator import Notice
from riskwarden_schemas.status.plans import Action, Transition

_PREFIX = "outbox/"


class Delivery(Struct, frozen=True):
    """A transition that one action is owed. It holds no URL, because those are secrets."""

    number: int
    action: Action
    transition: Transition
    # The Kafka topic, or the digest of the webhook's URL, for when the plan no longer names it.
    address: str | None = None

    @property
    def key(self) -> str:
        return f"{_PREFIX}{self.transition.key}/{self.action}"

    @property
    def id(self) -> tuple[str, int]:
        """A delivery that was given up may be owed again under the same key."""
        return self.key, self.number


class Outbox:
    """Writes what must be stored into `changes`."""

    def __init__(self, stored: Mapping[str, bytes], changes: Records) -> None:
        self._changes = changes
        owed = [msgspec.json.decode(stored[key], type=Delivery) for key in stored if key.startswith(_PREFIX)]
        self._owed = {each.key: each for each in sorted(owed, key=lambda each: each.number)}
        self._last_number = max((each.number for each in owed), default=0)

    def add(self, notice: Notice) -> None:
        self._last_number += 1
        delivery = Delivery(self._last_number, *notice)
        self._owed[delivery.key] = self._changes[delivery.key] = delivery

    def remove(self, delivery: Delivery) -> None:
        self._owed.pop(delivery.key, None)
        self._changes[delivery.key] = None

    def owed(self) -> list[Delivery]:
        """Oldest first."""
        return list(self._owed.values())
