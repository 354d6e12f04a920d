"""Goes through runs in their order. A late event goes back to a checkpoint, and on from there."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import astuple, replace

from riskwarden.state.passed_names import PassedNames
from riskwarden.state.run_log import BROKEN, GREEN, NEXT_BROKEN, NEXT_RED, RED, RunLog
from riskwarden.state.suites import Suite
from riskwarden.state.verdicts import ShardedSuite, SuiteKey, SuiteVerdict, judge_whole, suite_key
from riskwarden_schemas.events import TestRun

_CHECKPOINT_EVERY = 32
# The latest runs, whose shards may still be arriving.
_OPEN_RUNS = 4
_MANY_PARTS = 16

_Sharded = dict[tuple[SuiteKey, bool], ShardedSuite]


class Run(Struct, gc=False):
    id: str
    # The earliest time of any version, so that a late shard or a re-upload does not move the run.
    started: datetime
    # What `started` was when the run was last folded.
    placed: datetime
    parts: dict[tuple[str | None, str, int | None], TestRun]


class Tally(Struct, gc=False):
    """Runs and their cases, on every branch."""

    runs: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Checkpoint(Struct):
    tally: Tally
    suites: dict[SuiteKey, Suite]
    # The suites of the last watched run.
    last: tuple[SuiteKey, ...] = ()
    logged: int = 0

    def copy(self) -> "Checkpoint":
        suites = {key: suite.copy() for key, suite in self.suites.items()}
        return Checkpoint(replace(self.tally), suites, self.last, self.logged)


rank_of = attrgetter("placed", "id")


class RunFold:
    __slots__ = ("_checkpoints", "_names", "_sharded", "branches", "log", "runs", "state")

    def __init__(
        self,
        branches: tuple[str, ...],
        names: PassedNames,
        start: Checkpoint | None = None,
        log: RunLog | None = None,
    ) -> None:
        self.branches, self._names = branches, names
        self.runs: list[Run] = []
        self.log = log or RunLog()
        self.state = start.copy() if start else Checkpoint(Tally(), {})
        # By the number of runs that each has seen.
        self._checkpoints = {0: self.state.copy()}
        self._sharded: dict[str, _Sharded] = {}

    def note_part(self, part: TestRun, replaced: TestRun | None) -> None:
        if part.id in self._sharded:
            if replaced and replaced.branch != part.branch:
                del self._sharded[part.id]
            else:
                self._add_part(self._sharded[part.id], part)

    def update(self, touched: dict[str, Run]) -> None:
        """Takes runs that are new or have changed."""
        if not touched:
            return
        first = bisect_left(self.runs, min((run.started, run.id) for run in touched.values()), key=rank_of)
        if first < len(self.runs):
            first = max(count for count in self._checkpoints if count <= first)
            self.state = self._checkpoints[first].copy()
            self.log.truncate(self.state.logged)
            touched = touched | {run.id: run for run in self.runs[first:]}
        for run in touched.values():
            run.placed = run.started
        self.runs[first:] = sorted(touched.values(), key=rank_of)
        wanted = self._wanted_checkpoints()
        self._checkpoints = {
            count: each for count, each in self._checkpoints.items() if count <= first and count in wanted
        }
        for count in range(first, len(self.runs)):
            if count in wanted and count not in self._checkpoints:
                self._checkpoints[count] = self.state.copy()
            self._add(self.runs[count], len(self.runs) - count <= _OPEN_RUNS)
        if self._sharded:
            still_open = {run.id for run in self.runs[-_OPEN_RUNS:]}
            self._sharded = {name: each for name, each in self._sharded.items() if name in still_open}
        self._names.last_read = None

    def _wanted_checkpoints(self) -> set[int]:
        """The start, the last few regular ones, and those around an open run that has shards."""
        total = len(self.runs)
        wanted = {0, *range(0, total + 1, _CHECKPOINT_EVERY)[-2:]}
        for count in range(max(total - _OPEN_RUNS - 1, 0), total):
            if len(self.runs[count].parts) > 1:
                wanted.update(range(max(count, total - _OPEN_RUNS), count + 2))
        return wanted

    def _add(self, run: Run, is_open: bool) -> None:
        state = self.state
        tally, suites = state.tally, state.suites
        tally.runs += 1
        keys: tuple[SuiteKey, ...] = ()
        outcome, green, microseconds = 0, GREEN, 0
        for (key, is_watched), verdict in self.verdicts(run, is_open):
            tally.passed += verdict.passed
            tally.failed += verdict.failed
            tally.skipped += verdict.skipped
            tally.flaky += verdict.flaky
            if is_watched:
                suite = suites.get(key) or suites.setdefault(key, Suite(run.started))
                outcome |= suite.add(verdict, run.id, run.started)
                green &= suite.outcome
                microseconds += verdict.microseconds
                keys += (key,)
        if not keys:
            return
        if state.last:
            suites[state.last[0]].followed_by = keys
        state.last = keys
        for key in suites[keys[0]].followed_by or keys:
            if (expected := suites[key].outcome) & RED:
                outcome |= NEXT_RED | (NEXT_BROKEN if expected & BROKEN else 0)
        self.log.append(run.started.timestamp(), microseconds / 1e6, outcome & ~GREEN | green)
        state.logged += 1

    def verdicts(self, run: Run, is_open: bool) -> Iterable[tuple[tuple[SuiteKey, bool], SuiteVerdict]]:
        if len(run.parts) == 1:
            (part,) = run.parts.values()
            return ((suite_key(part.branch, part.suite, self.branches), judge_whole(part, self._names)),)
        sharded = self._sharded.get(run.id, {})
        if not sharded:
            for part in run.parts.values():
                self._add_part(sharded, part)
            if is_open and len(run.parts) >= _MANY_PARTS:
                self._sharded[run.id] = sharded
        return [(key, sharded[key].verdict()) for key in sorted(sharded)]

    def _add_part(self, sharded: _Sharded, part: TestRun) -> None:
        key = suite_key(part.branch, part.suite, self.branches)
        if key not in sharded:
            sharded[key] = ShardedSuite(self._names)
        sharded[key].add(part)
