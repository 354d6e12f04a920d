"""Reports that show only a part of an issue or a milestone."""

from itertools import permutations

import pytest
from msgspec.structs import replace

from riskwarden.sources.event_files import put_under
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.events import Issue, Milestone, Worklog
from tests.sources.samples import (
    day,
    fold,
    github_hook,
    github_milestone,
    jira_hook,
    moment,
    sprint,
    translate,
)


def issue(when, state="todo", **more):
    return Issue("p", moment(when), "1", state, **more)


def in_any_order(*events):
    """The one backlog that every order gives, also when it is rebuilt from its records."""
    backlogs = [fold(map(replace, order))["p"].backlog for order in permutations(events)]
    backlogs.append(fold(backlogs[0].records())["p"].backlog)
    assert all(
        (each.issues, each.milestones) == (backlogs[0].issues, backlogs[0].milestones) for each in backlogs
    )
    return backlogs[0]


def test_only_what_was_unseen_is_kept():
    first = issue(1, "doing", points=3, rank="a", milestones=("sprint:1", "release:1"))
    second = issue(2, milestones=("release:2",), partial=True, unseen=("status", "points", "sprint:"))
    last = in_any_order(first, second).issues["1"][-1]
    assert (last.state, last.points, last.rank) == ("doing", 3, None)
    assert last.milestones == ("release:2", "sprint:1")


def test_a_state_that_rested_on_no_status_is_not_kept():
    reports = [
        issue(when, state, partial=True, unseen=("status",)) for when, state in ((1, "doing"), (2, "todo"))
    ]
    assert in_any_order(*reports).issues["1"][-1].state == "todo"


def test_an_event_for_a_known_issue_does_not_make_one():
    leaves = issue(2, "dropped", partial=True, if_known=True)
    assert in_any_order(leaves).counts().dropped == 0
    assert in_any_order(issue(1), leaves).counts().dropped == 1


def test_hours_on_sub_tasks_come_on_top_and_once():
    backlog = in_any_order(
        issue(1, spent_hours=1),
        Worklog("p", moment(2), "a", "1", 30, "subtask"),
        Worklog("p", moment(3), "all", "1", 40, "subtasks"),
        Worklog("p", moment(4), "b", "1", 12, "subtask"),
        issue(5, spent_hours=2),
    )
    assert [each.spent_hours for each in backlog.issues["1"]] == [1, 31, 41, 43, 44]


def test_a_milestone_keeps_what_a_report_could_not_see():
    backlog = in_any_order(
        Milestone("p", moment(1), "r", start="2026-03-01", due="2026-03-20"),
        Milestone("p", moment(2), "r", due="2026-03-25", unseen=("start",)),
        Milestone("p", moment(3), "r", unseen=("start", "due")),
    )
    assert (backlog.milestones["r"][-1].start, backlog.milestones["r"][-1].due) == (
        "2026-03-01",
        "2026-03-25",
    )


def test_a_reading_without_a_guess_replaces_a_guess_of_the_same_moment():
    guess = issue(1, "doing", key="A-1", guessed=("status:doing:Parked",))
    backlog = in_any_order(issue(1, "done"), guess, issue(1, key="A-1"))
    assert backlog.counts().todo == 1 and not backlog.doubts().guesses


def test_issues_put_under_one_project_keep_where_they_came_from_as_their_team():
    events = [replace(issue(1), project=name) for name in ("web", "api", "all")] + [issue(1, team="red")]
    assert [each.team for each in put_under("all", events)] == ["web", "api", None, "red"]


@pytest.mark.parametrize(
    ("hook", "goal"),
    [
        (github_hook("edited", milestone=github_milestone(updated_at=day(9))), "scope"),
        (jira_hook("sprint_updated", 9, sprint=sprint()), "commitment"),
    ],
)
def test_a_trackers_event_keeps_what_only_a_user_can_set(hook, goal):
    *_, theirs = translate(hook)
    own = {"budget_hours": 80, "max_open_bugs": 0, "factors": {"language": "Go"}}
    users = Milestone("p", moment(8), theirs.id, name="Old name", goal="scope", **own)
    last = in_any_order(users, replace(theirs, project="p")).milestones[theirs.id][-1]
    assert last == replace(theirs, project="p", unseen=(), goal=goal, **own)
    erased = in_any_order(users, replace(theirs, project="p"), Milestone("p", moment(20), theirs.id))
    assert erased.milestones[theirs.id][-1].budget_hours is None


def test_shared_milestones_age_down_to_the_last_word_on_each_field():
    portfolio = Portfolio()
    portfolio.apply([Milestone("*", moment(1), "r", budget_hours=80)])
    portfolio.apply(
        Milestone("*", moment(n), "r", name=f"v{n}", unseen=("budget_hours",)) for n in range(2, 9)
    )
    portfolio.shared.age(moment(20))
    assert len(list(portfolio.shared.records())) == 2
    portfolio.apply([issue(21, milestones=("r",))])
    last = portfolio.projects["p"].backlog.milestones["r"][-1]
    assert (last.name, last.budget_hours) == ("v8", 80)
