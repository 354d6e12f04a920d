"""One project's milestones, and what is remembered about them from one score to the next."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import DAWN, SECOND, WorkingTime
from riskwarden.forecasts.delivery.terms import merged, pack_terms
from riskwarden.state.backlog import Backlog
from riskwarden.state.ledger import Ledger
from riskwarden_schemas.events import Milestone


class MilestoneHistory:
    """Call `refresh` before reading it."""

    def __init__(self, backlog: Backlog, calendar: WorkingTime) -> None:
        self.backlog = backlog
        self._calendar = calendar
        # By milestone, in the order of their keys.
        self.keys: list[str] = []
        self.ledgers: list[Ledger] = []
        self.numbers: list[int] = []
        # By version, in that order.
        self.events: list[Milestone] = []
        self.terms = b""
        # The milestone that each id belongs to.
        self.places: dict[str, int] = {}
        self._versions: dict[str, tuple[list[Milestone], bytes]] = {}
        self._members: dict[str, tuple[str, ...]] = {}
        self._namesakes: list[list[str]] = []
        self._teams: dict[str | None, int] = {}
        self._remembered: dict[Hashable, tuple[object, float, Any]] = {}
        self._last_remembered = DAWN
        self._revision = self._milestone_revision = 0

    def refresh(self) -> None:
        backlog = self.backlog
        backlog.settle()
        if backlog.revision == self._revision:
            return
        self.forget(backlog.unchanged_before(self._revision) * SECOND - 0.5)
        self._revision = backlog.revision
        is_redefined = backlog.milestone_revision != self._milestone_revision
        if is_redefined:
            self._milestone_revision = backlog.milestone_revision
            self._find_namesakes()
        if self._namesakes or self._members:
            members = dict(filter(None, map(self._one_release, self._namesakes)))
            if members != self._members:
                self._members, is_redefined = members, True
                self.forget(DAWN)
        if is_redefined:
            self._read_versions()
        for key, keys in self._members.items():
            teams = dict(self._teams_of(keys))
            whole = self.ledgers[self.places[key]]
            if is_redefined or whole.revision != sum(each.revision for each in teams.values()):
                self.ledgers[self.places[key]] = Ledger.of_teams(teams)

    def recall(self, name: Hashable, basis: object) -> Any:
        """None unless it was remembered on this basis, and still holds."""
        entry = self._remembered.get(name)
        return entry[2] if entry and entry[0] == basis else None

    def remember(self, name: Hashable, basis: object, until: float, value: object) -> None:
        """Keeps what was worked out from the events up to `until`. Of one name, only the latest is kept."""
        if name not in self._remembered or until >= self._remembered[name][1]:
            self._remembered[name] = basis, until, value
            self._last_remembered = max(self._last_remembered, until)

    def forget(self, since: float) -> None:
        if since <= self._last_remembered:
            self._remembered = {name: each for name, each in self._remembered.items() if each[1] < since}
            self._last_remembered = since

    def find(self, text: str, time: datetime) -> Milestone:
        """The version at `time` of the milestone that has this id, or else this name."""
        self.refresh()
        latest = {each.id: each for each in self.events if each.time <= time}
        known = {self.places[key]: each for key, each in latest.items() if not each.dropped}
        if self.places.get(text) in known:
            return known[self.places[text]]
        named = [each for each in known.values() if _folded(each.name or each.id) == _folded(text)]
        named = [each for each in named if each.closed is None or each.closed > time] or named
        if len(named) > 1:
            keys = ", ".join(each.id for each in named[:10])
            raise InputError(f"several milestones are named {text!r}: give one of {keys}")
        if not named:
            raise InputError(f"there is no milestone {text!r}")
        return named[0]

    def ids(self, key: str) -> tuple[str, ...]:
        return self._members.get(key) or (key,)

    def team_number(self, name: str | None) -> int:
        return self._teams.setdefault(name, len(self._teams))

    def _find_namesakes(self) -> None:
        by_name = defaultdict(list)
        for key, events in self.backlog.milestones.items():
            last = events[-1]
            if last.name and last.goal != "commitment" and last.kind in (None, "release"):
                by_name[_folded(last.name)].append((events[0].time, key))
        self._namesakes = [[key for _, key in sorted(each)] for each in by_name.values() if len(each) > 1]

    def _one_release(self, keys: list[str]) -> tuple[str, tuple[str, ...]] | None:
        """Namesakes are one release if each is another team's. One team may use a name twice."""
        teams = self._teams_of(keys)
        return (keys[0], tuple(keys)) if 1 < len(teams) == len(dict(teams)) else None

    def _teams_of(self, keys: Sequence[str]) -> list[tuple[str | None, Ledger]]:
        ledgers = self.backlog.ledgers
        return [part for key in keys for part in ledgers[key].teams().items() if part[1].settle().times]

    def _read_versions(self) -> None:
        milestones = self.backlog.milestones
        absorbed = {each: key for key, members in self._members.items() for each in members[1:]}
        self.keys = sorted(milestones.keys() - absorbed.keys())
        versions = {}
        for key in self.keys:
            events = milestones[key]
            if key in self._members:
                events = merged([milestones[each] for each in self._members[key]])
            known = self._versions.get(key)
            versions[key] = (
                known if known and known[0] == events else (list(events), pack_terms(events, self._calendar))
            )
        self._versions = versions
        self.events = [event for events, _ in versions.values() for event in events]
        self.terms = b"".join([packed for _, packed in versions.values()])
        self.ledgers = [self.backlog.ledgers[key] for key in self.keys]
        numbers = {key: number for number, key in enumerate(milestones)}
        self.numbers = [numbers[key] for key in self.keys]
        self.places = {key: place for place, key in enumerate(self.keys)}
        self.places |= {each: self.places[key] for each, key in absorbed.items()}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
