"""What a project's page says, held against the API and the commands."""

import json
import re

import pytest
import yaml
from playwright.sync_api import expect

from riskwarden.forecasts.delivery.backtest.schedules import TOO_FEW
from riskwarden.formatting import percent
from tests.page.samples import CONFIG, EVENTS, grave_risk
from tests.support.events import days_ago, event, live_sprint
from tests.support.processes import eventually, run

pytestmark = pytest.mark.integration


def test_the_first_screen_answers_three_questions(page, agent):
    status = agent.project("shop")
    release = status["milestones"]["release-25"]
    page.goto("/")
    row = page.get_by_role("row", name="shop")
    expect(row.locator("[data-name='Likely finish']")).to_contain_text(release["finish_p50"][:10])
    expect(row.locator("[data-name=Build]")).to_have_text("Red")
    row.get_by_role("link", name="shop").click()
    expect(page.locator("#answers")).to_be_in_viewport(ratio=1)
    expect(page.locator("#findings")).to_contain_text(status["findings"][0]["text"])
    for day in (release["finish_p50"], release["finish_p85"], release["due_date"]):
        expect(page.locator("#shipping")).to_contain_text(day[:10])
    expect(page.locator("#today")).to_contain_text(
        re.compile("Mend the tests.*Agree what to cut.*To reach 85%", re.S)
    )
    expect(page.locator("#data-findings")).to_contain_text("before it starts")


def test_a_milestone_shows_its_hours_its_risks_and_what_is_stuck(page, agent):
    release = agent.project("shop")["milestones"]["release-25"]
    page.goto("/project?name=shop")
    expect(page.locator("#figures")).to_contain_text(percent(release["success"]["schedule"]))
    expect(page.locator("#figures")).to_contain_text(f"85% at most {release['hours_p85']:,.0f}")
    expect(page.locator("#figures")).to_contain_text(release["finish_p85"][:10])
    assert release["with_risks"]["finish_p85"][:10] > release["finish_p85"][:10]
    expect(page.locator("#with-risks")).to_contain_text(release["with_risks"]["finish_p85"][:10])
    stuck = release["stuck"][0]
    expect(page.locator("#stuck").get_by_role("link", name=stuck["key"])).to_have_attribute(
        "href", stuck["url"]
    )
    expect(page.locator("#open")).not_to_contain_text("forgotten")
    page.get_by_text("1 dormant milestone").click()
    page.get_by_role("link", name="forgotten").first.click()
    expect(page.locator("#dormant-note")).to_be_visible()


def test_the_rescue_names_issues_that_the_form_takes(page, agent):
    page.goto("/project?name=shop")
    page.locator("#rescue a").click()
    answer = agent.get("/api/what-if", project="shop", milestone="release-25", target=0.85)
    keys = [issue["key"] for issue in answer["issues"]]
    assert keys
    expect(page.locator("#smallest a")).to_have_text(keys)
    page.get_by_label("Drop issues").fill(", ".join(keys))
    expect(page.locator("#smallest")).to_be_hidden()
    expect(page.locator(".comparison b").nth(1)).to_have_text(percent(answer["after"]["success"]["schedule"]))


def test_overdue_and_undated_milestones_still_have_dates(page, agent):
    sprint, *issues = live_sprint("tardy")
    undated = event("milestone", days_ago(5), "tardy", id="next", goal="scope")
    later = event("issue", days_ago(4), "tardy", id="n", state="todo", milestones=["next"])
    agent.send(sprint | {"goal": "scope", "due": days_ago(1).isoformat()}, *issues, undated, later)
    milestones = eventually(lambda: agent.project("tardy"))["milestones"]
    page.goto("/?q=tardy")
    expect(page.get_by_role("row", name="tardy")).to_contain_text(
        f"Overdue since {milestones['s1']['due_date']}"
    )
    for key, heading in (("s1", "Milestone s1 Overdue"), ("next", "Milestone next")):
        page.goto(f"/project?name=tardy&milestone={key}")
        expect(page.locator("#milestones h2")).to_have_text(heading)
        expect(
            page.get_by_role("img", name=f"finished by {milestones[key]['finish_p85'][:10]}")
        ).to_be_visible()


def test_a_due_date_is_the_same_day_on_the_page_and_in_the_commands(page, agent):
    sprint, *issues = live_sprint("sixteenth")
    agent.send(sprint | {"due": "2099-03-16"}, *issues)
    eventually(lambda: agent.project("sixteenth"))
    page.goto("/project?name=sixteenth")
    expect(page.locator("#shipping")).to_contain_text("ends on 2099-03-16")
    for command in (("status", "--project", "sixteenth"), ("what-if", "sixteenth", "s1", "--drop-points", 1)):
        assert "due 2099-03-16" in run(*command, "--url", agent.url).stdout


def test_each_reason_stands_beside_its_own_effect(page, agent):
    for name, key in (("web", "s1"), ("shop", "release-25")):
        reasons = agent.project(name)["milestones"][key]["reasons"]
        page.goto(f"/project?name={name}")
        signs = [
            r"" if abs(it["effect"] or 0) <= 0.005 else r"\+\d+" if it["effect"] > 0 else r"-\d+"
            for it in reasons
        ]
        lines = [
            re.compile(f"^{sign}{re.escape(it['text'][:12])}")
            for sign, it in zip(signs, reasons, strict=True)
        ]
        expect(page.locator("#advice .reasons").first.locator("li")).to_have_text(lines)


def test_a_team_without_milestones_can_ask_when_and_how_many(page, agent):
    page.goto("/project?name=kanban")
    page.get_by_label("this many more issues").fill("25")
    day = agent.get("/api/when", project="kanban", issues=25)["finish_p85"][:10]
    expect(page.locator("#when")).to_contain_text(re.compile(f"25 more issues.*85% likely by {day}", re.S))
    expect(page.locator("#shipping")).to_contain_text(day)
    by = days_ago(-60).date().isoformat()
    page.get_by_label("by this day").fill(by)
    expect(page.locator("#how-many b").first).to_have_text(
        str(agent.get("/api/how-many", project="kanban", by=by)["p50"])
    )
    page.get_by_label("by this day").fill("2020-01-01")
    expect(page.locator("#how-many")).to_contain_text("has passed")
    expect(page.locator("#when")).to_contain_text(day)


def test_tests_are_named_with_owners_quarantine_and_safe_links(page):
    page.goto("/project?name=shop")
    tests = page.locator("#tests")
    tests.get_by_role("link", name="Show all").click()
    expect(tests.get_by_role("row", name="Owner: basket team")).to_have_count(10)
    expect(tests.get_by_role("row", name="old.test_upload")).to_contain_text("In quarantine")
    expect(tests.get_by_role("row", name="cart.test_0").get_by_role("link")).to_have_count(0)
    link = tests.get_by_role("row", name="test_card_is_charged_once").get_by_role("link")
    expect(link).to_have_attribute("href", re.compile("^https://ci.example.org/shop/runs/"))
    expect(page.locator("#flaky")).to_contain_text("Passed on a retry")


def test_plans_say_what_to_do_and_when_they_will_fire(page):
    page.goto("/project?name=shop")
    plans = page.locator(".plans li")
    expect(plans.filter(has_text="call-the")).to_contain_text(re.compile("critical.*Agree what to cut", re.S))
    expect(plans.filter(has_text="stop-merging")).to_contain_text(
        re.compile(r"Pending.*Fires at \d{4}", re.S)
    )


def test_a_project_with_only_tests_or_only_risks_has_a_state(page, agent):
    agent.send(
        event("test_run", days_ago(1), "only-tests", id="1", seconds=9, failed=[], passed=5),
        grave_risk("only-risks", "R1"),
    )
    for name, state in (("only-tests", "On track"), ("only-risks", "At risk")):
        eventually(lambda name=name: agent.project(name))
        page.goto(f"/project?name={name}")
        expect(page.locator("h1 .badge")).to_have_text(state)
        expect(page.locator("#shipping")).to_contain_text("no tracker")


def test_the_whole_track_record_is_the_backtests(page, tmp_path):
    lines = (json.dumps(each) for each in EVENTS if each["project"] == "shop" and each["type"] != "test_run")
    (tmp_path / "shop.jsonl").write_text("\n".join(lines))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    backtest = run("backtest", tmp_path / "shop.jsonl", "--config", tmp_path / "config.yaml", "--json")
    report = json.loads(backtest.stdout)
    page.goto("/project?name=shop")
    expect(page.locator("#brier")).to_contain_text("the last 20 milestones")
    page.get_by_role("link", name="Score the whole history").click()
    for text in (f"all {report['milestones']} milestones", f"{report['scores']['brier']:.3f}", TOO_FEW):
        expect(page.locator("#brier")).to_contain_text(text)
    expect(page.locator("#methods b")).to_have_text(
        [f"{it['brier']:.3f}" for it in report["methods"].values()]
    )
    held = report["finish_scores"]["release"]["held"]
    for text in (f"{held['forecasts']} forecasts", f"{percent(held['by_p85'])} finished", TOO_FEW):
        expect(page.locator("#dates-held")).to_contain_text(text)
    expect(page.locator(".record tbody tr", has_text="%")).to_have_count(24)
    expect(page.locator(".record tbody tr")).to_have_count(24)
