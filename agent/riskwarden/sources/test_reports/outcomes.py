"""The cases of a test report, whatever its format, and the run that they make."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import islice

from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.values import MAX_AMOUNT
from riskwarden.state.verdicts import UNNAMED_SHARD
from riskwarden_schemas.events import TestRun

# Tools without a clock write 1970 or year 1.
_EARLIEST_YEAR = 1990


@dataclass
class RunReport:
    """Each case is in exactly one of the four. Two cases may share a name."""

    fingerprint: str
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    seconds: float = 0.0
    time: datetime | None = None
    run: str | None = None
    shard: str | None = None
    branch: str | None = None


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:24]


def run_events(reports: list[RunReport], options: ReadOptions) -> list[TestRun]:
    """Given a run's id, the reports are the files of one shard. Otherwise each is a run of its own."""
    distinct = list({report.fingerprint: report for report in reversed(reports)}.values())[::-1]
    if options.run and distinct:
        return [_run_event(distinct, options, options.now)]
    # Undated reports keep the order in which they were given.
    return [
        _run_event([report], options, options.now - timedelta(microseconds=len(distinct) - place))
        for place, report in enumerate(distinct, 1)
    ]


def _run_event(reports: list[RunReport], options: ReadOptions, arrival: datetime) -> TestRun:
    first = reports[0]
    passed = [name for report in reports for name in report.passed]
    failed = [name for report in reports for name in report.failed]
    flaky = [name for report in reports for name in report.flaky]
    skipped = [name for report in reports for name in report.skipped]
    named = iter(_numbered([*failed, *flaky, *passed]))
    run, shard = options.run or first.run, options.shard or first.shard
    if run and not shard:
        # Shards hold different tests, so one that does not name itself still replaces no other.
        shard = UNNAMED_SHARD + digest("\n".join(sorted({*passed, *failed, *flaky, *skipped})).encode())
    times = [report.time for report in reports if report.time and report.time.year >= _EARLIEST_YEAR]
    return TestRun(
        options.project or DEFAULT_PROJECT,
        # A time without a zone may seem to lie ahead.
        min([*times, arrival]),
        # Content stands in for a missing id, so that a second upload is the same run.
        run or f"report:{first.fingerprint}",
        seconds=min(sum(report.seconds for report in reports), MAX_AMOUNT),
        failed=tuple(sorted(islice(named, len(failed)))),
        flaky=tuple(sorted(islice(named, len(flaky)))),
        passed_names=tuple(sorted(named)),
        passed=len(passed),
        skipped=len(skipped),
        suite=options.suite or None,
        shard=shard or None,
        attempt=options.attempt,
        branch=(options.branch or first.branch or "").removeprefix("refs/heads/") or None,
    )


def _numbered(names: list[str]) -> list[str]:
    """Cases that share a name become `name`, `name #2` and so on, so that each still counts."""
    taken = dict.fromkeys(names, 0)
    if len(taken) == len(names):
        return names
    distinct = []
    for name in names:
        taken[name] += 1
        while taken[name] > 1 and f"{name} #{taken[name]}" in taken:
            taken[name] += 1
        distinct.append(name if taken[name] == 1 else f"{name} #{taken[name]}")
    return distinct
