from datetime import timedelta

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.portfolio import Portfolio, in_time_order
from riskwarden.state.records import Record
from riskwarden_schemas.config import Config
from tests.support.events import START, event, histories, typed

NOW = START + timedelta(days=13)
MODELS = Models()


def status(portfolio, scorer=None):
    scorer = scorer or Scorer(Config(), MODELS)
    statuses = msgspec.to_builtins(scorer.score(list(portfolio.projects.values()), NOW))
    assert [error for project in statuses.values() for error in project["errors"]] == []
    return statuses


def folded(records):
    portfolio = Portfolio()
    portfolio.apply(records)
    return portfolio


def stored(records):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(list(records)), type=list[Record])


@settings(max_examples=200)
@given(histories, st.randoms(use_true_random=True))
def test_order_repeats_and_scoring_on_the_way_change_nothing(history, random):
    history = [each for each in history if each["type"] != "retirement"]
    arrivals = history + random.choices(history, k=10)
    random.shuffle(arrivals)
    portfolio, scorer = Portfolio(), Scorer(Config(), MODELS)
    for start in range(0, len(arrivals), 7):
        portfolio.apply(typed(arrivals[start : start + 7]))
        status(portfolio, scorer)
    assert status(portfolio, scorer) == status(folded(typed(history)))


@given(histories)
def test_a_snapshot_and_a_journal_each_rebuild_the_state(history):
    portfolio = Portfolio()
    journal = portfolio.apply(typed(history))
    snapshot = portfolio.records()
    assert status(folded(stored(journal))) == status(folded(stored(snapshot))) == status(portfolio)


@given(histories)
def test_a_resent_history_leaves_nothing_to_store(history):
    history = [each for each in history if each["type"] != "retirement"]
    assert folded(typed(history)).apply(typed(history)) == []


@pytest.mark.parametrize(("loser", "winner"), [("todo", "doing"), ("doing", "done"), ("done", "dropped")])
def test_a_tie_goes_by_state(loser, winner):
    tied = [event("issue", START, id="1", state=state) for state in (loser, winner)]
    for events in (tied, tied[::-1]):
        assert status(folded(typed(events)))["web"]["issues"][winner] == 1


def test_a_sprint_that_names_no_project_reaches_those_that_hold_it():
    events = [
        event("issue", START, "early", id="1", state="todo", milestones=["s1"]),
        event("milestone", START, "*", id="s1", due="2024-04-01", name="Sprint 1"),
        event("issue", START, "late", id="2", state="todo", milestones=["s1"]),
        event("issue", START, "other", id="3", state="todo"),
    ]
    names = {
        project: [each["name"] for each in found["milestones"].values()]
        for project, found in status(folded(typed(events))).items()
    }
    assert names == {"early": ["Sprint 1"], "late": ["Sprint 1"], "other": []}


def test_a_retirement_removes_what_arrived_before_it_up_to_its_time_and_only_once():
    old, new = (event("issue", START + timedelta(days=day), id=str(day), state="todo") for day in (0, 2))
    retirement = event("retirement", START + timedelta(days=1))
    assert folded(typed([old, retirement])).projects == {}
    assert status(folded(typed([old, new, retirement])))["web"]["issues"]["todo"] == 1
    assert status(folded(typed([old, new, retirement, old, retirement])))["web"]["issues"]["todo"] == 2


@settings(max_examples=200)
@given(histories)
def test_a_dry_runs_order_gives_the_state_of_the_order_of_arrival(history):
    assert status(folded(in_time_order(typed(history)))) == status(folded(typed(history)))


def test_shared_events_age_and_their_holders_keep_them():
    def worklog(issue, day):
        return event("worklog", START + timedelta(days=day), "*", id="w", issue=issue, hours=3)

    sprint = [
        event("milestone", START + timedelta(days=n), "*", id="s", due=f"2024-04-0{n + 1}") for n in range(3)
    ]
    issue = event("issue", START, id="1", state="todo", milestones=["s"])
    portfolio = folded(typed([issue, worklog("1", 1), worklog("2", 1), worklog("3", 9), *sprint]))
    before = status(portfolio)
    portfolio.shared.age(START + timedelta(days=5))
    assert list(portfolio.shared.records()) == typed([sprint[-1], worklog("3", 9)])
    assert status(folded(stored(portfolio.records()))) == before


def test_one_failing_project_leaves_the_others_scored():
    portfolio = folded(typed([event("failure", START, name, id="1", interval=5) for name in "abc"]))
    portfolio.projects["b"].failures = None
    statuses = Scorer(Config(), MODELS).score(list(portfolio.projects.values()), NOW)
    assert [name for name, each in statuses.items() if each.errors] == ["b"]
    assert statuses["b"].tests is None
    assert (
        statuses["a"].reliability["failures"].failures == statuses["c"].reliability["failures"].failures == 1
    )
