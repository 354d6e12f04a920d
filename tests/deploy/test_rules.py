"""The alert rules, their runbook and their routing."""

import re

import pytest
import yaml

from deploy.generate import RULES, RUNBOOK, generated_files
from deploy.settings import AGENT_THRESHOLDS, THRESHOLDS
from riskwarden.metrics.instruments import Instruments
from riskwarden.metrics.page import MetricsPage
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
        assert (
            rule["annotations"]["runbook_url"] == f"http://localhost:9464/static/runbook.html#{name.lower()}"
        )
        assert f'id="{name.lower()}"' in RUNBOOK.read_text()
    assert "<a " not in RUNBOOK.read_text(), "the agent serves no other page of the manual"


def test_the_rules_start_at_the_agents_thresholds_and_ignore_its_default_plans():
    assert {name: THRESHOLDS[name] for name in AGENT_THRESHOLDS} == AGENT_THRESHOLDS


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
