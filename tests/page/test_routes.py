import html
import re
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given, settings
from playwright.sync_api import expect

from tests.page.samples import MARKUP, grave_risk
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event, histories, live_sprint
from tests.support.kafka import Broker
from tests.support.processes import eventually, free_port

pytestmark = pytest.mark.integration
FORM = {"expert": "ann", "risk": "R1", "probability": "4", "probability_sure": "80"}


def assert_page(response, status, *texts):
    assert response.status_code == status, response.text
    assert response.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in response.headers["content-security-policy"]
    for text in texts:
        assert text in html.unescape(response.text)


def assert_every_view_renders(agent, name):
    status = agent.project(name)
    views = [{"milestone": key, "drop_points": 1} for key in status["milestones"]]
    views += [{"milestone": key, "target": 0.85, "all": "record"} for key in status["milestones"]]
    for view in [{}, *views, *({"risk": each["risk"]} for each in status["risks"])]:
        assert_page(agent.http.get("/project", params={"name": name, **view}), 200, name)


def send_and_await(agent, name, events):
    agent.send(*events, grave_risk(name, "last"))
    eventually(lambda: "last" in [risk["risk"] for risk in agent.project(name)["risks"]])


@pytest.mark.parametrize(
    ("path", "status", "text"),
    [
        ("/project?name=<b>nobody", 404, "no project named '<b>nobody'"),
        ("/project", 400, "lacks its name"),
        ("/project?name=web&milestone=s9", 200, "no milestone “s9”"),
        ("/project?name=web&drop_points=many", 200, "points to drop"),
        ("/project?name=web&drop_points=nan", 200, "points to drop"),
        ("/project?name=web&days_later=99999", 200, "at most 3650 days"),
        ("/project?name=web&risk=R9", 200, "Nobody has assessed a risk named R9"),
        ("/project?name=web&target=85", 200, "between 0 and 1"),
        ("/project?name=bare&issues=0.5&by=soon", 200, "is not a date"),
        ("/?page=0", 200, "worst first"),
        ("/?state=fine", 400, "gives “fine” as its state"),
        ("/?q=nothing+at+all", 200, "No project matches"),
        ("/assess", 400, "project"),
    ],
)
def test_a_bad_address_gets_a_readable_page(agent, path, status, text):
    assert_page(agent.http.get(path), status, text)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"expert": "  "}, "Your name is missing"),
        ({"expert": "x" * 257}, "at most 256"),
        ({"risk": ""}, "The risk is missing"),
        ({"new_risk": "Flood"}, "not both"),
        ({"probability": []}, "Tick a probability"),
        ({"probability": "9"}, "one of 1, 2, 3, 4, 5"),
        ({"probability_sure": "0.8"}, "from 1 to 100"),
        ({"probability_sure": "101"}, "from 1 to 100"),
    ],
)
def test_a_bad_form_saves_nothing(agent, change, text):
    assert_page(agent.http.post("/assess?project=bare", data=FORM | change), 400, "Nothing was saved", text)
    assert agent.project("bare")["risks"] == []


def test_the_form_is_bounded_and_refuses_other_sites(agent):
    assert_page(agent.http.post("/assess?project=bare", data=FORM | {"expert": "x" * 20_000}), 413)
    foreign = agent.http.post("/assess?project=bare", data=FORM, headers={"Sec-Fetch-Site": "cross-site"})
    assert foreign.status_code == 403


def test_a_plan_that_is_not_firing_cannot_be_acknowledged(agent):
    assert_page(agent.http.post("/acknowledge?project=bare&plan=freeze"), 409, "is not firing")


def test_simulated_data_and_baselines_are_labelled(agent):
    assert_page(agent.http.get("/"), 200, "Simulated data")
    assert_page(
        agent.http.get("/project", params={"name": MARKUP}), 200, "Simulated data", "Simulated baseline"
    )
    assert "Simulated data" not in agent.http.get("/project?name=web").text


def test_a_date_is_shown_as_the_tracker_gave_it(agent):
    send_and_await(agent, "dated", [event("milestone", days_ago(1), "dated", id="v1", due="2099-03-31")])
    assert_page(agent.http.get("/?q=dated"), 200, "Due <time>2099-03-31")


@settings(max_examples=15)
@given(histories)
def test_any_history_renders(agent, history):
    name = f"random-{datetime.now(UTC).timestamp()}"
    send_and_await(agent, name, [each | {"project": name} for each in history])
    assert_every_view_renders(agent, name)


def test_odd_milestones_render(agent):
    today = days_ago(0).isoformat()
    milestones = {
        "some day": {"due": "9999-12-31"},
        "ever since": {"start": "0001-01-01", "due": "2099-01-01"},
        "long ago": {"start": "0001-01-01", "due": "0001-01-02"},
        "far ahead": {"start": "9999-12-31", "due": "9999-12-31"},
        "backwards": {"start": "2099-01-01", "due": "2098-01-01"},
        "instant": {"start": today, "due": today},
        "undated": {},
    }
    events = [event("milestone", days_ago(2), "odd", id=key, **dates) for key, dates in milestones.items()]
    bug = event("issue", days_ago(1), "odd", id="3", state="todo") | {"kind": "bug"}
    events += [
        event("issue", days_ago(2), "odd", id="1", state="todo", points=1e12, milestones=list(milestones)),
        event("issue", days_ago(1), "odd", id="2", state="done", points=-3, milestones=list(milestones)),
        bug | {"created": "0001-01-01T00:00:00Z"},
        *(bug | {"id": f"b{n}"} for n in range(9)),
        *(event("failure", days_ago(1), "odd", id=str(n), interval=0) for n in range(9)),
    ]
    send_and_await(agent, "odd", events)
    assert_every_view_renders(agent, "odd")


def test_an_agent_without_its_log_says_so_and_keeps_the_form(tmp_path):
    agent = AgentProcess(tmp_path, "--kafka", f"127.0.0.1:{free_port()}").start(wait=False)
    try:
        assert_page(
            eventually(lambda: agent.http.get("/"), errors=(httpx.TransportError,)),
            503,
            "Not ready",
            "tries again",
        )
        assert_page(agent.http.get("/project?name=web"), 503, "Not ready")
        assert_page(agent.http.post("/assess?project=web", data=FORM), 503, 'value="ann"')
    finally:
        agent.kill()


def test_any_replica_serves_every_project(browser, tmp_path):
    names = [f"team/{number}" for number in range(8)]
    with (
        Broker() as broker,
        AgentProcess(tmp_path / "one", "--kafka", broker.address) as one,
        AgentProcess(tmp_path / "other", "--kafka", broker.address) as other,
    ):
        one.send(*(grave_risk(name, "R1") for name in names))
        eventually(lambda: 0 < one.metric("riskwarden_projects")[0] < len(names))
        eventually(lambda: one.http.get("/").text.count("1 plan firing") == len(names))
        digest = other.get("/api/digest")["projects"]
        assert {each["project"]: [item["kind"] for item in each["items"]] for each in digest} == {
            name: ["risk", "plan"] for name in names
        }
        for name in names:
            revision = {"expert": "r1", "risk": "R1", "probability": "4", "probability_sure": "90"}
            assert other.http.post("/assess", params={"project": name}, data=revision).is_redirect
            assert other.get("/api/explain", project=name, risk="R1")["status"]["severity"][4] == 0.9
            assert_page(other.http.get("/project", params={"name": name}), 200, name, "Acknowledge")
            plan = {"project": name, "plan": "intolerable-risk"}
            answer = other.http.post("/acknowledge", params=plan, data={"by": "Zoë"})
            assert answer.headers["location"] == f"project?name={name.replace('/', '%2F')}#plans"
            late = other.http.post("/acknowledge", params=plan | {"plan": "another"})
            assert_page(late, 409, "is not firing", f"Back to {name}")
        eventually(
            lambda: all(
                it["plans"][0]["acknowledged_by"] == "Zoë" for it in one.status()["projects"].values()
            )
        )

        # A browser that knows one replica reaches every project's forecast, and may ask about it.
        one.send(*(each for name in names for each in live_sprint(name)))
        eventually(
            lambda: all(
                it["milestones"] and it["issues"]["done"] == 3 for it in one.status()["projects"].values()
            )
        )
        with browser.new_context(base_url=other.url) as context:
            page = context.new_page()
            for name in names:
                page.goto("/")
                page.get_by_role("link", name=name, exact=True).click()
                expect(page.locator("#shipping")).to_contain_text(
                    one.project(name)["milestones"]["s1"]["due_date"]
                )
                page.get_by_label("Drop issues").fill("i8, i9")
                expect(page.get_by_role("row", name="Goal, in points")).to_contain_text(
                    re.compile(r"30\s*24")
                )
