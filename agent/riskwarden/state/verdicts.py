"""What a test run says, once its shards and attempts are put together."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.state.red_tests import Lane, Mark, RedTests, RunVerdict
from riskwarden_schemas.events import TestRun

# Starts the name that is made up for a shard that gave none.
UNNAMED_SHARD = "unnamed:"
_TRUNKS = ("", "main", "master")
_NOTHING: frozenset[str] = frozenset()


class Tally(Struct, gc=False):
    """Running totals. Cases are counted on every branch, and the rest on watched branches alone."""

    runs: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0
    watched_runs: int = 0
    flaky_runs: int = 0
    failures: int = 0
    seconds: float = 0.0


def fold_run(
    before: Tally, red: RedTests, parts: Collection[TestRun], branches: tuple[str, ...]
) -> tuple[Tally, tuple[Mark, ...]]:
    """The totals after one more run, and what it flipped in `red`. `parts` are its shards and attempts."""
    tally = replace(before)
    tally.runs += 1
    if len(parts) == 1 and not red:
        (part,) = parts
        if not (part.failed or part.flaky):  # Most runs are green after green.
            tally.passed += len(part.passed_names or ()) if part.passed is None else part.passed
            tally.skipped += part.skipped or 0
            if _lane_of(part.branch, part.suite, part.shard, branches)[1]:
                tally.watched_runs += 1
                tally.seconds += part.seconds
            return tally, ()
    watched: dict[Lane, RunVerdict] = {}
    for (lane, is_watched), attempts in _by_lane(parts, branches):
        verdict = _judge_attempt(attempts[0])
        for attempt in attempts[1:]:
            verdict = _after_retry(verdict, _judge_attempt(attempt))
        tally.passed += verdict.passed
        tally.failed += len(verdict.failed)
        tally.skipped += verdict.skipped
        tally.flaky += len(verdict.flaky)
        if is_watched:
            watched[lane] = verdict
            for attempt in attempts:
                tally.seconds += attempt.seconds
    if not watched:
        return tally, ()
    turned_red, flipped = red.apply(watched)
    tally.watched_runs += 1
    tally.flaky_runs += tally.flaky > before.flaky and any(each.flaky for each in watched.values())
    tally.failures += turned_red
    return tally, flipped


def shard_name(shard: str | int | None) -> str:
    return "" if shard is None else str(shard)


def _by_lane(
    parts: Collection[TestRun], branches: tuple[str, ...]
) -> list[tuple[tuple[Lane, bool], list[TestRun]]]:
    """Each lane's attempts in their order. Lanes are sorted too, as a sum of floats depends on its order."""
    lanes: dict[tuple[Lane, bool], list[TestRun]] = {}
    for part in sorted(parts, key=_attempt_order):
        key = _lane_of(part.branch, part.suite, part.shard, branches)
        if key not in lanes and key[0][2].startswith(UNNAMED_SHARD):
            for (lane, _), attempts in sorted(lanes.items()):
                if lane[:2] == key[0][:2] and _attempt_order(attempts[-1])[0] < _attempt_order(part)[0]:
                    part = _hand_back(part, attempts)
        lanes.setdefault(key, []).append(part)
    return sorted(lanes.items())


def _attempt_order(part: TestRun) -> tuple[int, str]:
    return -1 if part.attempt is None else part.attempt, shard_name(part.shard)


def _hand_back(retry: TestRun, attempts: list[TestRun]) -> TestRun:
    """Adds to a lane's attempts what a retry ran of their tests, if it reran a failure. Returns the rest."""
    if _tests_of(retry).isdisjoint(name for each in attempts for name in each.failed):
        return retry
    theirs = set[str]().union(*map(_tests_of, attempts))
    attempts.append(replace(_restricted(retry, theirs), seconds=0.0, skipped=0))
    return _restricted(retry, _tests_of(retry) - theirs)


def _tests_of(part: TestRun) -> set[str]:
    return {*part.failed, *(part.flaky or ()), *(part.passed_names or ())}


def _restricted(part: TestRun, tests: set[str]) -> TestRun:
    failed, flaky, passed = (
        tuple(filter(tests.__contains__, names or ()))
        for names in (part.failed, part.flaky, part.passed_names)
    )
    return replace(part, failed=failed, flaky=flaky, passed_names=passed, passed=len(passed))


@lru_cache(maxsize=1024)
def _lane_of(
    branch: str | None, suite: str | None, shard: str | int | None, patterns: tuple[str, ...]
) -> tuple[Lane, bool]:
    """The lane, with the trunk's usual names as one, and whether it is watched."""
    name = (branch or "").removeprefix("refs/heads/")
    is_watched = not name or any(fnmatchcase(name, pattern) for pattern in patterns)
    return ("" if is_watched and name in _TRUNKS else name, suite or "", shard_name(shard)), is_watched


def _judge_attempt(attempt: TestRun) -> RunVerdict:
    names = attempt.passed_names
    if not names and attempt.passed:
        names = None
    failed = frozenset(attempt.failed) if attempt.failed else _NOTHING
    flaky = frozenset(attempt.flaky) if attempt.flaky else _NOTHING
    passed = len(names or ()) if attempt.passed is None else attempt.passed
    if names and (failed or flaky):
        # A test that is listed as passed too has passed on a retry, and is counted as flaky alone.
        retried = (failed | flaky).intersection(names)
        flaky |= retried
        passed = min(passed, len(names) - len(retried)) if passed <= len(names) else passed
    return RunVerdict(passed, attempt.skipped or 0, failed - flaky if flaky else failed, flaky, names)


def _after_retry(first: RunVerdict, retry: RunVerdict) -> RunVerdict:
    """A retry may run all the cases again or only some, and each case still counts once."""
    recovered = first.failed - retry.failed
    if retry.named_passes is not None:
        recovered = recovered.intersection([*retry.named_passes, *retry.flaky])
    failed = (first.failed - recovered) | retry.failed
    flaky = (first.flaky | retry.flaky | recovered) - failed
    executed = [each.passed + len(each.failed) + len(each.flaky) for each in (first, retry)]
    cases = max(executed[0] + first.skipped, executed[1] + retry.skipped)
    passed = max(*executed, len(failed) + len(flaky)) - len(failed) - len(flaky)
    names = None
    if first.named_passes is not None and retry.named_passes is not None:
        names = {*first.named_passes, *retry.named_passes} - failed - flaky
        passed = max(passed, len(names))
    return RunVerdict(passed, max(0, cases - passed - len(failed) - len(flaky)), failed, flaky, names)
