"""An import gets all that the tracker holds and means, or says what it lacks."""

from datetime import UTC, datetime

import pytest

from riskwarden.sources.imports.importer import IncompleteError
from riskwarden.sources.jira import importer as jira
from tests.sources.samples import (
    counts,
    day,
    fold,
    github_hook,
    github_issue,
    gitlab_hook,
    gitlab_issue,
    gitlab_timebox,
    item,
    jira_issue,
    latest,
    moment,
    story,
    translate,
)
from tests.sources.tracker import Schedule, Tracker, serving

pytestmark = pytest.mark.integration
GITLAB = "acme/tools/web"


def data_center(count):
    return Tracker([jira_issue(number) for number in range(1, count + 1)], cloud=False)


def test_data_center_is_searched_anew_before_it_fails(imported, monkeypatch):
    monkeypatch.setattr(jira, "_LONGEST_SEARCH", 6)
    with serving(data_center(20)) as tracker:
        tracker.interfere = lambda path, query: "jql" in query and int(query["startAt"]) > 6 and (500, {}, {})
        assert counts(imported("jira", tracker)) == {"WEB": {"todo": 20}}


def test_data_center_is_searched_anew_after_an_empty_page(imported):
    with serving(data_center(20)) as tracker:
        tracker.window = 7
        assert counts(imported("jira", tracker)) == {"WEB": {"todo": 20}}


def test_a_deletion_during_a_search_hides_no_issue(imported):
    with serving(data_center(8)) as tracker:

        def delete_the_first(path, query):
            if query.get("startAt") == "3" and len(tracker.issues) == 8:
                del tracker.issues[0]

        tracker.interfere = delete_the_first
        assert counts(imported("jira", tracker)) == {"WEB": {"todo": 8}}


def test_an_import_that_got_less_than_the_total_fails_and_drops_nothing(imported, tmp_path):
    with serving(data_center(20)) as tracker:
        schedule = Schedule("jira", tracker)
        schedule.run()
        tracker.window = 18
        tracker.interfere = lambda _, query: (
            "id > " in query.get("jql", "") and (200, {}, {"issues": [], "total": 2})
        )
        with pytest.raises(IncompleteError, match="2 of the 20 issues of WEB"):
            imported("jira", tracker)
        with pytest.raises(IncompleteError):
            schedule.run()
    assert not (tmp_path / "events.jsonl").exists()
    assert counts(schedule.events) == {"WEB": {"todo": 20}}


def test_a_short_gitlab_listing_fails(imported):
    with serving(Tracker([])) as tracker:
        tracker.interfere = lambda path, _: (
            path.endswith("/issues") and (200, {"x-total": 3}, [gitlab_issue()])
        )
        with pytest.raises(IncompleteError, match="2 of the 3 issues"):
            imported("gitlab", tracker)


@pytest.mark.parametrize("refused", ["/board", "/sprint"])
@pytest.mark.parametrize("status", [401, 403])
def test_refused_sprints_fail_the_import_and_the_issues_still_arrive(refused, status):
    with serving(data_center(2)) as tracker:
        tracker.interfere = lambda path, _: path.endswith(refused) and (status, {}, {})
        schedule = Schedule("jira", tracker)
        with pytest.raises(IncompleteError, match=r"lacks the sprints of WEB.*scopes"):
            schedule.run()
    assert counts(schedule.events) == {"WEB": {"todo": 2}}


@pytest.mark.parametrize(
    "field",
    [
        {"name": "Punkte", "untranslatedName": "Story Points"},
        {"name": "Skattning", "schema": {"custom": "com.pyxis.greenhopper.jira:jsw-story-points"}},
    ],
)
def test_jira_is_asked_for_english_and_points_are_found_without_it(field, imported):
    with serving(
        Tracker([jira_issue(updated=3, customfield_5=8, log=[(3, item(field["name"], "5", "8"))])])
    ) as tracker:
        tracker.fields = [{"id": "customfield_5", **field}]
        assert story(imported("jira", tracker), "points") == [(1, 5), (3, 8)]
    assert (tracker.headers["Accept-Language"], tracker.headers["X-Force-Accept-Language"]) == ("en", "true")


def test_a_past_replay_has_a_releases_stated_start(imported):
    version = {"id": "5", "name": "2.0", "releaseDate": "2026-03-30"}
    issues = [
        jira_issue(number, updated=when, fixVersions=[version], log=[(when, item("Fix Version", to_id="5"))])
        for number, when in ((1, 2), (2, 12))
    ]
    with serving(Tracker(issues)) as tracker:
        tracker.milestones = [version | {"startDate": "2026-03-10"}]
        past = [event for event in imported("jira", tracker) if event.time <= moment(15)]
    assert fold(past)["WEB"].backlog.milestones["jira:version:5"][-1].start == "2026-03-10"


def test_sub_tasks_hours_are_dated_when_they_were_spent(imported):
    parent = jira_issue(updated=2, aggregatetimespent=7200, subtasks=[{"id": "2"}])
    child = jira_issue(
        2, kind="Chore", updated=9, timespent=7200, parent={"id": "1"}, log=[(6, item("timespent"))]
    )
    with serving(Tracker([parent, child])) as tracker:
        versions = fold(imported("jira", tracker))["WEB"].backlog.issues["jira:issue:1"]
    assert [(each.time.day, each.spent_hours) for each in versions] == [(1, None), (2, None), (6, 2), (9, 2)]


def gitlab_pair():
    closed = {"state": "closed", "closed_at": "2026-03-05T12:00:00.345Z"}
    return [gitlab_issue(1, 8, **closed), gitlab_issue(2, updated_at="2026-03-05T12:00:00.345Z")]


def test_a_gitlab_import_keeps_the_statuses_that_only_hooks_told(imported):
    hooks = translate(
        gitlab_hook(gitlab_issue(1, 5, state="closed", status={"category": "canceled"})),
        gitlab_hook(gitlab_issue(2, 5, status={"category": "in_progress"})),
    )
    with serving(Tracker(gitlab_pair())) as tracker:
        assert counts(hooks + imported("gitlab", tracker)) == {GITLAB: {"doing": 1, "dropped": 1}}


def test_a_gitlab_import_asks_for_statuses_ranks_and_epics(imported):
    def graphql(asked):
        nodes = [
            {"iid": iid, "widgets": [{}, {"status": {"category": category}}]}
            if "Status" in asked["query"]
            else {"iid": iid, "relative_position": position}
            for iid, category, position in (("1", "canceled", 900), ("2", "in_progress", -20))
        ]
        return {"data": {"project": {"listed": {"nodes": nodes}}}}

    epic = {"id": 70, "iid": 7, "group_id": 3, "title": "private words", "url": "/groups/acme/-/epics/7"}
    with serving(Tracker([each | {"epic": epic} for each in gitlab_pair()])) as tracker:
        tracker.graphql = graphql
        tracker.interfere = lambda path, _: "/groups/3/epics/7" in path and (200, {}, gitlab_timebox() | epic)
        events = imported("gitlab", tracker)
    assert counts(events) == {GITLAB: {"doing": 1, "dropped": 1}}
    first, second = (latest(events, GITLAB, f"gitlab:issue:{number}") for number in (2001, 2002))
    assert second.rank < first.rank and second.milestones == ("gitlab:epic:70",)
    milestone = fold(events)[GITLAB].backlog.milestones["gitlab:epic:70"][-1]
    assert (milestone.name, milestone.kind, milestone.due) == ("acme&7", "epic", "2026-03-16")


def card(number, when, status, points=None, iteration=None):
    values = [{}, {"name": status, "field": {"name": "Status"}}]
    values += [{"number": points, "field": {"name": "Estimate"}}] if points else []
    if iteration:
        dates = {"startDate": f"2026-03-{iteration:02}", "duration": 7}
        values.append(
            {"iterationId": f"i{iteration}", "title": "Sprint", **dates, "field": {"name": "Cycle"}}
        )
    return {
        "updatedAt": when,
        "content": {"number": number, "repository": {"nameWithOwner": "acme/web"}},
        "fieldValues": {"nodes": [each and each | {"updatedAt": when} for each in values]},
    }


def with_board(tracker, cards):
    """One item a page."""

    def graphql(asked):
        if "projectsV2" in asked["query"]:
            return {"data": {"repository": {"projectsV2": {"nodes": [{"id": "P"}]}}}}
        at = int(asked["variables"]["after"] or 0)
        info = {"hasNextPage": at + 1 < len(cards), "endCursor": str(at + 1)}
        return {"data": {"node": {"items": {"nodes": cards[at : at + 1], "pageInfo": info}}}}

    tracker.graphql = graphql
    return tracker


def test_github_projects_give_status_estimate_iteration_and_rank(imported):
    cards = [
        card(2, day(3), "Todo"),
        {"updatedAt": day(1), "content": {}},
        card(1, day(3), "In Progress", 5, 2),
    ]
    with serving(with_board(Tracker([github_issue(number) for number in (1, 2, 3)]), cards)) as tracker:
        events = imported("github", tracker) + translate(github_hook("edited", issue=github_issue(updated=6)))
    assert counts(events) == {"acme/web": {"todo": 2, "doing": 1}}
    backlog = fold(events)["acme/web"].backlog
    versions = backlog.issues["github:issue:1001"]
    assert story(versions, "state", "points", "milestones") == [
        (1, "todo", None, ()),
        (3, "doing", 5, ("github:iteration:i2",)),
        (6, "doing", 5, ("github:iteration:i2",)),
    ]
    assert backlog.issues["github:issue:1002"][-1].rank < versions[-1].rank
    sprint = backlog.milestones["github:iteration:i2"][-1]
    assert (sprint.start, sprint.due, sprint.goal, sprint.closed.day) == (
        "2026-03-02",
        "2026-03-08",
        "commitment",
        8,
    )


def test_a_schedule_sees_a_card_move_and_remembers_where_it_was():
    cards = [card(1, day(3), "In Progress", 5, 2)]
    with serving(with_board(Tracker([github_issue()]), cards)) as tracker:
        schedule = Schedule("github", tracker)
        schedule.run()
        cards[0] = card(1, datetime.now(UTC).isoformat(), "Todo", 5, 9)
        schedule.run()
    versions = fold(schedule.events)["acme/web"].backlog.issues["github:issue:1001"]
    assert [(each.state, each.milestones) for each in versions[1:]] == [
        ("doing", ("github:iteration:i2",)),
        ("todo", ("github:iteration:i9",)),
    ]


def test_projects_that_the_token_may_not_read_are_a_finding(imported, capsys):
    with serving(Tracker([github_issue()])) as tracker:
        tracker.graphql = lambda _: {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "needs a scope"}]}
        assert counts(imported("github", tracker)) == {"acme/web": {"todo": 1}}
    assert "read:project" in capsys.readouterr().err
