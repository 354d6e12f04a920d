"""Decides when a project is ready for plans: once no more of its history is on the way."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# A source that always runs late must not silence its plans for good.
LONGEST_LOAD_SECONDS = 600
# So many old events at once are a page of an import, if they follow others within this time.
_PAGE_EVENTS, _PAGE_SECONDS = 20, 20


class _Load(NamedTuple):
    """When the first old event arrived and the latest, by `time.monotonic()`, and the slowest page's time."""

    first: float
    last: float
    slowest: float = 0


class LoadingProjects:
    """History arrives in pieces, between which the agent looks caught up and a project shows the past."""

    def __init__(self) -> None:
        self._loads: dict[str, _Load] = {}
        # Loads that seemed over, in case another page follows.
        self._ended: dict[str, _Load] = {}

    def __contains__(self, project: object) -> bool:
        return project in self._loads

    def __bool__(self) -> bool:
        return bool(self._loads)

    def note(self, projects: Iterable[str]) -> None:
        """Takes the project of each old event that has just arrived."""
        now = time.monotonic()
        for project, events in Counter(projects).items():
            load = self._loads.get(project) or self._ended.pop(project, None) or _Load(now, now)
            took = now - load.last if events >= _PAGE_EVENTS and now - load.last <= _PAGE_SECONDS else 0
            if project in self._loads:
                self._loads[project] = _Load(load.first, now, max(load.slowest, took))
            else:
                self._loads[project] = _Load(now, now, took)

    def release(self, settled: float, pause: float) -> list[str]:
        """The projects that are now ready, given that all that the log held at `settled` has arrived."""
        ready = {
            project: load
            for project, load in self._loads.items()
            if settled
            >= min(load.last + (pause and max(pause, 2 * load.slowest)), load.first + LONGEST_LOAD_SECONDS)
        }
        for project in ready:
            del self._loads[project]
        recent = time.monotonic() - _PAGE_SECONDS
        self._ended = {project: load for project, load in (self._ended | ready).items() if load.last > recent}
        return list(ready)
