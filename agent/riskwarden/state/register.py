"""A project's risks: every version of their register entries, and of each expert's assessments."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from riskwarden.state.versions import supersedes, time_of
from riskwarden_schemas.events import Assessment, Risk

V = TypeVar("V", Assessment, Risk)
ENTRY_FIELDS = ("status", "owner", "mitigation", "mitigation_due", "delay_days", "milestones")


@lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """People type one risk, expert or milestone in any letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


class KnownRisk(NamedTuple):
    """A risk at one moment, with each expert's latest assessment."""

    id: str
    name: str | None
    entry: Risk | None
    assessments: list[Assessment]


class RiskVersions:
    __slots__ = ("by_expert", "entries")

    def __init__(self) -> None:
        self.entries: list[Risk] = []
        self.by_expert: dict[str, list[Assessment]] = {}

    def known(self, until: datetime | None = None) -> KnownRisk:
        """It keeps its first spelling and its last name. Experts are in a fixed order, and so are sums."""
        entries, experts = self.entries, [self.by_expert[key] for key in sorted(self.by_expert)]
        spellings = [(versions[0].time, versions[0].risk) for versions in experts]
        spellings += [(entry.time, entry.id) for entry in entries[:1]]
        if until is not None:
            entries = _until(entries, until)
            experts = [past for versions in experts if (past := _until(versions, until))]
        names = []
        histories: list[Sequence[Assessment | Risk]] = [entries, *experts]
        for versions in histories:
            for version in reversed(versions):
                if version.name:
                    names.append((version.time, _sent(version), version.name))
                    break
        return KnownRisk(
            id=min(spellings)[1],
            name=max(names)[2] if names else None,
            entry=_whole_entry(entries),
            assessments=[versions[-1] for versions in experts],
        )

    def change_times(self) -> list[datetime]:
        times = {time for versions in self.by_expert.values() for time in _change_times(versions)}
        return sorted(times.union(_change_times(self.entries)))


class Register:
    def __init__(self) -> None:
        self.risks: dict[str, RiskVersions] = {}  # By `name_key`.
        self.revision = 0
        self._changed_at: dict[str, int] = {}  # Kept in order of change.

    def add(self, event: Assessment | Risk) -> bool:
        key = name_key(event.id if isinstance(event, Risk) else event.risk)
        risk = self.risks.get(key) or self.risks.setdefault(key, RiskVersions())
        if isinstance(event, Risk):
            changed = _insert(risk.entries, event)
        else:
            changed = _insert(risk.by_expert.setdefault(name_key(event.expert), []), event)
        if changed:
            self.revision += 1
            self._changed_at.pop(key, None)
            self._changed_at[key] = self.revision
        return changed

    def changed_since(self, revision: int) -> Iterator[str]:
        for key, changed_at in reversed(self._changed_at.items()):
            if changed_at <= revision:
                return
            yield key

    def age(self, cutoff: datetime) -> None:
        """A sheet that is sent every night must not fill the memory."""
        for risk in self.risks.values():
            _drop_repeats(risk.entries, cutoff)
            for versions in risk.by_expert.values():
                _drop_repeats(versions, cutoff)

    def records(self) -> Iterator[Assessment | Risk]:
        for risk in self.risks.values():
            yield from risk.entries
            for versions in risk.by_expert.values():
                yield from versions


def _insert(versions: list[V], event: V) -> bool:
    index = bisect_left(versions, event.time, key=time_of)
    if index == len(versions) or versions[index].time != event.time:
        versions.insert(index, event)
        return True
    known = versions[index]
    # A corrected row of a dated sheet keeps its date.
    if later := _sent(event) > _sent(known) if _sent(event) != _sent(known) else supersedes(event, known):
        versions[index] = event
    return later


def _sent(event: Assessment | Risk) -> datetime:
    return event.sent or event.time


def _until(versions: list[V], time: datetime) -> list[V]:
    return versions[: bisect_right(versions, time, key=time_of)]


def _whole_entry(entries: list[Risk]) -> Risk | None:
    if not entries:
        return None
    fields: dict[str, object] = {}
    for entry in reversed(entries):
        for field in ENTRY_FIELDS:
            if (value := getattr(entry, field)) is not None:
                fields.setdefault(field, value)
        if not entry.partial:
            break
    return replace(entries[-1], partial=False, **fields)


def _repeats(versions: list[V], index: int) -> bool:
    version = versions[index]
    return index > 0 and replace(versions[index - 1], time=version.time, sent=version.sent) == version


def _change_times(versions: list[V]) -> list[datetime]:
    return [version.time for index, version in enumerate(versions) if not _repeats(versions, index)]


def _drop_repeats(versions: list[V], cutoff: datetime) -> None:
    """Of equal versions in a row, the first and the last say it all."""
    if len(versions) > 2:
        old = bisect_left(versions, cutoff, key=time_of) - 1
        versions[:] = [
            version
            for index, version in enumerate(versions)
            if not (index < old and _repeats(versions, index) and _repeats(versions, index + 1))
        ]
