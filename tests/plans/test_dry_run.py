import json
from copy import copy

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden import replay as replay_module
from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans import dry_run as dry_run_module
from riskwarden.plans import foresight
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.plans.rules import compile_rules
from riskwarden.replay import fold_until, replay
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.events import Acknowledgement, Assessment, Failure, Issue, Retirement, Risk
from tests.support.milestones import day, default_models, sprint
from tests.support.plans import HOOK, LATE, configured
from tests.support.processes import run
from tests.support.receivers import Receiver
from tests.support.traffic import events_of, history_lines

FREEZE = "name: freeze, when: {signal: risk_level, at_least: IV}"
VIEWS = {"high": ({"5": 1.0}, {"E": 1.0}), "low": ({"1": 1.0}, {"A": 1.0}), "withdrawn": ({}, {})}


def view(at, level, project="web"):
    return Assessment(project, day(at), "R1", "ann", *VIEWS[level])


def replayed(events, config, at):
    return replay(events, config, Scorer(config, default_models()), day(at))


def timeline(events, config, at):
    return [(each.time, each.cause) for each in replayed(events, config, at).transitions]


def test_it_shows_each_transition_at_its_own_time():
    events = [view(0, "low"), view(1, "high"), view(1.25, "low"), view(2, "high"), view(50, "low")]
    events += [Acknowledgement("web", day(3), "freeze", "R1"), Retirement("web", day(40)), view(99, "high")]
    assert timeline(events, configured(FREEZE + ", for: 12h"), at=60) == [
        (day(2.5), "crossed"),
        (day(3), "acknowledged"),
        (day(40), "project retired"),
    ]


def test_closing_a_risk_resolves_its_plan():
    events = [view(0, "high"), Risk("web", day(2), "R1", status="closed")]
    assert timeline(events, configured(FREEZE), at=5) == [(day(0), "crossed"), (day(2), "finished")]


def test_silence_fires_between_events():
    config = configured("name: quiet, when: {signal: silence, above: 7d}")
    trail = timeline([view(0, "low"), view(6, "low"), view(20, "low")], config, at=3650)
    assert [(time.replace(microsecond=0), cause) for time, cause in trail] == [
        (day(13), "crossed"),
        (day(20), "cleared"),
        (day(27), "crossed"),
    ]


def test_a_sprint_that_stalls_fires_with_no_event_and_resolves_when_it_is_due():
    config = configured(f"{LATE.replace('0.5', '0.1')}, {HOOK}", more="calendar: {weekends: []}")
    events = sprint("commitment", 10, finished=[0.5, 1, 1.5, 2])
    fired, resolved = replayed(events, config, at=30).transitions
    assert day(2) < fired.time < day(10)
    assert (resolved.time, resolved.cause, resolved.deliveries) == (day(10), "finished", {})
    plain = configured(more="calendar: {weekends: []}")
    then = replay(events, plain, Scorer(plain, default_models()), fired.time)
    assert fired.value == then.projects["web"].milestones["m"].success.schedule


@pytest.mark.parametrize(
    "when", ["mtbf, above: 0", "disagreement", "spi, below: 9", "risk_value, above: 1", "silence, above: 1h"]
)
def test_each_kind_of_signal_is_scored_during_the_history(when):
    events = [*sprint("scope", 10, finished=[0.1] * 9), view(0, "high")]
    events += [Failure("web", day(index / 10), str(index), 100.0 + index) for index in range(20)]
    assert timeline(events, configured(f"name: a, when: {{signal: {when}}}"), at=5)[0][0] < day(5)


def test_a_long_history_is_thinned_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(dry_run_module, "MOMENTS_FOR_A_TYPE", 10)
    monkeypatch.setattr(dry_run_module, "QUIET_MOMENTS", 1)
    events = [view(hour / 24, "high" if hour >= 100 else "low") for hour in range(240)]
    assert timeline(events, configured(FREEZE), at=10) == [(day(119 / 24), "crossed")]
    assert "steps of up to 24 h" in caplog.text


def test_many_projects_are_looked_at_less_often_but_a_timer_stays_exact(monkeypatch, caplog):
    monkeypatch.setattr(dry_run_module, "QUIET_FORECASTS", 60)
    events = [view(0, "high", project) for project in "abc"]
    assert timeline(events, configured(FREEZE + ", for: 5h"), at=10) == [(day(5 / 24), "crossed")] * 3
    assert "every 12 h" in caplog.text


def test_many_busy_projects_share_one_beat(monkeypatch, caplog):
    monkeypatch.setattr(dry_run_module, "QUIET_FORECASTS", 60)
    monkeypatch.setattr(dry_run_module, "BUSY_EVENTS", 3)
    events = [view(0, "low", project) for project in "abc"]
    events += [view(1.1, "high", "a"), view(1.6, "high", "b"), view(3.1, "low", "a")]
    assert timeline(events, configured(FREEZE + ", for: 5h"), at=10) == [
        (day(1.5 + 5 / 24), "crossed"),
        (day(2 + 5 / 24), "crossed"),
        (day(3.5), "cleared"),
    ]
    assert "each every 12 h" in caplog.text


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("cores", [1, 3])
def test_the_shortcuts_for_a_large_history_change_no_crossing(monkeypatch, cores):
    def crossings(status):
        return [(each.key, each.cause, each.value, each.summary, each.reasons) for each in status.transitions]

    monkeypatch.setattr(dry_run_module, "QUIET_MOMENTS", 20)
    monkeypatch.setattr(dry_run_module, "MOMENTS_FOR_A_TYPE", 20)
    config, lines = configured(LATE + ", for: 30h", FREEZE), history_lines(400, projects=4, days=45)
    at, scorer = events_of(lines)[-1].time, Scorer(config, default_models())
    plain = replay(events_of(lines), config, scorer, at)
    monkeypatch.setattr(dry_run_module, "BUSY_EVENTS", 0)
    monkeypatch.setattr(replay_module, "BUSY_EVENTS", 0)
    monkeypatch.setattr(replay_module, "_cores", lambda: cores)
    quick = replay(events_of(lines), config, scorer, at)
    assert crossings(quick) == crossings(plain) != []
    assert [each.milestones for each in quick.projects.values()] == [
        each.milestones for each in plain.projects.values()
    ]


@pytest.mark.parametrize(
    "when", ["schedule_probability, below: 0.5", "budget_probability, below: 0.5", "stuck_issues, above: 0"]
)
@pytest.mark.parametrize("seed", range(2))
def test_milestones_that_are_forecast_ahead_see_no_later_event(monkeypatch, when, seed):
    monkeypatch.setattr(dry_run_module, "QUIET_MOMENTS", 40)
    monkeypatch.setattr(foresight, "_LOOKS", 50)
    config, lines = configured(f"name: a, when: {{signal: {when}}}"), history_lines(500, 2, seed, days=90)
    events, scorer = events_of(lines), Scorer(config, default_models())
    for event in events[::9]:
        if type(event) is Issue:
            event.blocked = True
    events.insert(300, Retirement("project-1", events[299].time))
    trail = replay(list(map(copy, events)), config, scorer, events[-1].time).transitions
    crossings = [each for each in trail if each.cause in ("crossed", "cleared")]
    assert {each.project for each in crossings if each.time < events[300].time} == {"project-0", "project-1"}
    criterion = compile_rules(config)["a"].criterion
    for each in crossings[:: len(crossings) // 15 + 1]:
        project = fold_until(list(map(copy, events)), each.time).projects[each.project]
        then = scorer.in_outline().score([project], each.time)[each.project].milestones[each.subject]
        assert (each.value, each.reasons) == (criterion.read(then), criterion.reasons(then))


@given(
    st.lists(st.tuples(st.integers(0, 20), st.sampled_from(list(VIEWS)), st.sampled_from("ab")), max_size=12)
)
def test_it_agrees_with_an_agent_that_reviews_everything_at_every_step(script):
    config = configured(FREEZE + ", for: 2d, cooldown: 3d, clear: {for: 1d}")
    events = [view(*step) for step in script]
    evaluator, portfolio, scorer = PlanEvaluator(config), Portfolio(), Scorer(config, default_models())
    for now in map(day, range(26)):
        portfolio.apply(event for event in events if event.time == now)
        evaluator.review(scorer.score([each for _, each in sorted(portfolio.projects.items())], now), now)
    assert replayed(events, config, at=25).transitions == evaluator.trail.read()


@pytest.mark.integration
def test_replay_with_a_config_prints_the_firings_and_sends_nothing(tmp_path):
    events, config = tmp_path / "events.jsonl", tmp_path / "riskwarden.yaml"
    events.write_bytes(msgspec.json.Encoder().encode_lines([view(0, "high"), view(1, "low")]))
    with Receiver() as hook:
        config.write_text(f"plans: [{{{FREEZE}, webhook: '{hook.url}'}}]")
        result = run("replay", events, "--config", config, "--json")
    assert [each["status"] for each in json.loads(result.stdout)["transitions"]] == ["firing", "resolved"]
    assert hook.requests == []
    assert "s3cr3t" not in result.stdout + result.stderr
