import pytest
from msgspec.structs import replace

from riskwarden.errors import InputError
from tests.support.plans import PlanRunner, configured, sprint
from tests.support.statuses import HEALTH

BROKEN = HEALTH.broken[0]


def reasons(when, **status):
    runner = PlanRunner(configured(f"name: a, when: {{signal: {when}}}"))
    runner.show(status)
    return runner.made[0].reasons


def test_reasons_fit_the_objective():
    assert reasons("budget_probability, below: 50%") == [
        "18 of 40 points done for 130 hours",
        "The work so far cost 121% of what the budget allows for it",
        "Likely to take 290 hours in all, and 85% likely at most 340",
    ]
    assert reasons("quality_probability, below: 95%") == ["3 bugs open, with 18 of 40 points done"]


def test_red_tests_are_named_and_counted_whole_without_those_in_quarantine():
    broken = [replace(BROKEN, name="known", quarantined=True), replace(BROKEN, owner="payments")]
    assert reasons("red_for, above: 1h", test_health=replace(HEALTH, broken=broken, broken_count=40)) == [
        "Broken: cart.test_total (payments) and 39 more",
        "First failed in run 812 at 9f2c1ab, on 2026-03-07",
        "Flaky: login.test_timeout (30%)",
    ]


def test_a_plan_fires_on_while_its_milestone_is_overdue_and_ends_when_that_turns_dormant():
    runner = PlanRunner(configured("name: a, when: {signal: schedule_probability, below: 0.5}"))
    assert runner.show(sprint(0.2)) == ["firing"]
    assert runner.show(sprint(0.0, state="overdue")) == []
    assert runner.show(sprint(0.0, state="dormant")) == ["resolved"]
    assert runner.made[0].cause == "dormant"
    assert runner.show(sprint(0.0, state="dormant")) == []


def test_a_name_with_braces_stays_text():
    runner = PlanRunner(configured("name: a, when: {signal: schedule_probability, below: 0.5}"))
    runner.show(sprint(0.2, name="{value} {0}"))
    assert runner.made[0].summary.startswith("{value} {0} (s12) is 20% likely")


@pytest.mark.parametrize(
    ("when", "error"),
    [
        ("day_late, above: 7", "did you mean days_late"),
        ("days_late, above: soon", "days, or a duration"),
        ("finish_p85, above: 7", "a date such as"),
        ("finish_p85, above: '30/06/2026'", "a date such as"),
        ("red_for, above: 1h, milestone: s1", "does not apply"),
    ],
)
def test_a_condition_that_cannot_work_is_refused(when, error):
    with pytest.raises(InputError, match=error):
        configured(f"name: a, when: {{signal: {when}}}")
