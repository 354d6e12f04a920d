import msgspec
import pytest
from msgspec.structs import replace

from riskwarden.plans.rules import compile_rules
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.config import Config
from tests.signals.projects import GREEN, SILENT_TRACKER, milestone, project
from tests.support.statuses import CHECK, DAY, HEALTH, NOW, PLAN, RISK, SOURCE

SILENT_TESTS = {"tracker": NOW, "tests": NOW - 6 * DAY}
MISSED = milestone(0.0, state="finished", goal="scope", due=NOW - DAY)
OVERDUE = replace(MISSED, state="overdue", progress=1.0)
ONLY_TESTS = {"milestones": {}, "last_event": {"tests": NOW}}
ONLY_RISKS = {"milestones": {}, "last_event": {"assessments": NOW}, "test_health": None, "reliability": {}}


@pytest.mark.parametrize(
    ("status", "grade"),
    [
        (project(0.6), "on-track"),
        (project(0.59), "watch"),
        (project(0.3), "watch"),
        (project(0.29), "at-risk"),
        (project(0.0), "at-risk"),
        (project(0.9, 0.1), "at-risk"),
        (project(), "unknown"),
        (project(milestones={}), "unknown"),
        (project(0.9, errors=["the risk forecast failed"]), "unknown"),
        (project(0.9, risks=[RISK]), "at-risk"),
        (project(0.9, risks=[replace(RISK, level="III")]), "watch"),
        (project(0.9, risks=[replace(RISK, level="II")]), "on-track"),
        (project(0.9, plans=[PLAN]), "at-risk"),
        (project(0.9, plans=[replace(PLAN, state="pending")]), "watch"),
        (project(0.9, cross_checks=[CHECK]), "watch"),
        (project(0.9, reliability={"tests": replace(SOURCE, trend="worsening")}), "watch"),
        (project(milestones={"v1": MISSED}), "watch"),
        (project(milestones={"v1": replace(MISSED, due=NOW - 15 * DAY)}), "unknown"),
        (project(0.99, last_event=SILENT_TRACKER), "stale"),
        (project(0.99, last_event=SILENT_TESTS), "stale"),
        # A dead tracker looks like a team that has stopped, which is no news about the team.
        (project(0.01, last_event=SILENT_TRACKER, plans=[PLAN]), "stale"),
        (project(0.01, last_event=SILENT_TESTS), "at-risk"),
        (project(0.9, last_event=SILENT_TRACKER, risks=[RISK]), "at-risk"),
        (project(milestones={}, last_event=SILENT_TRACKER), "unknown"),
        (project(milestones={}, last_event={"tracker": NOW - 31 * DAY}), "stale"),
        (project(milestones={"v1": OVERDUE}), "at-risk"),
        (project(milestones={"v1": OVERDUE}, last_event=SILENT_TRACKER), "at-risk"),
        (project(milestones={"v1": replace(OVERDUE, state="dormant"), "v2": milestone(0.9)}), "on-track"),
        (project(milestones={"v1": milestone(due=None)}), "unknown"),
        (project(milestones={"v1": milestone(0.7, finish_p85=NOW + 12 * DAY)}), "on-track"),
        (project(milestones={"v1": milestone(0.7, finish_p85=NOW + 12 * DAY, goal="scope")}), "watch"),
        (project(0.9, test_health=HEALTH), "at-risk"),
        (project(0.9, test_health=replace(GREEN, state="unknown")), "unknown"),
        (project(**ONLY_TESTS), "on-track"),
        (project(**ONLY_TESTS, test_health=HEALTH), "at-risk"),
        (project(**ONLY_TESTS, test_health=replace(GREEN, state="unknown")), "unknown"),
        (project(**ONLY_RISKS, risks=[replace(RISK, level="II")]), "on-track"),
        (project(**ONLY_RISKS, risks=[replace(RISK, level=None)]), "unknown"),
    ],
)
def test_state(status, grade):
    assert status.state == grade
    assert [finding.grade for finding in status.findings[:1]] == ([] if grade == "on-track" else [grade])


def test_a_plan_does_not_repeat_a_finding():
    assert [it.text for it in project(0.2, plans=[PLAN]).findings] == [
        "Sprint 12 is 20% likely to end on schedule"
    ]
    [joined] = project(0.4, plans=[PLAN]).findings
    assert joined.text == "Sprint 12 is 40% likely to end on schedule, and plan cut-scope is firing"
    assert project(0.9, plans=[PLAN]).findings[0].text == "Plan cut-scope is firing for Sprint 12"


@pytest.mark.parametrize("below", [0.05, 0.5, 0.6])
def test_one_setting_moves_the_state_and_the_default_plans(below):
    config = msgspec.convert({"risks": {"cross_check": {"model_worried_below": below}}}, Config)
    rule = compile_rules(config)["schedule-at-risk"]
    for chance in (below - 0.01, below):
        at_risk = project(chance, thresholds=Thresholds.of(config)).state == "at-risk"
        assert at_risk == rule.when.holds(chance) == (chance < below)
