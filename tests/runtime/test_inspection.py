import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import UnavailableError
from riskwarden.runtime import inspection
from riskwarden.runtime.inspection import ProjectCopies
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.events import Issue
from tests.support.events import histories, typed
from tests.support.processes import eventually


def issue(number, project="web"):
    return Issue(project, datetime.now(UTC), str(number), "todo")


def count_issues(project, *_):
    return project.backlog.counts().todo


def test_events_flow_while_a_request_computes(start_agent):
    agent, looking, done, seen = start_agent(), threading.Event(), threading.Event(), []
    agent.submit([issue(1), issue(1, "app")])
    agent.await_writes()

    def slow(project, *_):
        looking.set()
        done.wait(60)
        seen.append(count_issues(project))

    (request := threading.Thread(target=agent.inspect, args=("web", slow))).start()
    looking.wait(60)
    agent.submit([issue(2)])
    eventually(lambda: agent.statuses()["web"].issues.todo == 2)
    done.set()
    request.join()
    assert seen == [1]
    assert agent.inspect_all(count_issues, ["web", "app"]) == {"web": 2, "app": 1}


def test_a_request_never_sees_what_is_not_committed(start_agent, monkeypatch):
    agent = start_agent()
    agent.submit([issue(1), issue(1, "app")])
    agent.await_writes()
    assert agent.inspect("web", count_issues) == 1

    def commit(changes):
        if changes[0]:
            raise UnavailableError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(inspection, "_COMMIT_SECONDS", 0.1)
        patch.setattr(agent._log, "commit", commit)
        agent.submit([issue(2), issue(2, "app")])
        eventually(lambda: not agent.ready)
        assert agent.inspect("web", count_issues) == 1
        with pytest.raises(UnavailableError, match="not stored yet"):
            agent.inspect("app", count_issues)
    eventually(lambda: agent.inspect_all(count_issues, ["web", "app"]) == {"web": 2, "app": 2})


@given(histories, st.randoms())
def test_a_copy_follows_its_project(history, chance):
    def records(project):
        return sorted(map(repr, project.records())) if project else None

    portfolio = Portfolio()
    copies = ProjectCopies(portfolio)
    for event in typed(
        [each | {"time": datetime.fromisoformat(each["time"]).astimezone(UTC)} for each in history]
    ):
        copies.folded(portfolio.apply([event]), portfolio.changed)
        portfolio.changed.clear()
        if chance.random() < 0.5:
            asked = [copies.get(name, chance.choice([0, 60])) for name in "ab"]
            copies.committed()
            for copy in asked:
                assert records(copy.project()) == records(portfolio.projects.get(copy.name))
