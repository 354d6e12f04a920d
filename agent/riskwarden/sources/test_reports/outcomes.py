"""The cases of a test report, whatever its format, and the run that they make."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from hashlib import sha256
from itertools import chain, islice
from typing import Literal

from riskwarden.errors import InputError
from riskwarden.sources.options import DEFAULT_PROJECT, ReadOptions
from riskwarden.sources.values import MAX_AMOUNT, MAX_TITLE_LENGTH, amount, parse_time
from riskwarden.state.stand_ins import STAND_IN, UNNAMED_SHARD
from riskwarden_schemas.events import TestRun

# Tools without a clock write 1970 or year 1.
_EARLIEST_YEAR = 1990

Outcome = Literal["passed", "failed", "flaky", "skipped"]


class CutShortError(InputError):
    """The runner did not finish writing its report."""


@dataclass
class RunReport:
    """Each case has exactly one outcome. Two cases may share a name."""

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
    commit: str | None = None
    url: str | None = None
    # In order, and each once, however often the runner repeats it.
    stand_ins: dict[str, None] = field(default_factory=dict)

    def add(self, name: str, outcome: Outcome) -> None:
        getattr(self, outcome).append(name[:MAX_TITLE_LENGTH])

    def add_stand_in(self, scope: str) -> None:
        self.stand_ins[scope.strip(" .")[: MAX_TITLE_LENGTH - len(STAND_IN)] + STAND_IN] = None

    def started(self, value: str | float | None, zone: tzinfo) -> None:
        """The first real time dates the report. A bad one must not lose the results."""
        if value and self.time is None:
            with suppress(InputError):
                time = parse_time(value, zone)
                self.time = time if time.year >= _EARLIEST_YEAR else None


def seconds_between(start: str | float | None, stop: str | float | None) -> float | None:
    with suppress(InputError):
        if start and stop:
            return amount((parse_time(stop) - parse_time(start)).total_seconds())
    return None


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:24]


def run_events(reports: list[RunReport], options: ReadOptions) -> list[TestRun]:
    """Given a run's id, the reports are the files of one shard. Otherwise each is a run of its own."""
    distinct = list({report.fingerprint: report for report in reversed(reports)}.values())[::-1]
    has_failure = any(report.failed or report.stand_ins for report in distinct)
    if options.job_status == "cancelled" and not has_failure:
        return []
    # A runner may crash before it writes, and jest leaves out the files that it could not load.
    if options.job_status == "failed" and not has_failure:
        distinct = distinct or [RunReport(digest(options.now.isoformat().encode()))]
        distinct[-1].add_stand_in("CI job")
    if options.run and distinct:
        return [_run_event(distinct, options, options.now)]
    # Undated reports keep the order in which they were given.
    return [
        _run_event([report], options, options.now - timedelta(microseconds=len(distinct) - place))
        for place, report in enumerate(distinct, 1)
    ]


def _run_event(reports: list[RunReport], options: ReadOptions, arrival: datetime) -> TestRun:
    first = reports[0]
    passed = [*chain.from_iterable(report.passed for report in reports)]
    failed = [name for report in reports for name in report.failed]
    failed += {name: None for report in reports for name in report.stand_ins}
    flaky = [name for report in reports for name in report.flaky]
    skipped = [name for report in reports for name in report.skipped]
    named = iter(_numbered([*failed, *flaky, *passed]))
    run, shard = options.run or first.run, options.shard or first.shard
    if run and not shard:
        # Shards hold different tests, so one that does not name itself still replaces no other.
        shard = UNNAMED_SHARD + digest("\n".join(sorted({*passed, *failed, *flaky, *skipped})).encode())
    times = [report.time for report in reports if report.time]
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
        commit=options.commit or first.commit,
        url=options.url or first.url,
    )


def _numbered(names: list[str]) -> list[str]:
    """Cases that share a name become `name`, `name #2` and so on, so that each still counts."""
    if len(set(names)) == len(names):
        return names
    taken = dict.fromkeys(names, 0)
    distinct = []
    for name in names:
        taken[name] += 1
        while taken[name] > 1 and f"{name} #{taken[name]}" in taken:
            taken[name] += 1
        distinct.append(name if taken[name] == 1 else f"{name} #{taken[name]}")
    return distinct
