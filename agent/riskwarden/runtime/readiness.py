"""Decides when a project is ready for plans: once no more of its history is on the way."""

import time
from collections.abc import Iterable

# A source that always runs late must not silence its plans for good.
LONGEST_LOAD_SECONDS = 600


class LoadingProjects:
    """History arrives in pieces, between which the agent looks caught up and a project shows the past."""

    def __init__(self) -> None:
        # When each project took in its first old event and its latest, by `time.monotonic()`.
        self._loads: dict[str, tuple[float, float]] = {}

    def __contains__(self, project: object) -> bool:
        return project in self._loads

    def __bool__(self) -> bool:
        return bool(self._loads)

    def note(self, projects: Iterable[str]) -> None:
        """These have just taken in old events."""
        now = time.monotonic()
        for project in projects:
            self._loads[project] = self._loads.get(project, (now, now))[0], now

    def release(self, settled: float, pause: float) -> list[str]:
        """The projects that are now ready, given that all that the log held at `settled` has arrived."""
        ready = [
            project
            for project, (first, last) in self._loads.items()
            if settled >= min(last + pause, first + LONGEST_LOAD_SECONDS)
        ]
        for project in ready:
            del self._loads[project]
        return ready
