import time
from datetime import UTC, datetime

import pytest

from riskwarden.errors import InputError, UnavailableError
from riskwarden.sources.imports import client
from riskwarden_schemas.events import Worklog
from tests.sources.samples import (
    counts,
    day,
    fold,
    github_issue,
    github_milestone,
    gitlab_issue,
    gitlab_timebox,
    item,
    jira_issue,
    jira_status,
    moment,
    sprint,
    status_item,
    story,
    translate,
)
from tests.sources.tracker import ORIGINS, Schedule, Tracker, serving
from tests.support.processes import run

pytestmark = pytest.mark.integration
ISSUES = {"jira": jira_issue, "github": github_issue, "gitlab": gitlab_issue}
every_vendor = pytest.mark.parametrize("vendor", ISSUES)


def tracker_of(vendor, count, **more):
    return Tracker([ISSUES[vendor](number) for number in range(1, count + 1)], **more)


def is_listing(path):
    return path.endswith(("/issues", "/search", "/jql"))


def listings(tracker):
    return [query for _, path, query, _ in tracker.requests if is_listing(path)]


@every_vendor
def test_every_page_is_read(vendor, imported, tmp_path):
    with serving(tracker_of(vendor, 10)) as tracker:
        assert counts(imported(vendor, tracker)) == {ORIGINS[vendor]: {"todo": 10}}
    assert {request[3] for request in tracker.requests} == {"Bearer hush"}
    assert [path.name for path in tmp_path.iterdir()] == ["events.jsonl"]


@pytest.mark.parametrize(("cloud", "path"), [(True, "/rest/api/3/search/jql"), (False, "/rest/api/2/search")])
def test_jira_cloud_pages_by_token_and_data_center_by_offset(cloud, path, imported):
    with serving(tracker_of("jira", 7, cloud=cloud)) as tracker:
        assert counts(imported("jira", tracker)) == {"WEB": {"todo": 7}}
    assert [each[1] for each in tracker.requests if is_listing(each[1])] == [path] * 3


@pytest.mark.parametrize("cloud", [True, False])
def test_a_changelog_longer_than_a_search_returns_is_read_whole(cloud, imported):
    log = [
        (2, item("Itération", to_id="7", field_id="customfield_8"), item("Story Points", "3", "5")),
        (3, status_item("To Do", "Shipping")),
        (4, status_item("Shipping", "Done")),
        *[(5, item("summary"))] * 120,
    ]
    issue = jira_issue(1, "Done", updated=5, log=log, customfield_7=5, customfield_8=[sprint()])
    with serving(Tracker([issue], cloud=cloud)) as tracker:
        events = imported("jira", tracker)
    member = ("jira:sprint:7",)
    assert story(events, "state", "points", "milestones")[:3] == [
        (1, "todo", 3, ()),
        (2, "todo", 5, member),
        (3, "done", 5, member),
    ]


def test_worklogs_are_paged_until_their_total(imported):
    entries = [{"id": number, "timeSpentSeconds": 3600, "created": day(2)} for number in range(60)]
    issue = jira_issue(updated=3, timespent=60 * 3600, worklog={"worklogs": entries})
    with serving(Tracker([issue])) as tracker:
        events = imported("jira", tracker)
    assert sum(type(event) is Worklog for event in events) == 60
    assert [each.spent_hours for each in fold(events)["WEB"].backlog.issues["jira:issue:1"]] == [None, 60, 60]


def test_a_board_without_an_active_sprint_is_said_to_have_none(imported, caplog):
    log = [(2, item("Sprint", to_id="7")), (9, item("Sprint", from_id="7"))]
    with serving(Tracker([jira_issue(updated=9, log=log)])) as tracker:
        tracker.sprints = [sprint(state="closed", completeDate=day(15))]
        events = imported("jira", tracker)
    assert "board 1 has no active sprint" in caplog.text
    assert fold(events)["WEB"].backlog.milestones["jira:sprint:7"][-1].closed == moment(15)


def test_github_history_has_reopening_and_a_swap_of_milestones(imported):
    issue = github_issue(updated=9, state="closed", closed_at=day(9), milestone=github_milestone(2))
    with serving(Tracker([issue, github_issue(2, pull_request={})])) as tracker:
        tracker.milestones = [github_milestone(1), github_milestone(2)]
        tracker.logs["issues/1/events"] = [
            {"event": event, "created_at": day(when), "milestone": title and {"title": title}}
            for when, event, title in [
                (2, "milestoned", "v1"),
                (3, "closed", None),
                (4, "reopened", None),
                (5, "milestoned", "v2"),
                (5, "demilestoned", "v1"),
                (9, "closed", None),
            ]
        ]
        events = imported("github", tracker)
    first, second = ("github:milestone:501",), ("github:milestone:502",)
    assert story(events, "state", "milestones") == [
        (1, "todo", ()),
        (2, "todo", first),
        (3, "done", first),
        (4, "todo", first),
        (5, "todo", second),
        (9, "done", second),
    ]


def test_gitlab_history_has_weights_and_iterations(imported):
    first, second = gitlab_timebox(1, state=3), gitlab_timebox(2, state=2)
    with serving(Tracker([gitlab_issue(updated=8, state="closed", weight=8, iteration=second)])) as tracker:
        tracker.logs = {
            "issues/1/resource_state_events": [{"created_at": day(7), "state": "closed"}],
            "issues/1/resource_weight_events": [
                {"created_at": day(2), "weight": 3},
                {"created_at": day(5), "weight": 8},
            ],
            "issues/1/resource_iteration_events": [
                {"created_at": day(2), "action": "add", "iteration": first},
                {"created_at": day(6), "action": "add", "iteration": second},
            ],
        }
        events = imported("gitlab", tracker)
    assert story(events, "state", "points", "milestones")[:5] == [
        (1, "todo", None, ()),
        (2, "todo", 3, ("gitlab:iteration:1",)),
        (5, "todo", 8, ("gitlab:iteration:1",)),
        (6, "todo", 8, ("gitlab:iteration:2",)),
        (7, "done", 8, ("gitlab:iteration:2",)),
    ]
    assert fold(events)["acme/tools/web"].backlog.milestones["gitlab:iteration:1"][-1].goal == "commitment"


@pytest.mark.parametrize(
    ("vendor", "status", "headers"),
    [
        ("jira", 429, lambda: {"Retry-After": 1}),
        ("github", 403, lambda: {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1}),
        ("gitlab", 429, lambda: {"RateLimit-Reset": int(time.time()) + 1}),
        ("gitlab", 503, lambda: {"Retry-After": 1}),
    ],
)
def test_a_rate_limit_is_waited_out(vendor, status, headers, imported):
    with serving(tracker_of(vendor, 7)) as tracker:
        tracker.interfere = lambda path, _: len(listings(tracker)) == 2 and (status, headers(), {})
        assert counts(imported(vendor, tracker)) == {ORIGINS[vendor]: {"todo": 7}}
    times = [when for when, path, *_ in tracker.requests if is_listing(path)]
    assert times[2] - times[1] >= 1


@every_vendor
@pytest.mark.parametrize("name", ["events.jsonl", "events.jsonl.gz"])
def test_an_interrupted_import_resumes_and_loses_nothing(vendor, name, imported, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "MAX_FAILURES", 1)
    with serving(tracker_of(vendor, 14)) as tracker:
        tracker.interfere = lambda path, _: len(listings(tracker)) == 4 and (502, {}, {})
        with pytest.raises(UnavailableError, match="the same command resumes"):
            imported(vendor, tracker, name)
        assert not (tmp_path / name).exists()
        with (tmp_path / f"{name}.partial").open("ab") as file:
            file.write(b'{"torn')
        tracker.interfere = lambda *_: None
        del tracker.issues[0]
        assert counts(imported(vendor, tracker, name)) == {ORIGINS[vendor]: {"todo": 14}}
    assert len(listings(tracker)) == 4 + 3


@pytest.mark.parametrize("by_redirect", [False, True])
def test_the_token_never_goes_to_another_site(by_redirect, imported):
    with serving(tracker_of("github", 7)) as tracker, serving(Tracker([])) as other:
        if by_redirect:
            tracker.interfere = lambda path, _: (301, {"Location": other.url + path}, {})
        tracker.link_base = other.url
        with pytest.raises(InputError, match="another site"):
            imported("github", tracker)
    assert other.requests == []


def test_a_renamed_repository_is_followed(imported):
    with serving(tracker_of("github", 2)) as tracker:
        tracker.interfere = lambda path, query: (
            "acme" in path and ((301, {"Location": path.replace("acme", "new") + "?state=all"}, {}))
        )
        assert counts(imported("github", tracker)) == {"acme/web": {"todo": 2}}


def test_a_refusal_names_the_token_and_does_not_show_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GITLAB_TOKEN", "hush")
    with serving(Tracker([])) as tracker:
        tracker.interfere = lambda *_: (401, {}, {"message": "hush is bad"})
        result = run("import", "gitlab", "acme/web", "--site", tracker.url, "--out", tmp_path / "out.jsonl")
    assert result.returncode == 1
    assert "401" in result.stderr and "GITLAB_TOKEN" in result.stderr and "hush" not in result.stderr
    assert list(tmp_path.iterdir()) == []


@every_vendor
def test_a_schedule_finds_changes_and_deletions_and_repeats_nothing(vendor):
    with serving(tracker_of(vendor, 7)) as tracker:
        tracker.milestones = [
            {"jira": {"id": 1}, "github": github_milestone(), "gitlab": gitlab_timebox()}[vendor]
        ]
        schedule = Schedule(vendor, tracker)
        schedule.run()
        assert schedule.run() == []
        del tracker.issues[2]
        changed, now = tracker.issues[0], datetime.now(UTC).isoformat()
        if vendor == "jira":
            changed["fields"] |= {"updated": now, "status": jira_status("Done")}
        else:
            changed |= {"updated_at": now, "state": "closed"}
        schedule.run()
    assert counts(schedule.events) == {ORIGINS[vendor]: {"todo": 5, "done": 1, "dropped": 1}}


def test_only_the_replica_that_holds_a_project_imports_it():
    with serving(tracker_of("github", 7)) as tracker:
        schedule = Schedule("github", tracker, projects={"web": {"github": ["acme/*"]}})
        assert schedule.run(lambda project: project != "web") == tracker.requests == []
        assert schedule.run(lambda project: project == "web")


def test_a_schedule_imports_everything_again_after_a_retirement_or_a_clock_put_back():
    with serving(tracker_of("github", 3)) as tracker:
        schedule = Schedule("github", tracker)
        job, whole = schedule._job, len(schedule.run())
        job.retired.add("another")
        assert schedule.run() == []
        job.retired.add(ORIGINS["github"])
        assert len(schedule.run()) == whole
        job._imported[ORIGINS["github"]] = datetime(2999, 1, 1, tzinfo=UTC)
        assert counts(schedule.run()) == {ORIGINS["github"]: {"todo": 3}}


def test_an_issue_that_a_shifting_page_hides_is_not_dropped():
    with serving(tracker_of("github", 7)) as tracker:
        schedule = Schedule("github", tracker)
        schedule.run()

        def delete_the_first(path, query):
            if query.get("page") == "2" and len(tracker.issues) == 7:
                del tracker.issues[0]

        tracker.interfere = delete_the_first
        assert schedule.run() == []


def test_a_token_that_sees_nothing_drops_nothing(caplog):
    with serving(tracker_of("jira", 7)) as tracker:
        schedule = Schedule("jira", tracker)
        schedule.run()
        tracker.issues = []
        assert schedule.run() == []
    assert "may have lost access" in caplog.text


def test_a_project_that_is_only_partly_imported_is_not_reconciled():
    projects = {"web": {"github": ["acme/web", "acme/api"]}}
    with serving(tracker_of("github", 3)) as tracker:
        schedule = Schedule("github", tracker, projects=projects)
        schedule.events += translate(github_issue(9, "acme/api"), sources={"projects": projects})
        schedule.run()
    assert counts(schedule.events) == {"web": {"todo": 4}}
