"""The agent recovers when a wrong clock does."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from riskwarden.codec import MAX_CLOCK_SKEW
from riskwarden.runtime import agent as agent_module
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.records import Record
from riskwarden.state.redating import redate, review_redatings
from riskwarden_schemas.events import Issue, Milestone, Retirement, TestRun
from tests.support.events import live_sprint, typed
from tests.support.processes import eventually
from tests.support.traffic import events_of, history_lines

MONTH, DAY = timedelta(days=30), timedelta(days=1)


def now():
    return datetime.now(UTC)


def restarted(records):
    portfolio = Portfolio()
    portfolio.apply(msgspec.msgpack.decode(msgspec.msgpack.encode(list(records)), type=list[Record]))
    return portfolio


def look(portfolio, time):
    review_redatings(portfolio, time)
    return redate(portfolio, time, time + MAX_CLOCK_SKEW)


def times(portfolio):
    return sorted(record.time for record in portfolio.records())


@pytest.mark.parametrize("restart", [False, True])
def test_what_was_dated_a_month_ahead_comes_back_and_later_events_win(start_agent, restart):
    ahead = [MONTH]
    agent = start_agent(clock=lambda: now() + ahead[0])
    undated = [TestRun("web", now() + MONTH, "r", 1.0, ()), Issue("web", now() + MONTH, "late", "todo")]
    agent.submit(typed(live_sprint()) + undated)
    assert eventually(agent.statuses)["web"].milestones["s1"].state == "finished"
    if restart:
        agent.stop()
        agent = start_agent()
    else:
        ahead[0] = timedelta(0)
        eventually(lambda: agent.statuses()["web"].time < now())
    agent.submit([Issue("web", now(), "late", "done")])
    agent.await_writes()
    agent.stop()
    agent = start_agent()
    status = agent.statuses()["web"]
    assert (status.milestones["s1"].state, status.tests.runs, status.issues.done) == ("active", 1, 4)
    assert max(status.last_event.values()) < now()
    agent.submit([Retirement("web", now())])
    eventually(lambda: not agent.statuses())


def test_scheduled_work_goes_on_after_the_clock_is_put_back(start_agent, write_config, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + MONTH

    with monkeypatch.context() as patch:
        for module in ("schedulers.base", "triggers.interval"):
            patch.setattr(f"apscheduler.{module}.datetime", Ahead)
        patch.setattr(agent_module, "utc_now", lambda: Ahead.now(UTC))
        agent = start_agent(write_config(runtime={"max_projects": 1}))
    write_config(runtime={"max_projects": 2})
    eventually(lambda: agent.config.runtime.max_projects == 2, 20)


def test_a_shared_event_from_ahead_is_moved_once_with_its_other_dates():
    start = now()
    sprint = Milestone("*", start + MONTH, "s", closed=start + MONTH)
    portfolio = restarted([Issue("web", start - DAY, "1", "todo", milestones=("s",)), sprint])
    assert look(portfolio, start) == ["*", "web"]
    portfolio = restarted(portfolio.records())
    assert look(portfolio, start + DAY) == []
    assert portfolio.projects["web"].backlog.milestones["s"] == [Milestone("web", start, "s", closed=start)]


def test_a_move_is_final_once_the_clock_has_run_on():
    start = now()
    portfolio = restarted([Issue("web", start + MONTH, "1", "todo")])
    for days in (0, 20, 40):
        look(portfolio, start + days * DAY)
    assert times(portfolio) == [start]


@pytest.mark.parametrize("behind", [10 * DAY, 400 * DAY, 20_000 * DAY])
def test_a_clock_that_was_behind_leaves_every_date_as_it_was(behind):
    portfolio = restarted(events_of(history_lines(300, projects=2)))
    before = times(portfolio)
    look(portfolio, now() - behind)
    portfolio = restarted(portfolio.records())
    look(portfolio, now() - behind - 9 * DAY)
    look(portfolio, now())
    assert times(portfolio) == before
