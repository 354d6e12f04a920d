import hmac
import json
import socket

import pytest

from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, live_sprint, write_lines
from tests.support.processes import eventually, run

pytestmark = pytest.mark.integration

CONFIG = """
sources: {github: {secret: hook-secret}}
actions: {history_pause: 0}
plans:
  - {name: freeze, when: {signal: risk_level, at_least: IV}}
"""
REPORT = (
    '<testsuite><testcase name="a" time="2"/><testcase name="b" time="1"><failure/></testcase></testsuite>'
)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "riskwarden.yaml").write_text(CONFIG)
    with AgentProcess(folder, "--config", folder / "riskwarden.yaml") as agent:
        yield agent


def projects(agent):
    return agent.status()["projects"]


def test_the_status_shows_all_of_what_was_just_accepted(agent):
    agent.send(*(event("issue", days_ago(3), "bulk", id=str(n), state="todo") for n in range(40_000)))
    assert projects(agent)["bulk"]["issues"]["todo"] == 40_000


def test_one_bad_line_rejects_the_whole_request_by_line_and_field(agent):
    good = event("issue", days_ago(1), "half", id="1", state="todo")
    answer = agent.http.post(
        "/api/events", content=f"{json.dumps(good)}\n\n{json.dumps(good | {'state': 'open'})}"
    )
    assert answer.status_code == 400
    assert "line 3" in answer.json()["error"]
    assert "state" in answer.json()["error"]
    assert "half" not in projects(agent)
    assert agent.metric("riskwarden_events_rejected_total")[0] >= 1


def test_a_report_uploaded_twice_counts_once(agent):
    for _ in range(2):
        assert agent.http.post("/api/reports?project=org/ci&run=7", content=REPORT).json() == {"accepted": 1}
    assert projects(agent)["org/ci"]["tests"] == {
        "runs": 1,
        "passed": 1,
        "failed": 1,
        "skipped": 0,
        "flaky": 0,
    }


def test_a_misspelt_parameter_is_refused(agent):
    answer = agent.http.post("/api/reports?projet=web", content=REPORT)
    assert (answer.status_code, "projet" in answer.text) == (400, True)


def test_a_hook_needs_its_signature_and_an_unused_kind_is_counted(agent):
    body = b'{"zen": "Keep it simple."}'
    signature = "sha256=" + hmac.digest(b"hook-secret", body, "sha256").hex()
    headers = {"X-GitHub-Event": "ping", "Host": "hooks.example.org"}
    assert agent.http.post("/hooks/github", content=body, headers=headers).status_code == 401
    assert agent.http.post(
        "/hooks/github", content=body, headers=headers | {"X-Hub-Signature-256": signature}
    ).is_success
    assert agent.metric("riskwarden_payloads_ignored_total", vendor="github") == [1]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "example.org"},
    ],
)
@pytest.mark.parametrize("path", ["/api/events", "/hooks/jira", "/api/retire?project=web"])
def test_another_sites_page_cannot_write(agent, path, headers):
    assert agent.http.post(path, content=b"{}", headers=headers).status_code == 403


def test_a_body_past_the_limit_is_refused_before_it_is_sent(agent):
    host, port = agent.address.split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(
            b"POST /api/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_send_status_and_what_if(agent, tmp_path):
    file = write_lines(tmp_path / "sprint.jsonl", live_sprint())
    assert run("send", file, "--project", "[red]shop", "--url", agent.url).stdout == "Sent 14 events.\n"
    shown = run("status", "--project", "[red]shop", "--url", agent.url).stdout
    assert "[red]shop" in shown
    assert "s1: 9 of 30 points done" in shown
    for change in (["--drop-points", 12], ["--days-later", 7]):
        answer = json.loads(run("what-if", "[red]shop", "s1", *change, "--url", agent.url, "--json").stdout)
        assert answer["after"]["success"]["schedule"] > answer["before"]["success"]["schedule"]
    assert "s9" in run("what-if", "[red]shop", "s9", "--url", agent.url).stderr


def test_acknowledging_a_plan_that_has_just_resolved_says_so(agent):
    for level, severity in ("5E", "1A"):
        view = {"probability": {level: 1}, "severity": {severity: 1}}
        agent.send(event("assessment", days_ago(0), "calm", risk="R1", expert="qa", **view))
        agent.status()
    answer = agent.http.post("/api/acknowledge", params={"project": "calm", "plan": "freeze"})
    assert answer.status_code == 409
    assert "It resolved at" in answer.json()["error"]


def test_a_firing_plan_is_explained_acknowledged_and_retired(agent):
    agent.send(
        event(
            "assessment", days_ago(0), "ops", risk="R1", expert="qa", probability={"5": 1}, severity={"E": 1}
        )
    )
    eventually(lambda: agent.metric("riskwarden_plan_firing", project="ops", plan="freeze") == [1])
    assert agent.get("/api/explain", project="ops", risk="R1")["probability"]["opinions"][0]["expert"] == "qa"
    assert "not firing" in run("acknowledge", "ops", "thaw", "--url", agent.url).stderr
    assert run("acknowledge", "ops", "freeze", "--by", "on-call", "--url", agent.url).returncode == 0
    assert agent.project("ops")["plans"][0]["acknowledged_by"] == "on-call"
    assert run("retire", "ops", "--yes", "--url", agent.url).returncode == 0
    assert "ops" not in projects(agent)
    assert agent.metric("riskwarden_risk_value", project="ops") == []
    trail = json.loads(
        run("audit", "--project", "ops", "--plan", "freeze", "--url", agent.url, "--json").stdout
    )
    assert [each["status"] for each in trail] == ["firing", "acknowledged", "resolved"]
