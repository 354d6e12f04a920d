"""A project's milestones as they were known at any moment, and a cache for what is worked out from them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import WorkingTime
from riskwarden.forecasts.delivery.versions import MilestoneVersion, merged
from riskwarden.state.backlog import DAWN, NEVER, Backlog
from riskwarden.state.ledger import Ledger, count

T = TypeVar("T")
# For each milestone.
_MOST_REMEMBERED = 30
_known_since = attrgetter("event.time")


class MilestoneHistory:
    """Nothing that is read for a moment depends on a later event."""

    def __init__(self, backlog: Backlog, calendar: WorkingTime) -> None:
        self.backlog = backlog
        self.calendar = calendar
        # In the order of their starts.
        self.versions: dict[str, list[MilestoneVersion]] = {}
        # The versions that have a due date.
        self.by_deadline: list[MilestoneVersion] = []
        # Rises whenever a milestone's versions, or anything remembered, may have changed.
        self.edition = 0
        self._members: dict[str, tuple[str, ...]] = {}
        self._namesakes: list[list[str]] = []
        self._changes: list[datetime] = []
        self._open_ended: list[tuple[str, list[MilestoneVersion]]] = []
        self._remembered: dict[Hashable, tuple[datetime, Any, bool]] = {}
        self._brief: dict[object, Any] = {}
        self._last_remembered = self._last_default_start = DAWN
        self._spans: list[tuple[datetime, datetime, str]] | None = None
        self._known_spans: dict[str, tuple[int, tuple[datetime, datetime, str]]] = {}
        self._revision = self._milestone_revision = self._tidied = 0

    def refresh(self) -> None:
        backlog = self.backlog
        backlog.settle()
        if backlog.revision == self._revision:
            return
        since = backlog.unchanged_before(self._revision)
        self._revision, self._spans = backlog.revision, None
        self._brief.clear()
        is_redefined = backlog.milestone_revision != self._milestone_revision
        if is_redefined:
            self._milestone_revision = backlog.milestone_revision
            self._find_namesakes()
        if self._namesakes or self._members:
            members = dict(filter(None, map(self._one_release, self._namesakes)))
            if members != self._members:
                self._members, since = members, DAWN
        if is_redefined or since <= self._last_default_start:
            self._read_versions()
            self.edition += 1
        if since <= self._last_remembered:
            self._remembered = {key: each for key, each in self._remembered.items() if each[0] < since}
            self._last_remembered, self._tidied = since, len(self._remembered)
            self.edition += 1

    def recall(self, key: Hashable) -> Any:
        """None unless it was remembered, and still holds."""
        entry = self._remembered.get(key)
        return entry and entry[1]

    def remember(self, key: Hashable, until: datetime, value: T, *, lasting: bool = False) -> T:
        """Keeps what was worked out from the events up to `until`, while those stay the same.

        Unless it is `lasting`, `tidy` frees it once the present has moved on from that time.
        """
        self._remembered[key] = until, value, lasting
        if until > self._last_remembered:
            self._last_remembered = until
        return value

    def briefly(self, build: Callable[["MilestoneHistory"], T]) -> T:
        """Something too large to keep, which lasts until `tidy`."""
        if build not in self._brief:
            self._brief[build] = build(self)
        built: T = self._brief[build]
        return built

    def tidy(self, now: datetime) -> None:
        """Frees what one round of scoring needed, and what has piled up over many."""
        self._brief.clear()
        if len(self._remembered) > self._tidied:
            since = min(self.period_start(now), self.calendar.week_start(self.calendar.week_of(now)))
            is_full = len(self._remembered) > _MOST_REMEMBERED * (len(self.versions) + 20)
            self._remembered = {
                key: each
                for key, each in self._remembered.items()
                if each[0] >= since or (each[2] and not is_full)
            }
            self._tidied = len(self._remembered)

    def revision(self, key: str) -> int:
        """Rises whenever the milestone's totals may have changed."""
        revision = 0
        for _, ledger in self.ledgers(key):
            revision += ledger.revision
        return revision

    def version_at(self, key: str, time: datetime) -> MilestoneVersion | None:
        """Nothing for a milestone that is dropped, or not yet known."""
        versions = self.versions.get(key, ())
        known = bisect_right(versions, time, key=_known_since)
        return versions[known - 1] if known and not versions[known - 1].event.dropped else None

    def find(self, text: str, time: datetime) -> str:
        """The milestone that has this id, or else this name."""
        known = {key: version for key in self.versions if (version := self.version_at(key, time))}
        for key in known:
            if text in self.ids(key):
                return key
        named = [key for key, each in known.items() if _folded(each.event.name or key) == _folded(text)]
        named = [key for key in named if known[key].closed > time] or named
        if len(named) > 1:
            raise InputError(f"several milestones are named {text!r}: give one of {', '.join(named[:10])}")
        if not named:
            raise InputError(f"there is no milestone {text!r}")
        return named[0]

    def ids(self, key: str) -> tuple[str, ...]:
        return self._members.get(key) or (key,)

    def ledgers(self, key: str) -> Iterable[tuple[str | None, Ledger]]:
        """Each team's part."""
        ledgers = self.backlog.ledgers
        if key in self._members:
            return [part for each in self._members[key] for part in ledgers.get(each, {}).items()]
        return ledgers[key].items() if key in ledgers else ()

    def totals(self, key: str, time: datetime) -> int:
        packed = 0
        for _, ledger in self.ledgers(key):
            packed += ledger.at(time)
        return packed

    def first_held(self, key: str) -> datetime:
        first = NEVER
        for _, ledger in self.ledgers(key):
            if (time := ledger.first_time()) and time < first:
                first = time
        return first

    def last_change(self, key: str, time: datetime) -> datetime:
        last = DAWN
        for _, ledger in self.ledgers(key):
            if (change := ledger.last_change(time)) and change > last:
                last = change
        return last

    def period_start(self, time: datetime) -> datetime:
        """When a milestone last reached its deadline, was closed or was redefined."""
        passed = bisect_right(self._changes, time)
        return self._changes[passed - 1] if passed else DAWN

    def spans(self) -> list[tuple[datetime, datetime, str]]:
        """From when, and until when at most, each milestone that is not timeboxed held open work."""
        if self._spans is None:
            known = self._known_spans
            for key, versions in self._open_ended:
                revision = self.revision(key)
                if key not in known or known[key][0] != revision:
                    first = max(versions[0].event.time, self.first_held(key))
                    known[key] = revision, (first, self._settled(key), key)
            self._spans = sorted([span for _, span in known.values()], key=itemgetter(0, 2))
        return self._spans

    def _settled(self, key: str) -> datetime:
        last = self.versions[key][-1]
        if last.event.dropped or last.closed is not NEVER:
            return last.event.time if last.event.dropped else max(last.event.time, last.closed)
        if count(self.totals(key, NEVER), "open_issues"):
            return NEVER
        return max(last.event.time, self.last_change(key, NEVER))

    def _find_namesakes(self) -> None:
        by_name = defaultdict(list)
        for key, events in sorted(self.backlog.milestones.items(), key=lambda it: (it[1][0].time, it[0])):
            last = events[-1]
            if last.name and last.goal != "commitment" and last.kind in (None, "release"):
                by_name[_folded(last.name)].append(key)
        self._namesakes = [keys for keys in by_name.values() if len(keys) > 1]

    def _one_release(self, keys: list[str]) -> tuple[str, tuple[str, ...]] | None:
        """Namesakes are one release if each is another team's. One team may use a name twice."""
        teams = [
            team
            for key in keys
            for team, ledger in self.backlog.ledgers.get(key, {}).items()
            if ledger.first_time()
        ]
        return (keys[0], tuple(keys)) if 1 < len(teams) == len(set(teams)) else None

    def _read_versions(self) -> None:
        milestones = self.backlog.milestones
        absorbed = {each for members in self._members.values() for each in members[1:]}
        found: dict[str, list[MilestoneVersion]] = {}
        self._last_default_start, self._known_spans = DAWN, {}
        for key, events in milestones.items():
            if key in absorbed:
                continue
            if key in self._members:
                events = merged([milestones[each] for each in self._members[key]])
            first_seen = events[0].time
            unstated = [index for index, event in enumerate(events) if event.start is None]
            if unstated:
                first_seen = min(first_seen, self.first_held(key))
                self._last_default_start = max(self._last_default_start, first_seen)
            versions = self.versions.get(key, [])
            if [each.event for each in versions] != events or (
                unstated and versions[unstated[0]].start != first_seen
            ):
                versions = []
                for event in events:
                    earlier = versions[-1] if versions else None
                    versions.append(MilestoneVersion(event, first_seen, self.calendar, earlier))
            found[key] = versions
        self.versions = dict(sorted(found.items(), key=lambda item: (item[1][-1].start, item[0])))
        self._open_ended = [it for it in found.items() if not all(each.is_timeboxed for each in it[1])]
        every = [each for versions in found.values() for each in versions]
        self._changes = sorted({time for it in every for time in (it.event.time, it.deadline, it.closed)})
        self.by_deadline = sorted((it for it in every if it.due), key=attrgetter("deadline", "event.id"))


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
