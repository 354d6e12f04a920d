"""Events as users write them, and hypothesis strategies for whole histories."""

import json
from datetime import UTC, datetime, timedelta, timezone

import msgspec
from hypothesis import strategies as st

from riskwarden_schemas.events import Event

START = datetime(2024, 3, 4, tzinfo=UTC)


def event(kind, time, project="web", **fields):
    return {"type": kind, "project": project, "time": time.isoformat(), **fields}


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def typed(events):
    return msgspec.convert(events, list[Event])


def write_lines(path, events):
    path.write_text("".join(json.dumps(each) + "\n" for each in events))
    return path


def live_sprint(project="web"):
    """Ten issues of three points, five days into a fortnight, with three of them done."""
    start = days_ago(5)
    due = (start + timedelta(days=14)).isoformat()
    issues = [
        event("issue", start, project, id=f"i{n}", state="todo", points=3, milestones=["s1"])
        for n in range(10)
    ]
    return [
        event("milestone", start, project, id="s1", start=start.isoformat(), due=due, goal="commitment"),
        *issues,
        *(each | {"time": days_ago(4 - n).isoformat(), "state": "done"} for n, each in enumerate(issues[:3])),
    ]


def _kind(name, projects, required, optional=None):
    fields = {"type": st.just(name), "project": st.sampled_from(projects), "time": _times, **required}
    return st.fixed_dictionaries(fields, optional=optional or {})


# Few moments and few ids, so that ties and several versions of one subject are common.
_times = st.builds(
    lambda day, zone: (START + timedelta(days=day)).astimezone(timezone(timedelta(hours=zone))).isoformat(),
    st.integers(0, 12),
    st.sampled_from([0, 0, 2]),
)
_ids = st.sampled_from("1234")
_milestones = st.sampled_from(["s1", "s2"])
_tests = st.lists(st.sampled_from("xyz"), unique=True)
_OWN, _ANY = ["a", "a", "b"], ["a", "b", "*"]
_issues = _kind(
    "issue",
    _OWN,
    {"id": _ids, "state": st.sampled_from(["todo", "doing", "done", "dropped"])},
    {
        "kind": st.sampled_from(["bug", "task"]),
        "points": st.sampled_from([0.1, 1, 2.5, 8]),
        "milestones": st.lists(_milestones, unique=True),
        "spent_hours": st.integers(0, 9),
        "partial": st.booleans(),
    },
)
histories = st.lists(
    st.one_of(
        _issues,
        _issues,
        _kind(
            "milestone",
            _ANY,
            {"id": _milestones, "due": st.sampled_from(["2024-03-10", "2024-03-29T12:00:00Z"])},
            {
                "goal": st.sampled_from(["scope", "commitment"]),
                "budget_hours": st.just(20),
                "max_open_bugs": st.just(1),
            },
        ),
        _kind("worklog", _ANY, {"id": _ids, "issue": _ids, "hours": st.integers(0, 4)}),
        _kind(
            "test_run",
            _OWN,
            {"id": _ids, "seconds": st.integers(1, 99), "failed": _tests},
            {"passed": st.integers(0, 9), "attempt": st.integers(1, 2), "shard": st.sampled_from(["1", "2"])},
        ),
        _kind("failure", _OWN, {"id": st.integers(0, 9).map(str), "interval": st.integers(0, 99)}),
        _kind(
            "assessment",
            _OWN,
            {
                "risk": st.sampled_from(["R1", "own"]),
                "expert": _ids,
                "probability": st.sampled_from([{}, {"4": 0.8}, {"1": 0.5, "2|3": 0.3}]),
                "severity": st.sampled_from([{}, {"D": 1.0}, {"A": 0.2, "E": 0.7}]),
            },
        ),
        _kind(
            "risk",
            _OWN,
            {"id": st.sampled_from(["R1", "r1", "own"])},
            {
                "status": st.sampled_from(["open", "closed"]),
                "name": st.sampled_from(["Flood", "Fire"]),
                "mitigation_due": st.sampled_from(["", "2024-03-10"]),
                "delay_days": st.sampled_from([[], 5, [1, 2, 9]]),
                "partial": st.booleans(),
            },
        ),
        _kind("retirement", ["b"], {}),
    ),
    min_size=8,
    max_size=50,
)
