import json

from tests.support.processes import run


def test_a_sprint_due_on_sunday_reads_plainly_on_saturday(tmp_path):
    common = {"project": "web", "time": "2026-03-02T09:00:00Z"}
    sprint = {
        "type": "milestone",
        "id": "s1",
        "start": "2026-03-02",
        "due": "2026-03-15",
        "goal": "commitment",
    }
    issue = {"type": "issue", "id": "1", "state": "todo", "points": 3, "milestones": ["s1"]}
    (tmp_path / "web.jsonl").write_text("\n".join(json.dumps(common | each) for each in (sprint, issue)))
    answer = run("replay", tmp_path / "web.jsonl", "--at", "2026-03-14T12:00:00Z", "--json")
    reason = json.loads(answer.stdout)["projects"]["web"]["milestones"]["s1"]["reasons"][0]["text"]
    assert "hardly any working time is left" in reason and "a day" not in reason
