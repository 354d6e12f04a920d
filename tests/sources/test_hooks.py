import hmac
import json
from base64 import b64encode
from contextlib import suppress
from copy import deepcopy
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskwarden.errors import InputError, TooLargeError
from riskwarden.sources.trackers.hooks import MAX_HOOK_BYTES, has_secret, translate_hook, verify_hook
from tests.sources.samples import (
    NOW,
    fold,
    github_hook,
    github_issue,
    github_milestone,
    gitlab_hook,
    gitlab_issue,
    gitlab_timebox,
    item,
    jira_hook,
    jira_issue,
    options,
    sprint,
    status_item,
    translate,
)
from tests.sources.test_azure import ITERATIONS, hook, revision, update

SECRET = "It's a Secret to Everybody"
BODY = b"Hello, World!"
# GitHub's published test vector.
SIGNATURE = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
SIGNING_TOKEN = "whsec_" + b64encode(b"key").decode()
GITLAB_SIGNED = {
    "webhook-id": "a",
    "webhook-timestamp": "1",
    "webhook-signature": "v1,old v1," + b64encode(hmac.digest(b"key", b"a.1." + BODY, "sha256")).decode(),
}


def sources(vendor, secret):
    return options({vendor: {"secret": secret}}).config.sources


@pytest.mark.parametrize(
    ("vendor", "secret", "headers", "covers_body"),
    [
        ("github", SECRET, {"X-Hub-Signature-256": SIGNATURE}, True),
        ("jira", SECRET, {"x-hub-signature": SIGNATURE}, True),
        ("jira", SECRET, {"Authorization": "Basic " + b64encode(f"jira:{SECRET}".encode()).decode()}, False),
        ("gitlab", SECRET, {"X-Gitlab-Token": SECRET}, False),
        ("gitlab", SIGNING_TOKEN, GITLAB_SIGNED, True),
    ],
)
def test_only_the_right_secret_passes(vendor, secret, headers, covers_body):
    assert verify_hook(vendor, headers, BODY, sources(vendor, secret))
    assert verify_hook(vendor, headers, BODY + b" ", sources(vendor, secret)) != covers_body
    assert not verify_hook(vendor, headers, BODY, sources(vendor, "b3RoZXI="))
    assert not verify_hook(vendor, {}, BODY, sources(vendor, secret))
    assert not verify_hook(vendor, dict.fromkeys(headers, "Basic é"), BODY, sources(vendor, secret))
    assert not verify_hook(vendor, headers, BODY, sources(vendor, None))
    assert not has_secret(vendor, sources(vendor, None))


def test_a_form_encoded_hook_is_the_same_hook():
    hook = json.dumps(
        github_hook("opened", issue=github_issue(body="é & 100% +" * 20_000)), ensure_ascii=False
    )
    form = urlencode({"payload": hook}).encode()
    assert translate_hook("github", {}, form, options()) == translate(json.loads(hook)) != []


def test_a_25_mb_hook_is_accepted_and_a_larger_one_refused():
    hook = json.dumps(github_hook("opened", issue=github_issue(body="x" * 25 * 2**20))).encode()
    assert len(translate_hook("github", {"X-GitHub-Event": "issues"}, hook, options())) == 1
    with pytest.raises(TooLargeError):
        translate_hook("github", {}, b" " * (MAX_HOOK_BYTES + 1), options())


@pytest.mark.parametrize(
    ("vendor", "hook"),
    [
        ("github", {"zen": "Keep it simple"}),
        ("github", github_hook("milestoned", pull_request={}, milestone=github_milestone())),
        ("gitlab", {"object_kind": "push"}),
        ("jira", {"webhookEvent": "user_created"}),
        ("jira", {"webhookEvent": "issue_property_set", "property": {}}),
    ],
)
def test_other_kinds_give_nothing(vendor, hook):
    assert translate_hook(vendor, {}, json.dumps(hook).encode(), options()) == translate(hook) == []


def test_half_a_surrogate_pair_loses_no_event():
    [event] = translate(github_hook("created", milestone=github_milestone(title="v1 \ud83d")))
    assert event.name == "v1 ?"


def test_a_hook_from_the_future_is_refused():
    with pytest.raises(InputError, match="in the future"):
        translate(github_hook("opened", issue=github_issue(updated_at="2099-01-01T00:00:00Z")))


VERSION = {"id": 4, "name": "1.0", "released": True, "archived": False, "releaseDate": "2026-03-09"}
LOG = [
    (
        2,
        status_item("To Do", "Done"),
        item("Story Points", "1", "2"),
        item("Key", "A-1"),
        item("Fix Version", to_id="4"),
    )
]
PAYLOADS = [
    jira_issue(log=LOG, customfield_8=[sprint()], fixVersions=[VERSION], worklog={"worklogs": [{"id": 1}]}),
    jira_hook(
        "jira:issue_updated", items=LOG[0][1:], issue=jira_issue(customfield_8=[sprint(state="future")])
    ),
    jira_hook("jira:version_updated", version=VERSION),
    jira_hook("sprint_closed", sprint=sprint(state="closed")),
    github_issue(milestone=github_milestone(state="closed"), labels=[{"name": "bug"}]),
    github_hook("transferred", issue=github_issue(), changes={"new_issue": github_issue(2)}),
    gitlab_issue(
        milestone=gitlab_timebox(), weight=2, time_stats={"total_time_spent": 1}, references={"full": "a/b#1"}
    ),
    gitlab_hook(gitlab_timebox(), "milestone"),
    gitlab_hook(
        gitlab_issue(status={"name": "Done", "category": "done"}, relative_position=3, labels=["team::a"])
    ),
    gitlab_issue(epic={"id": 1, "iid": 1, "url": "/groups/a/-/epics/1"}, iteration=gitlab_timebox(state=3)),
    github_hook(
        "sub_issue_added", sub_issue=github_issue(), parent_issue=github_issue(2, html_url="https://a")
    ),
    jira_issue(
        kind="Epic",
        duedate="2026-03-09",
        log=[(2, item("duedate", from_id="2026-03-08"), item("Key", "A-1"))],
    ),
    jira_issue(
        kind="Chore", timespent=5, parent={"id": "2"}, log=[(2, item("Parent", "WEB-3", from_id="3"))]
    ),
    jira_issue(parent={"key": "WEB-2"}, aggregatetimespent=9, customfield_1={"title": "a", "isShared": True}),
    update(
        revision(), revision(1, 2, IterationPath="a\\b", AreaPath="a\\b", Parent=2, StackRank=1, Tags="a")
    ),
    hook("deleted", revision(kind="Task", Parent=2, CompletedWork=1)),
    revision(1, 2, kind="Feature", TargetDate="2026-03-09T00:00:00Z"),
    ITERATIONS,
    {
        "runId": "r",
        "results": {
            "summary": {"start": 1, "stop": 2},
            "tests": [{"name": "a", "status": "passed", "duration": 1}],
        },
    },
]
ODD_VALUES = [
    None,
    True,
    -1,
    10**400,
    1e308,
    float("nan"),
    "",
    "x" * 2000,
    "\ud83d",
    "²²²²²²²²²²",
    [],
    [[]],
    {},
]
ODD_VALUES += ["0001-01-01T00:00:00Z", "9999-12-31", "*", {"id": None}]


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@settings(max_examples=600)
@given(st.sampled_from(PAYLOADS), st.integers(0, 200), st.sampled_from(ODD_VALUES))
def test_any_odd_value_gives_events_or_a_message(payload, place, value):
    payload = deepcopy(payload)
    found = list(places(payload))
    node, key = found[place % len(found)]
    node[key] = value
    with suppress(InputError):
        events = translate(payload)
        assert all(event.time <= NOW for event in events)
        fold(events)
