"""Prints the data findings of events on their way to a file or an agent."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from riskwarden.cli.terminal import plain
from riskwarden.forecasts.data_findings import findings_of
from riskwarden.state.backlog import Backlog
from riskwarden.state.doubts import Doubts
from riskwarden.state.versions import time_of
from riskwarden_schemas.events import ANY_PROJECT, Event, Issue, IssueState, Milestone


class DataReview:
    """Keeps no history, so that an import still holds one page at a time."""

    def __init__(self) -> None:
        self._doubts: defaultdict[str, Doubts] = defaultdict(Doubts)
        self._milestones: defaultdict[str, Backlog] = defaultdict(Backlog)
        # Of each issue, only as much of its last version as the next page's versions are compared with.
        self._last: dict[tuple[str, str], tuple[IssueState, tuple[str, ...]]] = {}

    def add(self, events: Iterable[Event]) -> None:
        backlogs: defaultdict[str, Backlog] = defaultdict(Backlog)
        for event in events:
            if type(event) is Issue:
                backlogs[event.project].add_issue(event)
            elif type(event) is Milestone:
                self._milestones[event.project].add_milestone(event)
        for project, backlog in backlogs.items():
            backlog.settle()
            for name, versions in backlog.issues.items():
                last = self._last.get((project, name))
                before = replace(versions[0], state=last[0], guessed=last[1]) if last else None
                for version in versions:
                    self._doubts[project].post(before, version, 1)
                    before = version
                self._last[project, name] = versions[-1].state, versions[-1].guessed

    def print(self) -> None:
        shared = self._milestones[ANY_PROJECT].milestones
        for project, doubts in sorted(self._doubts.items()):
            latest = [
                max(versions[-1], shared.get(name, versions)[-1], key=time_of)
                for name, versions in self._milestones[project].milestones.items()
            ]
            for finding in findings_of(doubts, latest):
                print(plain(f"{project}: {finding.text}").plain, file=sys.stderr)
