"""One project's news, from its status now and as it was known then."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from riskwarden.formatting import counted, day, number, percent, some_of
from riskwarden.signals.delivery import AIMS, due_day, milestone_title, stuck_issues, watched_milestones
from riskwarden.signals.risks import overdue_mitigation, risk_title
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.digest import DigestItem
from riskwarden_schemas.status.milestones import MilestoneStatus
from riskwarden_schemas.status.plans import Transition
from riskwarden_schemas.status.risks import RiskStatus

_DAY = timedelta(days=1)
# Smaller moves are a forecast's ordinary wobble. A date's must also be this share of the time that was left.
_LEAST_DAYS, _LEAST_SHARE, _LEAST_CHANCE = 2, 0.1, 0.15
# Nobody has promised an undated milestone, and its forecast swings widely.
_LEAST_UNDATED_SHARE = 0.3


def changes(before: ProjectStatus, after: ProjectStatus, zone: tzinfo) -> Iterator[DigestItem]:
    # A dead tracker looks like a team that has stopped, which is no news about the team.
    watched = {} if "tracker" in after.silent_feeds else watched_milestones(after)
    moves = [
        item
        for key, milestone in watched.items()
        if (item := _moved(key, before.milestones.get(key), milestone, before.time, zone))
    ]
    yield from sorted(moves, key=lambda item: (watched[item.subject].due is None, -(item.days or 0)))
    for key, milestone in after.milestones.items():
        earlier = before.milestones.get(key)
        if key in watched and (item := _priced(key, earlier, milestone, zone)):
            yield item
        if milestone.state == "finished" and earlier and earlier.state != "finished":
            outcome = milestone.success.schedule
            met = " on schedule" if outcome == 1 else ", not on schedule" if outcome == 0 else ""
            yield DigestItem("finished", key, f"{milestone_title(key, milestone)} ended{met}")
    health = [status.test_health and status.test_health.state for status in (before, after)]
    if health in (["green", "red"], ["red", "green"]):
        yield DigestItem("tests", "tests", f"The tests went from {health[0]} to {health[1]}")
    yield from _risks(before.risks, after.risks)


def fired_plans(
    status: ProjectStatus, transitions: Sequence[Transition], zone: tzinfo
) -> Iterator[DigestItem]:
    """`transitions` are the project's in the period, oldest first."""
    firing = {(plan.plan, plan.subject) for plan in status.plans if plan.state == "firing"}
    fired = {(each.plan, each.subject): each for each in transitions if each.status == "firing"}
    for key, each in sorted(fired.items(), key=lambda item: item[0] not in firing):
        outcome = "is still firing" if key in firing else "has resolved"
        text = f"Plan {each.plan} fired on {_day(each.time, zone)} and {outcome}: {each.summary}"
        yield DigestItem("plan", each.plan, text)


def overdue_mitigations(status: ProjectStatus) -> Iterator[DigestItem]:
    for risk in status.risks:
        if risk.mitigation_overdue:
            yield DigestItem("mitigation", risk.risk, overdue_mitigation(risk))


def _moved(
    key: str, before: MilestoneStatus | None, after: MilestoneStatus, since: datetime, zone: tzinfo
) -> DigestItem | None:
    if before is None:
        return None
    facts, days = [], None
    # A sprint ends on its day, whatever is left.
    if after.goal == "scope" and before.finish_p85 and after.finish_p85:
        shift = after.finish_p85 - before.finish_p85
        share = _LEAST_SHARE if after.due else _LEAST_UNDATED_SHARE
        if abs(shift) >= max(_LEAST_DAYS * _DAY, share * (before.finish_p85 - since)):
            days = (after.finish_p85.astimezone(zone).date() - before.finish_p85.astimezone(zone).date()).days
            moved = f"{'slipped' if days > 0 else 'gained'} {counted(abs(days), 'day')}"
            facts.append(f"{moved}, and is 85% likely to finish by {_day(after.finish_p85, zone)}")
    if before.due and after.due and before.due != after.due:
        facts.append(f"is now due on {due_day(after)}, not {due_day(before)}")
    is_date = bool(facts)
    for objective, aim in AIMS.items():
        was, now = getattr(before.success, objective), getattr(after.success, objective)
        if was is not None and now is not None and abs(now - was) >= _LEAST_CHANCE:
            facts.append(f"is {percent(now)} likely to end {aim}, from {percent(was)}")
    if not facts:
        return None
    text = f"{milestone_title(key, after)} {'; it '.join(facts)}. {_why(before, after)}"
    return DigestItem("date" if is_date else "chance", key, text, days)


def _why(before: MilestoneStatus, after: MilestoneStatus) -> str:
    added, done = after.scope_points - before.scope_points, after.done_points - before.done_points
    causes = [f"{number(abs(done))} {'done' if done >= 0 else 'reopened'}"]
    if abs(added) > 1e-9:
        causes.append(f"{number(abs(added))} {'added' if added > 0 else 'taken out'}")
    causes.append(f"{number(after.scope_points - after.done_points)} left")
    sentences = [f"Points: {', '.join(causes)}", stuck_issues(after)]
    if after.success.budget is not None and (hours := (after.spent_hours or 0) - (before.spent_hours or 0)):
        sentences.append(f"Hours spent: {number(hours)}")
    if after.success.quality is not None and after.open_bugs != before.open_bugs:
        sentences.append(f"Open bugs: {after.open_bugs}, from {before.open_bugs}")
    return ". ".join(filter(None, sentences))


def _priced(
    key: str, before: MilestoneStatus | None, after: MilestoneStatus, zone: tzinfo
) -> DigestItem | None:
    was, now = _days_at_risk(before), _days_at_risk(after)
    if after.goal != "scope" or after.finish_p85 is None or abs(now - was) < _LEAST_DAYS:
        return None
    title = milestone_title(key, after)
    if after.with_risks is None:
        return DigestItem("priced", key, f"No priced risk threatens {title} any more", -was)
    text = (
        f"On the experts' view, risks add {counted(now, 'day')} to {title}{f', from {was}' if was else ''}: "
        f"85% likely to finish by {_day(after.with_risks.finish_p85, zone)}. "
        f"Costliest: {some_of(after.with_risks.risks)}"
    )
    return DigestItem("priced", key, text, now - was)


def _days_at_risk(milestone: MilestoneStatus | None) -> int:
    if milestone and milestone.finish_p85 and milestone.with_risks and milestone.with_risks.finish_p85:
        return round((milestone.with_risks.finish_p85 - milestone.finish_p85) / _DAY)
    return 0


def _risks(before: Sequence[RiskStatus], after: Sequence[RiskStatus]) -> Iterator[DigestItem]:
    earlier = {risk.risk: risk for risk in before}
    for risk in after:
        title, was = risk_title(risk), earlier.pop(risk.risk, None)
        if risk.status == "occurred" and (was is None or was.status != "occurred"):
            yield DigestItem("risk", risk.risk, f"Risk occurred: {title}")
        elif was is None:
            level = f"at level {risk.level}" if risk.level else "not yet assessed"
            cost = f", worth {counted(risk.days, 'day')}" if risk.days and risk.days >= 1 else ""
            yield DigestItem("risk", risk.risk, f"New risk: {title}, {level}{cost}")
        elif was.level != risk.level:
            text = f"Risk went from level {was.level or 'unknown'} to {risk.level or 'unknown'}: {title}"
            yield DigestItem("risk", risk.risk, text)
    for risk in earlier.values():
        yield DigestItem("risk", risk.risk, f"Risk closed or withdrawn: {risk_title(risk)}")


def _day(moment: datetime | None, zone: tzinfo) -> str:
    return day(moment and moment.astimezone(zone))
