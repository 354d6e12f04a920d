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
from tests.plans.desk import HOOK, HOUR, LATE, Desk, configured, risk, sprint
from tests.support.statuses import CHECK, DAY, FULL, NOW, SOURCE

FREEZE = "name: freeze, when: {signal: risk_level, risk: R1, at_least: IV}"
FAILED = ["the success forecast failed"]


def story(desk, *probabilities):
    return [status for each in probabilities for status in desk.show(sprint(each))]


def test_a_value_that_hovers_at_the_threshold_fires_once_even_without_clear():
    desk = Desk(configured(LATE))
    assert story(desk, 0.6, 0.5) == []
    assert story(desk, 0.49, 0.51, 0.48, 0.54, 0.49) == ["firing"]
    assert story(desk, 0.55, 0.51, 0.7) == ["resolved"]
    assert story(desk, 0.49) == ["firing"]


def test_clear_replaces_the_margin():
    assert story(Desk(configured(LATE + ", clear: {above: 0.6}")), 0.4, 0.6, 0.4, 0.6) == ["firing"]
    assert story(Desk(configured(LATE + ", clear: {at_least: 0.5}")), 0.4, 0.5) == ["firing", "resolved"]


def test_the_margin_stays_in_reach_at_the_end_of_the_scale():
    desk = Desk(configured("name: a, when: {signal: schedule_probability, below: 98%}"))
    assert story(desk, 0.97, 0.99) == ["firing", "resolved"]


def test_for_needs_an_unbroken_spell():
    desk = Desk(configured(LATE + ", for: 12h"))
    assert desk.show(sprint(0.4)) == []
    assert desk.states() == {("late", "s12"): "pending"}
    assert desk.show(sprint(0.6), after=11 * HOUR) == desk.show(sprint(0.4)) == []
    assert desk.wait(12 * HOUR - 1) == set()
    assert desk.wait(1) == {"web"}
    assert desk.show(sprint(0.4), after=0) == ["firing"]
    assert desk.wait(100 * HOUR) == set()


@pytest.mark.parametrize("interruption", ["behind", "restart", "unknown"])
def test_for_stands_still_while_the_agent_cannot_tell(interruption):
    desk = Desk(configured(LATE + ", for: 12h"))
    desk.show(sprint(0.4))
    desk.wait(5 * HOUR)
    {"behind": desk.plans.pause, "restart": desk.restart}.get(
        interruption, lambda: desk.show(sprint(None), after=0)
    )()
    assert desk.wait(100 * HOUR) == (set() if interruption == "unknown" else {"web"})
    assert desk.show(sprint(0.4), after=0) == desk.show(sprint(0.4), after=7 * HOUR - 1) == []
    assert desk.show(sprint(0.4)) == ["firing"]


def test_clear_for_rides_out_a_level_that_flips():
    desk = Desk(configured(FREEZE + ", clear: {for: 1h}"))
    assert [desk.show(risk(level), after=1800) for level in ("IV", "III", "IV", "III", "II", "III")] == [
        ["firing"], [], [], [], [], ["resolved"]
    ]  # fmt: skip


def test_a_cooldown_delays_the_next_firing_through_a_restart():
    desk = Desk(configured(LATE + ", cooldown: 1h"))
    assert story(desk, 0.4, 0.9) == ["firing", "resolved"]
    desk.restart()
    assert story(desk, 0.4) == []
    assert desk.wait(HOUR - 2) == set()
    assert desk.wait(1) == {"web"}
    assert desk.show(sprint(0.4), after=0) == ["firing"]


def test_unknown_neither_fires_nor_resolves():
    desk = Desk(configured(LATE))
    assert story(desk, None) == []
    assert desk.states() == {}
    assert story(desk, 0.4, None, 0.4, None) == ["firing"]
    assert desk.show({"milestones": {}}, errors=FAILED) == []
    assert desk.states() == {("late", "s12"): "firing"}


def test_a_missing_voice_is_not_agreement():
    desk = Desk(configured("name: a, when: {signal: disagreement}, clear: {for: 0}"))
    agreed = {"cross_checks": [replace(CHECK, disagreement=False)]}
    assert desk.show({"cross_checks": [replace(CHECK, summary="Worried: the index.")]}) == ["firing"]
    assert desk.made[0].reasons == ["On schedule. Worried: the index."]
    assert desk.show(agreed, errors=FAILED) == []
    assert desk.show(agreed) == ["resolved"]


@pytest.mark.parametrize(
    "end",
    [sprint(0.0, state="finished"), sprint(0.0, state="finished") | {"errors": FAILED}, {"milestones": {}}],
)
def test_a_finished_subject_resolves_and_leaves(end):
    desk = Desk(configured(LATE + ", cooldown: 1d"))
    desk.show(sprint(0.4))
    assert desk.show(end) == ["resolved"]
    assert desk.made[0].cause == "finished"
    assert desk.show(end) == []
    assert desk.states() == {}
    assert all(key.startswith("plans/audit/") for key in desk.stored)


def test_a_retired_project_resolves_and_keeps_its_trail():
    desk = Desk(configured(f"{LATE}, {HOOK}"))
    desk.show(sprint(0.4))
    desk.plans.review({"web": None}, desk.now)
    desk.commit()
    assert [each.cause for each in desk.made] == ["project retired"]
    assert desk.owed() == [("webhook", "firing"), ("webhook", "resolved")]
    assert desk.states() == {}
    assert desk.wait(1) == set()
    assert len(desk.audit("web")) == 2


def test_silence_comes_due_with_no_event():
    desk = Desk(configured("name: quiet, when: {signal: silence, source: tests, above: 2d}"))
    feeds = {"last_event": {"tests": NOW, "tracker": NOW}}
    assert desk.show(feeds, after=0) == []
    assert desk.wait(48 * HOUR) == set()
    assert desk.wait(1) == {"web"}
    assert desk.show(feeds, after=0) == ["firing"]
    assert desk.states() == {("quiet", "tests"): "firing"}
    assert desk.show({}) == ["resolved"]


def test_a_project_that_is_loading_neither_fires_nor_resolves():
    desk = Desk(configured(LATE))
    assert desk.show(sprint(0.4), loading=["web"]) == []
    assert desk.states() == {("late", "s12"): "ok"}
    assert desk.show(sprint(0.4), loading=["another"]) == ["firing"]
    assert desk.show(sprint(0.9), loading=["web"]) == desk.show({"milestones": {}}, loading=["web"]) == []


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
    desk = Desk(configured(LATE))
    assert desk.show(sprint(0.0, state="dormant")) == []
    assert desk.show(sprint(0.4)) == ["firing"]
    assert desk.show(sprint(0.0, state="overdue")) == desk.show(sprint(None, state="overdue")) == []
    assert desk.show(sprint(0.9, state="dormant")) == ["resolved"]
    assert desk.made[0].cause == "dormant"
    assert desk.states() == {}


@pytest.mark.parametrize(("stored_as", "made"), [(b"", []), (b',"format":2', ["firing"])])
def test_an_upgrade_repeats_no_alarm_that_ended_on_the_due_date(stored_as, made):
    desk = Desk(configured(LATE))
    desk.show(sprint(0.4))
    desk.show(sprint(0.0, state="finished"))
    desk.stored = {key: value.replace(b',"format":2', stored_as) for key, value in desk.stored.items()}
    desk.restart()
    assert desk.show(sprint(0.0, state="overdue")) == made


def test_a_pending_plan_says_when_it_will_fire():
    desk = Desk(configured(LATE + ", for: 12h, description: Cut the scope."))
    desk.show(sprint(0.4))
    [status] = desk.statuses["web"]
    assert (status.fires_at, status.description) == (desk.now + DAY / 2, "Cut the scope.")
    desk.show(sprint(None), after=HOUR)
    assert desk.statuses["web"][0].fires_at is None
    desk.show(sprint(0.4), after=HOUR)
    assert desk.statuses["web"][0].fires_at == desk.now + timedelta(hours=11)


def test_a_kafka_action_is_delivered_by_the_commit_that_holds_it_and_no_other():
    desk = Desk(configured(LATE + ", kafka_topic: actions"))
    desk.plans.review({"web": replace(FULL, **sprint(0.4))}, desk.now)
    assert len(desk.plans.prepare({}).actions) == 1  # This commit fails.
    assert desk.audit() == []
    desk.refusals = {"actions": "TopicAuthorizationFailedError"}
    desk.commit()
    desk.restart()
    assert (desk.produced, desk.audit()[0].deliveries["kafka"].outcome) == ([], "retrying")
    desk.refusals = {}
    assert story(desk, 0.9) == ["resolved"]
    desk.restart()
    assert [json.loads(value)["status"] for _, _, value in desk.produced] == ["firing", "resolved"]
    assert [each.deliveries["kafka"].outcome for each in desk.audit()] == ["delivered"] * 2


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
    desk = Desk(config)
    for project, plans in {
        "web": ["labelled", "sprints"],
        "shop/a": ["named"],
        "[old]": ["named"],
        "o": [],
    }.items():
        desk.show(sprint(0.4), project=project)
        assert [each.plan for each in desk.made] == plans


def test_a_reload_that_changes_a_plan_does_not_fire_it_again():
    desk = Desk(configured(f"{LATE}, {HOOK}"))
    desk.show(sprint(0.4))
    desk.plans.configure(configured(f"{LATE.replace('0.5', '0.45')}, owner: ann, {HOOK}"))
    assert desk.wait(1) == {"web"}
    assert desk.show(sprint(0.4)) == []
    assert desk.statuses["web"][0].owner == "ann"
    desk.plans.configure(configured(f"{LATE.replace('0.5', '0.2')}, {HOOK}"))
    assert desk.show(sprint(0.4)) == ["resolved"]


@pytest.mark.parametrize("plans", [(), (LATE + ", projects: other",), (LATE[:-1] + ", milestone: other}",)])
def test_a_plan_that_no_longer_applies_resolves_to_those_who_were_told(plans):
    desk = Desk(configured(f"{LATE}, {HOOK}, kafka_topic: actions"))
    desk.show(sprint(0.4))
    desk.restart(configured(*plans))
    assert desk.wait(1) == {"web"}
    assert desk.show(sprint(0.4)) == ["resolved"]
    assert desk.made[0].cause == "plan removed"
    assert desk.owed() == [("webhook", "firing"), ("webhook", "resolved")]
    [_, (topic, key, value)] = desk.produced
    assert (topic, key, json.loads(value)["status"]) == ("actions", b"web", "resolved")
    assert desk.states() == {}


def test_an_action_added_while_firing_is_told_once():
    desk = Desk(configured(LATE))
    desk.show(sprint(0.4))
    desk.plans.configure(configured(f"{LATE}, {HOOK}"))
    assert story(desk, 0.4, 0.4) == []
    assert desk.owed() == [("webhook", "firing")]


def test_an_acknowledgement_counts_once_and_only_for_its_firing():
    desk = Desk(configured(f"{LATE}, {HOOK}"))
    desk.show(sprint(0.4))
    event = Acknowledgement("web", desk.now + timedelta(seconds=0.5), "late", "s12", by="release desk")
    desk.plans.acknowledge(replace(event, subject="s11"))
    assert desk.commit() == []
    assert [desk.plans.acknowledge(event) or desk.commit() for _ in range(2)] == [["acknowledged"], []]
    desk.restart()
    assert desk.statuses["web"][0].acknowledged == event.time
    assert desk.statuses["web"][0].acknowledged_by == desk.audit()[1].acknowledged_by == "release desk"
    assert desk.owed() == [("webhook", "firing")]
    story(desk, 0.9, 0.4)
    desk.plans.acknowledge(event)
    assert desk.commit() == []
    assert desk.statuses["web"][0].acknowledged is None
    assert [each.status for each in desk.audit()] == ["firing", "acknowledged", "resolved", "firing"]


@pytest.mark.parametrize(("then", "owed"), [(0.4, [("webhook", "firing")]), (0.9, [])])
def test_a_firing_that_was_given_up_is_owed_again_and_its_end_is_never_sent_alone(then, owed):
    desk = Desk(configured(f"{LATE}, {HOOK}"))
    desk.show(sprint(0.4))
    assert b"s3cr3t" not in b"".join(desk.stored.values())
    refused = DeliveryStatus("refused", "HTTP 400")
    desk.dispatcher.reported = [(desk.dispatcher.owed[0], refused)]
    desk.commit()
    desk.restart()
    assert desk.statuses["web"][0].deliveries == desk.audit()[0].deliveries == {"webhook": refused}
    desk.show(sprint(then))
    assert desk.owed() == owed


def test_the_trail_is_bounded_for_each_project_but_the_outbox_loses_nothing():
    desk = Desk(configured(f"{LATE}, {HOOK}", more="actions: {audit_entries: 3}"))
    desk.show(sprint(0.4), project="calm")
    story(desk, *[0.4, 0.9] * 5)
    desk.restart()
    assert (len(desk.audit("calm")), len(desk.audit("web"))) == (1, 3)
    assert len(desk.owed()) == 11


def test_the_default_conditions_show_and_send_nothing():
    desk = Desk(replace(Config(), actions=configured(more="actions: {alertmanagers: ['http://a']}").actions))
    desk.show({"reliability": {"tests": replace(SOURCE, trend="worsening")}})
    assert desk.states() == {
        ("budget-at-risk", "s12"): "ok",
        ("intolerable-risk", "R1"): "firing",
        ("reliability-worsening", "tests"): "firing",
        ("schedule-at-risk", "s12"): "firing",
        ("tests-red", "tests"): "firing",
    }
    assert desk.owed() == desk.dispatcher.alerts == desk.produced == []


def test_a_review_in_which_nothing_crosses_stores_and_rebuilds_nothing():
    desk = Desk(configured(LATE))
    desk.show(sprint(0.4))
    before, stored = desk.statuses["web"], dict(desk.stored)
    story(desk, 0.3, 0.52)
    assert desk.statuses["web"] is before
    assert desk.stored == stored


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
    steady, troubled = Desk(config), Desk(config)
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
