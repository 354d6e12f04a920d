import json

import msgspec
import pytest
from msgspec.structs import replace

from riskwarden.actions.messages import notification
from riskwarden.errors import InputError
from riskwarden.signals.catalogue import SIGNALS
from tests.support.plans import LATE, PlanRunner, configured, sprint
from tests.support.statuses import DAY, NOW, RISK

SPRINT = "Sprint 12 (s12) "
# One line for each signal that a plan can watch, on tests.support.statuses.FULL.
CROSSINGS = {
    "schedule_probability, below: 50%": SPRINT + "is 21% likely to end on schedule (the limit is 50%)",
    "budget_probability, at_most: '0.44'": SPRINT + "is 44% likely to end within budget",
    "quality_probability, below: 0.901": SPRINT
    + "is 90% likely to end within its bug limit (the limit is 90.1%)",
    "overall_probability, below: 0.2": SPRINT
    + "is 15% likely to end with all its objectives met (the limit is 20%)",
    "finish_p15, above: '2026-03-12'": SPRINT
    + "is 15% likely to finish by 2026-03-13 (the limit is 2026-03-12)",
    "finish_p50, above: '2026-03-14'": SPRINT
    + "is 50% likely to finish by 2026-03-17 (the limit is 2026-03-14)",
    "finish_p85, at_most: '2026-03-31'": SPRINT
    + "is 85% likely to finish by 2026-03-23 (the limit is 2026-03-31)",
    "days_late, above: 1w": SPRINT + "may finish 9 days late, going by P85 (the limit is 7 days)",
    "hours_p50, above: 250": SPRINT + "is 50% likely to cost at most 290 hours (the limit is 250)",
    "hours_p85, above: 300": SPRINT + "is 85% likely to cost at most 340 hours (the limit is 300)",
    "stuck_issues, above: 0": SPRINT + "has 2 stuck issues",
    "overdue": SPRINT + "is overdue",
    "baseline_posterior, below: 0.5": SPRINT
    + "is 31% likely to do better than usual on schedule (the limit is 50%)",
    "spi, below: 0.6924": SPRINT + "has a schedule index (SPI) of 0.6923 (the limit is 0.6924)",
    "cpi, below: 0.9": SPRINT + "has a cost index (CPI) of 0.828 (the limit is 0.9)",
    "open_bugs, above: 0": SPRINT + "has 3 open bugs",
    "defect_rate, above: 0.1": SPRINT + "has 0.167 bugs for each point done (the limit is 0.1)",
    "test_health, at_least: red": "The tests are red",
    "red_for, above: 4h": "The tests have been red for 3 days (the limit is 4 h)",
    "next_run_red, above: 50%": "The next test run is 96% likely to be red (the limit is 50%)",
    "broken_tests, above: 0": "The project has 1 broken test",
    "flaky_tests, at_least: 1": "The project has 1 flaky test",
    "next_failure, bound: p95, below: 2h": (
        "The next failure in tests is 95% likely within 1.1 h (the limit is 2 h)"
    ),
    "further_failures, above: 20": "At most 27 more failures in tests are 50% likely (the limit is 20)",
    "intensity, above: 1/h": "Failures in tests come at 3.13 an hour (the limit is 1 an hour)",
    "mtbf, below: 1200": "Failures in tests come 19 min apart on average (the limit is 20 min)",
    "mission_reliability, below: 0.1": "A mission is 7% likely to see no failure in tests (the limit is 10%)",
    "laplace, below: -2": "The Laplace factor of tests is -2.4 (the limit is -2)",
    "trend, below: stable": "Failures in tests are getting rarer",
    "flaky_ratio, above: 1%": "2% of recent runs had a flaky test (the limit is 1%)",
    "silence, above: 1m": "The last event of the tests feed was 2 min ago (the limit is 1 min)",
    "disagreement, objective: schedule": "Experts, indices and models disagree on Sprint 12 (s12)",
    "risk_level, at_least: iii": "The experts put Changing requirements (R1) at level IV",
    "risk_value, above: 7": "Changing requirements (R1) has a value of 7.62 (the limit is 7)",
    "risk_conflict, above: 0.3": (
        "The experts' conflict over Changing requirements (R1) is 35% (the limit is 30%)"
    ),
    "risk_days, above: 3": "Changing requirements (R1) puts a finish back by 5 days, going by P85"
    + " (the limit is 3 days)",
    "mitigation_overdue": "The mitigation of Changing requirements (R1) is overdue",
    "review_overdue": "Nobody has assessed Changing requirements (R1) since 2026-01-09",
    "schedule_with_risks, below: 15%": f"With the register's risks, {SPRINT}is 12% likely to end on schedule"
    + " (the limit is 15%)",
    "finish_p85_with_risks, above: '2026-03-25'": f"With the register's risks, {SPRINT}is 85% likely"
    + " to finish by 2026-03-28 (the limit is 2026-03-25)",
}


def test_every_signal_has_an_example():
    assert {when.split(",")[0] for when in CROSSINGS} == SIGNALS.keys()


@pytest.mark.parametrize("when", CROSSINGS)
def test_a_transition_says_what_crossed(when):
    runner = PlanRunner(configured(f"name: a, when: {{signal: {when}}}"))
    neglected = replace(RISK, mitigation_overdue=True, review_overdue=True, reviewed=NOW - 60 * DAY)
    fields = sprint(0, state="overdue") if when == "overdue" else {"risks": [neglected]}
    runner.show(fields, after=120, last_event={"tests": NOW})
    assert [each.summary for each in runner.made] == [CROSSINGS[when]]


def test_the_message_has_its_fields_and_keeps_tracker_text_as_text():
    runner = PlanRunner(
        configured(LATE + ", owner: ann, runbook: 'https://wiki.example/a?b&c', description: Cut scope.")
    )
    runner.show(sprint(0.2, name="<!channel> @here\n[RESOLVED] <https://evil.example|x>"), project="a&b/c")
    message = json.loads(notification(runner.made[0]))
    assert [message[name] for name in ("plan", "project", "subject", "status", "value", "threshold")] == [
        "late", "a&b/c", "s12", "firing", 0.2, 0.5
    ]  # fmt: skip
    assert message["text"].splitlines() == [
        "[FIRING] late in a&amp;b/c",
        "&lt;!channel&gt; @\u200bhere [RESOLVED] &lt;https://evil.example|x&gt; (s12) "
        "is 20% likely to end on schedule (the limit is 50%)",
        "- 18 of 40 points done with 65% of the time gone; it is due on 2026-03-14",
        "- Likely to finish around 2026-03-17, and 85% likely by 2026-03-23",
        "- Stuck: WEB-12 (31 days), 10014 (blocked, 1 day)",
        "- To reach 85%, drop 5 issues not yet begun or move the due date by 9 days",
        "Cut scope.",
        "Owner: ann",
        "Runbook: https://wiki.example/a?b&amp;c",
        "http://127.0.0.1:9464/project?name=a%26b%2Fc",
    ]


def test_links_prefer_the_public_url():
    config = configured(LATE)
    runner = PlanRunner(replace(config, http=replace(config.http, public_url="https://rw.example/")))
    runner.show(sprint(0.2))
    assert runner.made[0].link == "https://rw.example/project?name=web"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("name: a, when: {signal: spi}", "needs one of below"),
        ("name: a, when: {signal: spi, below: 1, above: 2}", "both `below` and `above`"),
        ("name: a, when: {signal: schedule_probability, below: 50}", "percentage such as 50%"),
        ("name: a, when: {signal: spi, below: .nan}", "must be a number"),
        ("name: a, when: {signal: schedule_probability, above: 1}", "can never be true"),
        ("name: a, when: {signal: risk_level, at_least: 4}", "one of I, II, III, IV"),
        ("name: a, when: {signal: silence, above: 3 days}", "duration such as"),
        ("name: a, when: {signal: intensity, above: 3/year}", "a rate such as"),
        ("name: a, when: {signal: silence, above: 3d, source: bugs}", "one of tracker"),
        ("name: a, when: {signal: spi, below: 1, risk: R1}", "`when.risk` does not apply"),
        ("name: a, when: {signal: disagreement, above: 0}", "takes no threshold"),
        ("name: a, when: {signal: further_failures, above: 1, bound: p25}", "one of p05"),
        (LATE + ", clear: {below: 0.6}", "the other way"),
        (LATE + ", clear: {above: 0.4}", "overlaps"),
        ("name: a, when: {signal: risk_level, at_least: III}, clear: {at_most: III}", "overlaps"),
        (LATE + ", projects: []", "length >= 1"),
        (LATE + ", for: 99999999w", "100 years"),
        (LATE + ", alertmanager: true", "lists none"),
        (LATE + ", kafka_topic: riskwarden.events", "choose another"),
        (LATE + "}, {" + LATE, "same name"),
        (LATE + ", webhook: hooks.example/s3cr3t", "http:// or https://"),
        (LATE + ", webhook: 'https://hooks.example:s3cr3t/'", "http:// or https://"),
        (LATE + ', webhook: "https://hooks.example/s3cr3t\\n"', "line breaks"),
        (LATE + ", webhook: {url: 'http://a', headers: {Authorization: 's3cr3t é'}}", "one line of ASCII"),
        (LATE + ", webhook: {url: 'http://a', headers: {idempotency-key: s3cr3t}}", "cannot set"),
        (LATE + ", webhook: {url: 'http://a', secret: 'whsec_s3cr3t!'}", "base64"),
        (LATE + ", webhook: {url: 'http://a', secret: ''}", "empty"),
        (LATE + ", webhook: ['http://a/s3cr3t']", r"plans\[0\].webhook"),
        (LATE + ", webook: 'http://a/s3cr3t'", "unknown field `webook`"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_without_quoting_secrets(plan, message):
    with pytest.raises((InputError, msgspec.ValidationError), match=message) as refusal:
        configured(plan)
    assert "s3cr3t" not in str(refusal.value)


@pytest.mark.parametrize(("limit", "made"), [("2026-03-22", 1), ("2026-03-23", 0)])
def test_dates_are_days_in_the_calendars_zone(limit, made):
    plan = f"name: a, when: {{signal: finish_p85, above: '{limit}'}}"
    runner = PlanRunner(configured(plan, more="calendar: {timezone: America/Los_Angeles}"))
    runner.show(sprint(0.2, finish_p85=NOW.replace(day=24, hour=3)))
    said = SPRINT + "is 85% likely to finish by 2026-03-23 (the limit is 2026-03-22)"
    assert [each.summary for each in runner.made] == [said] * made
