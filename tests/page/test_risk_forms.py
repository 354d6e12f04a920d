import itertools

import pytest
from playwright.sync_api import Error, expect

from tests.page.samples import MARKUP
from tests.support.events import days_ago, event
from tests.support.processes import eventually

pytestmark = pytest.mark.integration
NUMBERS = itertools.count()


@pytest.fixture
def project(agent):
    """Ann has put its own R1 at level IV, so the plan `freeze` fires."""
    name = f"forms-{next(NUMBERS)}"
    views = {"probability": {"5": 0.7}, "severity": {"D": 0.3, "E": 0.6}, "name": "Data centre floods"}
    agent.send(event("assessment", days_ago(3), name, risk="R1", expert="Ann", **views))
    return name


def fill(page, project, expert, *words, risk=None, new=None):
    page.goto(f"/assess?project={project}")
    page.get_by_label("Your name").fill(expert)
    if risk:
        page.get_by_role("combobox").select_option(risk)
    if new:
        page.get_by_label("name a new one").fill(new)
    for word in words:
        tick(page.get_by_label(word, exact=True))


def tick(box):
    """An earlier answer may arrive and tick the box just before the click, which then unticks it."""
    eventually(lambda: box.check() or box.is_checked(), 10, errors=(Error,))


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def answers(agent, project, risk="R1"):
    explanation = agent.get("/api/explain", project=project, risk=risk)
    return [
        {each["expert"]: {k: m for k, m in each["masses"].items() if len(k) < 9} for each in axis["opinions"]}
        for axis in (explanation["probability"], explanation["severity"])
        if axis
    ]


def test_an_earlier_answer_is_shown_and_a_revision_keeps_the_rest(page, agent, project):
    fill(page, project, "ann", risk="R1")
    expect(page.get_by_label("Almost certain", exact=True)).to_be_checked()
    expect(page.get_by_label("sure are you of the probability")).to_have_value("70")
    expect(page.locator("#severity .earlier")).to_contain_text("Catastrophic 60%, Serious 30%")
    page.get_by_role("combobox").select_option("R2")
    expect(page.locator("input:checked")).to_have_count(0)
    page.get_by_role("combobox").select_option("R1")
    expect(page.get_by_label("Almost certain", exact=True)).to_be_checked()
    page.get_by_label("Almost certain", exact=True).uncheck()
    page.get_by_label("Likely", exact=True).check()
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Data centre floods is saved")
    assert answers(agent, project) == [{"Ann": {"4": 0.7}}, {"Ann": {"D": 0.3, "E": 0.6}}]
    assert [(r["name"], r["level"]) for r in agent.project(project)["risks"]] == [
        ("Data centre floods", "IV")
    ]


def test_no_view_erases_one_half(page, agent, project):
    fill(page, project, "Ann", risk="R1")
    expect(page.get_by_label("Almost certain", exact=True)).to_be_checked()
    page.locator("#probability").get_by_label("No view").check()
    expect(page.locator("input:checked")).to_have_count(1)
    press(page, "Save")
    assert answers(agent, project) == [{"Ann": {"D": 0.3, "E": 0.6}}]


def test_names_match_however_they_are_typed(page, agent, project):
    for expert, risk in (
        ("Bo Li", "Vendor late"),
        ("BO  li", "vendor LATE"),
        ("bo li", "data centre FLOODS"),
    ):
        fill(page, project, expert, "Rare", "Little", new=risk)
        press(page, "Save")
    risks = agent.project(project)["risks"]
    assert sorted((risk["risk"], risk["experts"]) for risk in risks) == [("R1", 2), ("Vendor late", 1)]


@pytest.mark.parametrize(
    ("typo", "expert", "risk"), [("", "Anne", "R1"), ("", "Ann", "R2"), ("x", "Ann", "R1")]
)
def test_withdrawing_nothing_is_refused(page, agent, project, typo, expert, risk):
    fill(page, project + typo, expert, risk=risk)
    press(page, "Withdraw")
    expect(page.get_by_role("alert")).to_contain_text("no such assessment")
    projects = agent.status()["projects"]
    assert f"{project}x" not in projects and projects[project]["risks"][0]["experts"] == 1


@pytest.mark.parametrize("script", [True, False])
def test_enter_saves_no_half_form_and_an_empty_field_blocks_no_withdrawal(browser, agent, project, script):
    with browser.new_context(base_url=agent.url, java_script_enabled=script) as context:
        page = context.new_page()
        fill(page, project, "Ann", "Rare", risk="R1")
        page.get_by_label("Even", exact=True).press("Enter")
        expect(page.locator("#severity .earlier")).to_contain_text("Catastrophic")
        expect(page.get_by_label("Rare")).to_be_checked()
        assert answers(agent, project)[0] == {"Ann": {"5": 0.7}}
        page.get_by_label("sure are you of the probability").fill("")
        press(page, "Withdraw")
        expect(page.get_by_role("status")).to_contain_text("Data centre floods is withdrawn")
    assert agent.project(project)["risks"] == []


def test_closing_a_risk_resolves_its_plan_and_keeps_its_history(page, agent, project):
    eventually(lambda: [plan["state"] for plan in agent.project(project)["plans"]] == ["firing"])
    page.goto(f"/project?name={project}")
    page.get_by_role("link", name="Edit R1").click()
    page.get_by_label("Mitigation").fill(MARKUP)
    page.get_by_label("Due by").fill("2020-01-31")
    page.get_by_label("Delay if it occurs").fill("9/2/1")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("in that order")
    page.get_by_label("Delay if it occurs").fill("1-2-4 weeks")
    press(page, "Save")
    (risk,) = agent.project(project)["risks"]
    assert (risk["mitigation"], risk["mitigation_overdue"], risk["delay_days"]) == (MARKUP, True, [7, 14, 28])

    agent.send(event("risk", days_ago(0), project, id="R1", owner="a colleague", partial=True))
    page.get_by_label("Status").select_option("closed")
    press(page, "Save")
    expect(page.locator("#history tbody tr")).to_contain_text(["closed", "open"])
    assert agent.project(project)["risks"] == []
    assert agent.get("/api/risks", project=project)[0]["risk"]["owner"] == "a colleague"
    eventually(
        lambda: (
            [each["status"] for each in agent.get("/api/audit", project=project)] == ["firing", "resolved"]
        )
    )
    page.goto(f"/project?name={project}")
    expect(page.locator("#register")).to_contain_text(MARKUP)


def test_a_risk_is_added_once(page, agent, project):
    for risk, role, text in (("V1", "status", "is saved"), ("v1", "alert", "V1 is already")):
        page.goto(f"/risk?project={project}")
        page.get_by_label("Short id").fill(risk)
        page.get_by_label("Owner").fill(f"owner of {risk}")
        press(page, "Save")
        expect(page.get_by_role(role)).to_contain_text(text)
    assert [(r["risk"], r["owner"]) for r in agent.project(project)["risks"]][1:] == [("V1", "owner of V1")]
