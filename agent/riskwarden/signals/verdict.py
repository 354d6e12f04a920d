"""What a project's status comes to in one word, and why."""

from msgspec.structs import replace

from riskwarden.forecasts.silence import silent_feeds
from riskwarden.signals.catalogue import AREAS, SIGNALS
from riskwarden.signals.entries import WELL, Remark
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.reliability import FEED_OF_SOURCE
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.findings import Finding, ProjectState
from riskwarden_schemas.status.plans import PlanStatus

_RANK = {state: rank for rank, state in enumerate(WORST_FIRST)}
_NO_EVIDENCE = Remark("unknown", "There is not enough data to judge by yet")


def conclude(status: ProjectStatus, plans: list[PlanStatus], thresholds: Thresholds) -> ProjectStatus:
    """A copy of a scored status with its plans, its state and the findings, worst first."""
    status = replace(status, plans=plans, silent_feeds=silent_feeds(status))
    remarks = [remark for area in AREAS for remark in area.remarks(status, thresholds)]
    remarks += [own for plan in plans if plan.state != "ok" and (own := _of_plan(plan, status, remarks))]
    remarks = sorted(remarks or [_NO_EVIDENCE], key=lambda remark: _RANK[remark.grade])
    status.state = remarks[0].grade
    status.findings = [_finding(remark) for remark in remarks if remark is not WELL]
    return status


def _finding(remark: Remark) -> Finding:
    name, member = remark.about or ("", None)
    of_milestone = name in SIGNALS and SIGNALS[name].subject.kind == "milestone"
    return Finding(remark.grade, remark.text, member if of_milestone else None)


def _feed_of(plan: PlanStatus) -> str | None:
    if (signal := SIGNALS.get(plan.signal or "")) is None:
        return None
    subject = signal.subject
    return FEED_OF_SOURCE.get(plan.subject, plan.subject) if subject.sources else subject.feeds[0]


def _of_plan(plan: PlanStatus, status: ProjectStatus, remarks: list[Remark]) -> Remark | None:
    """A plan joins a finding about its signal and subject, if it makes that graver, or has its own."""
    grade: ProjectState = "at-risk" if plan.state == "firing" else "watch"
    if _feed_of(plan) in status.silent_feeds:
        grade = "stale"
    for index, remark in enumerate(remarks):
        if remark.about == (plan.signal, plan.subject):
            if _RANK[grade] < _RANK[remark.grade]:
                text = f"{remark.text}, and plan {plan.plan} is {plan.state}"
                remarks[index] = Remark(grade, text, remark.about)
            return None
    subject = getattr(status.milestones.get(plan.subject), "name", None) or plan.subject
    return Remark(grade, f"Plan {plan.plan} is {plan.state} for {subject}", (plan.signal or "", plan.subject))
