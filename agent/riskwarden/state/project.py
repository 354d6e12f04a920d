"""All that is known about one project."""

from collections.abc import Iterator
from datetime import datetime

from riskwarden.state.aged_runs import AgedRuns, RunsSummary
from riskwarden.state.backlog import Backlog
from riskwarden.state.failures import Failures, FailuresSummary
from riskwarden.state.passed_names import KnownNames, PackedRun
from riskwarden.state.records import Record
from riskwarden.state.register import Register
from riskwarden.state.runs import Runs
from riskwarden_schemas.events import Assessment, Failure, Issue, Milestone, Risk, TestRun, Worklog
from riskwarden_schemas.status import Feed


class Project:
    def __init__(self, name: str) -> None:
        self.name = name
        self.backlog = Backlog()
        self.runs = Runs()
        self.failures = Failures()
        self.register = Register()
        self.last_event: dict[Feed, datetime] = {}

    def apply(self, record: Record) -> Record | None:
        """Folds a record in. If that changed anything, returns what to store, which may be a smaller form."""
        feed: Feed
        record.project = self.name  # One shared string instead of one for each stored event.
        if type(record) is Issue:
            changed, feed = self.backlog.add_issue(record), "tracker"
        elif type(record) is TestRun or type(record) is PackedRun:
            stored = self.runs.add(record)
            changed, feed, record = stored is not None, "tests", stored or record
        elif type(record) is Failure:
            changed, feed = self.failures.add(record), "failures"
        elif type(record) is Assessment or type(record) is Risk:
            changed, feed = self.register.add(record), "assessments"
        elif type(record) is Milestone:
            changed, feed = self.backlog.add_milestone(record), "tracker"
        elif type(record) is Worklog:
            changed, feed = self.backlog.add_worklog(record), "tracker"
        elif isinstance(record, AgedRuns | KnownNames | RunsSummary):
            changed, feed = self.runs.restore(record), "tests"
        elif type(record) is FailuresSummary:
            changed, feed = self.failures.restore(record), "failures"
        else:
            return None
        if changed and (feed not in self.last_event or record.time > self.last_event[feed]):
            self.last_event[feed] = record.time
        return record if changed else None

    def moment(self, now: datetime) -> datetime:
        """The time to score at. A source's clock may run a little ahead, and its events still count."""
        return max((now, *self.last_event.values()))

    def records(self) -> Iterator[Record]:
        """Applying these to an empty project, in this order, gives this one."""
        for ledger in (self.backlog, self.runs, self.failures, self.register):
            yield from ledger.records()
