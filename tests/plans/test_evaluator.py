import json
import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from riskwarden.runtime.readiness import LoadingProjects
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Acknowledgement
from riskwarden_schemas.status.plans import DeliveryStatus
from tests.support.plans import HOOK, HOUR, LATE, PlanRunner, configured, risk, sprint
from tests.support.statuses import CHECK, DAY, FULL, NOW, SOURCE

FREEZE = "name: freeze, when: {signal: risk_level, risk: R1, at_least: IV}"
FAILED = ["the success forecast failed"]


def statuses_made(runner, *probabilities):
    return [status for each in probabilities for status in runner.show(sprint(each))]


def test_a_value_that_hovers_at_the_threshold_fires_once_even_without_clear():
    runner = PlanRunner(configured(LATE))
    assert statuses_made(runner, 0.6, 0.5) == []
    assert statuses_made(runner, 0.49, 0.51, 0.48, 0.54, 0.49) == ["firing"]
    assert statuses_made(runner, 0.55, 0.51, 0.7) == ["resolved"]
    assert statuses_made(runner, 0.49) == ["firing"]


def test_clear_replaces_the_margin():
    assert statuses_made(PlanRunner(configured(LATE + ", clear: {above: 0.6}")), 0.4, 0.6, 0.4, 0.6) == [
        "firing"
    ]
    assert statuses_made(PlanRunner(configured(LATE + ", clear: {at_least: 0.5}")), 0.4, 0.5) == [
        "firing",
        "resolved",
    ]


def test_the_margin_stays_in_reach_at_the_end_of_the_scale():
    runner = PlanRunner(configured("name: a, when: {signal: schedule_probability, below: 98%}"))
    assert statuses_made(runner, 0.97, 0.99) == ["firing", "resolved"]


def test_for_needs_an_unbroken_spell():
    runner = PlanRunner(configured(LATE + ", for: 12h"))
    assert runner.show(sprint(0.4)) == []
    assert runner.states() == {("late", "s12"): "pending"}
    assert runner.show(sprint(0.6), after=11 * HOUR) == runner.show(sprint(0.4)) == []
    assert runner.wait(12 * HOUR - 1) == set()
    assert runner.wait(1) == {"web"}
    assert runner.show(sprint(0.4), after=0) == ["firing"]
    assert runner.wait(100 * HOUR) == set()


@pytest.mark.parametrize("interruption", ["behind", "restart", "unknown"])
def test_for_stands_still_while_the_agent_cannot_tell(interruption):
    runner = PlanRunner(configured(LATE + ", for: 12h"))
    runner.show(sprint(0.4))
    runner.wait(5 * HOUR)
    {"behind": runner.plans.pause, "restart": runner.restart}.get(
        interruption, lambda: runner.show(sprint(None), after=0)
    )()
    assert runner.wait(100 * HOUR) == (set() if interruption == "unknown" else {"web"})
    assert runner.show(sprint(0.4), after=0) == runner.show(sprint(0.4), after=7 * HOUR - 1) == []
    assert runner.show(sprint(0.4)) == ["firing"]


def test_clear_for_rides_out_a_level_that_flips():
    runner = PlanRunner(configured(FREEZE + ", clear: {for: 1h}"))
    assert [runner.show(risk(level), after=1800) for level in ("IV", "III", "IV", "III", "II", "III")] == [
        ["firing"], [], [], [], [], ["resolved"]
    ]  # fmt: skip


def test_a_cooldown_delays_the_next_firing_through_a_restart():
    runner = PlanRunner(configured(LATE + ", cooldown: 1h"))
    assert statuses_made(runner, 0.4, 0.9) == ["firing", "resolved"]
    runner.restart()
    assert statuses_made(runner, 0.4) == []
    assert runner.wait(HOUR - 2) == set()
    assert runner.wait(1) == {"web"}
    assert runner.show(sprint(0.4), after=0) == ["firing"]


def test_unknown_neither_fires_nor_resolves():
    runner = PlanRunner(configured(LATE))
    assert statuses_made(runner, None) == []
    assert runner.states() == {}
    assert statuses_made(runner, 0.4, None, 0.4, None) == ["firing"]
    assert runner.show({"milestones": {}}, errors=FAILED) == []
    assert runner.states() == {("late", "s12"): "firing"}


def test_a_missing_voice_is_not_agreement():
    runner = PlanRunner(configured("name: a, when: {signal: disagreement}, clear: {for: 0}"))
    agreed = {"cross_checks": [replace(CHECK, disagreement=False)]}
    assert runner.show({"cross_checks": [replace(CHECK, summary="Worried: the index.")]}) == ["firing"]
    assert runner.made[0].reasons == ["On schedule. Worried: the index."]
    assert runner.show(agreed, errors=FAILED) == []
    assert runner.show(agreed) == ["resolved"]


@pytest.mark.parametrize(
    "end",
    [sprint(0.0, state="finished"), sprint(0.0, state="finished") | {"errors": FAILED}, {"milestones": {}}],
)
def test_a_finished_subject_resolves_and_leaves(end):
    runner = PlanRunner(configured(LATE + ", cooldown: 1d"))
    runner.show(sprint(0.4))
    assert runner.show(end) == ["resolved"]
    assert runner.made[0].cause == "finished"
    assert runner.show(end) == []
    assert runner.states() == {}
    assert all(key.startswith("plans/audit/") for key in runner.stored)


def test_a_retired_project_resolves_and_keeps_its_trail():
    runner = PlanRunner(configured(f"{LATE}, {HOOK}"))
    runner.show(sprint(0.4))
    runner.plans.review({"web": None}, runner.now)
    runner.commit()
    assert [each.cause for each in runner.made] == ["project retired"]
    assert runner.owed() == [("webhook", "firing"), ("webhook", "resolved")]
    assert runner.states() == {}
    assert runner.wait(1) == set()
    assert len(runner.audit("web")) == 2


def test_silence_comes_due_with_no_event():
    runner = PlanRunner(configured("name: quiet, when: {signal: silence, source: tests, above: 2d}"))
    feeds = {"last_event": {"tests": NOW, "tracker": NOW}}
    assert runner.show(feeds, after=0) == []
    assert runner.wait(48 * HOUR) == set()
    assert runner.wait(1) == {"web"}
    assert runner.show(feeds, after=0) == ["firing"]
    assert runner.states() == {("quiet", "tests"): "firing"}
    assert runner.show({}) == ["resolved"]


def test_a_project_that_is_loading_neither_fires_nor_resolves():
    runner = PlanRunner(configured(LATE))
    assert runner.show(sprint(0.4), loading=["web"]) == []
    assert runner.states() == {("late", "s12"): "ok"}
    assert runner.show(sprint(0.4), loading=["another"]) == ["firing"]
    assert runner.show(sprint(0.9), loading=["web"]) == runner.show({"milestones": {}}, loading=["web"]) == []


def test_a_project_is_ready_after_a_pause_in_its_history_or_ten_minutes(monkeypatch):
    loading = LoadingProjects()
    for second in range(700):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        loading.note(["always late", "import"] if second <= 30 else ["always late"])
        assert loading.release(second, 2) == {32: ["import"], 600: ["always late"]}.get(second, [])


def test_an_import_whose_pages_come_slowly_is_waited_for(monkeypatch):
    loading, ready = LoadingProjects(), []
    # The milestones, then a page of issues every six seconds, and later a few late events.
    pieces = {0: 3, 6: 100, 12: 100, 18: 100, 45: 1, 50: 1}
    for second in range(60):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        loading.note(["web"] * pieces.get(second, 0))
        ready += [second] * len(loading.release(second, 2))
    assert ready == [2, 30, 47, 52]


def test_an_overdue_milestone_goes_on_firing_and_a_dormant_one_raises_no_alarm():
    runner = PlanRunner(configured(LATE))
    assert runner.show(sprint(0.0, state="dormant")) == []
    assert runner.show(sprint(0.4)) == ["firing"]
    assert runner.show(sprint(0.0, state="overdue")) == runner.show(sprint(None, state="overdue")) == []
    assert runner.show(sprint(0.9, state="dormant")) == ["resolved"]
    assert runner.made[0].cause == "dormant"
    assert runner.states() == {}


@pytest.mark.parametrize(("stored_as", "made"), [(b"", []), (b',"format":2', ["firing"])])
def test_an_upgrade_repeats_no_alarm_that_ended_on_the_due_date(stored_as, made):
    runner = PlanRunner(configured(LATE))
    runner.show(sprint(0.4))
    runner.show(sprint(0.0, state="finished"))
    runner.stored = {key: value.replace(b',"format":2', stored_as) for key, value in runner.stored.items()}
    runner.restart()
    assert runner.show(sprint(0.0, state="overdue")) == made
    assert list(runner.states().values()) == made


def test_a_pending_plan_says_when_it_will_fire():
    runner = PlanRunner(configured(LATE + ", for: 12h, description: Cut the scope."))
    runner.show(sprint(0.4))
    [status] = runner.statuses["web"]
    assert (status.fires_at, status.description) == (runner.now + DAY / 2, "Cut the scope.")
    runner.show(sprint(None), after=HOUR)
    assert runner.statuses["web"][0].fires_at is None
    runner.show(sprint(0.4), after=HOUR)
    assert runner.statuses["web"][0].fires_at == runner.now + timedelta(hours=11)


def test_a_kafka_action_is_delivered_by_the_commit_that_holds_it_and_no_other():
    runner = PlanRunner(configured(LATE + ", kafka_topic: actions"))
    runner.plans.review({"web": replace(FULL, **sprint(0.4))}, runner.now)
    assert len(runner.plans.prepare({}).actions) == 1  # This commit fails.
    assert runner.audit() == []
    runner.refusals = {"actions": "TopicAuthorizationFailedError"}
    runner.commit()
    runner.restart()
    assert (runner.produced, runner.audit()[0].deliveries["kafka"].outcome) == ([], "retrying")
    runner.refusals = {}
    assert statuses_made(runner, 0.9) == ["resolved"]
    runner.restart()
    assert [json.loads(value)["status"] for _, _, value in runner.produced] == ["firing", "resolved"]
    assert [each.deliveries["kafka"].outcome for each in runner.audit()] == ["delivered"] * 2


def test_projects_and_subjects_are_chosen_by_name_and_label():
    when = "when: {signal: schedule_probability, below: 0.5"
    config = configured(
        f"name: named, projects: ['shop/*', '[old]'], {when}}}",
        f"name: labelled, labels: {{team: red}}, {when}}}",
        f"name: sprints, projects: web, {when}, milestone: 'Sprint *'}}",
        f"name: releases, {when}, milestone: 'v*'}}",
        f"name: far, {when}, min_progress: 0.7}}",
        more="projects: {web: {labels: {team: red}}, o: {labels: {team: blue}}}",
    )
    runner = PlanRunner(config)
    for project, plans in {
        "web": ["labelled", "sprints"],
        "shop/a": ["named"],
        "[old]": ["named"],
        "o": [],
    }.items():
        runner.show(sprint(0.4), project=project)
        assert [each.plan for each in runner.made] == plans


def test_a_reload_that_changes_a_plan_does_not_fire_it_again():
    runner = PlanRunner(configured(f"{LATE}, {HOOK}"))
    runner.show(sprint(0.4))
    runner.plans.configure(configured(f"{LATE.replace('0.5', '0.45')}, owner: ann, {HOOK}"))
    assert runner.wait(1) == {"web"}
    assert runner.show(sprint(0.4)) == []
    assert runner.statuses["web"][0].owner == "ann"
    runner.plans.configure(configured(f"{LATE.replace('0.5', '0.2')}, {HOOK}"))
    assert runner.show(sprint(0.4)) == ["resolved"]


@pytest.mark.parametrize("plans", [(), (LATE + ", projects: other",), (LATE[:-1] + ", milestone: other}",)])
def test_a_plan_that_no_longer_applies_resolves_to_those_who_were_told(plans):
    runner = PlanRunner(configured(f"{LATE}, {HOOK}, kafka_topic: actions"))
    runner.show(sprint(0.4))
    runner.restart(configured(*plans))
    assert runner.wait(1) == {"web"}
    assert runner.show(sprint(0.4)) == ["resolved"]
    assert runner.made[0].cause == "plan removed"
    assert runner.owed() == [("webhook", "firing"), ("webhook", "resolved")]
    [_, (topic, key, value)] = runner.produced
    assert (topic, key, json.loads(value)["status"]) == ("actions", b"web", "resolved")
    assert runner.states() == {}


def test_an_action_added_while_firing_is_told_once():
    runner = PlanRunner(configured(LATE))
    runner.show(sprint(0.4))
    runner.plans.configure(configured(f"{LATE}, {HOOK}"))
    assert statuses_made(runner, 0.4, 0.4) == []
    assert runner.owed() == [("webhook", "firing")]


def test_an_acknowledgement_counts_once_and_only_for_its_firing():
    runner = PlanRunner(configured(f"{LATE}, {HOOK}"))
    runner.show(sprint(0.4))
    event = Acknowledgement("web", runner.now + timedelta(seconds=0.5), "late", "s12", by="on-call")
    runner.plans.acknowledge(replace(event, subject="s11"))
    assert runner.commit() == []
    assert [runner.plans.acknowledge(event) or runner.commit() for _ in range(2)] == [["acknowledged"], []]
    runner.restart()
    assert runner.statuses["web"][0].acknowledged == event.time
    assert runner.statuses["web"][0].acknowledged_by == runner.audit()[1].acknowledged_by == "on-call"
    assert runner.owed() == [("webhook", "firing")]
    statuses_made(runner, 0.9, 0.4)
    runner.plans.acknowledge(event)
    assert runner.commit() == []
    assert runner.statuses["web"][0].acknowledged is None
    assert [each.status for each in runner.audit()] == ["firing", "acknowledged", "resolved", "firing"]


@pytest.mark.parametrize(("then", "owed"), [(0.4, [("webhook", "firing")]), (0.9, [])])
def test_a_firing_that_was_given_up_is_owed_again_and_its_end_is_never_sent_alone(then, owed):
    runner = PlanRunner(configured(f"{LATE}, {HOOK}"))
    runner.show(sprint(0.4))
    assert b"s3cr3t" not in b"".join(runner.stored.values())
    refused = DeliveryStatus("refused", "HTTP 400")
    runner.dispatcher.reported = [(runner.dispatcher.owed[0], refused)]
    runner.commit()
    runner.restart()
    assert runner.statuses["web"][0].deliveries == runner.audit()[0].deliveries == {"webhook": refused}
    runner.show(sprint(then))
    assert runner.owed() == owed


def test_the_trail_is_bounded_for_each_project_but_the_outbox_loses_nothing():
    runner = PlanRunner(configured(f"{LATE}, {HOOK}", more="actions: {audit_entries: 3}"))
    runner.show(sprint(0.4), project="calm")
    statuses_made(runner, *[0.4, 0.9] * 5)
    runner.restart()
    assert (len(runner.audit("calm")), len(runner.audit("web"))) == (1, 3)
    assert len(runner.owed()) == 11


def test_the_default_conditions_show_and_send_nothing():
    runner = PlanRunner(
        replace(Config(), actions=configured(more="actions: {alertmanagers: ['http://a']}").actions)
    )
    runner.show({"reliability": {"tests": replace(SOURCE, trend="worsening")}})
    assert runner.states() == {
        ("budget-at-risk", "s12"): "ok",
        ("intolerable-risk", "R1"): "firing",
        ("reliability-worsening", "tests"): "firing",
        ("schedule-at-risk", "s12"): "firing",
        ("tests-red", "tests"): "firing",
    }
    assert runner.owed() == runner.dispatcher.alerts == runner.produced == []


def test_a_review_in_which_nothing_crosses_stores_and_rebuilds_nothing():
    runner = PlanRunner(configured(LATE))
    runner.show(sprint(0.4))
    before, stored = runner.statuses["web"], dict(runner.stored)
    statuses_made(runner, 0.3, 0.52)
    assert runner.statuses["web"] is before
    assert runner.stored == stored


STEPS = st.lists(
    st.tuples(
        st.sampled_from([None, 0.1, 0.49, 0.5, 0.55, 0.6, 0.61]),
        st.sampled_from([10, 60, 600]),
        st.booleans(),
    ),
    max_size=40,
)


@given(STEPS, st.sampled_from([0, 60, 700]), st.sampled_from([0, 100]))
def test_restarts_and_repeats_change_no_transition(steps, hold, cooldown):
    config = configured(f"{LATE}, {HOOK}, clear: {{above: 0.6}}, for: {hold}, cooldown: {cooldown}")
    steady, troubled = PlanRunner(config), PlanRunner(config)
    for probability, after, restart in steps:
        steady.show(sprint(probability), after)
        troubled.show(sprint(probability), after)
        if restart:
            troubled.restart()
        assert troubled.show(sprint(probability), after=0) == []
        assert troubled.states() == steady.states()
    trail = steady.audit()
    assert [replace(each, key="") for each in troubled.audit()] == [replace(each, key="") for each in trail]
    assert all(each.status == "firing" and each.value < 0.5 for each in trail[::2])
    assert all(each.status == "resolved" and each.value > 0.6 for each in trail[1::2])
    keys = [each.transition.key for each in troubled.dispatcher.owed]
    assert keys == [each.key for each in troubled.audit()]
    assert len(set(keys)) == len(keys)
