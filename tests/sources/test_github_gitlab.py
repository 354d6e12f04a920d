from itertools import permutations

import pytest

from tests.sources.samples import (
    counts,
    day,
    fold,
    github_hook,
    github_issue,
    github_milestone,
    gitlab_hook,
    gitlab_issue,
    gitlab_timebox,
    latest,
    moment,
    story,
    translate,
)

STATES = ((1, "open"), (2, "closed"))


@pytest.mark.parametrize(
    ("reason", "state"),
    [("completed", "done"), (None, "done"), ("not_planned", "dropped"), ("duplicate", "dropped")],
)
def test_githubs_reason_for_closing_decides(reason, state):
    issue = github_issue(updated=9, state="closed", state_reason=reason, closed_at=day(4))
    assert story(translate(issue), "state") == [(1, "todo"), (4, state), (9, state)]
    assert story(translate(github_hook("closed", issue=issue)), "state") == [(9, state)]


def test_pull_requests_and_epics_are_not_issues():
    page = [
        github_issue(1),
        github_issue(2, pull_request={"url": ""}),
        github_issue(3, type={"name": "Epic"}),
    ]
    assert (
        counts(translate(page))
        == counts(translate({"total_count": 3, "items": page}))
        == {"acme/web": {"todo": 1}}
    )


def test_an_old_issue_with_empty_pull_request_links_is_an_issue():
    assert counts(translate(github_issue(pull_request={"html_url": None}))) == {"acme/web": {"todo": 1}}


def test_an_issue_that_becomes_an_epic_is_dropped():
    typed = github_hook("typed", issue=github_issue(updated=2, type={"name": "Epic"}))
    assert counts(translate(github_issue(), typed)) == {"acme/web": {"dropped": 1}}


def transfer(old, new):
    old_path, new_path = (issue["repository_url"].partition("/repos/")[2] for issue in (old, new))
    return [
        github_hook("transferred", old_path, issue=old, changes={"new_issue": new}),
        github_hook("opened", new_path, issue=new, changes={"old_issue": old}),
    ]


def test_an_issue_transferred_away_and_back_counts_once():
    home, away, back = github_issue(1), github_issue(2, "acme/api", 2), github_issue(3, updated=3)
    for hooks in permutations(transfer(home, away) + transfer(away, back)):
        assert counts(translate(*hooks)) == {
            "acme/web": {"todo": 1, "dropped": 1},
            "acme/api": {"dropped": 1},
        }
        assert counts(translate(*hooks, project="all")) == {"all": {"todo": 1, "dropped": 2}}


def test_deleting_a_comment_does_not_delete_its_issue():
    assert counts(translate(github_hook("deleted", issue=github_issue(), comment={}))) == {
        "acme/web": {"todo": 1}
    }
    assert counts(translate(github_hook("deleted", issue=github_issue()))) == {"acme/web": {"dropped": 1}}


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("bug", "bug"),
        ("type::Bug", "bug"),
        ("kind/bug", "bug"),
        ("🐛 Bug", "bug"),
        ("not a bug", None),
        ("debug", None),
    ],
)
def test_labels_that_mean_bug(label, kind):
    events = translate(github_issue(labels=[{"name": label}]), gitlab_issue(labels=[label]))
    assert [event.kind for event in events] == [kind, kind]


def test_a_label_added_in_the_second_of_opening_counts():
    hooks = [
        github_hook("labeled", issue=github_issue(labels=[{"name": "bug"}])),
        github_hook("opened", issue=github_issue(labels=[{"name": "triage"}])),
    ]
    assert latest(translate(*hooks), "acme/web", "github:issue:1001").kind == "bug"


def test_labels_can_mark_started_and_dropped_work():
    sources = {"gitlab": {"doing_labels": ["doing"], "dropped_labels": ["parked"]}}
    issues = [
        gitlab_issue(1, labels=["workflow::doing"]),
        gitlab_issue(2, state="closed", labels=["Parked"]),
    ]
    assert counts(translate(issues, sources=sources)) == {"acme/tools/web": {"doing": 1, "dropped": 1}}
    assert counts(translate(issues)) == {"acme/tools/web": {"todo": 1, "done": 1}}


def test_a_github_milestone_is_due_at_the_end_of_its_day_and_can_be_deleted():
    hooks = [github_hook(action, milestone=github_milestone()) for action in ("deleted", "created")]
    [version] = fold(translate(*hooks))["acme/web"].backlog.milestones["github:milestone:501"]
    assert (version.due, version.dropped) == ("2026-03-20", True)


@pytest.mark.parametrize(
    "time", ["2026-03-05 13:00:00 +0100", "2026-03-05 12:00:00 UTC", "2026-03-05T12:00:00.000Z"]
)
def test_gitlabs_spellings_of_time(time):
    [event] = translate(gitlab_hook(gitlab_issue(updated_at=time, action="update", state="closed")))
    assert (event.time, event.state) == (moment(5), "done")


@pytest.mark.parametrize(
    "cause",
    [
        {"moved_to_id": 4},
        {"duplicated_to_id": 4},
        {"_links": {"closed_as_duplicate_of": "x"}},
        {"status": {"category": "canceled"}},
    ],
)
def test_gitlab_closes_what_was_moved_or_given_up(cause):
    assert counts(translate(gitlab_issue(state="closed", **cause))) == {"acme/tools/web": {"dropped": 1}}


def test_gitlabs_tasks_epics_and_merge_requests_are_left_out():
    others = [gitlab_hook(gitlab_issue(type=name), "work_item") for name in ("Task", "Epic")]
    others += [gitlab_hook(gitlab_issue(), "merge_request"), gitlab_issue(source_branch="fix")]
    assert translate(*others) == []


def test_a_groups_milestone_reaches_the_projects_that_use_it():
    hook = gitlab_hook(gitlab_timebox(group_id=3), "milestone", action="create", project=None)
    projects = fold(translate(hook, gitlab_hook(gitlab_issue(milestone_id=1))))
    assert projects["acme/tools/web"].backlog.milestones["gitlab:milestone:1"][-1].due == "2026-03-16"


@pytest.mark.parametrize("milestone", [None, 4])
def test_a_gitlab_hook_keeps_the_iteration_that_an_import_found(milestone):
    payloads = [
        gitlab_issue(iteration=gitlab_timebox(state=2), milestone_id=milestone, labels=["bug"]),
        gitlab_hook(gitlab_issue(updated=3, state="closed", milestone_id=milestone)),
    ]
    events = translate(*payloads)
    last = latest(events, "acme/tools/web", "gitlab:issue:2001")
    held = ("gitlab:iteration:1", "gitlab:milestone:4") if milestone else ("gitlab:iteration:1",)
    assert (last.state, last.kind, last.milestones) == ("done", None, held)


def test_a_gitlab_type_can_mean_bug():
    payloads = [gitlab_issue(issue_type="incident"), gitlab_hook(gitlab_issue(type="Incident"))]
    assert [each.kind for each in translate(*payloads, sources={"bugs": ["Incident"]})] == ["bug", "bug"]


def test_time_that_is_removed_in_gitlab_is_no_longer_spent():
    hooks = [
        gitlab_hook(gitlab_issue(updated=when, total_time_spent=spent), changes={"total_time_spent": {}})
        for when, spent in ((2, 7200), (3, 0))
    ]
    assert latest(translate(*hooks), "acme/tools/web", "gitlab:issue:2001").spent_hours == 0


@pytest.mark.parametrize("label", ["wontfix", "Won't Fix", "closed::duplicate", "invalid", "lifecycle/stale"])
def test_the_usual_labels_for_undelivered_work_drop_only_what_is_closed(label):
    issues = [
        make(n, state=state, labels=[label]) for make in (github_issue, gitlab_issue) for n, state in STATES
    ]
    assert counts(translate(issues, project="p")) == {"p": {"todo": 2, "dropped": 2}}


def test_labels_name_a_team_and_mark_what_is_blocked():
    issue = github_issue(
        labels=["team: Red", "status/blocked"], html_url="https://github.com/acme/web/issues/1"
    )
    last = latest(translate(github_hook("labeled", issue=issue)), "acme/web", "github:issue:1001")
    assert (last.key, last.url, last.team, last.blocked) == ("acme/web#1", issue["html_url"], "Red", True)


def test_a_started_label_can_be_taken_back():
    told = [github_issue(labels=["wip"]), github_hook("unlabeled", issue=github_issue(updated=2))]
    assert counts(translate(*told, sources={"github": {"doing_labels": ["wip"]}})) == {
        "acme/web": {"todo": 1}
    }


def test_a_gitlab_issue_that_became_a_task_is_dropped_and_other_tasks_never_count():
    hooks = [gitlab_hook(gitlab_issue(action="open"))]
    hooks += [gitlab_hook(gitlab_issue(n, 2, type="Task", action="update"), "work_item") for n in (1, 2)]
    for order in permutations(hooks):
        assert counts(translate(*order)) == {"acme/tools/web": {"dropped": 1}}


def adoption(action):
    return github_hook(action, sub_issue=github_issue(1), parent_issue=github_issue(9))


def test_a_github_parent_is_a_milestone_until_its_child_leaves():
    told = [github_issue(1), adoption("sub_issue_added"), github_hook("edited", issue=github_issue(1))]
    backlog = fold(translate(*told))["acme/web"].backlog
    assert backlog.issues["github:issue:1001"][-1].milestones == ("github:epic:acme/web#9",)
    assert backlog.milestones["github:epic:acme/web#9"][-1].name == "acme/web#9"
    assert (
        latest(translate(*told, adoption("parent_issue_removed")), "acme/web", "github:issue:1001").milestones
        == ()
    )


def test_where_sub_issues_do_not_count_an_issue_that_becomes_one_is_dropped():
    told = [github_hook("opened", issue=github_issue(1)), adoption("parent_issue_added")]
    assert counts(translate(*told, sources={"github": {"sub_issues": False}})) == {"acme/web": {"dropped": 1}}


@pytest.mark.parametrize(("state", "closed"), [(2, None), (3, "2026-03-16T23:59:59+00:00")])
def test_an_iterations_state_is_a_number(state, closed):
    last = max(translate(gitlab_timebox(state=state)), key=lambda each: each.time)
    assert (last.kind, last.closed and last.closed.isoformat()) == ("sprint", closed)
