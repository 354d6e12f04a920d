"""One suite on one branch: which of its tests are red or flaky, and whether its last run was a whole one."""

from bisect import bisect
from collections.abc import Collection
from datetime import datetime, timedelta
from math import ceil, log
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.state.run_log import BROKEN, FLAKY, GREEN, NEW_FAILURE, RED, REMEMBERED_OUTCOMES
from riskwarden.state.stand_ins import STAND_IN, UNNAMED_SHARD
from riskwarden.state.verdicts import SuiteKey, SuiteVerdict
from riskwarden_schemas.status.tests import FlakeEvidence

# Rates are of this many runs, and a test is flaky until it has been clean for as many.
RECENT_RUNS = 50
# A suite that stays at under half its size for this long is taken to be that small now.
RESIZED_AFTER = timedelta(days=7)
_SIZES = 20
_SHRUNKEN_SIZES = 3
_SHARD_MEMORY = 2
_NEARLY_ALL = 0.9
# A failure that is gone after this many runs may have been a flake.
_BRIEF = 2
# A flaky test is broken once its own rate gives its streak less than this chance.
_UNLIKELY, _LONGEST_STREAK = 0.01, 8
_LIKELY_TO_LAST, _LASTING_WEIGHT = 0.65, 0.15
# Where failures seldom last, so many at once are more likely the machine's fault than the code's.
_OUTAGE = 20
_NEIGHBOURS = 8
# How many suites' worth of tests must run without a red one until it is gone, beside its neighbours or not.
_MISSED, _MISSED_ELSEWHERE = 3, 20

Doubt = Literal["empty", "shrunken", "shards missing"]


class RedTest(Struct, frozen=True, gc=False):
    """A test that failed in its last `streak` runs."""

    since: datetime
    run: str | None = None
    commit: str | None = None
    url: str | None = None
    streak: int = 1
    broken_at: int = 1
    known_flaky: bool = False
    shards: frozenset[str] = frozenset()
    # Some tests that passed beside it. A run that has them and lacks this one shows that it is gone.
    neighbours: tuple[str, ...] = ()
    last_commit: str = ""
    skipped: int = 0
    # At 1 it counts as deleted or renamed.
    absence: float = 0.0

    @property
    def broken(self) -> bool:
        return self.streak >= self.broken_at


class Flakes(Struct, frozen=True, gc=False):
    """The suite's runs, by number, in which a test failed briefly or needed a retry."""

    failed: tuple[int, ...] = ()
    retried: tuple[int, ...] = ()
    evidence: FlakeEvidence | None = None

    @property
    def last(self) -> int:
        return max(self.failed[-1:] + self.retried[-1:])


_NO_FLAKES = Flakes()


class Suite(Struct):
    # Of the last run.
    time: datetime
    run: str | None = None
    branch: str = ""
    commit: str = ""
    executed: int = 0
    doubt: Doubt | None = None
    outcome: int = 0
    previous_time: datetime | None = None
    runs: int = 0
    # The outcomes of the latest runs, as the run log has them.
    outcomes: bytes = b""
    red_since: datetime | None = None
    red: dict[str, RedTest] = {}
    flakes: dict[str, Flakes] = {}
    # The recent shares of failures that were still there after one run, and after two.
    lasting: tuple[float, float] = (0.8, 0.8)
    sizes: tuple[int, ...] = ()
    # While runs are shrunken: since when, the size before, and how many there were.
    shrinkage: tuple[datetime, int, int] | None = None
    shards: int = 0
    runs_short_of_shards: int = 0
    # The suites of the project's run that came next, last time.
    followed_by: tuple[SuiteKey, ...] = ()

    def copy(self) -> "Suite":
        oldest = self.runs - RECENT_RUNS
        flakes = {name: each for name, each in self.flakes.items() if each.last > oldest}
        return replace(self, red=dict(self.red), flakes=flakes)

    def usual_size(self) -> int:
        """The lower quartile, so that a suite which runs a selection each time is seldom doubted."""
        if self.shrinkage:
            return self.shrinkage[1]
        return sorted(self.sizes)[len(self.sizes) // 4] if self.sizes else 0

    def flakes_of(self, name: str) -> Flakes:
        known, oldest = self.flakes.get(name), self.runs - RECENT_RUNS
        if known is None or known.last <= oldest:
            return _NO_FLAKES
        failed, retried = known.failed, known.retried
        return replace(
            known, failed=failed[bisect(failed, oldest) :], retried=retried[bisect(retried, oldest) :]
        )

    def add(self, verdict: SuiteVerdict, run: str, time: datetime) -> int:
        """Takes the next run, and returns its outcome."""
        executed = verdict.passed + verdict.failed + verdict.flaky
        short = len(verdict.shards) < self.shards
        if short or self.doubt or executed < self.executed or not executed:
            self.doubt = self._doubt(verdict, executed, short, time)
        self.previous_time, self.time, self.run = self.time, time, run
        self.runs += 1
        self.outcome = RED if verdict.failed else 0 if self.doubt else GREEN
        if self.red or verdict.failed or verdict.flaky:
            self._judge_tests(verdict, executed, short)
        self.outcomes = self.outcomes[1 - REMEMBERED_OUTCOMES :] + self.outcome.to_bytes()
        self.branch, self.commit, self.executed = verdict.branch, verdict.commit, executed
        # Runs that stay shrunken must not become the usual size by their number alone.
        if verdict.sized and executed and (not self.shrinkage or self.shrinkage[2] <= _SHRUNKEN_SIZES):
            self.sizes = (*self.sizes[1 - _SIZES :], executed)
        if short and self.runs_short_of_shards < _SHARD_MEMORY:
            self.runs_short_of_shards += 1
        else:
            self.shards, self.runs_short_of_shards = len(verdict.shards), 0
        return self.outcome

    def _doubt(self, verdict: SuiteVerdict, executed: int, short: bool, time: datetime) -> Doubt | None:
        if not verdict.sized:
            self.shrinkage = None
            return "shards missing" if short else None
        if not executed:
            return "empty"
        usual = self.usual_size()
        if 2 * executed < usual:
            since, _, count = self.shrinkage or (time, 0, 0)
            if time - since < RESIZED_AFTER or verdict.skipped > executed:
                self.shrinkage = since, usual, count + 1
                return "shrunken"
            self.sizes, usual = (), executed
        self.shrinkage = None
        return "shards missing" if short and executed < _NEARLY_ALL * usual else None

    def _judge_tests(self, verdict: SuiteVerdict, executed: int, short: bool) -> None:
        # For tests that had failed once, and twice: whether they failed again.
        lasted: tuple[list[bool], list[bool]] = [], []
        absent = []
        for name, test in list(self.red.items()):
            failed = name in verdict.failures
            if not failed and not self._passed(name, test, verdict, short):
                absent.append(name)
                continue
            if test.streak <= len(lasted) and not test.known_flaky:
                lasted[test.streak - 1].append(failed)
            if not failed:
                self._recover(name, test, verdict.commit)
        for name in absent:
            test = self.red[name]
            absence = test.absence + self._absence(name, test, verdict, executed + len(absent), short)
            self.red[name] = replace(test, absence=absence)
            if absence > 1 - 1e-9:
                del self.red[name]
        self.lasting = _updated(self.lasting[0], lasted[0]), _updated(self.lasting[1], lasted[1])
        for name in verdict.flakes:
            self._note_flake(name, "retry", retried=[self.runs])
            self.outcome |= FLAKY
        neighbours: dict[str, tuple[str, ...]] = {}
        for name in verdict.failures:
            test = self._fail(name, verdict, executed, neighbours)
            if test.streak == (test.broken_at if test.known_flaky else 1):
                self.outcome |= NEW_FAILURE
            self.outcome |= BROKEN if test.broken else FLAKY if test.known_flaky else 0
        self.red_since = (self.red_since or self.time) if self.red else None

    def _passed(self, name: str, test: RedTest, verdict: SuiteVerdict, short: bool) -> bool:
        own = [verdict.shards[shard] for shard in test.shards if shard in verdict.shards]
        if short and len(own) < len(test.shards) and self.doubt:
            return False  # It may yet fail in its own shard, as on one runtime of several.
        if name in verdict.flakes or name in verdict.passes:
            return True
        whole = len(own) == len(test.shards) and self.doubt != "shrunken"
        return whole and all(each.passes is None for each in own)

    def _absence(self, name: str, test: RedTest, verdict: SuiteVerdict, accounted: int, short: bool) -> float:
        """How far a run that lacks a red test goes to show that the test is gone."""
        if name.endswith(STAND_IN):
            own = [verdict.shards.get(shard) for shard in test.shards]
            unnamed = all(not shard or shard.startswith(UNNAMED_SHARD) for shard in test.shards)
            if all(each and each.executed for each in own) or (unnamed and not (short or self.doubt)):
                return 1.0
        if self.doubt or any(each.endswith(STAND_IN) for each in verdict.failures):
            return 0.0
        if not verdict.sized:
            return 1 / _MISSED_ELSEWHERE
        met = sum(each in verdict.passes or each in verdict.failures for each in test.neighbours)
        share = min(1.0, accounted / max(self.sizes, default=1))
        if 4 * met < 3 * len(test.neighbours):
            return share / _MISSED_ELSEWHERE
        whole = accounted >= max(self.sizes[-5:], default=0) and not short and verdict.skipped <= test.skipped
        return 1.0 if whole else share / _MISSED

    def _recover(self, name: str, test: RedTest, commit: str) -> None:
        del self.red[name]
        failed = range(self.runs - min(test.streak, RECENT_RUNS), self.runs)
        if commit and commit == test.last_commit:
            self._note_flake(name, "same commit", failed=failed)
        elif not test.broken if test.known_flaky else test.streak <= _BRIEF:
            self._note_flake(name, "flipping" if self.flakes_of(name).failed else None, failed=failed)

    def _note_flake(
        self,
        name: str,
        evidence: FlakeEvidence | None,
        failed: Collection[int] = (),
        retried: Collection[int] = (),
    ) -> None:
        if not name.endswith(STAND_IN):
            known = self.flakes_of(name)
            self.flakes[name] = Flakes(
                (*sorted({*known.failed, *failed}),), (*known.retried, *retried), known.evidence or evidence
            )

    def _fail(
        self, name: str, verdict: SuiteVerdict, executed: int, neighbours: dict[str, tuple[str, ...]]
    ) -> RedTest:
        shards = frozenset(verdict.failures[name])
        if test := self.red.get(name):
            streak = test.streak + 1
        else:
            streak, shard = 1, min(shards)
            if shard not in neighbours:
                passes = sorted(verdict.shards[shard].passes or ())
                neighbours[shard] = tuple(passes[:: len(passes) // _NEIGHBOURS + 1])
            failed_before = self.flakes_of(name).failed
            if verdict.commit and verdict.commit == self.commit and self._ran_the_same(verdict, executed):
                self._note_flake(name, "same commit", failed=[self.runs])
            known_flaky = self.flakes_of(name).evidence is not None
            test = RedTest(
                since=self.time,
                run=self.run,
                commit=verdict.commit or None,
                url=verdict.shards[shard].part.url,
                broken_at=self._broken_at(name, len(failed_before) if known_flaky else None, verdict.failed),
                known_flaky=known_flaky,
                neighbours=neighbours[shard],
            )
        self.red[name] = test = replace(
            test,
            streak=streak,
            shards=shards,
            last_commit=verdict.commit,
            skipped=verdict.skipped,
            absence=0.0,
        )
        return test

    def _ran_the_same(self, verdict: SuiteVerdict, executed: int) -> bool:
        return not verdict.sized or (executed == self.executed and len(verdict.shards) == self.shards)

    def _broken_at(self, name: str, flaky_failures: int | None, failures: int) -> int:
        """The streak from which a test that has just turned red among `failures` is likely to stay so."""
        if flaky_failures is not None:
            rate = (flaky_failures + 1) / (min(self.runs, RECENT_RUNS) + 2)
            return min(max(ceil(log(_UNLIKELY) / log(rate)), _BRIEF + 1), _LONGEST_STREAK)
        once, twice = self.lasting
        if once >= _LIKELY_TO_LAST or name.endswith(STAND_IN):
            return 1
        return _BRIEF if twice >= _LIKELY_TO_LAST and failures < _OUTAGE else _BRIEF + 1


def _updated(share: float, seen: list[bool]) -> float:
    return share + _LASTING_WEIGHT * (sum(seen) / len(seen) - share) if seen else share
