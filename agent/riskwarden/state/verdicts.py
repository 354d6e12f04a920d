"""What a test run says of each suite, once its shards and attempts are put together."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache, reduce
from sys import intern
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.state.passed_names import PackedRun, PassedNames, Passes
from riskwarden.state.stand_ins import STAND_IN, UNNAMED_SHARD
from riskwarden_schemas.events import TestRun

T = TypeVar("T")
_TRUNKS = ("", "main", "master")
_NOTHING: frozenset[str] = frozenset()

# Branch and suite. The trunk's usual names are one branch, "".
SuiteKey = tuple[str, str]


class ShardVerdict(Struct, gc=False):
    """One attempt at a shard, or all of them. Each case is in one count."""

    passed: int
    skipped: int
    failed: frozenset[str]
    flaky: frozenset[str]
    # The tests that passed, or None if an attempt named none: then every test but `failed` did.
    passes: Collection[str] | None
    # Whether the report says how many tests ran.
    sized: bool
    microseconds: int
    part: TestRun

    @property
    def executed(self) -> int:
        return self.passed + len(self.failed) + len(self.flaky)


class SuiteVerdict(Struct, gc=False):
    """All the shards of one suite in one run."""

    shards: Mapping[str, ShardVerdict]
    passed: int
    skipped: int
    failed: int
    flaky: int
    sized: bool
    microseconds: int
    branch: str
    commit: str
    # By test, the shards where it failed.
    failures: Mapping[str, Collection[str]]
    flakes: Collection[str]
    passes: Container[str]


def shard_name(shard: str | int | None) -> str:
    return "" if shard is None else str(shard)


def branch_name(branch: str | None) -> str:
    return (branch or "").removeprefix("refs/heads/")


def line_of(branch: str | None) -> str:
    """The branch, with the trunk's usual names as one."""
    return "" if branch_name(branch) in _TRUNKS else branch_name(branch)


@lru_cache(maxsize=1024)
def suite_key(branch: str | None, suite: str | None, patterns: tuple[str, ...]) -> tuple[SuiteKey, bool]:
    """The key, and whether its branch is watched."""
    name = branch_name(branch)
    is_watched = not name or any(fnmatchcase(name, pattern) for pattern in patterns)
    return (line_of(name) if is_watched else name, suite or ""), is_watched


def counted_once(part: TestRun) -> TestRun:
    """Of a run that names its passes. A failure that is among them passed on a retry, and is flaky alone."""
    names = part.passed_names or ()
    passed = len(names) if part.passed is None else part.passed
    if not (part.failed or part.flaky):
        return replace(part, passed=passed)
    retried = {*part.failed, *(part.flaky or ())}.intersection(names)
    return replace(
        part,
        passed=min(passed, len(names) - len(retried)) if passed <= len(names) else passed,
        failed=tuple(map(intern, part.failed)),
        flaky=tuple(map(intern, sorted(retried.union(part.flaky or ())))),
    )


def judge_part(part: TestRun, names: PassedNames) -> ShardVerdict:
    failed = frozenset(part.failed) if part.failed else _NOTHING
    flaky = frozenset(part.flaky) if part.flaky else _NOTHING
    passes: Collection[str] | None = None
    sized = True
    if type(part) is PackedRun:
        passes = Passes(names, part)
    elif not part.passed:
        sized = part.passed is not None or part.passed_names is not None or bool(part.skipped)
        passes = _NOTHING if sized else None
    failed = failed - flaky if flaky else failed
    return ShardVerdict(
        part.passed or 0, part.skipped or 0, failed, flaky, passes, sized, round(part.seconds * 1e6), part
    )


def judge_whole(part: TestRun, names: PassedNames) -> SuiteVerdict:
    """Of a run that came in one part, as most do."""
    only, shard = judge_part(part, names), shard_name(part.shard)
    return SuiteVerdict(
        {shard: only},
        only.passed,
        only.skipped,
        len(only.failed),
        len(only.flaky),
        only.sized,
        only.microseconds,
        part.branch or "",
        part.commit or "",
        dict.fromkeys(only.failed, (shard,)) if only.failed else {},
        only.flaky,
        _NOTHING if only.passes is None else only.passes,
    )


class ShardedSuite:
    """Keeps running sums, so that one more part costs the same however many came before."""

    def __init__(self, names: PassedNames) -> None:
        self._names = names
        self._attempts: defaultdict[str, dict[int, ShardVerdict]] = defaultdict(dict)
        self._by_first_attempt: defaultdict[int, set[str]] = defaultdict(set)
        # By test, the shards where any attempt failed it.
        self._ever_failed: defaultdict[str, set[str]] = defaultdict(set)
        self._changed: set[str] = set()
        self._shards: dict[str, ShardVerdict] = {}
        self._sums = [0] * 6
        self._failures: dict[str, set[str]] = {}
        self._flakes, self._passes = Counter[str](), Counter[str]()
        self._origins = Counter[tuple[str, str]]()

    def add(self, part: TestRun) -> None:
        shard, verdict = shard_name(part.shard), judge_part(part, self._names)
        attempts = self._attempts[shard]
        if attempts:
            self._by_first_attempt[min(attempts)].remove(shard)
        attempts[-1 if part.attempt is None else part.attempt] = verdict
        self._by_first_attempt[min(attempts)].add(shard)
        for name in verdict.failed:
            self._ever_failed[STAND_IN if name.endswith(STAND_IN) else name].add(shard)
        self._changed.add(shard)

    def verdict(self) -> SuiteVerdict:
        traded = self._hand_back_retries()
        for shard in self._changed | traded.keys():
            if shard in self._shards:
                self._count(shard, self._shards[shard], -1)
            attempts = traded.get(shard) or self._attempts[shard].items()
            in_order = [verdict for _, verdict in sorted(attempts, key=lambda each: each[0])]
            self._shards[shard] = reduce(_after_retry, in_order)
            self._count(shard, self._shards[shard], 1)
        self._changed = set(traded)
        passed, skipped, failed, flaky, unsized, microseconds = self._sums
        commit, branch = max(self._origins)
        return SuiteVerdict(
            shards=self._shards,
            passed=passed,
            skipped=skipped,
            failed=failed,
            flaky=flaky,
            sized=not unsized,
            microseconds=microseconds,
            branch=branch,
            commit=commit,
            failures=self._failures,
            flakes=self._flakes,
            passes=self._passes,
        )

    def _count(self, shard: str, verdict: ShardVerdict, sign: int) -> None:
        counts = verdict.passed, verdict.skipped, len(verdict.failed), len(verdict.flaky)
        for index, count in enumerate((*counts, not verdict.sized, verdict.microseconds)):
            self._sums[index] += sign * count
        for name in verdict.failed:
            self._failures.setdefault(name, set()).symmetric_difference_update([shard])
            if not self._failures[name]:
                del self._failures[name]
        _recount(self._flakes, verdict.flaky, sign)
        _recount(self._passes, verdict.passes or (), sign)
        _recount(self._origins, [(verdict.part.commit or "", verdict.part.branch or "")], sign)

    def _hand_back_retries(self) -> dict[str, list[tuple[int, ShardVerdict]]]:
        """An unnamed retry of some tests looks like a new shard. It belongs to those whose failures it ran.

        Returns the attempts of the shards that this changes.
        """
        traded: dict[str, list[tuple[int, ShardVerdict]]] = {}
        later = sorted(attempt for attempt, shards in self._by_first_attempt.items() if shards)[1:]
        for attempt in later if self._ever_failed else ():
            for shard in sorted(self._by_first_attempt[attempt]):
                if not shard.startswith(UNNAMED_SHARD):
                    continue
                retry = self._attempts[shard][attempt]
                failed = self._ever_failed.keys() & {STAND_IN, *_tests_of(retry)}
                for owner in sorted(set[str]().union(*map(self._ever_failed.__getitem__, failed))):
                    attempts = traded.get(owner) or list(self._attempts[owner].items())
                    earlier = [verdict for number, verdict in attempts if number < attempt]
                    if earlier and (split := _split(retry, earlier)):
                        theirs, retry = split
                        traded[owner] = [*attempts, (attempt, theirs)]
                        traded[shard] = list((self._attempts[shard] | {attempt: retry}).items())
        return traded


def _recount(counts: Counter[T], keys: Collection[T], sign: int) -> None:
    if sign > 0:
        counts.update(keys)
        return
    for key in keys:
        counts[key] -= 1
        if not counts[key]:
            del counts[key]


def _tests_of(verdict: ShardVerdict) -> set[str]:
    return {*verdict.failed, *verdict.flaky, *(verdict.passes or ())}


def _split(retry: ShardVerdict, earlier: list[ShardVerdict]) -> tuple[ShardVerdict, ShardVerdict] | None:
    """What a retry ran of a shard's tests, and the rest. None unless it reran a failure of that shard."""
    failed, ran = set[str]().union(*(each.failed for each in earlier)), _tests_of(retry)
    stand_ins = {name for name in failed if name.endswith(STAND_IN)}
    theirs = set[str]().union(*map(_tests_of, earlier))
    if stand_ins and ran and theirs == stand_ins:  # The shard named no test, so any retry may be its own.
        theirs |= ran
    if ran.isdisjoint(theirs if stand_ins else failed):
        return None
    return replace(_restricted(retry, theirs), microseconds=0, skipped=0), _restricted(retry, ran - theirs)


def _restricted(verdict: ShardVerdict, tests: set[str]) -> ShardVerdict:
    passes = tests.intersection(verdict.passes or ())
    return replace(
        verdict, failed=verdict.failed & tests, flaky=verdict.flaky & tests, passes=passes, passed=len(passes)
    )


def _after_retry(first: ShardVerdict, retry: ShardVerdict) -> ShardVerdict:
    """A retry may run all the cases again or only some, and each case still counts once."""
    recovered = first.failed - retry.failed
    if retry.passes is not None:
        recovered = frozenset(
            name
            for name in recovered
            if name in retry.passes or name in retry.flaky or (retry.executed and name.endswith(STAND_IN))
        )
    failed = (first.failed - recovered) | retry.failed
    flaky = (first.flaky | retry.flaky | recovered) - failed
    cases = max(first.executed + first.skipped, retry.executed + retry.skipped)
    passed = max(first.executed, retry.executed, len(failed) + len(flaky)) - len(failed) - len(flaky)
    passes = None
    if first.passes is not None and retry.passes is not None:
        passes = {*first.passes, *retry.passes} - failed - flaky
        passed = max(passed, len(passes))
    skipped = max(0, cases - passed - len(failed) - len(flaky))
    microseconds = first.microseconds + retry.microseconds
    return ShardVerdict(
        passed, skipped, failed, flaky, passes, first.sized and retry.sized, microseconds, retry.part
    )
