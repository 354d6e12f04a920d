"""What to do today, from a project's concluded status."""

from collections.abc import Iterator

from riskwarden.forecasts.silence import UNDER_WAY
from riskwarden.signals import delivery, reliability
from riskwarden_schemas.status import ProjectStatus

_FEED_CHECKS = {"tracker": "the tracker's webhook or import", "tests": "the CI step that sends test reports"}


def next_steps(status: ProjectStatus) -> Iterator[str]:
    """Most urgent first: figures mean little while a feed is dead, and nothing ships while tests are red."""
    for feed in status.silent_feeds:
        yield f"Check {_FEED_CHECKS[feed]}"
    health = status.test_health
    if health and health.state == "red":
        yield ". ".join(["Mend the tests", *reliability.red_tests(health)[:1]])
    for plan in status.plans:
        if plan.state == "firing" and plan.description and plan.acknowledged is None:
            owner = f", {plan.owner}" if plan.owner else ""
            yield f"{plan.description} ({plan.plan} for {plan.subject}{owner})"
    for key in () if "tracker" in status.silent_feeds else delivery.open_milestones(status):
        milestone = status.milestones[key]
        if milestone.state in UNDER_WAY:
            for step in filter(None, (delivery.rescue(milestone), delivery.stuck_issues(milestone))):
                yield f"{delivery.milestone_title(key, milestone)}. {step}"
    for risk in status.risks:
        title = (risk.name or risk.risk) + (f" ({risk.owner})" if risk.owner else "")
        if risk.mitigation_overdue:
            yield f"Chase the mitigation of {title}, due on {risk.mitigation_due}"
        elif risk.review_overdue:
            yield f"Have the experts review {title}"
