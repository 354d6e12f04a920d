"""Requests compute on private copies of committed projects, so they never hold up the engine."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence, Set
from datetime import datetime
from typing import TypeVar

import msgspec

from riskwarden.errors import UnavailableError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.project import Project
from riskwarden.state.records import Record
from riskwarden_schemas.events import Retirement
from riskwarden_schemas.status import ProjectStatus

T = TypeVar("T")
Look = Callable[[Project, Scorer, datetime], T]

_KEPT_COPIES = 16
_COMMIT_SECONDS = 10
# Scoring together costs less, but other requests wait for each batch.
_SCORING_BATCH = 32
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Record]).decode


class ProjectCopy:
    """The engine hands over records as bytes, which share nothing with its state. A request folds them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.expires = 0.0
        self.filled = threading.Event()
        self.uncommitted: list[bytes] = []
        self.committed: deque[bytes] = deque()
        self._portfolio = Portfolio()

    def project(self) -> Project | None:
        while self.committed:
            self._portfolio.apply(_decode(self.committed.popleft()))
        return self._portfolio.projects.get(self.name)


class ProjectCopies:
    """The copies of one partition's projects. Call with the engine's lock."""

    def __init__(self, portfolio: Portfolio) -> None:
        self._portfolio = portfolio
        self._copies: dict[str, ProjectCopy] = {}
        self._uncommitted: set[str] = set()

    def get(self, name: str, keep: float) -> ProjectCopy:
        """It follows the project for `keep` seconds, so that a page which is open stays cheap."""
        copy = self._copies.get(name) or self._copies.setdefault(name, ProjectCopy(name))
        copy.expires = max(copy.expires, time.monotonic() + keep)
        if name not in self._uncommitted:
            self._fill(copy)
        return copy

    def folded(self, kept: Sequence[Record] | None, changed: Set[str]) -> None:
        """Without `kept`, the projects changed in some other way."""
        self._uncommitted |= changed
        for copy in [each for each in self._copies.values() if each.name in changed and each.filled.is_set()]:
            # What shared events and retirements do to a project depends on state that its copy lacks.
            if kept is None or self._portfolio.shared.in_use or Retirement in map(type, kept):
                del self._copies[copy.name]
            else:
                copy.uncommitted.append(_encode([each for each in kept if each.project == copy.name]))

    def committed(self) -> None:
        self._uncommitted.clear()
        for copy in self._copies.values():
            self._fill(copy)
            copy.committed += copy.uncommitted
            copy.uncommitted.clear()
        latest = sorted(self._copies.values(), key=lambda copy: copy.expires)[-_KEPT_COPIES:]
        self._copies = {copy.name: copy for copy in latest if copy.expires > time.monotonic()}

    def _fill(self, copy: ProjectCopy) -> None:
        if not copy.filled.is_set():
            if project := self._portfolio.projects.get(copy.name):
                copy.committed.append(_encode(list(project.records())))
            copy.filled.set()


class Inspector:
    """One look at a time: its scorer's caches need that, and more would take the engine's share of Python."""

    def __init__(self, scorer: Scorer, clock: Callable[[], datetime]) -> None:
        self.scorer = scorer
        self._clock = clock
        self._lock = threading.Lock()

    def look_at(self, copies: Sequence[ProjectCopy], look: Look[T]) -> dict[str, T]:
        """Leaves out the projects that no longer exist."""
        seen = {}
        for copy in copies:
            if not copy.filled.wait(_COMMIT_SECONDS):
                raise UnavailableError(
                    f"the latest events of {copy.name!r} are not stored yet; try again shortly"
                )
            with self._lock:
                if project := copy.project():
                    seen[copy.name] = look(project, self.scorer, self._clock())
        return seen

    def outline(self, projects: Sequence[Project], time: datetime) -> dict[str, ProjectStatus]:
        scorer, statuses = self.scorer.in_outline(), dict[str, ProjectStatus]()
        for start in range(0, len(projects), _SCORING_BATCH):
            with self._lock:
                statuses |= scorer.score(projects[start : start + _SCORING_BATCH], time)
        return statuses
