"""May we release? It fails if any check fails, and passes only if at least one was made and all pass."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from riskwarden.errors import InputError
from riskwarden.formatting import counted, day, duration, some_of
from riskwarden.signals.catalogue import SIGNALS
from riskwarden.signals.conditions import Criterion, subject_title
from riskwarden.state.register import name_key
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.gate import GateCheck, GateSettings
from riskwarden_schemas.config.plans import Condition
from riskwarden_schemas.events import Issue
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.gate import GateAnswer, GateVerdict
from riskwarden_schemas.status.tests import TestHealth

if TYPE_CHECKING:
    from riskwarden.forecasts.scorer import Scorer
    from riskwarden.state.project import Project

_DEFAULTS: dict[GateCheck, Condition] = {
    "tests": Condition(signal="test_health", at_least="red"),
    "risks": Condition(signal="risk_level", at_least="IV"),
}
_ABOUT_MILESTONES = ("milestone", "cross_check")


class GateQuery(Struct, forbid_unknown_fields=True):
    project: str
    milestone: str | None = None
    branch: str | None = None
    suite: str | None = None
    run: str | None = None
    commit: str | None = None

    @property
    def names_tests(self) -> bool:
        return any((self.branch, self.suite, self.run, self.commit))

    @property
    def needs_detail(self) -> bool:
        return self.names_tests or bool(self.milestone)


class GateDetail(Struct):
    """What a query needs beyond the status."""

    health: TestHealth | None = None
    waiting: bool = False
    late_suites: list[str] = []
    milestone: str | None = None
    # Several, for a release that teams share.
    ids: tuple[str, ...] = ()
    open_issues: list[Issue] = []
    max_open_bugs: int | None = None


class _Check(NamedTuple):
    verdict: GateVerdict
    reason: str


def gate_criteria(config: Config) -> list[Criterion]:
    settings = config.gate
    own = {condition.signal for condition in settings.fail_when}
    kept = [
        when for check, when in _DEFAULTS.items() if check not in settings.ignore and when.signal not in own
    ]
    try:
        return [Criterion(when, config.calendar, "gate.fail_when") for when in (*kept, *settings.fail_when)]
    except ValueError as error:
        raise InputError(str(error)) from None


def gather(project: "Project", scorer: "Scorer", now: datetime, query: GateQuery) -> GateDetail:
    detail = GateDetail()
    if query.names_tests:
        health = partial(scorer.tests.health, project, now, query.branch, query.suite)
        detail.health = health(run=query.run, commit=query.commit)
        if (query.run or query.commit) and not project.runs.has(query.run, query.commit, query.branch):
            detail.waiting = True
        elif query.run or query.commit:
            detail.late_suites = _late_suites(detail.health, query, health)
            detail.waiting = bool(detail.late_suites)
    if query.milestone:
        history = scorer.delivery.history(project)
        found = history.find(query.milestone, project.moment(now))
        detail.milestone, detail.ids, detail.max_open_bugs = (
            found.id,
            history.ids(found.id),
            found.max_open_bugs,
        )
        issues = (each for _, each in sorted(project.backlog.open_issues.items()))
        detail.open_issues = [each for each in issues if set(each.milestones or ()) & set(detail.ids)]
    return detail


def _late_suites(health: TestHealth, query: GateQuery, as_of: Callable[..., TestHealth]) -> list[str]:
    """Those that have not reported for this run, but last reported along with one that has. Not a nightly."""
    commit = (query.commit or "").lower()
    arrived = {
        row.suite
        for row in health.suites
        if row.run == query.run
        or (commit and row.commit and row.commit.lower()[: len(commit)] == commit[: len(row.commit)])
    }
    others = [row for row in health.suites if row.suite not in arrived]
    shared_runs = {
        run
        for run in {row.run for row in others if row.run}
        if any(row.run == run and row.suite in arrived for row in as_of(run=run).suites)
    }
    return sorted(row.suite or "(unnamed)" for row in others if row.run in shared_runs)


def decide(status: ProjectStatus, detail: GateDetail, config: Config) -> GateAnswer:
    settings = config.gate
    checks = [
        *_conditions(_narrowed(status, detail), gate_criteria(config)),
        *_plans(status, detail, settings),
        *_work(status, detail, settings),
        *_doubts(status, detail, settings),
    ] or [
        _Check("unknown", "There is nothing to judge by: send test runs or assessments, or name a milestone")
    ]
    reasons = {
        verdict: [it.reason for it in checks if it.verdict == verdict] for verdict in get_args(GateVerdict)
    }
    verdict: GateVerdict = "fail" if reasons["fail"] else "unknown" if reasons["unknown"] else "pass"
    shown = dict.fromkeys(reasons["fail"] + reasons["unknown"] or reasons["pass"])
    return GateAnswer(verdict=verdict, reasons=[*shown], settings=settings, waiting=detail.waiting)


def _narrowed(status: ProjectStatus, detail: GateDetail) -> ProjectStatus:
    """With the tests and the milestone that were asked for, and the open risks that threaten it."""
    risks = [risk for risk in status.risks if risk.status == "open"]
    milestones = status.milestones
    if (key := detail.milestone) is not None:
        milestones = {key: milestones[key]} if key in milestones else {}
        names = set(map(name_key, [*detail.ids, *(each.name or key for each in milestones.values())]))
        risks = [risk for risk in risks if not risk.milestones or names & set(map(name_key, risk.milestones))]
    return replace(
        status, test_health=detail.health or status.test_health, milestones=milestones, risks=risks
    )


def _conditions(status: ProjectStatus, criteria: list[Criterion]) -> Iterator[_Check]:
    for criterion in criteria:
        signal = criterion.signal
        readings = list(criterion.readings(status, status.time))
        for subject, about, value, holds in readings:
            if value is None:
                title = subject_title(subject, getattr(about, "name", None))
                note = (
                    status.test_health and status.test_health.note if signal.subject.kind == "tests" else None
                )
                yield _Check("unknown", note or f"`{signal.name}` is unknown for {title}")
            elif holds:
                yield _Check(
                    "fail", ". ".join([criterion.sentence(subject, about, value), *criterion.reasons(about)])
                )
        if passed := [each for each in readings if each.holds is False]:
            subject, about, value, _ = max(
                passed, key=lambda each: (each.value or 0) * (1 if criterion.limit.upwards else -1)
            )
            yield _Check("pass", criterion.sentence(subject, about, value or 0))


def _plans(status: ProjectStatus, detail: GateDetail, settings: GateSettings) -> Iterator[_Check]:
    severities = {severity.casefold() for severity in settings.severities}
    for plan in status.plans:
        if plan.state != "firing" or (plan.severity or "").casefold() not in severities:
            continue
        kind = SIGNALS[plan.signal].subject.kind if plan.signal in SIGNALS else None
        if kind in _ABOUT_MILESTONES and detail.milestone not in (None, plan.subject):
            continue
        # The summary's figures are those of the firing, and may have moved since.
        then = f"On {day(plan.since)}: {plan.summary or plan.subject}"
        yield _Check("fail", f"The {plan.severity} plan {plan.plan} is firing. {then}")


def _work(status: ProjectStatus, detail: GateDetail, settings: GateSettings) -> Iterator[_Check]:
    if detail.milestone is None:
        return
    milestone, limit = status.milestones.get(detail.milestone), detail.max_open_bugs
    title = (milestone and milestone.name) or f"Milestone {detail.milestone}"
    if not (detail.open_issues or (milestone and (milestone.scope_points or milestone.done_points))):
        yield _Check("unknown", f"{title} holds no work")
        return
    # Under a limit, bugs may stay open.
    bugs = [issue for issue in detail.open_issues if issue.kind == "bug" and limit is not None]
    work = [issue for issue in detail.open_issues if issue.kind != "bug" or limit is None]
    if "open_work" not in settings.ignore:
        yield _Check("fail" if work else "pass", f"{title} has {_listed(work, 'open issue')}")
    if "bug_limit" not in settings.ignore and limit is not None:
        reason = f"{title} may have {counted(limit, 'open bug')}, and has {_listed(bugs, 'open bug')}"
        yield _Check("fail" if len(bugs) > limit else "pass", reason)


def _listed(issues: list[Issue], noun: str) -> str:
    keys = [issue.key or issue.id for issue in issues]
    return f"{counted(len(keys), noun)}: {some_of(keys)}" if keys else f"no {noun}"


def _doubts(status: ProjectStatus, detail: GateDetail, settings: GateSettings) -> Iterator[_Check]:
    """No condition can make a pass of old or missing evidence."""
    health = detail.health or status.test_health
    if "tests" not in settings.ignore and health and (health.state == "unknown" or health.stale):
        yield _Check("unknown", health.note or "The last test runs do not show whether the tests pass")
    if health and health.state == "green" and health.quarantined_count:
        yield _Check("pass", f"Red, but in quarantine: {counted(health.quarantined_count, 'test')}")
    if detail.late_suites:
        late = some_of(detail.late_suites)
        yield _Check("unknown", f"No report of {late} has arrived for this run; if none will, name a suite")
    if "tracker" in status.silent_feeds and "tracker_silence" not in settings.ignore:
        age = duration((status.time - status.last_event["tracker"]).total_seconds())
        yield _Check("unknown", f"The tracker feed has been silent for {age}")
    for error in status.errors:
        yield _Check("unknown", error[:1].upper() + error[1:])
