"""Small payloads in the vendors' shapes, and what they come to."""

import json
from datetime import UTC, datetime

import msgspec

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.payloads import translate_payload
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Issue

NOW = datetime(2026, 12, 1, tzinfo=UTC)
STATUSES = {
    "To Do": ("1", "new"),
    "In Progress": ("3", "indeterminate"),
    "Shipping": ("5", "done"),
    "Done": ("6", "done"),
}


def day(number, hour=12):
    return f"2026-03-{number:02}T{hour:02}:00:00Z"


def moment(number, hour=12):
    return datetime.fromisoformat(day(number, hour))


def options(sources=None, **more):
    return ReadOptions(msgspec.convert({"sources": sources or {}}, Config), NOW, **more)


def translate(*payloads, sources=None, **more):
    return [
        event
        for payload in payloads
        for event in translate_payload(json.dumps(payload).encode(), options(sources, **more))
    ]


def fold(events):
    portfolio = Portfolio()
    portfolio.apply(events)
    for project in portfolio.projects.values():
        project.backlog.settle()
    return portfolio.projects


def counts(events):
    """Each project's issues by state, without the zeros."""
    return {
        name: {
            state: count for state, count in msgspec.to_builtins(project.backlog.counts()).items() if count
        }
        for name, project in fold(events).items()
    }


def latest(events, project, issue):
    return fold(events)[project].backlog.issues[issue][-1]


def story(events, *fields):
    """An issue's versions, as the day of the month and these fields."""
    return [
        (each.time.day, *(getattr(each, field) for field in fields)) for each in events if type(each) is Issue
    ]


def jira_status(name):
    return {"id": STATUSES[name][0], "name": name, "statusCategory": {"key": STATUSES[name][1]}}


def jira_issue(
    number=1, status="To Do", key=None, updated=1, resolution=None, kind="Story", log=None, **fields
):
    key = key or f"WEB-{number}"
    issue = {
        "id": str(number),
        "key": key,
        "fields": {
            "summary": "private words",
            "status": jira_status(status),
            "resolution": resolution and {"name": resolution},
            "issuetype": {"name": kind, "subtask": kind == "Chore"},
            "project": {"key": key.partition("-")[0]},
            "created": "2026-03-01T04:00:00.000-0800",
            "updated": day(updated),
            "fixVersions": [],
            **fields,
        },
    }
    if log is not None:
        histories = [
            {"id": str(index), "created": day(when), "items": items}
            for index, (when, *items) in enumerate(log)
        ]
        issue["changelog"] = {"total": len(log), "histories": histories[::-1]}
    return issue


def item(field, before=None, after=None, from_id=None, to_id=None, field_id=None):
    return {
        "field": field,
        "fieldId": field_id,
        "from": from_id,
        "fromString": before,
        "to": to_id,
        "toString": after,
    }


def status_item(before, after):
    return item("status", before, after, STATUSES[before][0], STATUSES[after][0])


def jira_hook(kind, when=1, items=(), **subject):
    sent = int(moment(when).timestamp() * 1000) + 40
    return {"webhookEvent": kind, "timestamp": sent, "changelog": {"items": list(items)}, **subject}


def sprint(number=7, state="active", board=1, **more):
    dates = {"startDate": day(2), "endDate": day(16)}
    return {"id": number, "name": f"Sprint {number}", "state": state, "originBoardId": board, **dates, **more}


def github_issue(number=1, repository="acme/web", updated=1, **more):
    url = f"https://api.github.com/repos/{repository}"
    return {
        "id": 1000 + number,
        "number": number,
        "url": f"{url}/issues/{number}",
        "repository_url": url,
        "state": "open",
        "labels": [],
        "body": "private words",
        "created_at": day(1),
        "updated_at": day(updated),
        **more,
    }


def github_milestone(number=1, **more):
    return {
        "id": 500 + number,
        "number": number,
        "url": f"https://api.github.com/repos/acme/web/milestones/{number}",
        "title": f"v{number}",
        "state": "open",
        "due_on": "2026-03-20T07:00:00Z",
        "created_at": day(1),
        "updated_at": day(1),
        **more,
    }


def github_hook(action, repository="acme/web", **subject):
    return {"action": action, "repository": {"full_name": repository}, "sender": {}, **subject}


def gitlab_issue(number=1, updated=1, **more):
    return {
        "id": 2000 + number,
        "iid": number,
        "project_id": 9,
        "state": "opened",
        "labels": [],
        "web_url": f"https://gitlab.example.org/acme/tools/web/-/issues/{number}",
        "created_at": day(1),
        "updated_at": day(updated),
        **more,
    }


def gitlab_timebox(number=1, **more):
    dates = {"start_date": "2026-03-02", "due_date": "2026-03-16", "created_at": day(1), "updated_at": day(1)}
    return {"id": number, "iid": number, "title": f"v{number}", "state": "active", **dates, **more}


def gitlab_hook(attributes, kind="issue", **more):
    project = {"path_with_namespace": "acme/tools/web"}
    return {"object_kind": kind, "project": project, "object_attributes": attributes, **more}
