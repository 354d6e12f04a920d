"""The alert rules, their runbook and their routing."""

import re

import pytest
import yaml

from deploy.generate import RULES, generated_files
from deploy.settings import THRESHOLDS
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.page import MetricsPage
from riskwarden.plans.rules import default_plans
from riskwarden.signals.thresholds import Thresholds
from riskwarden_schemas.config import Config
from tests.support import needs
from tests.support.kubernetes import output_of, tool
from tests.support.statuses import FULL

CASES = RULES.with_name("rules.test.yaml")
GROUPS = {group["name"]: group["rules"] for group in yaml.safe_load(RULES.read_text())["groups"]}
ALERTS = {rule["alert"]: rule for rules in GROUPS.values() for rule in rules}


def test_generated_files_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert not stale, "run: python -m deploy.generate"
    assert "${" not in RULES.read_text()


def test_promtool_passes_the_cases_and_each_alert_fires_in_one():
    output_of(tool("promtool", "test", "rules", CASES))
    checks = [
        check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]
    ]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == ALERTS.keys()


def test_rules_read_only_metrics_that_the_agent_serves():
    page = MetricsPage(Instruments()).render({"web": FULL}).decode()
    served = set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))
    assert set(re.findall(r"riskwarden_\w+", RULES.read_text())) <= served


def test_each_alert_links_to_its_runbook_entry():
    headings = re.findall(r"^### (\w+)$", (needs.ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
    assert headings == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"


def test_the_default_plans_raise_no_second_alert_and_share_the_rules_thresholds():
    plans = {plan.name: plan for plan in default_plans(Thresholds.of(Config()))}
    assert set(THRESHOLDS["ignoredPlans"].split("|")) == plans.keys()
    plan = plans["schedule-at-risk"]
    ours = [THRESHOLDS[name] for name in ("atRiskProbability", "minProgress", "recoveredProbability")]
    assert [plan.when.below, plan.when.min_progress, plan.clear.at_least] == ours


def test_no_project_alert_is_critical():
    assert {rule["labels"]["severity"] for rule in GROUPS["riskwarden-projects"]} == {"warning"}


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("severity=critical", "on-call"),
        ("severity=warning", "tickets"),
        ("severity=critical project=web", "tickets"),
    ],
)
def test_only_the_agents_critical_alerts_page(labels, receiver):
    config = needs.ROOT / "deploy" / "alertmanager" / "alertmanager.yaml"
    routed = tool("amtool", "config", "routes", "test", f"--config.file={config}", *labels.split())
    assert output_of(routed).strip() == receiver
