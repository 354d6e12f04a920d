"""One crossing makes one ticket, from a real agent through a real Prometheus and Alertmanager."""

from datetime import UTC, datetime, timedelta

import pytest

from deploy.generate import rules
from tests.support.agents import AgentProcess
from tests.support.alertmanager import Alertmanager
from tests.support.processes import eventually
from tests.support.prometheus import Prometheus
from tests.support.receivers import Receiver

pytestmark = pytest.mark.integration

GRAVE = "when: {signal: risk_level, at_least: IV}"
PLANS = f"""
plans:
  - {{name: freeze, projects: pushed, {GRAVE}}}
  - {{name: intolerable-risk, projects: default-name, {GRAVE}}}
  - {{name: quiet, projects: not-pushed, {GRAVE}, alertmanager: false}}
  - {{name: patient, projects: waiting, {GRAVE}, for: 12h}}
"""
TICKETS = {
    "pushed": ["freeze"],
    "default-name": ["intolerable-risk"],
    "not-pushed": ["RiskwardenPlanFiring"],
    "waiting": [],
    "no plan & more": ["RiskwardenRiskLevelHigh"],
}


def test_a_crashed_ci_job_is_a_red_run_and_no_refused_input(tmp_path):
    with AgentProcess(tmp_path) as agent:
        query = {"project": "web", "run": "812", "branch": "main", "status": "failure"}
        agent.http.post("/api/reports", params=query).raise_for_status()
        eventually(lambda: agent.metric("riskwarden_test_health", project="web") == [1])
        assert agent.metric("riskwarden_project_state", project="web") == [4]
        assert agent.metric("riskwarden_events_rejected_total") == [0]


def test_the_state_turns_stale_with_no_event_to_prompt_it(tmp_path):
    config = tmp_path / "riskwarden.yaml"
    config.write_text("runtime: {rescore: 0.5s}")
    with AgentProcess(tmp_path, "--config", config) as agent:
        time = (datetime.now(UTC) - timedelta(days=30, seconds=-4)).isoformat()
        agent.send({"type": "issue", "project": "web", "time": time, "id": "1", "state": "todo"})
        eventually(lambda: agent.project("web")["state"] == "stale")
        assert agent.project("web")["findings"][0]["text"] == "The tracker feed has been silent for 30 days"


def grave_risk(project):
    view = {"risk": "R1", "expert": "ann", "probability": {"5": 0.9}, "severity": {"E": 0.9}}
    return {"type": "assessment", "project": project, "time": datetime.now(UTC).isoformat(), **view}


def test_a_plan_and_a_rule_on_one_condition_make_one_ticket_whose_links_open(tmp_path):
    config, rule_file = tmp_path / "riskwarden.yaml", tmp_path / "rules.yaml"
    with Receiver() as desk, Alertmanager(tmp_path / "alertmanager", webhook=desk.url) as alertmanager:
        config.write_text(f"{PLANS}actions: {{alertmanagers: ['{alertmanager.url}']}}")
        with AgentProcess(tmp_path, "--config", config) as agent:
            rule_file.write_text(rules(agent.url, projectFor="2s"))
            agent.send(*map(grave_risk, TICKETS))

            def tickets():
                return [alert for request in desk.requests for alert in request.json["alerts"]]

            with Prometheus(
                tmp_path, [agent.address], rules=[rule_file], alertmanager=alertmanager
            ) as server:
                eventually(lambda: len(tickets()) >= 4)
                # The rule's other alerts would have been as old as the one that came.
                raised = server.query('ALERTS{alertname="RiskwardenRiskLevelHigh"}')
                assert [labels["project"] for labels, _ in raised] == ["no plan & more"]
            made = {
                project: [it["labels"]["alertname"] for it in tickets() if it["labels"]["project"] == project]
                for project in TICKETS
            }
            assert made == TICKETS
            assert all(it["annotations"]["link"].startswith(agent.url) for it in tickets())
            assert agent.project("waiting")["state"] == "at-risk"
            [ruled] = [it["annotations"] for it in tickets() if it["labels"]["project"] == "no plan & more"]
            assert "no plan &amp; more" in agent.http.get(ruled["link"]).raise_for_status().text
            runbook, _, entry = ruled["runbook_url"].partition("#")
            assert f'id="{entry}"' in agent.http.get(runbook).raise_for_status().text
