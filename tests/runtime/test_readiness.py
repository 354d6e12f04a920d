from datetime import timedelta

import pytest

from tests.support.events import days_ago, event, typed
from tests.support.processes import eventually

PLANS = [
    {"name": "late", "when": {"signal": "schedule_probability", "below": 0.5}},
    {"name": "overdue", "when": {"signal": "overdue"}},
]


@pytest.mark.parametrize("listed_today", [False, True])
def test_a_history_of_forgotten_milestones_alarms_only_for_the_one_that_is_alive(
    start_agent, write_config, listed_today
):
    """Some trackers do not say when a milestone changed, so an import dates it by the day of the import."""
    agent = start_agent(write_config(plans=PLANS, actions={"history_pause": "1s"}))
    for due in (*range(1500, 150, -90), 5):
        start, name = days_ago(due + 30), f"due-{due}"
        dates = {"start": start.isoformat(), "due": days_ago(due).isoformat()}
        left = [event("issue", start, id=f"{name}/{n}", state="todo", milestones=[name]) for n in range(4)]
        done = left[0] | {"state": "done", "time": (start + timedelta(days=20)).isoformat()}
        milestone = event("milestone", days_ago(0) if listed_today else start, id=name, **dates)
        agent.submit(typed([milestone, *left, done]))
    assert sorted((each.plan, each.subject) for each in eventually(agent.audit)) == [
        ("late", "due-5"),
        ("overdue", "due-5"),
    ]
