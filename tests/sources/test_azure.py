"""Azure DevOps Boards, against a loopback server that follows its REST specification, version 7.1."""

import json
from base64 import b64encode
from datetime import UTC, datetime
from itertools import permutations
from urllib.parse import unquote, urlencode

import pytest

from riskwarden.codec import encode_events
from riskwarden.errors import InputError
from riskwarden.sources.imports.importer import IncompleteError
from riskwarden.sources.trackers.hooks import translate_hook, verify_hook
from tests.sources.samples import counts, day, fold, latest, options, story, translate
from tests.sources.tracker import Schedule, Tracker, serving

PROJECT, ONE = "Web Shop", "azure:issue:1"
SPRINT = "azure:iteration:Web Shop/1.0/Sprint 1"
PREFIXES = {
    **dict.fromkeys(
        ("StoryPoints", "Effort", "Size", "CompletedWork", "TargetDate"), "Microsoft.VSTS.Scheduling"
    ),
    "StackRank": "Microsoft.VSTS.Common",
}
CATEGORIES = {
    "Proposed": ["New", "Approved", "Proposed", "Parked"],
    "InProgress": ["Active", "Committed"],
    "Resolved": ["Resolved"],
    "Completed": ["Closed", "Done", "Live"],
    "Removed": ["Removed"],
}


def dated(name, first, last, **more):
    return {"name": name, "attributes": {"startDate": day(first, 0), "finishDate": day(last, 0)}, **more}


ITERATIONS = {
    "name": PROJECT,
    "structureType": "iteration",
    "children": [dated("1.0", 2, 27, children=[dated("Sprint 1", 2, 13), {"name": "Sprint 2"}])],
}


def revision(number=1, when=1, state="New", kind="User Story", **more):
    fields = {
        "TeamProject": PROJECT,
        "AreaPath": PROJECT,
        "IterationPath": PROJECT,
        "WorkItemType": kind,
        "State": state,
        "Title": "private words",
        "AssignedTo": "private person",
        "CreatedDate": day(1),
        "ChangedDate": day(when),
        "RevisedDate": "9999-01-01T00:00:00Z",
        **more,
    }
    named = {f"{PREFIXES.get(name, 'System')}.{name}": value for name, value in fields.items()}
    return {"id": number, "rev": when, "fields": named}


def hook(kind, item, sent=1):
    return {"eventType": f"workitem.{kind}", "resource": item, "createdDate": day(sent, 13)}


def update(before, after):
    """Its `revision` is stale, as in Microsoft's own sample."""
    old, new = before["fields"], after["fields"]
    changes = {
        name: {"oldValue": old.get(name), "newValue": new.get(name)}
        for name in {*old, *new}
        if old.get(name) != new.get(name)
    }
    return hook("updated", {"id": 77, "workItemId": 0, "fields": changes, "revision": before})


class Boards(Tracker):
    """`issues` are revisions, in the order in which they were made."""

    def answer(self, path, query):
        base, _, tail = unquote(path).partition("/_apis/wit/")
        if base != f"/acme/{PROJECT}" or query.get("api-version") != "7.1":
            return 404, {}, {}
        if tail == "classificationnodes/Iterations":
            return 200, {}, ITERATIONS if int(query.get("$depth", 0)) >= 2 else {"name": PROJECT}
        if tail == "fields":
            return (
                200,
                {},
                {"value": [{"referenceName": f"{PREFIXES[each]}.{each}", "name": each} for each in PREFIXES]},
            )
        if tail.startswith("workitems/"):
            _, number, _, rev = tail.split("/")
            return (
                200,
                {},
                next(each for each in self.issues if (each["id"], each["rev"]) == (int(number), int(rev))),
            )
        if tail.endswith("/states"):
            states = [
                {"name": name, "category": each} for each, names in CATEGORIES.items() for name in names
            ]
            return 200, {}, {"count": len(states), "value": states}
        return self._batch(path, query)

    def _batch(self, path, query):
        last = {each["id"]: each for each in self.issues}
        found = [
            each
            for each in (last.values() if query.get("includeLatestOnly") else self.issues)
            if each["fields"]["System.ChangedDate"] >= query.get("startDateTime", "")
            and (query.get("includeDeleted") or not last[each["id"]]["fields"].get("System.IsDeleted"))
        ]
        start, wanted = int(query.get("continuationToken", 0)), query["fields"].split(",")
        end = start + self.page_size
        values = [
            each | {"fields": {name: value for name, value in each["fields"].items() if name in wanted}}
            for each in found[start:end]
        ]
        link = f"{self.link_base}{path}?{urlencode({**query, 'continuationToken': end})}"
        return 200, {}, {"values": values, "nextLink": link, "isLastBatch": end >= len(found)}


@pytest.mark.parametrize(
    ("kind", "points", "states"),
    [
        ("User Story", "StoryPoints", ["New", "Active", "Resolved", "Closed"]),
        ("Product Backlog Item", "Effort", ["Approved", "Committed", "Committed", "Done"]),
        ("Requirement", "Size", ["Proposed", "Active", "Resolved", "Closed"]),
    ],
)
def test_each_process_gives_the_same_history_by_import_and_by_hooks(kind, points, states, imported):
    life = [revision(1, when, state, kind, **{points: when}) for when, state in enumerate(states, 1)]
    hooks = translate(hook("created", life[0]), *map(update, life, life[1:]))
    with serving(Boards(life)) as boards:
        events = imported("azure", boards)
    expected = [(1, "todo", 1), (2, "doing", 2), (3, "doing", 3), (4, "done", 4)]
    assert story(events, "state", "points") == story(hooks, "state", "points") == expected
    assert {request[3] for request in boards.requests} == {"Basic " + b64encode(b":hush").decode()}
    assert b"private" not in encode_events(events + hooks)


def test_an_import_has_iterations_features_teams_hours_and_deletions(imported):
    planned = {"IterationPath": f"{PROJECT}\\1.0\\Sprint 1", "AreaPath": f"{PROJECT}\\Red", "Parent": 9}
    revisions = [
        revision(9, kind="Feature", TargetDate="2026-04-30T00:00:00Z"),
        revision(1),
        revision(2, kind="Bug"),
        revision(3, kind="Task", Parent=1),
        revision(4, kind="Test Case", state="Design"),
        revision(5),
        revision(1, 2, "Parked", Tags="ui; Blocked", StackRank=5, **planned),
        revision(3, 3, "Closed", "Task", Parent=1, CompletedWork=6.5),
        revision(2, 4, "Closed", "Bug", Reason="Duplicate"),
        revision(5, 5, IsDeleted=True),
    ]
    with serving(Boards(revisions)) as boards:
        events = imported("azure", boards)
    assert counts(events) == {PROJECT: {"todo": 1, "dropped": 2}}
    last = latest(events, PROJECT, ONE)
    assert last.milestones == ("azure:epic:9", "azure:iteration:Web Shop/1.0", SPRINT)
    assert (last.team, last.spent_hours, last.blocked, last.guessed) == ("Red", 6.5, True, ())
    assert last.url == f"{boards.url}/acme/Web%20Shop/_workitems/edit/1"
    milestones = [each[-1] for each in fold(events)[PROJECT].backlog.milestones.values()]
    assert {each.name: (each.kind, each.due, bool(each.closed)) for each in milestones} == {
        "1.0": ("release", "2026-03-27", False),
        "Sprint 1": ("sprint", "2026-03-13", True),
        "Feature 9": ("epic", "2026-04-30", False),
    }


def test_a_hook_keeps_the_dates_and_the_category_that_an_import_found(imported):
    first, second = (
        revision(1, when, "Live", IterationPath=f"{PROJECT}\\1.0", Effort=when) for when in (1, 9)
    )
    with serving(Boards([first])) as boards:
        events = imported("azure", boards) + translate(update(first, second))
    last = latest(events, PROJECT, ONE)
    assert (last.state, last.points, last.guessed) == ("done", 9, ())
    release = fold(events)[PROJECT].backlog.milestones["azure:iteration:Web Shop/1.0"][1]
    assert (release.time.day, release.kind, release.due) == (9, "release", "2026-03-27")
    assert latest(translate(update(first, second)), PROJECT, ONE).guessed == ("azure.statuses:doing:Live",)


def test_a_schedule_finds_changes_and_destroyed_items_and_repeats_nothing():
    with serving(Boards([revision(number) for number in range(1, 8)])) as boards:
        schedule = Schedule("azure", boards)
        schedule.run()
        assert schedule.run() == []
        del boards.issues[2]
        boards.issues.append(revision(1, 2, "Closed", ChangedDate=datetime.now(UTC).isoformat()))
        schedule.run()
    assert counts(schedule.events) == {PROJECT: {"todo": 5, "done": 1, "dropped": 1}}


def test_a_schedule_moves_a_tasks_hours_to_its_new_parent():
    with serving(
        Boards([revision(1), revision(2), revision(3, kind="Task", Parent=1, CompletedWork=4)])
    ) as boards:
        schedule = Schedule("azure", boards)
        schedule.run()
        now = datetime.now(UTC).isoformat()
        boards.issues.append(revision(3, 2, kind="Task", Parent=2, CompletedWork=4, ChangedDate=now))
        schedule.run()
    assert [latest(schedule.events, PROJECT, f"azure:issue:{number}").spent_hours for number in (1, 2)] == [
        0,
        4,
    ]


def test_refusals_name_their_cause(imported):
    with serving(Boards([revision()])) as boards:
        boards.interfere = lambda path, _: path.endswith("Iterations") and (403, {}, {})
        with pytest.raises(IncompleteError, match="lacks the iterations"):
            imported("azure", boards)
        boards.interfere = lambda *_: (203, {}, "<html>Sign in</html>")
        with pytest.raises(InputError, match="AZURE_TOKEN"):
            imported("azure", boards)


def test_deleting_and_restoring_in_any_order():
    hooks = [hook("created", revision()), hook("deleted", revision(), 2), hook("restored", revision(), 3)]
    for order in permutations(hooks):
        assert story(fold(translate(*order))[PROJECT].backlog.issues[ONE], "state") == [
            (1, "todo"),
            (2, "dropped"),
            (3, "todo"),
        ]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"kind": "Task"}, {PROJECT: {"dropped": 1}}),
        ({"TeamProject": "Api"}, {PROJECT: {"dropped": 1}, "Api": {"todo": 1}}),
    ],
)
def test_an_item_that_changes_type_or_project_leaves(after, expected):
    assert (
        counts(translate(hook("created", revision()), update(revision(), revision(1, 2, **after))))
        == expected
    )


def test_an_issue_is_work_in_the_basic_process_and_an_impediment_in_the_others():
    saved = {"count": 2, "value": [revision(1, 1, "Doing", "Issue"), revision(2, 1, "Active", "Issue")]}
    assert counts(translate(saved)) == {PROJECT: {"doing": 1}}


def test_a_hook_needs_the_password_and_the_whole_item():
    sources = options({"azure": {"secret": "hush"}}).config.sources
    given = [{"Authorization": "Basic " + b64encode(each).decode()} for each in (b"any:hush", b"hush:no")]
    assert [verify_hook("azure", headers, b"", sources) for headers in (*given, {})] == [True, False, False]
    assert translate_hook("azure", {}, b'{"eventType": "git.push", "resource": {}}', options()) == []
    with pytest.raises(InputError, match="Resource details"):
        translate_hook("azure", {}, json.dumps(hook("created", {"id": 1})).encode(), options())
