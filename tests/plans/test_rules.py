import json
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace

from riskwarden.actions.messages import notification
from riskwarden.errors import InputError
from riskwarden_schemas.config.plans import SignalName
from tests.plans.desk import LATE, Desk, configured, sprint
from tests.support.statuses import NOW

SPRINT = "Sprint 12 (s12): "
CROSSINGS = {
    "schedule_probability, below: 50%": SPRINT + "the schedule probability is 0.21, which is 0.29 below 0.5",
    "budget_probability, at_most: '0.44'": SPRINT + "the budget probability is 0.44, at the threshold",
    "quality_probability, below: 0.95": SPRINT + "the quality probability is 0.9, which is 0.05 below 0.95",
    "overall_probability, below: 0.2": SPRINT + "the overall probability is 0.15, which is 0.05 below 0.2",
    "baseline_posterior, below: 0.5": SPRINT + "the baseline posterior is 0.31, which is 0.19 below 0.5",
    "spi, below: 0.6924": SPRINT + "the SPI is 0.6923, which is 9.2e-05 below 0.6924",
    "cpi, below: 0.9": SPRINT + "the CPI is 0.828, which is 0.0724 below 0.9",
    "open_bugs, above: 0": SPRINT + "the number of open bugs is 3, which is 3 above 0",
    "defect_rate, above: 0.1": SPRINT + "the defect rate is 0.167, which is 0.0667 above 0.1",
    "disagreement, objective: schedule": SPRINT + "experts, indices and models disagree (schedule)",
    "next_failure, bound: p95, below: 2h": (
        "tests: the time to the next failure (p95) is 1.14 h, which is 51.7 min below 2 h"
    ),
    "further_failures, above: 20": "tests: the number of further failures is 27, which is 7 above 20",
    "intensity, above: 1/h": "tests: the failure intensity is 3.13/h, which is 2.13/h above 1/h",
    "mtbf, below: 1200": "tests: the mean time between failures is 19.2 min, which is 50 s below 20 min",
    "mission_reliability, below: 0.1": "tests: the mission reliability is 0.07, which is 0.03 below 0.1",
    "laplace, below: -2": "tests: the Laplace factor is -2.4, which is 0.4 below -2",
    "trend, below: stable": "tests: the trend is improving, below stable",
    "flaky_ratio, above: 1%": "tests: the flaky ratio is 0.02, which is 0.01 above 0.01",
    "risk_level, at_least: iii": "Changing requirements (R1): the risk level is IV, above III",
    "risk_value, above: 7": "Changing requirements (R1): the risk value is 7.62, which is 0.618 above 7",
    "risk_conflict, above: 0.3": (
        "Changing requirements (R1): the experts' conflict is 0.35, which is 0.05 above 0.3"
    ),
    "silence, above: 1m": "tests: the last event was 2 min ago; the limit is 1 min",
}


def test_every_signal_has_an_example():
    assert {when.split(",")[0] for when in CROSSINGS} == set(get_args(SignalName))


@pytest.mark.parametrize("when", CROSSINGS)
def test_a_transition_says_what_crossed_and_by_how_much(when):
    desk = Desk(configured(f"name: a, when: {{signal: {when}}}"))
    desk.show({}, after=120, last_event={"tests": NOW})
    assert [each.summary for each in desk.made] == [CROSSINGS[when]]


def test_the_message_has_its_fields_and_keeps_tracker_text_as_text():
    desk = Desk(
        configured(LATE + ", owner: ann, runbook: 'https://wiki.example/a?b&c', description: Cut scope.")
    )
    desk.show(sprint(0.2, name="<!channel> @here\n[RESOLVED] <https://evil.example|x>"), project="a&b/c")
    message = json.loads(notification(desk.made[0]))
    assert [message[name] for name in ("plan", "project", "subject", "status", "value", "threshold")] == [
        "late", "a&b/c", "s12", "firing", 0.2, 0.5
    ]  # fmt: skip
    assert message["text"].splitlines() == [
        "[FIRING] late in a&amp;b/c",
        "&lt;!channel&gt; @\u200bhere [RESOLVED] &lt;https://evil.example|x&gt; (s12): "
        "the schedule probability is 0.2, which is 0.3 below 0.5",
        "- 18 of 40 points done with 65% of the time gone",
        "Cut scope.",
        "Owner: ann",
        "Runbook: https://wiki.example/a?b&amp;c",
        "http://127.0.0.1:9464/project?name=a%26b%2Fc",
    ]


def test_links_prefer_the_public_url():
    config = configured(LATE)
    desk = Desk(replace(config, http=replace(config.http, public_url="https://rw.example/")))
    desk.show(sprint(0.2))
    assert desk.made[0].link == "https://rw.example/project?name=web"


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
