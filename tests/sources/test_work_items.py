from datetime import UTC, datetime, timedelta

import pytest

from riskwarden.cli.options import with_columns
from riskwarden.errors import InputError
from riskwarden.sources.options import ReadOptions
from riskwarden.sources.table_files import table_events
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Issue, Milestone

NOW = datetime(2026, 12, 1, tzinfo=UTC)
HEADER = "ID,Status,Created,Started,Done\n"


def read(text, *columns, now=NOW, **more):
    options = ReadOptions(with_columns(Config(), list(columns)), now, **more)
    return table_events(text.replace("@", "2026-03-").encode(), "t.csv", options)


def history(events):
    return [(event.time.day, event.state) for event in events if isinstance(event, Issue)]


@pytest.mark.parametrize(
    "header",
    [
        "ID,Type,Points,Team,Release,Created,Started,Done",
        "#,Tracker,Weight,Team name,Target version,Created At (UTC),started_at,completed_at",
        "Work Item ID,Work Item Type,Story Points,Team,Milestone,Created Date,Activated Date,Closed Date",
    ],
)
def test_a_row_becomes_a_history_under_its_release(header):
    release, *versions = read(f"{header}\nA-1,Bug,3,Web,2.0,@02,@03,@05\nA-2,Epic,,,,@02,,\n")
    assert history(versions) == [(2, "todo"), (3, "doing"), (5, "done")]
    assert {(each.key, each.kind, each.points, each.team, each.milestones) for each in versions} == {
        ("A-1", "bug", 3, "Web", ("2.0",))
    }
    unseen = ("start", "due", "closed", "goal", "budget_hours", "max_open_bugs", "factors")
    assert release == Milestone("default", versions[0].time, "2.0", name="2.0", kind="release", unseen=unseen)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (",@02,,", [(2, "todo")]),
        (",@02 15:00,@02,@02", [(2, "done")]),
        (",@09,@03,@05", [(3, "doing"), (5, "done")]),
        (",@02,2027-06-01,", [(2, "todo")]),
        ("Won't do,@02,,@05", [(2, "todo"), (5, "dropped")]),
        ("Removed,@02,@03,", [(2, "todo"), (3, "dropped")]),
        ("Accepted,@02,,@05", [(2, "todo"), (5, "done")]),
        ("In Progress,@02,@03,@05", [(2, "todo"), (3, "doing"), (5, "doing")]),
    ],
)
def test_dates_decide_unless_the_status_knows_better(row, expected):
    assert history(read(f"{HEADER}1,{row}\n")) == expected


def test_columns_can_be_named():
    text = "Ref,Logged,Done,Shipped\n1,@02,@03,@05\n"
    assert history(read(text, "id=ref", "Created=Logged", "done=Shipped")) == [(2, "todo"), (5, "done")]
    with pytest.raises(InputError, match="--column done=Shipped"):
        read(text)
    with pytest.raises(InputError, match="no column named 'Live'"):
        read(text, "id=Ref", "created=Logged", "done=Live")
    with pytest.raises(InputError, match="FIELD=NAME"):
        read(text, "finished=Shipped")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,,@02,,\n1,,@03,,\n", "line 3.*also on line 2"),
        (HEADER, "no work items"),
        ("ID,Created,Shipped\n1,@02,@03\n", "if these are work items"),
        (HEADER + ",,@02,,\n", "needs an id"),
        (HEADER + "1,Done,@02,,\n", "done, but not when"),
        (HEADER + "1,,@02,,2027-06-01\n", "in the future"),
        ("ID,Created,Started,Shipped\n1,@02,,\n", "--column done=NAME"),
    ],
)
def test_a_doubtful_table_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_later_table_overrules_an_earlier_one():
    events = read(HEADER + "1,,@02,@03,@05\n", is_current=True)
    events += read(HEADER + "1,,@02,@03,\n", now=NOW + timedelta(7), is_current=True)
    assert max(events, key=lambda event: event.time).state == "doing"


def test_a_jira_export_keeps_its_own_reader():
    *_, last = read("Issue key,Status,Created,Resolved\nWEB-1,Done,@02,@05\n")
    assert (last.project, last.state) == ("WEB", "done")


def test_a_status_whose_meaning_is_not_known_is_reported():
    events = read(
        f"{HEADER}1,Parked,@02,,\n2,Handed over,@02,,@05\n3,Done,@02,,@05\n4,Active,@02,,\n5,,@02,,\n"
    )
    assert {each.key: each.guessed for each in events if each.guessed} == {
        "1": ("jira.statuses:todo:Parked",),
        "2": ("jira.statuses:done:Handed over",),
    }
