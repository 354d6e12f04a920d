import json
from datetime import timedelta

import pytest

from tests.support.events import START, event, live_sprint, write_lines
from tests.support.needs import PAPERS
from tests.support.processes import free_port, run


def replayed(*arguments):
    result = run("replay", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def history(tmp_path):
    later = START + timedelta(days=2)
    events = [event("issue", later, id="1", state="done"), event("issue", START, id="1", state="todo")]
    return write_lines(tmp_path / "history.jsonl", events)


def test_replay_judges_at_the_last_event_or_the_moment_given(history):
    assert replayed(history)["projects"]["web"]["issues"]["done"] == 1
    assert replayed(history, "--at", "2024-03-05")["projects"]["web"]["issues"]["todo"] == 1
    assert replayed(history, "--at", "2024-03-04T00:59:59+01:00") == {"rejected": 0, "projects": {}}


def test_undated_tables_hold_at_any_moment(history):
    tables = (PAPERS / "musa-sys1.csv", PAPERS / "dderm-table8.csv")
    project = replayed(history, *tables, "--project", "all", "--at", "2024-03-05")["projects"]["all"]
    assert (project["reliability"]["failures"]["failures"], len(project["risks"])) == (136, 11)


def test_undated_reports_all_count_and_keep_their_order_at_any_moment(tmp_path):
    results = {"a.xml": "<failure/>", "b.xml": "", "c.xml": "<error/>"}
    for name, result in results.items():
        (tmp_path / name).write_text(
            f'<testsuite><testcase name="t" time="1">{result}</testcase></testsuite>'
        )
    project = replayed(*(tmp_path / name for name in results), "--at", "2024-03-05")["projects"]["default"]
    assert (project["tests"]["runs"], project["reliability"]["tests"]["failures"]) == (3, 2)


def test_a_dry_run_shows_when_a_plan_would_have_fired(tmp_path):
    config = tmp_path / "riskwarden.yaml"
    config.write_text("plans: [{name: freeze, when: {signal: risk_level, at_least: IV}, for: 12h}]")
    feared = event("assessment", START, risk="R1", expert="qa", probability={"5": 1}, severity={"E": 1})
    file = write_lines(tmp_path / "panel.jsonl", [feared])
    (transition,) = replayed(file, "--config", config, "--at", "2024-03-09")["transitions"]
    assert (transition["status"], transition["time"]) == ("firing", "2024-03-04T12:00:00Z")


def test_names_reach_the_terminal_as_text(tmp_path):
    shown = run("replay", write_lines(tmp_path / "e.jsonl", live_sprint("[/bold]\x1b[2J"))).stdout
    assert "[/bold]" in shown
    assert "\x1b" not in shown


def test_what_if_works_on_files(tmp_path):
    file = write_lines(tmp_path / "e.jsonl", live_sprint())
    assert (
        "What if: 9 of 20 points done"
        in run("what-if", "web", "s1", "--drop-points", 10, "--file", file).stdout
    )


def test_errors_name_their_cause_without_a_traceback(history, tmp_path):
    bad = write_lines(tmp_path / "bad.jsonl", [event("failure", START, id="1", interval="long")])
    (tmp_path / "zone.yaml").write_text("calendar: {timezone: Mars/Olympus}")
    causes = {
        ("replay", history, bad): ("bad.jsonl", "line 1", "interval"),
        ("replay", tmp_path / "absent.jsonl"): ("absent.jsonl",),
        ("replay", history, "--at", "2024-03-05T10:00"): ("--at", "zone"),
        ("check", "--config", tmp_path / "zone.yaml"): ("zone.yaml", "Mars/Olympus"),
        ("send", history, "--url", f"127.0.0.1:{free_port()}"): ("no agent answers",),
        ("run", "--listen", "everywhere"): ("HOST:PORT",),
    }
    for arguments, words in causes.items():
        result = run(*arguments)
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), (
            result.stderr
        )
        assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("projects", [1, 9])
def test_piped_output_has_whole_lines_and_no_padding(tmp_path, projects):
    name = " ".join(["a long name"] * 12)
    events = [
        event(kind, START, **fields) | {"project": f"p{number}"}
        for number in range(projects)
        for kind, fields in (
            ("milestone", {"id": "r", "name": name, "due": "2024-03-05"}),
            ("issue", {"id": "1", "state": "todo", "milestones": ["r"]}),
        )
    ]
    history = write_lines(tmp_path / "history.jsonl", events)
    status = run("replay", history, "--at", "2024-03-07", env={"LANG": "C.UTF-8"}).stdout
    assert status.count(f"{name} is overdue: it was due on 2024-03-05") == projects
    assert " \n" not in status + run("rank", PAPERS / "dderm-table8.csv", env={"LANG": "C.UTF-8"}).stdout
