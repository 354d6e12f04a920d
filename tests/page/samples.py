"""Projects for the page's tests."""

import msgspec

from riskwarden.demo.teams import DemoTeam
from tests.support.events import days_ago, event, live_sprint

MARKUP = """a/b <img src=x onerror="alert(1)"></title>&q=#'{{7*7}}%2F"""
LONG = "W" * 200
CONFIG = {
    "calendar": {"weekends": [], "timezone": "America/Denver"},
    "projects": {
        MARKUP: {"labels": {"team": MARKUP, "data": "simulated"}},
        LONG: {"labels": {"team": LONG}},
        "web": {"labels": {"team": "web"}},
        "silent": {"labels": {"team": "web-platform"}},
        "bare": {"labels": {"subteam": "web"}},
    },
    "risks": {"scales": {"probability": ["Rare", "Unlikely", "Even", "Likely", "Almost certain"]}},
    "plans": [
        {
            "name": "freeze",
            "when": {"signal": "risk_level", "at_least": "IV"},
            "owner": MARKUP,
            "runbook": "javascript:alert(1)",
        },
        {
            "name": "call-the-release-manager",
            "description": "Agree what to cut",
            "severity": "critical",
            "projects": "shop",
            "when": {"signal": "schedule_probability", "below": "30%"},
        },
        {
            "name": "stop-merging",
            "projects": "shop",
            "when": {"signal": "broken_tests", "above": 0},
            "for": "1d",
        },
    ],
    "tests": {
        "owners": [{"tests": "cart.*", "owner": "basket team"}],
        "quarantine": [{"tests": "old.*", "until": "2999-01-01"}],
    },
}


def grave_risk(project, name):
    views = {"probability": {"5": 0.9}, "severity": {"E": 0.9}}
    return event("assessment", days_ago(1), project, risk=name, expert=name, **views)


def everything_named(name):
    """A project whose milestones, risk and expert all have its name."""
    sprint, *issues = live_sprint(name)
    past = {"start": days_ago(30).isoformat(), "due": days_ago(16).isoformat(), "name": name}
    return [
        sprint | {"id": name, "name": name},
        *(issue | {"milestones": [name]} for issue in issues),
        event("milestone", days_ago(30), name, id="past", **past),
        event("issue", days_ago(30), name, id="old", state="todo", milestones=["past"]),
        *(event("failure", days_ago(1), name, id=f"{n:02}", interval=60 + 9 * n) for n in range(12)),
        grave_risk(name, name),
    ]


def simulated(name, **habits):
    return msgspec.json.decode(msgspec.json.encode(DemoTeam(name, 3, "SHOP", **habits).events(days_ago(0))))


def troubled_shop():
    """A late 25th release, a stuck issue, a priced risk, red tests and a milestone left behind."""
    failed = [*(f"cart.test_{n}" for n in range(10)), "old.test_upload"]
    run = {"seconds": 60, "failed": failed, "passed": 400, "branch": "main", "suite": "browser"}
    backwards = {"start": days_ago(-20).date().isoformat(), "due": days_ago(-10).date().isoformat()}
    return [
        *simulated("shop", kind="release", milestone_days=42, past_milestones=24, days_in=20, trouble_days=7),
        *(
            event("test_run", days_ago(1 - n / 10), "shop", id=f"b{n}", url="javascript:alert(1)", **run)
            for n in range(5)
        ),
        event(
            "assessment",
            days_ago(1),
            "shop",
            risk="R1",
            expert="ann",
            probability={"4": 0.9},
            severity={"C": 0.9},
        ),
        event("risk", days_ago(1), "shop", id="R1", delay_days=20),
        event("milestone", days_ago(1), "shop", id="backwards", **backwards),
        event("milestone", days_ago(700), "shop", id="forgotten", goal="scope"),
        event("issue", days_ago(700), "shop", id="old", state="todo", milestones=["forgotten"]),
    ]


EVENTS = [
    *troubled_shop(),
    *simulated("kanban", kind=None),
    *live_sprint("web"),
    *everything_named(MARKUP),
    *everything_named(LONG),
    *(each | {"time": days_ago(9).isoformat()} for each in live_sprint("silent")),
    event("issue", days_ago(1), "bare", id="1", state="todo"),
]
