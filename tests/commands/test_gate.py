import json
import os
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
import yaml

from riskwarden.cli.questions import Question
from riskwarden.cli.status.gate import judge_files
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.signals.gate import GateQuery
from riskwarden_schemas.config import Config
from tests.support.agents import AgentProcess
from tests.support.events import START, event, write_lines
from tests.support.processes import BIN, free_port, run

GUIDE = Path(__file__).parents[2] / "docs/guides/ci.md"


def ci_run(hour, failed=(), passed=("a", "b"), **fields):
    fields = {"id": str(hour), "commit": f"{hour:07}abc", "branch": "main"} | fields
    time = START + timedelta(hours=hour)
    names = [name for name in passed if name not in failed]
    return event("test_run", time, seconds=60, failed=list(failed), passed_names=names, **fields)


def grave_risk(**fields):
    view = event("assessment", START, risk="R1", expert="e", probability={"5": 1}, severity={"E": 1})
    return [view, event("risk", START, id="R1", **fields)]


def release(*issues, **fields):
    rows = [
        event("issue", START, id=str(number), key=f"WEB-{number}", state=state, milestones=["r"])
        | {"kind": kind}
        for number, (kind, state) in enumerate(issues)
    ]
    return [event("milestone", START, id="r", name="2.0", **fields), *rows]


GREEN, RED = [ci_run(1), ci_run(2)], [ci_run(1), ci_run(2, ["a"])]
DONE, TASK, BUG = ("task", "done"), ("task", "todo"), ("bug", "doing")
SHARED = [
    *release(DONE),
    event("milestone", START, id="s", name="2.0"),
    event("issue", START, id="APP-1", state="todo", milestones=["s"], team="app"),
]
SILENCE = {"name": "quiet", "when": {"signal": "silence", "above": "1m", "source": "tests"}}
LATER = event("issue", START + timedelta(days=1), id="9", state="todo")


@pytest.mark.parametrize(
    ("events", "query", "config", "verdict", "reason"),
    [
        (GREEN, {}, {}, "pass", "green"),
        (RED, {}, {}, "fail", "red.* a"),
        (RED, {}, {"tests": {"quarantine": [{"tests": "a", "until": "2099-01-01"}]}}, "pass", "1 test"),
        (RED, {}, {"gate": {"fail_when": [{"signal": "flaky_tests", "above": 9}]}}, "fail", "red"),
        ([*GREEN, ci_run(3, passed=(), skipped=2)], {}, {}, "unknown", "no test"),
        ([*GREEN, ci_run(300, branch="fix")], {}, {}, "unknown", "no test run"),
        (GREEN, {"branch": "fix"}, {}, "unknown", "fix"),
        (GREEN, {"suite": "e2e"}, {}, "unknown", "e2e"),
        (GREEN, {"commit": "0000002"}, {}, "pass", "green"),
        (GREEN, {"run": "3"}, {}, "unknown", "No test run 3"),
        ([*RED, ci_run(3)], {"commit": "0000002"}, {}, "fail", "red"),
        ([*GREEN, ci_run(3, ["a"])], {"run": "2"}, {}, "pass", "green"),
        ([*GREEN, ci_run(3, ["a"], branch="fix")], {"run": "3"}, {}, "fail", "red"),
        ([*GREEN, ci_run(1, suite="e2e")], {"run": "2"}, {}, "unknown", "No report of e2e"),
        ([*GREEN, ci_run(1, suite="e2e", id="nightly")], {"commit": "0000002"}, {}, "pass", "green"),
        ([*GREEN, *grave_risk()], {}, {}, "fail", "R1.* at level IV"),
        ([*GREEN, *grave_risk(status="accepted")], {}, {}, "pass", "green"),
        ([*GREEN, *grave_risk()], {}, {"gate": {"ignore": ["risks"]}}, "pass", "green"),
        ([*GREEN, grave_risk()[1]], {}, {}, "unknown", "R1"),
        ([*release(DONE), *grave_risk(milestones=["x"])], {"milestone": "r"}, {}, "pass", "no open"),
        ([*release(DONE), *grave_risk(milestones=["R"])], {"milestone": "r"}, {}, "fail", "R1"),
        (SHARED, {"milestone": "r"}, {}, "fail", "1 open issue: APP-1"),
        (SHARED, {"milestone": "2.0"}, {}, "fail", "1 open issue: APP-1"),
        (release(DONE), {}, {}, "unknown", "nothing to judge"),
        (release(), {"milestone": "r"}, {}, "unknown", "no work"),
        (release(DONE, TASK), {"milestone": "2.0"}, {}, "fail", "1 open issue: WEB-1"),
        (release(DONE, BUG), {"milestone": "r"}, {}, "fail", "WEB-1"),
        (release(DONE, BUG, max_open_bugs=1), {"milestone": "r"}, {}, "pass", "1 open bug"),
        (release(BUG, BUG, max_open_bugs=1), {"milestone": "r"}, {}, "fail", "2 open bugs"),
        ([*release(DONE), ci_run(24 * 40)], {}, {}, "unknown", "tracker feed"),
        ([*GREEN, LATER], {}, {"plans": [SILENCE]}, "pass", "green"),
        ([*GREEN, LATER], {}, {"plans": [SILENCE | {"severity": "Critical"}]}, "fail", "quiet"),
    ],
)
def test_verdicts(events, query, config, verdict, reason, tmp_path):
    question = Question(
        msgspec.convert(config, Config), [write_lines(tmp_path / "e.jsonl", events)], None, None
    )
    answer = judge_files(question, GateQuery("web", **query))
    assert answer.verdict == verdict, answer
    assert re.search(reason, " ".join(answer.reasons)), answer


def test_a_condition_that_cannot_work_is_refused_with_the_configuration(tmp_path):
    (tmp_path / "c.yaml").write_text("gate: {fail_when: [{signal: broken_test, above: 0}]}")
    with pytest.raises(InputError, match="did you mean broken_tests"):
        load_config(tmp_path / "c.yaml")


def test_an_error_is_no_verdict(tmp_path):
    history = write_lines(tmp_path / "e.jsonl", GREEN)
    for arguments in (
        ("wbe", "--file", history),
        ("web", "--file", history, "--commit", ""),
        ("web", "--url", f"127.0.0.1:{free_port()}"),
    ):
        result = run("gate", *arguments, "--json")
        assert (result.returncode, result.stdout) == (2, ""), result.stderr


@pytest.mark.integration
def test_the_guides_steps_record_a_crash_and_the_gate_waits_for_the_next_run(tmp_path):
    blocks = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.S)]
    settings, [github], _, gitlab, _ = blocks
    (tmp_path / "c.yaml").write_text(json.dumps(settings))
    with AgentProcess(tmp_path, "--config", tmp_path / "c.yaml") as agent:
        environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "RISKWARDEN_URL": agent.url}

        def shell(script, **variables):
            return subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=environment | variables
            )

        assert agent.http.get("/api/gate?project=web").status_code == 404
        step = github["run"].replace("${{ job.status }}", "failure").replace("${{ strategy.job-index }}", "1")
        assert shell(step, GITHUB_REPOSITORY="web", GITHUB_RUN_ID="1", GITHUB_REF_NAME="main").wait() == 0
        assert agent.get("/api/gate", project="web")["verdict"] == "fail"
        assert agent.get("/api/gate", project="web", run="2")["waiting"]
        assert shell("riskwarden gate web --config c.yaml").wait() == 1
        (tmp_path / "other.yaml").write_text("gate: {severities: [warning]}")
        assert shell("riskwarden gate web --config other.yaml").wait() == 2

        job = {"CI_PROJECT_PATH": "web", "CI_PIPELINE_ID": "2", "CI_JOB_ID": "7", "CI_JOB_STATUS": "success"}
        waiting = shell(gitlab["gate"]["script"], **job)
        (tmp_path / "reports").mkdir()
        now = datetime.now(UTC).isoformat()
        (tmp_path / "reports/t.xml").write_text(
            f'<testsuite timestamp="{now}"><testcase name="a"/></testsuite>'
        )
        assert shell(gitlab["test"]["after_script"][0], **job).wait() == 0
        assert waiting.wait(30) == 0
