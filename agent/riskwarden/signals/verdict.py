"""What a project's status comes to in one word, and why."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, get_args

from riskwarden.formatting import duration, percent
from riskwarden_schemas.config.risks import CrossCheckSettings
from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.milestones import MilestoneStatus, Objective
from riskwarden_schemas.status.risks import RISK_LEVELS

Grade = Literal["at-risk", "stale", "watch", "unknown", "on-track"]
WORST_FIRST: tuple[Grade, ...] = get_args(Grade)
# The same as the chart's default for the RiskwardenSourceSilent alert.
SILENT_AFTER = timedelta(days=5)
_LONGEST_REST = timedelta(days=30)
_RECENTLY = timedelta(days=14)
# Sorts an unknown probability after every known one.
UNKNOWN_LAST = 2.0
FEED_OF_SOURCE: dict[str, Feed] = {"tests": "tests", "bugs": "tracker", "failures": "failures"}
AIMS: dict[Objective, str] = {
    "schedule": "on schedule",
    "budget": "within budget",
    "quality": "within its bug limit",
}


class Finding(NamedTuple):
    grade: Grade
    text: str


class Verdict(NamedTuple):
    grade: Grade
    findings: list[Finding]
    silent: list[Feed]


def judge(status: ProjectStatus, limits: CrossCheckSettings, now: datetime) -> Verdict:
    """Findings come worst first. A figure from a silent feed is no finding, whether good or bad."""
    active = {key: each for key, each in status.milestones.items() if each.state == "active"}
    # A tracker may rest between milestones, and assessments and failures are rare by nature.
    patience: dict[Feed, timedelta] = {
        "tracker": SILENT_AFTER if active else _LONGEST_REST,
        "tests": SILENT_AFTER,
    }
    ages = {feed: now - status.last_event.get(feed, now) for feed in patience}
    silent = [feed for feed, age in ages.items() if age > patience[feed]]
    findings = [
        *(
            Finding("stale", f"The {feed} feed has been silent for {duration(ages[feed].total_seconds())}")
            for feed in silent
        ),
        *(Finding("unknown", error[:1].upper() + error[1:]) for error in status.errors),
        *(() if "tracker" in silent else _of_milestones(status, active, limits)),
        *(() if "tracker" in silent else _of_missed_releases(status, now)),
        *_of_risks(status, limits),
        *_of_reliability(status, silent),
        *_of_plans(status, silent),
    ]
    if not active:
        findings.append(Finding("unknown", "No milestone is under way"))
    findings.sort(key=lambda finding: WORST_FIRST.index(finding.grade))
    return Verdict(findings[0].grade if findings else "on-track", findings, silent)


def grade_of(probability: float | None, limits: CrossCheckSettings) -> Grade:
    if probability is None:
        return "unknown"
    if probability < limits.model_worried_below:
        return "at-risk"
    return "watch" if probability < limits.model_calm_from else "on-track"


def open_milestones(status: ProjectStatus) -> list[str]:
    """Those under way before those planned, each with the least likely first."""

    unfinished = [
        (each.state != "active", lowest_chance(each), key)
        for key, each in status.milestones.items()
        if each.state != "finished"
    ]
    return [key for *_, key in sorted(unfinished)]


def milestone_title(key: str, milestone: MilestoneStatus) -> str:
    return milestone.name or f"Milestone {key}"


def lowest_chance(milestone: MilestoneStatus) -> float:
    success = milestone.success
    return min(
        (each for each in (success.schedule, success.budget, success.quality) if each is not None),
        default=UNKNOWN_LAST,
    )


def _of_milestones(
    status: ProjectStatus, active: dict[str, MilestoneStatus], limits: CrossCheckSettings
) -> Iterator[Finding]:
    if active and all(each.success.schedule is None for each in active.values()):
        yield Finding("unknown", "No milestone under way has both work and a due date")
    for key, milestone in active.items():
        for objective, aim in AIMS.items():
            chance = getattr(milestone.success, objective)
            if (grade := grade_of(chance, limits)) in ("at-risk", "watch"):
                yield Finding(
                    grade, f"{milestone_title(key, milestone)} is {percent(chance)} likely to end {aim}"
                )
    for check in status.cross_checks:
        if check.disagreement and check.milestone in active:
            name = milestone_title(check.milestone, active[check.milestone])
            yield Finding("watch", f"{name}: views differ on {check.objective}")


def _of_missed_releases(status: ProjectStatus, now: datetime) -> Iterator[Finding]:
    """A milestone is finished once it is due, so a project would look best just after missing one."""
    for key, each in status.milestones.items():
        if (
            each.goal == "scope"
            and each.state == "finished"
            and each.success.schedule == 0
            and each.due
            and now - _RECENTLY < each.due <= now
        ):
            yield Finding("watch", f"{milestone_title(key, each)} missed its due date")


def _of_risks(status: ProjectStatus, limits: CrossCheckSettings) -> Iterator[Finding]:
    if status.risks and (top := status.risks[0]).level:
        level = RISK_LEVELS.index(top.level)
        if level > RISK_LEVELS.index(limits.experts_calm_up_to):
            grade: Grade = "at-risk" if level >= RISK_LEVELS.index(limits.experts_worried_from) else "watch"
            yield Finding(grade, f"Level {top.level} risk: {top.name or top.risk}")


def _of_reliability(status: ProjectStatus, silent: list[Feed]) -> Iterator[Finding]:
    for source, reliability in status.reliability.items():
        if reliability.trend == "worsening" and FEED_OF_SOURCE[source] not in silent:
            yield Finding("watch", f"Reliability is worsening ({source})")


def _of_plans(status: ProjectStatus, silent: list[Feed]) -> Iterator[Finding]:
    for plan in status.plans:
        if plan.state != "ok":
            feed = "tracker" if plan.subject in status.milestones else FEED_OF_SOURCE.get(plan.subject)
            grade: Grade = "stale" if feed in silent else "at-risk" if plan.state == "firing" else "watch"
            yield Finding(grade, f"Plan {plan.plan} is {plan.state} for {plan.subject}")
