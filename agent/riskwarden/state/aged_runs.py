"""What is left of the runs that aged out. Each record's `time` is that of their last event."""

from datetime import datetime
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.state.run_fold import Tally
from riskwarden.state.run_log import GREEN, NEW_FAILURE, STRETCH, RunLog, StoredRunLog
from riskwarden.state.suites import RedTest, Suite
from riskwarden.state.verdicts import SuiteKey
from riskwarden_schemas.events import BaseEvent


class AgedRuns(BaseEvent, tag="aged_runs"):
    ids: list[int]
    # When the last of them started. A new run from before that is a backfill.
    started: datetime
    tally: Tally
    suites: list[tuple[SuiteKey, Suite]]
    last: tuple[SuiteKey, ...]
    log: StoredRunLog
    # Those that format 1 counted but no longer placed.
    unlogged_failures: int = 0


class _Format1Tally(Struct):
    runs: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0
    failures: int = 0
    seconds: float = 0.0


class RunsSummary(BaseEvent, tag="runs_summary"):
    """As format 1 stored it."""

    ids: list[int]
    positions: list[float]
    tally: _Format1Tally
    # Branch, suite and shard, and a test that is red there.
    red: list[tuple[tuple[str, str, str], str]]

    def converted(self) -> AgedRuns:
        log, time, old = RunLog(), self.time.timestamp(), self.tally
        for before, after in pairwise(self.positions):
            log.append(time, after - before, STRETCH | NEW_FAILURE)
        log.append(time, old.seconds - self.positions[-1], STRETCH | GREEN)
        suites: dict[SuiteKey, Suite] = {}
        for (branch, name, shard), test in self.red:
            suite = suites.setdefault((branch, name), Suite(self.time, branch=branch, red_since=self.time))
            known = suite.red.get(test, RedTest(self.time))
            suite.red[test] = replace(known, shards=known.shards | {shard})
        return AgedRuns(
            self.project,
            self.time,
            ids=self.ids,
            started=self.time,
            tally=Tally(old.runs, old.passed, old.failed, old.skipped, old.flaky),
            suites=list(suites.items()),
            last=(),
            log=log.stored(),
            unlogged_failures=old.failures - (len(self.positions) - 1),
        )
