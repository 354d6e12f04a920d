from datetime import timedelta

import pytest
import yaml
from msgspec.structs import replace

from riskwarden.signals.verdict import SILENT_AFTER, judge
from riskwarden.web.pages.portfolio import PAGE_SIZE, Selection, select, summarise
from riskwarden_schemas.config.risks import CrossCheckSettings
from riskwarden_schemas.status.milestones import Success
from tests.support.needs import ROOT
from tests.support.statuses import CHECK, DAY, FULL, MILESTONE, NOW, PLAN, RISK, SOURCE

LIMITS = CrossCheckSettings()
SILENT_TRACKER = {"tracker": NOW - 6 * DAY, "tests": NOW}
SILENT_TESTS = {"tracker": NOW, "tests": NOW - 6 * DAY}
MISSED = replace(MILESTONE, state="finished", goal="scope", due=NOW - DAY, success=Success(0.0))


def project(*chances, **changes):
    milestones = {"s12": replace(MILESTONE, success=Success(*chances))}
    return replace(FULL, **{"milestones": milestones, "risks": [], "cross_checks": [], "plans": []} | changes)


@pytest.mark.parametrize(
    ("status", "grade"),
    [
        (project(0.6), "on-track"),
        (project(0.59), "watch"),
        (project(0.39), "at-risk"),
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
    ],
)
def test_grade(status, grade):
    verdict = judge(status, LIMITS, NOW)
    assert verdict.grade == grade
    assert bool(verdict.findings) == (grade != "on-track")


def test_the_page_and_the_alert_agree_on_silence():
    values = yaml.safe_load((ROOT / "helm/riskwarden/values.yaml").read_text())
    assert timedelta(days=values["prometheusRule"]["thresholds"]["silentDays"]) == SILENT_AFTER


def names(statuses, **selection):
    return [row.name for row in select(summarise(statuses, LIMITS, NOW), Selection(**selection)).rows]


def test_worst_comes_first():
    ranked = {
        "over budget": project(0.9, 0.05),
        "late": project(0.2),
        "grave risk": project(milestones={}, risks=[RISK]),
        "plan firing": project(0.9, plans=[PLAN]),
        "stale": project(0.01, last_event=SILENT_TRACKER),
        "doubtful": project(0.5),
        "unknown": project(),
        "good": project(0.7),
        "best": project(0.95),
    }
    assert names(dict(sorted(ranked.items()))) == list(ranked)


def test_every_word_of_the_filter_must_match_a_name_or_label():
    statuses = {"Web/Shop": project(0.9), "web/blog": project(0.1, labels={"team": "content"})}
    assert names(statuses, q="WEB") == ["web/blog", "Web/Shop"]
    assert names(statuses, q="web team=store") == ["Web/Shop"]
    assert names(statuses, q="web", state="at-risk") == ["web/blog"]
    assert names(statuses, q="shop content") == []


def test_pages_hold_every_project_once():
    statuses = {f"p{number:03}": project(0.5) for number in range(2 * PAGE_SIZE + 1)}
    assert [name for page in (1, 2, 3) for name in names(statuses, page=page)] == list(statuses)
    assert names(statuses, page=9) == ["p100"]
