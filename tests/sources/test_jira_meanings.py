"""Jira in other languages, its levels above and below an issue, and what forecasts need of it."""

import pytest

from riskwarden.codec import encode_events
from riskwarden.sources.files import read_files
from riskwarden_schemas.events import Issue
from tests.sources.samples import (
    counts,
    fold,
    item,
    jira_hook,
    jira_issue,
    latest,
    moment,
    options,
    story,
    translate,
)

ONE = "jira:issue:1"
HOUR = 3600


def hook(issue, *items, kind="jira:issue_updated"):
    return jira_hook(kind, int(issue["fields"]["updated"][8:10]), items, issue=issue)


def sub_task(number, hours, updated, parent="1"):
    return jira_issue(number, kind="Chore", updated=updated, timespent=hours * HOUR, parent={"id": parent})


def exported(folder, *lines, **more):
    (folder / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_files([folder / "a.csv"], options(project="p", **more))


@pytest.mark.parametrize(
    "resolution",
    ["Duplikat", "Duplicado", "Doublon", "Ne sera pas fait", "Дубликат", "重复", "Not Required"],
)
def test_undelivered_work_in_any_language_is_dropped_without_a_guess(resolution):
    last = latest(
        translate(jira_issue(status="Done", resolution=resolution, customfield_10016=1)), "WEB", ONE
    )
    assert (last.state, last.guessed) == ("dropped", ())


@pytest.mark.parametrize(
    ("resolution", "settings", "state", "is_guess"),
    [
        ("No longer relevant", {}, "dropped", True),
        ("Handed over", {}, "done", True),
        ("Handed over", {"resolutions": {"handed over": "dropped"}}, "dropped", False),
        ("Duplicate", {"dropped_resolutions": ["Parked"]}, "done", False),
    ],
)
def test_an_unknown_resolution_is_a_guess_until_it_is_set(resolution, settings, state, is_guess):
    issue = jira_issue(status="Done", resolution=resolution, customfield_10016=1)
    last = latest(translate(issue, sources={"jira": settings}), "WEB", ONE)
    assert (last.state, bool(last.guessed)) == (state, is_guess)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ({"name": "Error"}, "bug"),
        ({"name": "Production Bug"}, "bug"),
        ({"name": "Villa", "untranslatedName": "Bug"}, "bug"),
        ({"name": "Debugging"}, "task"),
    ],
)
def test_types_that_mean_bug(kind, expected):
    assert latest(translate(jira_issue(issuetype=kind)), "WEB", ONE).kind == expected


@pytest.mark.parametrize(
    "lines",
    [
        (
            "Vorgangsschlüssel;Vorgangstyp;Status;Lösung;Erstellt;Benutzerdefinierte Felder (Story-Punkte)",
            "W-1;Fehler;Fertig;Fertig;02/Mär/26 09:00;2,5",
            "W-2;Story;Geschlossen;Duplikat;02/Mär/26 09:00;",
            "W-3;Aufgabe;Zu erledigen;;02/Mär/26 09:00;",
        ),
        (
            "Clave de incidencia,Tipo de Incidencia,Estado,Resolución,Creada,Puntos de historia",
            "W-1,Error,Finalizada,Listo,02/mar/26 9:00 AM,2.5",
            "W-2,Historia,Cerrada,Duplicado,02/mar/26 9:00 AM,",
            "W-3,Tarea,Tareas por hacer,,02/mar/26 9:00 AM,",
        ),
        (
            "課題キー,課題タイプ,ステータス,解決状況,作成日,カスタムフィールド（ストーリーポイント）",  # noqa: RUF001
            "W-1,バグ,完了,完了,2026/03/02 9:00,2.5",
            "W-2,ストーリー,完了,重複,2026/03/02 9:00,",
            "W-3,タスク,未着手,,2026/03/02 9:00,",
        ),
    ],
)
def test_an_export_in_another_language(lines, tmp_path):
    events = exported(tmp_path, *lines)
    assert counts(events) == {"p": {"todo": 1, "done": 1, "dropped": 1}}
    last = latest(events, "p", "jira:issue:W-1")
    assert (last.kind, last.points, last.created, last.guessed) == ("bug", 2.5, moment(2, 9), ())


@pytest.mark.parametrize("epic", ["Épica", "Feature", "Vorhaben"])
def test_an_exports_epic_is_a_milestone_whatever_it_is_called(epic, tmp_path):
    events = exported(
        tmp_path,
        "Issue key,Issue id,Issue Type,Status,Created,Parent,Due date,Time Spent,Σ Time Spent",
        "W-9,9,Programme,To Do,2026-03-01,,,,",
        f"W-1,1,{epic},To Do,2026-03-01,9,2026-04-30,,",
        f"W-2,2,Task,To Do,2026-03-01,1,,{HOUR},{41 * HOUR}",
        "W-3,3,Bug,Done,2026-03-01,1,,,",
        f"W-4,4,Step,Done,2026-03-01,2,,{40 * HOUR},{40 * HOUR}",
    )
    assert counts(events) == {"p": {"todo": 1, "done": 1}}
    last = latest(events, "p", "jira:issue:2")
    assert (last.milestones, last.spent_hours, last.key, last.team) == (("jira:epic:W-1",), 41, "W-2", "W")
    [(*_, milestone)] = fold(events)["p"].backlog.milestones.values()
    assert (milestone.kind, milestone.name, milestone.due) == ("epic", "W-1", "2026-04-30")


def test_hours_on_sub_tasks_count_once_however_they_are_told():
    parent = jira_issue(updated=4, timespent=HOUR, aggregatetimespent=41 * HOUR)
    children = [sub_task(2, 30, 2), sub_task(3, 10, 3)]
    for told in ([parent], [parent, *children], [hook(each) for each in (parent, *children)]):
        assert latest(translate(*told), "WEB", ONE).spent_hours == 41
    events = translate(parent, *children, hook(sub_task(3, 15, 6)))
    assert (latest(events, "WEB", ONE).spent_hours, counts(events)) == (46, {"WEB": {"todo": 1}})


def test_a_sub_task_takes_its_hours_along_when_it_moves_or_is_deleted():
    told = [jira_issue(1), jira_issue(5), hook(sub_task(2, 8, 2))]
    told.append(
        hook(sub_task(2, 8, 3, parent="5"), item("IssueParentAssociation", "WEB-1", "WEB-5", "1", "5"))
    )

    def spent():
        return [latest(translate(*told), "WEB", f"jira:issue:{number}").spent_hours for number in (1, 5)]

    assert spent() == [0, 8]
    told.append(hook(sub_task(2, 8, 4, parent="5"), kind="jira:issue_deleted"))
    assert spent() == [0, 0]


def test_an_epic_has_its_own_past_and_its_childrens_and_no_summary():
    log = [(5, item("duedate", from_id="2026-03-20"))]
    epic = jira_issue(9, kind="Epic", updated=5, duedate="2026-03-30", log=log)
    parent = {"id": "9", "key": "WEB-9", "fields": {"summary": "private words"}}
    child = jira_issue(updated=7, parent=parent, log=[(7, item("IssueParentAssociation", None, "WEB-9"))])
    events = translate(epic, child)
    assert story(fold(events)["WEB"].backlog.issues[ONE], "milestones") == [
        (1, ()),
        (7, ("jira:epic:WEB-9",)),
    ]
    versions = fold(events)["WEB"].backlog.milestones["jira:epic:WEB-9"]
    assert [(each.time.day, each.due) for each in versions] == [
        (1, "2026-03-20"),
        (5, "2026-03-30"),
        (7, "2026-03-30"),
    ]
    assert b"private" not in encode_events(events)


def test_a_hook_keeps_the_epic_and_team_that_it_does_not_show():
    saved = jira_issue(customfield_1="WEB-9", customfield_2={"value": "Red"})
    saved["names"] = {"customfield_1": "Epic Link", "customfield_2": "Team"}
    last = latest(translate(saved, hook(jira_issue(updated=3)), project="p"), "p", ONE)
    assert (last.milestones, last.team) == (("jira:epic:WEB-9",), "Red")
    removed = hook(jira_issue(updated=4), item("Epic Link", "WEB-9", None))
    assert latest(translate(saved, removed), "WEB", ONE).milestones == ()


def test_a_hook_shows_the_key_link_rank_team_and_flag_by_their_content():
    custom = {"customfield_1": "0|i0003z:", "customfield_2": [{"value": "Impediment"}]}
    issue = jira_issue(**custom, customfield_3={"title": "Red", "isShared": True})
    issue["self"] = "https://jira.example.org/rest/api/2/issue/1"
    last = latest(translate(hook(issue)), "WEB", ONE)
    assert (last.key, last.url) == ("WEB-1", "https://jira.example.org/browse/WEB-1")
    assert (last.rank, last.team, last.blocked) == ("0|i0003z:", "Red", True)
    assert not latest(translate(hook(issue), hook(jira_issue(updated=2))), "WEB", ONE).blocked


def test_in_a_project_of_several_keys_each_is_a_team():
    sources = {"projects": {"shop": {"jira": ["WEB", "API"]}}}
    events = translate(jira_issue(1), jira_issue(2, key="API-2"), jira_issue(3, key="OPS-3"), sources=sources)
    assert [each.team for each in events] == ["WEB", "API", None]


@pytest.mark.parametrize(("shown", "due"), [("20/mars/26", "2026-03-20"), ("04/05/26", "2026-03-15")])
def test_a_versions_dates_outlast_copies_and_hooks_that_lack_them(shown, due):
    version = {"id": "5", "name": "2.0", "released": False, "archived": False}
    events = translate(
        jira_hook("jira:version_created", 1, version=version | {"startDate": "2026-03-02"}),
        hook(jira_issue(updated=3, fixVersions=[version | {"releaseDate": "2026-03-15"}])),
        jira_hook(
            "jira:version_updated",
            4,
            version=version | {"userReleaseDate": shown, "userStartDate": "02/03/26"},
        ),
    )
    last = fold(events)["WEB"].backlog.milestones["jira:version:5"][-1]
    assert (last.start, last.due, last.kind, last.name) == ("2026-03-02", due, "release", "2.0")


@pytest.mark.parametrize("number", ["10001", "10001.0", '"10,001"', "10.001", "10 001"])
def test_ids_are_the_same_after_a_spreadsheet_formatted_them(number, tmp_path):
    lines = (
        "Issue key,Issue id,Issue Type,Status,Parent",
        f"W-1,{number},Story,Open,",
        "W-2,2,Step,Open,10001",
    )
    assert list(fold(exported(tmp_path, *lines))["p"].backlog.issues) == ["jira:issue:10001"]


def test_reading_again_mends_what_the_first_release_stored_and_doubles_nothing():
    """It knew no keys, counted "Duplikat" as done and an "Épica" as an issue, and missed sub-tasks' hours."""
    stored = [
        Issue("WEB", moment(1), ONE, "todo", "task", milestones=(), created=moment(1)),
        Issue("WEB", moment(4), ONE, "done", "task", milestones=(), spent_hours=1, created=moment(1)),
        Issue("WEB", moment(1), "jira:issue:9", "todo", "task", milestones=(), created=moment(1)),
    ]
    hours = {"timespent": HOUR, "aggregatetimespent": 41 * HOUR}
    parent = jira_issue(status="Done", resolution="Duplikat", updated=4, **hours)
    told = [parent, sub_task(2, 40, 3), jira_issue(9, kind="Épica")]
    events = stored + translate(*told) + translate(*told)
    assert counts(events) == {"WEB": {"dropped": 2}}
    assert fold(events)["WEB"].backlog.issues[ONE] == fold(translate(*told))["WEB"].backlog.issues[ONE]
