"""A project's test runs, in the order in which they were first seen to start."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from glob import escape
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.state.aged_ids import AgedIds
from riskwarden.state.aged_runs import AgedRuns, RunsSummary
from riskwarden.state.passed_names import KnownNames, PackedRun, PassedNames
from riskwarden.state.run_fold import Checkpoint, Run, RunFold, Tally, rank_of
from riskwarden.state.run_log import NEW_FAILURE, RunLog, marking
from riskwarden.state.suites import Suite
from riskwarden.state.verdicts import SuiteKey, branch_name, counted_once, line_of, shard_name, suite_key
from riskwarden.state.versions import supersedes, time_of
from riskwarden_schemas.events import TestRun

RunRecord = PackedRun | KnownNames | AgedRuns | RunsSummary


class RunHistory(Struct):
    """What the runs come to, for one set of watched branches. It is valid until the next event."""

    tally: Tally
    suites: dict[SuiteKey, Suite]
    log: RunLog
    unlogged_failures: int = 0

    @property
    def failures(self) -> int:
        return self.unlogged_failures + self.log.outcomes.translate(_IS_FAILURE).count(1)


_IS_FAILURE = marking(NEW_FAILURE)


class Runs:
    __slots__ = ("_aged", "_aged_ids", "_backfill", "_fold", "_names", "_runs", "_touched", "revision")

    def __init__(self) -> None:
        self.revision = 0
        self._runs: dict[str, Run] = {}
        self._names = PassedNames()
        self._aged: AgedRuns | None = None
        self._aged_ids = AgedIds()
        # The rest is derived. Runs that came after later ones had aged are folded apart.
        self._fold: RunFold | None = None
        self._backfill: RunFold | None = None
        self._touched: dict[str, Run] = {}

    def add(self, part: TestRun) -> TestRun | None:
        """Returns the record to store, unless nothing changed."""
        if type(part) is PackedRun and part.new_names:
            self._names.learn(part.new_names)
        elif part.passed_names:
            part = counted_once(part)
        run = self._runs.get(part.id)
        if run is None:
            if part.id in self._aged_ids:
                return None
            run = self._runs[part.id] = Run(part.id, part.time, part.time, {})
        identity = part.suite, shard_name(part.shard), part.attempt
        known = run.parts.get(identity)
        if known is None or self._supersedes(part, known):
            stored = part = self._names.pack(part) if part.passed_names else part
            if type(part) is PackedRun and part.new_names:
                part = replace(part, new_names=None)
            run.parts[identity] = part
            if self._fold:
                self._fold.note_part(part, known)
        elif part.time < run.started:
            stored = replace(known, time=part.time)
        else:
            return None
        if stored.time < run.started:
            run.started = stored.time
        self._touched[run.id] = run
        self.revision += 1
        return stored

    def restore(self, record: KnownNames | AgedRuns | RunsSummary) -> bool:
        """Takes the records that `records` yields first."""
        if isinstance(record, KnownNames):
            self._names.learn(record.names)
            return True
        aged = record.converted() if isinstance(record, RunsSummary) else record
        self._aged, self._aged_ids = replace(aged, ids=[]), AgedIds(aged.ids)
        self._runs = {name: run for name, run in self._runs.items() if name not in self._aged_ids}
        self._fold = None
        self.revision += 1
        return True

    def history(self, branches: tuple[str, ...]) -> RunHistory:
        """The totals of all runs, and the suites and outcomes on the branches that match these patterns."""
        fold, backfill = self._folded(branches), self._backfill
        unlogged = self._aged.unlogged_failures if self._aged else 0
        if backfill is None:
            return RunHistory(fold.state.tally, fold.state.suites, fold.log, unlogged)
        tally, suites = backfill.state.tally + fold.state.tally, backfill.state.suites | fold.state.suites
        return RunHistory(tally, suites, fold.log.merged(backfill.log), unlogged)

    def history_of(self, branch: str, branches: tuple[str, ...], ending: Sequence[Run] = ()) -> RunHistory:
        """Of one branch. An unwatched one has only the runs that have not aged.

        Given `ending`, it is of those runs and of the ones before them all, so no later code speaks for them.
        """
        fold = self._folded(branches)
        if is_watched := suite_key(branch, None, branches)[1]:
            if not ending or fold.runs[-len(ending) :] == sorted(ending, key=rank_of):
                return self.history(branches)
            runs = fold.runs
        else:
            runs = [run for run in self._runs.values() if branch in _branches_of([run])]
        if ending:
            first = min(map(rank_of, ending))
            runs = [*(run for run in runs if rank_of(run) < first), *ending]
        fold = self._new_fold(branches) if is_watched else RunFold((escape(branch),), self._names)
        fold.update({run.id: run for run in runs})
        return RunHistory(fold.state.tally, fold.state.suites, fold.log)

    def has(self, run: str | None = None, commit: str | None = None, branch: str | None = None) -> bool:
        return self.find(run, commit, branch) is not None

    def find(
        self, run: str | None, commit: str | None, branch: str | None, watched: tuple[str, ...] = ()
    ) -> tuple[str, list[Run]] | None:
        """A branch and its runs that fit all that is given. Of several it is a watched one, or the latest."""
        runs = self._runs.values() if run is None else [self._runs[run]] if run in self._runs else []
        fitting = {
            (each.started, each.id, branch_name(part.branch) or "main")
            for each in runs
            for part in each.parts.values()
            if commit is None or _same_commit(commit, part.commit or "")
        }
        if branch is None and fitting:
            branch = max(fitting, key=lambda each: (suite_key(each[2], None, watched)[1], each))[2]
        names = {name for _, name, on in fitting if line_of(on) == line_of(branch)}
        return (branch_name(branch) or "main", [self._runs[name] for name in names]) if names else None

    def is_red(self, run: str, branches: tuple[str, ...]) -> bool:
        verdicts = self._folded(branches).verdicts(self._runs[run], is_open=False)
        return any(verdict.failed for (_, is_watched), verdict in verdicts if is_watched)

    def branches(self) -> set[str]:
        return _branches_of(self._runs.values())

    def age(self, cutoff: datetime, branches: tuple[str, ...]) -> None:
        def is_old(run: Run) -> bool:
            return all(part.time < cutoff for part in run.parts.values())

        fold, backfill = self._folded(branches), self._backfill
        if backfill and not all(map(is_old, backfill.runs)):
            return
        in_order = list(takewhile(is_old, fold.runs))
        old = in_order + (backfill.runs if backfill else [])
        if not old:
            return
        settled = self._new_fold(branches, in_order)
        state, log = settled.state, settled.log
        if backfill:
            state.tally += backfill.state.tally
            state.suites, log = backfill.state.suites | state.suites, log.merged(backfill.log)
        latest = max((part for run in old for part in run.parts.values()), key=time_of)
        before = self._aged
        self._aged = AgedRuns(
            latest.project,
            max(latest.time, before.time) if before else latest.time,
            ids=[],
            started=in_order[-1].started if in_order or not before else before.started,
            tally=state.tally,
            suites=[(key, suite.copy()) for key, suite in state.suites.items()],
            last=state.last,
            log=log.stored(),
            unlogged_failures=before.unlogged_failures if before else 0,
        )
        self._aged_ids.add(run.id for run in old)
        self._runs = {run.id: run for run in fold.runs[len(in_order) :]}
        self._names.keep_only(self._packed())
        self._fold = None

    def records(self) -> Iterator[RunRecord | TestRun]:
        if self._aged:
            yield replace(self._aged, ids=list(self._aged_ids.digests))
        if self._names.by_number and (latest := max(self._packed(), key=time_of, default=None)):
            yield KnownNames(latest.project, latest.time, self._names.by_number)
        for run in self._runs.values():
            earliest = min(run.parts.values(), key=time_of)
            yield from run.parts.values()
            if run.started < earliest.time:
                yield replace(earliest, time=run.started)

    def _packed(self) -> Iterator[PackedRun]:
        return (part for run in self._runs.values() for part in run.parts.values() if type(part) is PackedRun)

    def _supersedes(self, new: TestRun, old: TestRun) -> bool:
        if new.time != old.time:
            return new.time > old.time
        later = supersedes(self._names.unpack(new), self._names.unpack(old))
        self._names.last_read = None
        return later

    def _folded(self, branches: tuple[str, ...]) -> RunFold:
        touched, self._touched = self._touched, {}
        fold, self._fold = self._fold, None  # A fold that fails halfway is not used again.
        aged = self._aged
        if fold is None or fold.branches != branches or (aged and _before(aged, touched.values())):
            early = _before(aged, self._runs.values()) if aged else {}
            self._backfill = RunFold(branches, self._names) if early else None
            if self._backfill:
                self._backfill.update(early)
            fold = self._new_fold(branches, (run for run in self._runs.values() if run.id not in early))
        else:
            fold.update(touched)
        self._fold = fold
        return fold

    def _new_fold(self, branches: tuple[str, ...], runs: Iterable[Run] = ()) -> RunFold:
        if aged := self._aged:
            start = Checkpoint(aged.tally, dict(aged.suites), aged.last, len(aged.log.outcomes))
            fold = RunFold(branches, self._names, start, RunLog(aged.log))
        else:
            fold = RunFold(branches, self._names)
        fold.update({run.id: run for run in runs})
        return fold


def _before(aged: AgedRuns, runs: Iterable[Run]) -> dict[str, Run]:
    return {run.id: run for run in runs if run.started < aged.started}


def _branches_of(runs: Iterable[Run]) -> set[str]:
    return set(map(branch_name, {part.branch for run in runs for part in run.parts.values()}))


def _same_commit(one: str, other: str) -> bool:
    """A hash may be shortened to seven digits."""
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    return longer.startswith(shorter) if len(shorter) >= 7 else shorter == longer
