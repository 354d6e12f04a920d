import json
from datetime import UTC, timedelta

import pytest
import yaml
from markdown_it import MarkdownIt
from msgspec.structs import replace

from riskwarden.digest import portfolio
from riskwarden.digest.changes import changes
from riskwarden.digest.portfolio import assemble, summarise
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.digest import DigestItem, ProjectDigest
from riskwarden_schemas.status.milestones import Success
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, write_lines
from tests.support.processes import eventually, run
from tests.support.statuses import DAY, FULL, MILESTONE, NOW

SINCE = NOW - 7 * DAY
RELEASE = replace(MILESTONE, name="Release 7", goal="scope", with_risks=None, stuck=[], success=Success(0.8))


def texts(**changed):
    before = replace(FULL, time=SINCE, milestones={"r": RELEASE})
    after = replace(FULL, milestones={"r": replace(RELEASE, **changed)})
    return [item.text for item in changes(before, after, UTC)]


def test_a_slip_comes_with_its_causes_and_a_wobble_is_no_news():
    later = RELEASE.finish_p85 + 9 * DAY
    assert texts(finish_p85=later, scope_points=54, done_points=21, success=Success(0.4)) == [
        "Release 7 slipped 9 days, and is 85% likely to finish by 2026-04-01; it is 40% likely to end on "
        "schedule, from 80%. Points: 3 done, 12 added, 33 left"
    ]
    assert texts(finish_p85=RELEASE.finish_p85 + DAY, success=Success(0.7)) == []
    assert texts(finish_p85=later, goal="commitment") == []
    assert texts(due=RELEASE.due + 7 * DAY)[0].startswith(
        "Release 7 is now due on 2026-03-21, not 2026-03-14"
    )
    assert texts(with_risks=MILESTONE.with_risks)[0].startswith("On the experts' view, risks add 5 days")


@pytest.mark.parametrize("limit", ["MAX_COMPARED", "MAX_ISSUES_AND_RUNS"])
def test_only_projects_with_events_are_scored_again_and_a_limit_is_owned_up_to(monkeypatch, limit):
    monkeypatch.setattr(portfolio, limit, 1)
    calm = replace(FULL, state="on-track", findings=[], plans=[])
    statuses = {
        "idle": replace(calm, last_event={"tracker": SINCE}),
        "busy": calm,
        "worse": replace(calm, state="watch"),
    }
    asked = []
    parts = summarise(statuses, lambda names: asked.extend(names) or {}, [], Config(), SINCE)
    digest = assemble(parts, Config(), SINCE, NOW)
    assert (asked, digest.not_compared) == (["worse"], ["busy"])
    assert digest.quiet == {"watch": ["worse"], "on-track": ["idle"]}


@pytest.mark.parametrize("count", [1, 5, 3000])
def test_any_portfolio_fits_one_screen(count):
    items = [
        DigestItem(kind, "x", kind) for kind in ("risk", "date", "plan", "mitigation") for _ in range(50)
    ]
    busy = [ProjectDigest(project=f"b{n}", state="at-risk", items=items) for n in range(count)]
    quiet = [ProjectDigest(project=f"q{n}", state="on-track") for n in range(count)]
    lines = assemble(busy + quiet, Config(), SINCE, NOW).markdown.splitlines()
    assert len(lines) <= 40
    assert sum("q0" in line for line in lines) == 1
    assert all(any(line.startswith(f"- {kind}") for line in lines) for kind in ("date", "plan", "mitigation"))


@pytest.mark.parametrize(
    "text",
    [
        "*a* _b_ `c` my_app",
        "[x](https://a.example) ![y](z)",
        "<img src=x> &amp; <1%",
        "# a",
        "1. a",
        "- a \\",
    ],
)
def test_users_text_stays_text(text):
    project = ProjectDigest(project=text, state="at-risk", items=[DigestItem("risk", "x", f"{text}\n\x1b")])
    tokens = MarkdownIt().parse(assemble([project], Config(), SINCE, NOW).markdown)
    *_, heading, item = (token.children for token in tokens if token.children)
    assert [(each.type, each.content.strip(" .")) for each in item] == [("text", text)]
    assert text in [each.content for each in heading]


def test_an_agent_and_its_files_tell_the_same_week(tmp_path):
    def view(project, risk, ago, probability, severity):
        views = {"probability": {probability: 1}, "severity": {severity: 1}}
        return event("assessment", days_ago(ago), project, risk=risk, expert="ann", **views)

    late = {"mitigation": "Sign another", "mitigation_due": str(days_ago(20).date()), "owner": "purchasing"}
    events = [
        *(view(project, "V1", 12, "1", "A") for project in ("web", "calm", "restful")),
        view("web", "V2", 12, "1", "A"),
        view("web", "V1", 3, "5", "E"),
        view("calm", "V1", 2, "1", "A"),
        event("risk", days_ago(12), "web", id="V1", name="Vendor is late", **late),
        event("risk", days_ago(1), "web", id="V2", status="closed"),
    ]
    config = tmp_path / "config.yaml"
    config.write_text(
        yaml.safe_dump({"plans": [{"name": "freeze", "when": {"signal": "risk_level", "at_least": "IV"}}]})
    )
    history = write_lines(tmp_path / "events.jsonl", events)
    offline = json.loads(run("digest", "--file", history, "--at", "now", "--config", config, "--json").stdout)
    with AgentProcess(tmp_path, "--config", config) as agent:
        agent.send(*events)
        eventually(lambda: agent.get("/api/audit"))
        live, markdown = agent.get("/api/digest"), run("digest", "--url", agent.url).stdout
        page = agent.http.get("/digest").text
        refusals = [
            agent.http.get(f"/api/digest?{query}") for query in ("since=soon", "since=999d", "project=x")
        ]
        yesterday = agent.get("/api/digest", since=(days_ago(0) - timedelta(hours=36)).isoformat())

    for digest in (offline, live):
        (web,) = digest["projects"]
        assert (web["state_before"], web["state"]) == ("watch", "at-risk")
        assert [(item["kind"], item["subject"]) for item in web["items"]] == [
            ("risk", "V1"), ("risk", "V2"), ("plan", "freeze"), ("mitigation", "V1")
        ]  # fmt: skip
        assert digest["quiet"] == {"on-track": ["calm", "restful"]}
    for text in (markdown, page):
        assert "from level I to IV: Vendor is late" in text and "Sign another; owner: purchasing" in text
    assert [answer.status_code for answer in refusals] == [400, 400, 404]
    assert [item["subject"] for item in yesterday["projects"][0]["items"] if item["kind"] == "risk"] == ["V2"]
