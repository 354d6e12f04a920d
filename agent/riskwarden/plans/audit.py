"""The audit trail: each project's latest transitions, with what became of their actions."""

from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from riskwarden_schemas.status.plans import Action, DeliveryStatus, Transition

SubjectId = tuple[str, str, str]
# Records to store, by key. None deletes its key.
Records = dict[str, Struct | None]
_PREFIX = "audit/"


def subject_id(transition: Transition) -> SubjectId:
    return transition.project, transition.plan, transition.subject


class _AuditEntry(Struct, frozen=True):
    number: int
    transition: Transition
    format: int = 1


class AuditTrail:
    """Writes what must be stored into `changes`. A transition that it has handed out never changes."""

    def __init__(self, stored: Mapping[str, bytes], changes: Records) -> None:
        self._changes = changes
        self._projects: defaultdict[str, dict[str, _AuditEntry]] = defaultdict(dict)
        entries = [
            msgspec.json.decode(stored[key], type=_AuditEntry) for key in stored if key.startswith(_PREFIX)
        ]
        entries.sort(key=lambda each: each.number)
        for entry in entries:
            self._projects[entry.transition.project][entry.transition.key] = entry
        self._last_number = max((entry.number for entry in entries), default=0)
        # Format 1 ended a plan on its milestone's due date. One that is now overdue has had its alarm.
        latest = {subject_id(entry.transition): entry for entry in entries}
        self.ended_when_due = {
            key for key, each in latest.items() if (each.format, each.transition.cause) == (1, "finished")
        }

    def record(self, draft: Transition, keep: int) -> Transition:
        """Gives a transition its key, and keeps the latest `keep` of its project."""
        self._last_number += 1
        entries = self._projects[draft.project]
        identity = msgspec.json.encode((*subject_id(draft), draft.time, next(reversed(entries), None)))
        transition = replace(draft, key=sha256(identity).hexdigest()[:32])
        entry = _AuditEntry(self._last_number, transition, format=2)
        entries[transition.key] = self._changes[_PREFIX + transition.key] = entry
        while len(entries) > keep:
            oldest = next(iter(entries))
            del entries[oldest]
            self._changes[_PREFIX + oldest] = None
        return transition

    def note(self, transition: Transition, action: Action, status: DeliveryStatus) -> None:
        for key, entry in self.if_noted(transition, action, status).items():
            self._projects[transition.project][transition.key] = self._changes[key] = entry

    def if_noted(
        self, transition: Transition, action: Action, status: DeliveryStatus
    ) -> Mapping[str, _AuditEntry]:
        """The record that `note` would store, if the transition is still kept."""
        entry = self._projects[transition.project].get(transition.key)
        if entry is None:
            return {}
        noted = replace(entry.transition, deliveries=entry.transition.deliveries | {action: status})
        return {_PREFIX + transition.key: replace(entry, transition=noted)}

    def deliveries(self, transition: Transition) -> dict[Action, DeliveryStatus]:
        entry = self._projects[transition.project].get(transition.key)
        return entry.transition.deliveries if entry else {}

    def projects(self) -> list[str]:
        return list(self._projects)

    def read(self, project: str | None = None) -> list[Transition]:
        """Oldest first."""
        if project is not None:
            return [entry.transition for entry in self._projects.get(project, {}).values()]
        entries = (entry for each in self._projects.values() for entry in each.values())
        return [entry.transition for entry in sorted(entries, key=lambda each: each.number)]
