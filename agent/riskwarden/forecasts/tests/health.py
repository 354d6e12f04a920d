"""Turns the suites' states into a project's test health."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from weakref import WeakKeyDictionary

from riskwarden.forecasts.tests.listing import NamedTests, shown_branch
from riskwarden.forecasts.tests.next_run import chances_of_red, of_one_suite
from riskwarden.forecasts.tests.ownership import TestRules, expiry
from riskwarden.state.project import Project
from riskwarden.state.run_fold import Run
from riskwarden.state.runs import RunHistory
from riskwarden.state.suites import Suite
from riskwarden.state.verdicts import SuiteKey, branch_name, line_of, suite_key
from riskwarden_schemas.config import Config
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.findings import DataFinding
from riskwarden_schemas.status.tests import SILENT_AFTER, SuiteHealth, TestHealth, TestState

NAMES_IN_STATUS = 20
# A suite or branch that stopped this long before the latest run is over, and is no longer judged.
_OVER_AFTER = timedelta(days=30)
_MAIN_LINES = ("", "trunk", "develop")
_WORST_FIRST: tuple[TestState, ...] = ("red", "unknown", "green")
_MOST_SUITES = 20
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

# What still needs its `next_run_red`, and the outcomes to forecast it from.
_Asked = list[tuple[TestHealth | SuiteHealth, bytes]]


class _Scope(NamedTuple):
    branch: str | None = None
    suite: str | None = None
    ending: Sequence[Run] = ()


class _HealthMemo(NamedTuple):
    revision: int
    # It holds for any moment after `since`, up to `until`.
    since: datetime
    until: datetime
    health: TestHealth
    findings: list[DataFinding]

    def holds(self, project: Project, now: datetime) -> bool:
        return self.revision == project.runs.revision and self.since < now <= self.until


class TestHealthJudge:
    __test__ = False

    def __init__(self, config: Config) -> None:
        self._branches, self._settings = config.reliability.branches, config.tests
        self._memos: WeakKeyDictionary[Project, _HealthMemo] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        tested = [pair for pair in zip(projects, statuses, strict=True) if pair[0].runs.revision]
        fresh: dict[Project, _HealthMemo] = {}
        asked: _Asked = []
        for project, status in tested:
            memo = self._memos.get(project)
            if not (memo and memo.holds(project, status.time)):
                fresh[project] = self._judge(project, status.time, _Scope(), NAMES_IN_STATUS, asked)
        _answer(asked)
        self._memos.update(fresh)
        for project, status in tested:
            memo = self._memos[project]
            status.test_health = memo.health
            status.data_findings += memo.findings
            if memo.health.last_run:  # So that another branch's runs do not hide silence on the main line.
                status.last_event["tests"] = memo.health.last_run

    def health(
        self,
        project: Project,
        now: datetime,
        branch: str | None = None,
        suite: str | None = None,
        most: int = NAMES_IN_STATUS,
        *,
        run: str | None = None,
        commit: str | None = None,
    ) -> TestHealth:
        """Of one branch, watched or not, or else of all watched ones. Each list has at most `most` names.

        With `run` or `commit`, it is their branch as their own runs left it.
        """
        scope = _Scope(branch_name(branch) or None, suite)
        if run or commit:
            if not (found := project.runs.find(run or None, commit or None, scope.branch, self._branches)):
                what = f"run {run}" if run else "run"
                what += f" of commit {commit}" if commit else ""
                return TestHealth(state="unknown", note=f"No test {what} has arrived")
            scope = _Scope(found[0], suite, found[1])
        asked: _Asked = []
        memo = self._judge(project, project.moment(now), scope, most, asked)
        _answer(asked)
        return memo.health

    def _judge(self, project: Project, now: datetime, scope: _Scope, most: int, asked: _Asked) -> _HealthMemo:
        history, suites = self._select(project, scope)
        if not suites:
            health = TestHealth(state="unknown", note=self._why_no_runs(project, history, *scope[:2]))
            advice = f"{health.note}. Add the main one to `reliability.branches`."
            findings = [DataFinding("unwatched-branch", advice)] if project.runs.branches() else []
            return _HealthMemo(project.runs.revision, _EARLIEST, _LATEST, health, findings)
        rules = TestRules(self._settings, project.name)
        tests = NamedTests(rules, now)
        leading = max(suites, key=lambda key: (key[0] in _MAIN_LINES, suites[key].time, key))
        latest = max(suite.time for suite in suites.values())
        changes = [expiry(each) for each in rules.quarantine]
        rows: list[SuiteHealth] = []
        judged: list[SuiteHealth] = []
        for key, suite in sorted(suites.items()):
            if latest - suite.time > _OVER_AFTER and key != leading:
                continue
            stale_from = suite.time + (
                SILENT_AFTER if key == leading and not scope.suite else _patience(suite)
            )
            changes.append(stale_from)
            rows.append(row := _suite_health(key, suite, tests.add(key, suite), now > stale_from))
            asked.append((row, of_one_suite(suite.outcomes)))
            # A branch beside the leading one runs only when it changes, so its silence says nothing.
            if not row.stale or row.state == "red" or key[0] == leading[0]:
                judged.append(row)
        judged.sort(key=_urgency)
        health = TestHealth(
            state=judged[0].state,
            note=next((row.note for row in judged if row.note), None),
            stale=any(row.stale for row in judged),
            last_run=suites[leading].time.astimezone(UTC),
            runs=sum(suite.runs for suite in suites.values()),
            red_since=min((row.red_since for row in judged if row.red_since), default=None),
            suites=sorted(rows, key=_urgency)[: max(most, _MOST_SUITES)],
        )
        if scope == _Scope() or len(suites) == len(history.suites):
            health.runs = len(history.log.outcomes)
            asked.append((health, history.log.recent()))
        elif len(suites) == 1:
            asked.append((health, asked[-1][1]))
        tests.fill(health, most)
        since = max((each for each in changes if each < now), default=_EARLIEST)
        until = min((each for each in changes if each >= now), default=_LATEST)
        return _HealthMemo(project.runs.revision, since, until, health, tests.findings())

    def _select(self, project: Project, scope: _Scope) -> tuple[RunHistory, dict[SuiteKey, Suite]]:
        branch, name, ending = scope
        runs, wanted = project.runs, line_of(branch)
        history = runs.history_of(branch, self._branches, ending) if branch else runs.history(self._branches)
        return history, {
            key: suite
            for key, suite in history.suites.items()
            if name in (None, key[1])
            # Aged runs may have left a suite on a branch that is watched no more.
            and (key[0] == wanted if branch else suite_key(key[0], None, self._branches)[1])
        }

    def _why_no_runs(
        self, project: Project, history: RunHistory, branch: str | None, name: str | None
    ) -> str:
        branches = {each or "main" for each in project.runs.branches()}
        if name is not None and history.suites:
            known = _some({key[1] or "(unnamed)" for key in history.suites})
            where = f" on {branch}" if branch else ""
            return f"No run of the suite {name!r} has arrived{where}, only of {known}"
        if not branches:
            return "No recent test run has arrived"
        where = f"on {branch}" if branch else f"on a watched branch ({_some(set(self._branches))})"
        return f"No test run has arrived {where}, only on {_some(branches)}"


def _answer(asked: _Asked) -> None:
    chances = chances_of_red(outcomes for _, outcomes in asked)
    for health, outcomes in asked:
        health.next_run_red = chances.get(outcomes)


def _patience(suite: Suite) -> timedelta:
    """A weekly suite beside quicker ones is not late after five days."""
    gap = suite.time - (suite.previous_time or suite.time)
    return max(SILENT_AFTER, min(1.5 * gap, _OVER_AFTER))


def _urgency(row: SuiteHealth) -> int:
    return _WORST_FIRST.index(row.state)


def _some(names: set[str]) -> str:
    shown = sorted(names)[:5]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")


def _suite_health(key: SuiteKey, suite: Suite, red_since: datetime | None, stale: bool) -> SuiteHealth:
    where = f"{f'of {key[1]} ' if key[1] else ''}on {shown_branch(suite)}"
    note = None
    if stale:
        note = f"There has been no test run {where} since {suite.time.astimezone(UTC):%Y-%m-%d}"
    elif suite.doubt == "empty":
        note = f"The last run {where} executed no test"
    elif suite.doubt == "shrunken":
        note = f"The last run {where} executed {suite.executed:,} of the usual {suite.usual_size():,} tests"
    elif suite.doubt:
        note = f"Not every shard of the last run {where} has reported"
    return SuiteHealth(
        branch=shown_branch(suite),
        suite=key[1] or None,
        state="red" if red_since else "unknown" if note else "green",
        note=note,
        stale=stale,
        last_run=suite.time.astimezone(UTC),
        run=suite.run,
        commit=suite.commit or None,
        red_since=red_since,
    )
