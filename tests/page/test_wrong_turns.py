"""What a newcomer meets on going back, asking the impossible or using a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.samples import grave_risk
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, live_sprint
from tests.support.processes import eventually

pytestmark = pytest.mark.integration
# Lists each word or date that is split between lines, and whatever leaves its card.
UNREADABLE = """() => {
  const faults = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    const card = node.parentElement.closest(".card")?.getBoundingClientRect();
    if (node.parentElement.closest(".hidden")) continue;
    const words = /(?<![\\w./])(\\d{4}-\\d\\d-\\d\\d|[A-Za-z]{2,15})(?![\\w./]\\w)/g;
    for (const word of node.data.matchAll(words)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (boxes.length > 1 || boxes.some((box) => box.right > card?.right)) faults.push(word[0]);
    }
  }
  for (const table of document.querySelectorAll(".card table")) {
    const room = table.closest(".card").getBoundingClientRect().right;
    if (table.getBoundingClientRect().right > room) faults.push(table.className);
  }
  return faults;
}"""


def test_a_tag_finds_its_team_alone_and_the_way_back_keeps_it(page):
    page.goto("/")
    page.get_by_role("link", name="team: web", exact=True).click()
    expect(page.locator("a.name")).to_have_text(["web"])
    assert sum(map(int, page.locator(".counts b").all_inner_texts())) == 1
    page.get_by_role("searchbox").fill("subteam: web")
    expect(page.locator("a.name")).to_have_text(["bare"])
    page.get_by_role("link", name="bare").click()
    page.get_by_role("link", name="Assess a risk").click()
    page.get_by_role("link", name="← bare").click()
    page.get_by_role("link", name="← Portfolio").click()
    expect(page.get_by_role("searchbox")).to_have_value("subteam: web")
    expect(page.locator("a.name")).to_have_text(["bare"])


def test_the_box_and_the_answer_agree_after_back_and_forward(page):
    def expect_drop(points):
        expect(page.get_by_role("row", name="Goal, in points").locator("td").last).to_have_text(
            str(30 - points)
        )
        expect(page.get_by_label("Drop points")).to_have_value(str(points))

    page.goto("/project?name=web")
    page.get_by_label("Drop points").fill("4")
    expect_drop(4)
    page.get_by_role("link", name="Plans", exact=True).click()
    page.get_by_label("Drop points").fill("12")
    expect_drop(12)
    page.go_back()
    expect_drop(4)
    page.go_forward()
    expect_drop(12)


def test_an_impossible_change_is_answered_by_its_field(page):
    page.goto("/project?name=web&drop_points=4")
    for label, text, message in (
        ("Days later", "-30", "due before it starts"),
        ("Days later", "99999", "at most 3650 days"),
        ("Drop issues", "WEB-404", "no open issue whose key or id is 'WEB-404'"),
    ):
        page.get_by_label(label).fill(text)
        expect(page.get_by_label(label)).to_have_accessible_description(re.compile(message))
        expect(page.locator(".comparison")).to_be_hidden()
        expect(page.locator("#offline")).to_be_hidden()
        page.get_by_label(label).clear()
    expect(page.locator(".comparison")).to_be_visible()


def test_a_shared_question_says_so_when_its_milestone_has_ended(page, agent):
    sprint, *issues = live_sprint("ended")
    agent.send(sprint, *issues)
    eventually(lambda: agent.project("ended"))
    page.goto("/project?name=ended&milestone=s1&drop_points=4")
    expect(page.locator(".comparison")).to_be_visible()
    agent.send(sprint | dict.fromkeys(("time", "closed"), days_ago(0.01).isoformat()))
    expect(page.locator("#what-if")).to_contain_text("has ended")
    expect(page.locator("#offline")).to_be_hidden()


def test_and_more_shows_the_rest(page, agent):
    due = {"mitigation": "Mend it", "mitigation_due": "2020-01-01"}
    agent.send(*(event("risk", days_ago(1), "many", id=f"risk {n}", **due) for n in range(9)))
    findings = eventually(lambda: agent.project("many"))["findings"]
    page.goto("/project?name=many")
    last = page.locator("#findings").get_by_text(findings[-1]["text"])
    expect(last).to_be_hidden()
    page.locator("#findings").get_by_text(f"and {len(findings) - 4} more").click()
    expect(last).to_be_visible()


def test_a_wrong_address_has_a_way_on(page):
    page.goto("/?q=web&page=last")
    expect(page.locator("#problem")).to_have_text(
        "The address gives “last” as its page, which this page cannot use."
    )
    page.get_by_role("link", name="Go on without it").click()
    expect(page.get_by_role("searchbox")).to_have_value("web")
    page.goto("/no/such/page")
    page.get_by_role("link", name="Go to the portfolio").click()
    expect(page.locator("h1")).to_have_text("Portfolio")


def test_a_wrong_token_is_explained_to_a_person_and_a_program(tmp_path):
    (tmp_path / "config.yaml").write_text("http: {token: a-long-enough-token}")
    with AgentProcess(tmp_path, "--config", tmp_path / "config.yaml", token="a-wrong-token") as agent:
        answer = agent.http.get("/project?name=web", headers={"Accept": "text/html"})
        assert answer.status_code == 401 and "Basic" in answer.headers["www-authenticate"]
        assert "token as the password" in answer.text and "Try again" in answer.text
        assert "token" in agent.http.get("/api/status", headers={"Accept": "text/html"}).json()["error"]


def test_acknowledging_a_plan_that_has_just_resolved(browser, agent):
    def firing():
        return any(plan["state"] == "firing" for plan in agent.project("calmed")["plans"])

    agent.send(grave_risk("calmed", "Flood"))
    eventually(firing)
    # Without the script, so that the button outlasts its plan.
    with browser.new_context(base_url=agent.url, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto("/project?name=calmed")
        agent.send(event("risk", days_ago(0), "calmed", id="Flood", status="closed"))
        eventually(lambda: not firing())
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator("main")).to_contain_text(
            re.compile("Nothing to acknowledge.*It resolved at", re.S)
        )
        page.get_by_role("link", name="Back to calmed").click()
        expect(page.locator("#plans")).to_contain_text("No plan is firing")


@pytest.mark.parametrize("width", [320, 390, 1080])
def test_words_and_dates_stay_whole_and_inside_their_cards(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    shop = "/project?name=shop&target=0.85&risk=R1&all=record"
    for path in (
        "/?q=shop",
        shop,
        "/project?name=kanban",
        "/risk?project=shop&risk=R1",
        "/digest?project=shop",
    ):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate(UNREADABLE) == [], path
