import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.codec import encode_events
from riskwarden.errors import InputError
from riskwarden.sources.files import read_files
from riskwarden.sources.jira.milestones import read_sprint
from tests.sources.samples import (
    counts,
    day,
    fold,
    github_issue,
    item,
    jira_hook,
    jira_issue,
    jira_status,
    latest,
    moment,
    options,
    sprint,
    story,
    translate,
)

ONE = "jira:issue:1"
SPRINT_TEXT = "com.atlassian.greenhopper.service.sprint.Sprint@1f[{}]"


def updated(when, status="To Do", items=(), **more):
    return jira_hook("jira:issue_updated", when, items, issue=jira_issue(status=status, updated=when, **more))


def commented(when, status):
    fields = {"status": jira_status(status), "project": {"key": "WEB"}, "issuetype": {"name": "Story"}}
    return jira_hook("comment_created", when, issue={"id": "1", "key": "WEB-1", "fields": fields})


LIFE = [
    updated(1),
    updated(2, "In Progress", [item("Story Points", None, "5")], customfield_8=[sprint()]),
    commented(3, "In Progress"),
    jira_hook(
        "worklog_created", 4, worklog={"id": 1, "issueId": 1, "timeSpentSeconds": 7200, "updated": day(4)}
    ),
    updated(5, "Done", resolution="Done", customfield_8=[sprint()]),
    updated(6, "In Progress", customfield_8=[sprint()]),
    jira_hook("sprint_closed", 15, sprint=sprint(state="closed", completeDate=day(15))),
    updated(17, "In Progress", customfield_8=[sprint()]),
]


@given(st.permutations(LIFE + LIFE[1:4]))
def test_hooks_may_arrive_twice_and_in_any_order(hooks):
    backlog = fold(translate(*hooks))["WEB"].backlog
    assert backlog.issues == fold(translate(*LIFE))["WEB"].backlog.issues
    last = backlog.issues[ONE][-1]
    assert (last.state, last.points, last.milestones, last.spent_hours) == ("doing", 5, ("jira:sprint:7",), 2)
    assert backlog.milestones["jira:sprint:7"][-1].closed == moment(15)


@pytest.mark.parametrize("resolution", ["Won't Do", "WON’T FIX", "Duplicate", "Cannot Reproduce"])  # noqa: RUF001
def test_work_that_was_given_up_is_dropped_and_a_comment_does_not_revive_it(resolution):
    events = translate(updated(2, "Done", resolution=resolution), commented(3, "Done"))
    assert counts(events) == {"WEB": {"dropped": 1}}


def test_a_deleted_issue_is_dropped_when_it_was_deleted():
    deleted = jira_hook("jira:issue_deleted", 9, issue=jira_issue(updated=2))
    comment = commented(10, "To Do") | {"webhookEvent": "comment_deleted"}
    assert story(translate(updated(2), deleted, comment), "state") == [(2, "todo"), (9, "dropped")]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"WEB": {"dropped": 1}, "API": {"todo": 1}}),
        ({"project": "all"}, {"all": {"todo": 1}}),
        ({"sources": {"projects": {"both": {"jira": ["web", "API"]}}}}, {"both": {"todo": 1}}),
        ({"sources": {"only_listed": True, "projects": {"web": {"jira": ["WEB"]}}}}, {"web": {"dropped": 1}}),
    ],
)
def test_a_moved_issue_is_one_issue(settings, expected):
    move = item("Key", "WEB-1", "API-9")
    assert counts(translate(updated(1), updated(2, items=[move], key="API-9"), **settings)) == expected
    assert counts(translate(jira_issue(key="API-9", updated=2, log=[(2, move)]), **settings)) == expected


def test_epics_and_sub_tasks_are_left_out_also_after_conversion():
    others = translate(updated(1, kind="Epic"), updated(1, kind="Chore"), jira_issue(kind="Chore"))
    assert counts(others) == {"WEB": {}}
    converted = updated(2, items=[item("issuetype", "Story", "Chore")], kind="Chore")
    assert counts(translate(updated(1), converted)) == {"WEB": {"dropped": 1}}


@pytest.mark.parametrize(
    "attributes",
    [
        "id=4,rapidViewId=2,state=ACTIVE,name=Red, [blue],goal=one\ntwo, id=9,"
        "endDate=2026-03-16T12:00:00.000Z",
        "completeDate=<null>,endDate=2026-03-16T12:00:00.000Z,goal=,"
        "id=4,name=Red, [blue],rapidViewId=2,state=ACTIVE",
        "state=ACTIVE,rapidViewId=2,endDate=2026-03-16T12:00:00.000Z,id=4,name=Red, [blue]",
    ],
)
def test_a_sprint_string_is_read_by_attribute_name(attributes):
    found = read_sprint(SPRINT_TEXT.format(attributes))
    assert (found.id, found.name, found.board, found.complete_date) == (4, "Red, [blue]", 2, None)
    events = translate(updated(1, customfield_3=[SPRINT_TEXT.format(attributes)]))
    assert latest(events, "WEB", ONE).milestones == ("jira:sprint:4",)
    assert fold(events)["WEB"].backlog.milestones["jira:sprint:4"][-1].due == "2026-03-16T12:00:00+00:00"


def test_a_sprint_hook_reaches_every_project_that_holds_the_sprint():
    members = [
        jira_issue(number, key=key, customfield_8=[sprint()]) for number, key in enumerate(["A-1", "B-1"])
    ]
    projects = fold(translate(jira_hook("sprint_deleted", 5, sprint=sprint()), *members, jira_issue(9)))
    dropped = {
        name: [each[-1].dropped for each in one.backlog.milestones.values()] for name, one in projects.items()
    }
    assert dropped == {"A": [True], "B": [True], "WEB": []}


def test_a_sprint_that_was_started_in_hindsight_has_its_dates():
    planned = {"id": 7, "name": "Sprint 7", "state": "future"}
    events = translate(updated(3, customfield_8=[planned]), updated(5, customfield_8=[sprint()]))
    assert fold(events)["WEB"].backlog.milestones["jira:sprint:7"][-1].due == "2026-03-16T12:00:00+00:00"


def test_boards_split_a_keys_sprints_between_projects():
    sources = {
        "projects": {"red": {"jira": ["WEB"], "boards": [1]}, "blue": {"jira": ["WEB"], "boards": [2]}}
    }
    projects = fold(translate(updated(3, customfield_8=[sprint(7), sprint(8, board=2)]), sources=sources))
    held = {name: list(project.backlog.milestones) for name, project in projects.items()}
    assert held == {"red": ["jira:sprint:7"], "blue": ["jira:sprint:8"]}


def test_a_release_hook_closes_its_version():
    version = {"id": "4", "name": "1.0", "released": True, "userReleaseDate": "09/Mar/26"}
    [event] = translate(jira_hook("jira:version_released", 8, version=version))
    assert (event.project, event.due, event.closed.day, event.goal) == ("*", "2026-03-09", 8, None)


def test_a_deleted_worklog_gives_its_hours_back():
    entry = {"id": 1, "issueId": 1, "timeSpentSeconds": 7200, "updated": day(4)}
    hooks = [jira_hook("worklog_deleted", 5, worklog=entry), jira_hook("worklog_created", 4, worklog=entry)]
    assert [each.spent_hours for each in fold(translate(updated(1), *hooks))["WEB"].backlog.issues[ONE]] == [
        None,
        2,
        0,
    ]


@pytest.mark.parametrize(
    ("settings", "wrap", "points"),
    [
        ({}, lambda issue: issue, None),
        ({"points_fields": ["customfield_7"]}, lambda issue: issue, 8),
        ({}, lambda issue: {"names": {"customfield_7": "Story Points"}, "issues": [issue]}, 8),
        ({"points_fields": ["Size"]}, lambda issue: issue | {"names": {"customfield_6": "Size"}}, 40),
    ],
)
def test_points_come_from_a_field_that_is_known_to_hold_them(settings, wrap, points):
    events = translate(wrap(jira_issue(customfield_6=40, customfield_7=8)), sources={"jira": settings})
    assert latest(events, "WEB", ONE).points == points


def test_one_saved_issue_shows_where_the_others_keep_their_points():
    changed = jira_issue(2, log=[(1, item("Story Points", None, "3", field_id="customfield_7"))])
    assert latest(translate([jira_issue(customfield_7=8), changed]), "WEB", ONE).points == 8


def test_configured_statuses_and_types_override_the_defaults():
    sources = {"bugs": ["Incident"], "jira": {"statuses": {"in progress": "done"}}}
    last = latest(translate(updated(2, "In Progress", kind="Incident"), sources=sources), "WEB", ONE)
    assert (last.state, last.kind) == ("done", "bug")


def test_a_saved_issue_without_a_changelog_is_done_when_it_was_resolved():
    issue = jira_issue(status="Done", resolution="Done", resolutiondate=day(5), updated=20)
    assert story(translate(issue), "state") == [(1, "todo"), (5, "done"), (20, "done")]


def test_no_free_text_is_kept():
    assert b"private" not in encode_events(translate(*LIFE, jira_issue(), github_issue()))


EXPORT = [
    ["Issue key", "Issue id", "Issue Type", "Status", "Resolution", "Created", "Updated",
     "Sprint", "Sprint", "Custom field (Story Points)", "Parent"],
    ["web-1", "1.0", "Bug", "Closed", "Fixed", "{0}", "{1}", "Sprint 6", "Sprint 7", "{2}", "4"],
    ["WEB-2", "2", "Story", "Closed", "Won't Do", "{0}", "{1}", "", "", "", ""],
    ["WEB-3", "3", "Story", "In Review", "", "{0}", "{0}", "Sprint 7", "", "3", ""],
    ["WEB-4", "4", "Epic", "Open", "", "{0}", "{0}", "", "", "", ""],
    ["WEB-5", "5", "Checklist", "Open", "", "{0}", "{0}", "", "", "", "3"],
]  # fmt: skip


def export(folder, separator=",", cells=("01/Mar/26 12:00 PM", "13/Mar/26 12:00 PM", "2.5"), above=""):
    path = folder / "Jira.csv"
    path.write_text(above + "\n".join(map(separator.join, EXPORT)).format(*cells), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "spelling",
    [
        {},
        {"separator": ";", "cells": ("01.03.2026 12:00", "13.03.2026 12:00", "2,5")},
        {"separator": "\t", "cells": ("3/1/2026 12:00", "3/13/2026 12:00", "2.5")},
        {"above": "\ufeffOur backlog\n\n"},
    ],
)
def test_an_export_gives_the_same_however_it_was_saved(spelling, tmp_path):
    events = read_files([export(tmp_path, **spelling)], options())
    assert counts(events) == {"WEB": {"doing": 1, "done": 1, "dropped": 1}}
    last = latest(events, "WEB", ONE)
    assert (last.time, last.created, last.kind, last.points) == (moment(13), moment(1), "bug", 2.5)
    assert last.milestones == ("jira:epic:WEB-4", "jira:sprint:name:sprint 6", "jira:sprint:name:sprint 7")


def test_an_export_with_ambiguous_dates_names_the_option(tmp_path):
    path = export(tmp_path, cells=("01/03/2026 12:00", "02/03/2026 12:00", "1"))
    with pytest.raises(InputError, match=r"Jira\.csv: line 2.*--day-first"):
        read_files([path], options())
    assert latest(read_files([path], options(day_first=True)), "WEB", ONE).time == moment(2)


def test_an_exports_sprints_get_their_dates_from_a_saved_list(tmp_path):
    (tmp_path / "sprints.json").write_text(json.dumps({"values": [sprint()]}))
    milestones = fold(read_files([export(tmp_path), tmp_path / "sprints.json"], options()))[
        "WEB"
    ].backlog.milestones
    assert {name: bool(each[-1].due) for name, each in milestones.items()} == {
        "jira:epic:WEB-4": False,
        "jira:sprint:7": True,
        "jira:sprint:name:sprint 6": False,
    }


def test_in_an_export_what_holds_stories_is_an_epic_whatever_it_is_called(tmp_path):
    rows = ["1,Feature,", "2,Story,1", "3,Bug,1", "4,Step,2", "5,Bug,2", "6,Feature,", "7,Story,99"]
    (tmp_path / "a.csv").write_text("Issue id,Issue Type,Parent,Status\n" + ",Open\n".join([*rows, ""]))
    backlog = fold(read_files([tmp_path / "a.csv"], options()))["default"].backlog
    assert set(backlog.issues) == {"jira:issue:2", "jira:issue:3", "jira:issue:7"}
    assert set(backlog.milestones) == {"jira:epic:1", "jira:epic:6"}


def test_an_issue_from_an_automation_rule_has_a_null_changelog():
    issue = jira_issue() | {"changelog": {"total": 0, "histories": None}}
    assert counts(translate({"issue": issue})) == counts(translate(issue)) == {"WEB": {"todo": 1}}
