"""Names the tests that need attention, the most pressing first."""

from datetime import UTC, datetime
from heapq import nsmallest
from typing import NamedTuple

from riskwarden.forecasts.tests.ownership import TestRules, expiry
from riskwarden.state.stand_ins import STAND_IN
from riskwarden.state.suites import RECENT_RUNS, RedTest, Suite
from riskwarden.state.verdicts import SuiteKey, branch_name
from riskwarden_schemas.status.findings import DataFinding
from riskwarden_schemas.status.tests import BrokenTest, FlakeEvidence, FlakyTest, TestHealth

_LONGEST_NAME = 300


class _Red(NamedTuple):
    quarantined: bool
    # Those that failed in the last run come before those that have not been run since.
    absence: float
    since: datetime
    name: str
    branch: str
    suite: str
    test: RedTest


class _Flaky(NamedTuple):
    negated_rate: float
    name: str
    branch: str
    suite: str
    evidence: FlakeEvidence


def shown_branch(suite: Suite) -> str:
    return branch_name(suite.branch) or "main"


class NamedTests:
    def __init__(self, rules: TestRules, now: datetime) -> None:
        self._rules, self._now = rules, now
        self._red: list[_Red] = []
        self._flaky: list[_Flaky] = []
        self._expired: set[str] = set()

    def add(self, key: SuiteKey, suite: Suite) -> datetime | None:
        """Returns since when the suite has been red, quarantined tests aside."""
        place = shown_branch(suite), key[1]
        red = [
            _Red(self._is_quarantined(name), test.absence, test.since, name, *place, test)
            for name, test in suite.red.items()
        ]
        self._red += red
        for name, known in suite.flakes.items():
            test = suite.red.get(name)
            if known.evidence and (flakes := suite.flakes_of(name)).evidence and not (test and test.broken):
                open_streak = range(suite.runs - test.streak + 1, suite.runs + 1) if test else ()
                rate = len({*flakes.failed, *flakes.retried, *open_streak}) / min(suite.runs, RECENT_RUNS)
                self._flaky.append(_Flaky(-round(rate, 4), name, *place, flakes.evidence))
        counted = [each.since for each in red if not each.quarantined]
        since = suite.red_since if len(counted) == len(red) else min(counted, default=None)
        return since and since.astimezone(UTC)

    def fill(self, health: TestHealth, most: int) -> None:
        if not (self._red or self._flaky):
            return
        broken = [each for each in self._red if each.test.broken]
        failing = [each for each in self._red if not each.test.broken]
        health.broken, health.failing = (
            [self._describe(each) for each in nsmallest(most, red, key=lambda each: each[:-1])]
            for red in (broken, failing)
        )
        health.broken_count, health.failing_count = (
            sum(not each.quarantined for each in red) for red in (broken, failing)
        )
        health.quarantined_count = len(self._red) - health.broken_count - health.failing_count
        health.flaky_count = len(self._flaky)
        health.flaky = [
            FlakyTest(
                name=_shortened(each.name),
                rate=-each.negated_rate,
                evidence=each.evidence,
                branch=each.branch,
                suite=each.suite or None,
                owner=self._rules.owner(each.name),
                quarantined=self._is_quarantined(each.name),
            )
            for each in nsmallest(most, self._flaky)
        ]

    def findings(self) -> list[DataFinding]:
        text = "The quarantine of {} is over, but it still fails. Fix it, or renew `tests.quarantine`."
        return [DataFinding("quarantine-expired", text.format(each)) for each in sorted(self._expired)[:3]]

    def _describe(self, red: _Red) -> BrokenTest:
        return BrokenTest(
            name=_shortened(red.name),
            since=red.since.astimezone(UTC),
            runs=red.test.streak,
            run=red.test.run,
            commit=red.test.commit,
            url=red.test.url,
            branch=red.branch,
            suite=red.suite or None,
            owner=self._rules.owner(red.name),
            quarantined=red.quarantined,
        )

    def _is_quarantined(self, name: str) -> bool:
        """A set-up error never is, because it hides the tests that did not run."""
        entry = None if name.endswith(STAND_IN) else self._rules.quarantine_of(name)
        if entry and self._now > expiry(entry):
            self._expired.add(_shortened(entry.tests))
            return False
        return entry is not None


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}\N{HORIZONTAL ELLIPSIS}{name[-half:]}"
