import json
from datetime import UTC, datetime, timedelta

import pytest

from riskwarden import codec
from riskwarden.codec import MAX_CLOCK_SKEW, decode_event
from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.trackers.hooks import translate_hook
from riskwarden_schemas.config import Config
from tests.support.events import START, event

ISSUE = event("issue", START, id="1", state="todo")
ASSESSMENT = event("assessment", START, risk="R1", expert="E1", probability={}, severity={})


def decode(fields):
    return decode_event(json.dumps(fields).encode(), START + MAX_CLOCK_SKEW)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (ISSUE | {"type": "ticket"}, "type"),
        (ISSUE | {"state": "open"}, "state"),
        (ISSUE | {"id": 7}, "id"),
        (ISSUE | {"project": ""}, "project"),
        (ISSUE | {"project": "p" * 257}, "project"),
        (ISSUE | {"project": "*"}, "project"),
        (ISSUE | {"time": "2024-03-04T00:00:00"}, "time"),
        (ISSUE | {"time": "0001-01-01T00:00:00+01:00"}, "time"),
        (ISSUE | {"time": (START + timedelta(seconds=301)).isoformat()}, "five minutes"),
        (event("milestone", START, id="s1", due="31/03/2024"), "due"),
        (event("failure", START, id="1", interval=-1), "interval"),
        (event("test_run", START, id="1", seconds=5), "failed"),
        (ASSESSMENT | {"probability": {"3": 0.6, "3|4": 0.5}}, "probability"),
        (ASSESSMENT | {"severity": {"F": 0.5}}, "severity"),
    ],
)
def test_a_bad_event_is_refused_by_its_field(fields, named):
    with pytest.raises(InputError, match=named):
        decode(fields)


def test_unknown_fields_nulls_and_a_little_skew_are_accepted():
    ahead = (START + timedelta(seconds=300)).isoformat()
    issue = decode(ISSUE | {"time": ahead, "title": {"en": "x"}, "points": None, "milestones": None})
    assert (issue.id, issue.points) == ("1", None)


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested"):
        decode_event(b'{"extra":' + b"[" * 100_000, START)


def test_a_translated_hook_is_validated_once(monkeypatch):
    calls, decode = [], codec.decode_if_valid
    monkeypatch.setattr(codec, "decode_if_valid", lambda *given: calls.append(given) or decode(*given))
    options = ReadOptions(Config(), datetime.now(UTC))
    hook = {
        "webhookEvent": "sprint_started",
        "timestamp": 1709510400000,
        "sprint": {"id": 7, "name": "S", "state": "active"},
    }
    events = translate_hook("jira", {}, json.dumps(hook).encode(), options)
    assert codec.lines_by_project(codec.validate(events, options.now))
    assert len(calls) == 1
