import json

import pytest

from tests.sources.samples import day, github_hook, github_issue, jira_hook, jira_issue, sprint
from tests.sources.test_azure import PROJECT, hook, revision
from tests.sources.tracker import Tracker, serving
from tests.support.agents import AgentProcess
from tests.support.processes import eventually, run

pytestmark = pytest.mark.integration


def test_an_import_hooks_and_a_report_meet_in_a_running_agent(tmp_path):
    issues = [jira_issue(number, updated=3, customfield_8=[sprint()]) for number in range(1, 8)]
    with serving(Tracker(issues)) as tracker, AgentProcess(tmp_path) as agent:
        result = run("import", "jira", "WEB", "--site", tracker.url, "--url", agent.url, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        done = jira_issue(1, "Done", updated=5, customfield_8=[sprint()])
        closed = sprint(state="closed", completeDate=day(15), name="Renamed")
        for path, body in [
            ("/hooks/jira", {"json": jira_hook("jira:issue_updated", 5, issue=done)}),
            ("/hooks/jira", {"json": jira_hook("sprint_closed", 16, sprint=closed)}),
            ("/hooks/github", {"json": github_hook("opened", issue=github_issue())}),
            ("/api/reports?project=WEB&run=1", {"content": '<testsuite><testcase name="a"/></testsuite>'}),
        ]:
            assert agent.http.post(path, **body).is_success

        def has_it_all():
            projects = agent.status()["projects"]
            assert projects["WEB"]["issues"] == {"todo": 6, "doing": 0, "done": 1, "dropped": 0}
            assert projects["WEB"]["milestones"]["jira:sprint:7"]["name"] == "Renamed"
            return projects["WEB"]["tests"]["passed"] == projects["acme/web"]["issues"]["todo"] == 1

        eventually(has_it_all, errors=(KeyError,))


def test_an_agent_imports_at_its_start_and_drops_what_was_deleted(tmp_path):
    with serving(Tracker([github_issue(number) for number in range(1, 6)])) as tracker:
        config = tmp_path / "config.yaml"
        config.write_text(f"sources: {{github: {{url: '{tracker.url}', token: hush, imports: [acme/web]}}}}")
        for todo, dropped in ((5, 0), (4, 1)):
            expected = {"todo": todo, "doing": 0, "done": 0, "dropped": dropped}
            with AgentProcess(tmp_path, "--config", config) as agent:
                eventually(
                    lambda agent=agent, expected=expected: agent.project("acme/web")["issues"] == expected,
                    errors=(KeyError,),
                )
            del tracker.issues[0]


def test_findings_are_printed_by_send_and_outlast_a_restart(tmp_path):
    config, saved = tmp_path / "config.yaml", tmp_path / "saved.json"
    config.write_text("sources: {azure: {secret: hush}}")
    saved.write_text(json.dumps(revision(1, state="Parked")))
    with AgentProcess(tmp_path, "--config", config) as agent:
        assert '"Parked" as in progress (1 issue)' in run("send", saved, "--url", agent.url).stderr
        created = hook("created", revision(2, state="Parked"))
        assert agent.http.post("/hooks/azure", json=created, auth=("any", "wrong")).status_code == 401
        assert agent.http.post("/hooks/azure", json=created, auth=("any", "hush")).is_success
        agent.terminate()
        agent.start()
        [finding] = agent.project(PROJECT)["data_findings"]
    assert finding["code"] == "guessed-status" and "(2 issues)" in finding["text"]
