import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from riskwarden.formatting import percent
from tests.page.samples import LONG, MARKUP, grave_risk
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, live_sprint
from tests.support.processes import eventually

pytestmark = pytest.mark.integration


def address(path, **query):
    return f"/{path}?{urlencode(query)}"


def tab_to(page, target):
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            expect(target).to_have_css("outline-style", "solid")
            return
    pytest.fail("the keyboard does not reach it")


def test_markup_in_names_stays_text(page):
    page.goto("/")
    page.get_by_role("link", name=MARKUP, exact=True).click()
    expect(page).to_have_title(f"{MARKUP} · riskwarden")
    page.locator(".ranking").get_by_role("link", name=MARKUP).click()
    expect(page.locator("#explanation").get_by_role("rowheader", name=MARKUP)).to_have_count(2)
    page.get_by_label("Drop points").fill("3")
    expect(page.locator(".comparison")).to_be_visible()
    expect(page.locator("main img, a[href^=javascript]")).to_have_count(0)
    page.get_by_placeholder("Your name").fill(MARKUP)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".plans")).to_contain_text(f"Acknowledged just now by {MARKUP}")
    expect(page.locator("#audit")).to_contain_text("Acknowledged")
    page.get_by_role("link", name="Assess a risk").click()
    page.get_by_role("combobox").select_option(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_an_expert_assesses_by_keyboard_in_the_scales_words(page, agent):
    page.goto("/")
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("team: web")
    expect(page.locator("tbody tr")).to_have_count(1)
    for name in ("web", "Assess a risk"):
        tab_to(page, page.get_by_role("link", name=name, exact=True))
        with page.expect_navigation():
            page.keyboard.press("Enter")
    tab_to(page, page.get_by_label("Your name"))
    page.keyboard.type("Zoë")
    tab_to(page, page.get_by_role("combobox"))
    page.keyboard.type("S2")
    for word in ("Likely", "Almost certain", "Serious"):
        tab_to(page, page.get_by_label(word, exact=True))
        page.keyboard.press("Space")
    tab_to(page, page.get_by_label("sure are you of the severity"))
    page.keyboard.type("60\n")
    expect(page.get_by_role("status")).to_contain_text("Too many interruptions is saved")

    explanation = eventually(lambda: agent.get("/api/explain", project="web", risk="S2"))
    (probability,), (severity,) = (explanation[scale]["opinions"] for scale in ("probability", "severity"))
    assert (probability["expert"], probability["masses"]["4|5"], severity["masses"]["D"]) == ("Zoë", 0.8, 0.6)

    page.get_by_role("combobox").select_option("S2")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_role("status")).to_contain_text("withdrawn")
    eventually(lambda: agent.project("web")["risks"] == [])


def test_a_refused_form_keeps_what_was_typed(page):
    page.goto("/assess?project=web")
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Serious").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("The risk is missing")
    expect(page.get_by_label("Your name")).to_have_value(MARKUP)
    expect(page.get_by_label("Serious")).to_be_checked()


def test_a_risk_sits_in_its_cell_of_the_matrix(page, agent):
    views = {"probability": {"2": 0.9}, "severity": {"D": 0.9}}
    agent.send(event("assessment", days_ago(1), "matrix", risk="R1", expert="ann", **views))
    eventually(lambda: agent.project("matrix"))
    page.goto("/project?name=matrix")
    cell = page.locator(".matrix tr", has=page.get_by_text("Unlikely", exact=True)).locator("td").nth(3)
    expect(cell.get_by_role("link")).to_have_text("1")
    expect(cell).to_have_class("level-III heat-3")


@pytest.mark.parametrize("script", [True, False])
def test_what_if_shows_the_agents_answer(browser, agent, script):
    with browser.new_context(base_url=agent.url, java_script_enabled=script) as context:
        page = context.new_page()
        page.goto("/project?name=web")
        page.get_by_label("Drop points").fill("4.5")
        page.get_by_label("Days later").fill("2")
        page.get_by_role("button", name="Forecast").click()
        answer = agent.get("/api/what-if", project="web", milestone="s1", drop_points=4.5, days_later=2)
        before, after = (answer[side]["success"]["schedule"] for side in ("before", "after"))
        assert after > before
        expect(page.locator(".comparison b")).to_have_text([percent(before), percent(after)])


def test_the_page_follows_events_without_disturbing_its_reader(page, agent):
    agent.send(*live_sprint("busy"))
    eventually(lambda: agent.project("busy"))
    page.goto("/project?name=busy")
    page.get_by_text("Second opinions").click()
    page.get_by_label("Drop points").focus()
    page.keyboard.type("1")
    agent.send(grave_risk("busy", "Flood"))
    expect(page.locator("#findings")).to_contain_text("Level IV risk: Flood")
    page.keyboard.type("2")
    expect(page.get_by_label("Drop points")).to_have_value("12")
    expect(page.get_by_text("Schedule index")).to_be_visible()


def test_focus_stays_on_a_project_that_moves_up(page, agent):
    agent.send(*(event("issue", days_ago(1), name, id="1", state="todo") for name in ("row-a", "row-b")))
    page.goto("/?q=row-")
    expect(page.locator("a.name")).to_have_text(["row-a", "row-b"])
    page.get_by_role("link", name="row-b").focus()
    agent.send(grave_risk("row-b", "Flood"))
    expect(page.locator("a.name")).to_have_text(["row-b", "row-a"])
    expect(page.get_by_role("link", name="row-b")).to_be_focused()


def test_stale_and_unknown_are_said_in_words(page):
    page.goto("/")
    expect(page.get_by_role("row", name="silent")).to_contain_text(
        re.compile(r"Stale.*9 days.*% \(stale\)", re.S)
    )
    expect(page.get_by_role("row", name="bare")).to_contain_text("Unknown")
    expect(page.get_by_role("row", name="bare")).not_to_contain_text("%")
    page.get_by_role("link", name="silent").click()
    expect(page.locator("#stale")).to_contain_text("Check the feed")


@pytest.mark.parametrize("width", [320, 390, 768, 1080])
def test_nothing_is_wider_than_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    project = address("project", name=LONG, risk=LONG, drop_points=3)
    for path in ("/", project, address("assess", project=LONG, saved=LONG)):
        page.goto(path)
        for summary in page.locator("summary").all():
            summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") == width, path


def test_the_colours_follow_the_system(page):
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 27)")


def test_an_empty_agent_explains_itself_and_a_dead_one_is_noticed(browser, tmp_path):
    login = {"username": "anybody", "password": "a-long-enough-token"}
    (tmp_path / "config.yaml").write_text(f"http: {{token: {login['password']}}}")
    with (
        AgentProcess(tmp_path, "--config", tmp_path / "config.yaml", token=login["password"]) as agent,
        browser.new_context(http_credentials=login) as context,
    ):
        page = context.new_page()
        page.goto(agent.url)
        expect(page.locator("main")).to_contain_text(
            f"riskwarden send junit.xml --project web --url {agent.url}"
        )
        assert login["password"] not in page.content()
        agent.send(*live_sprint())
        expect(page.get_by_role("link", name="web")).to_be_visible()
        agent.kill()
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        agent.start()
        expect(page.get_by_role("alert")).to_be_hidden()
