"""What-if, and the smallest rescue."""

import json

import pytest

from riskwarden.codec import encode_events
from riskwarden.errors import InputError
from riskwarden_schemas.queries import Change
from tests.support.milestones import (
    chance,
    day,
    earlier_sprints,
    evenly,
    forecaster,
    issue,
    milestone,
    project_of,
    sprint,
    status,
)
from tests.support.processes import run

goals = pytest.mark.parametrize("goal", ["scope", "commitment"])


def what_if(events, at, name="m", **change):
    return forecaster().what_if(project_of(events, at), Change("web", name, **change), day(at))


def too_big(goal):
    ranked = [issue(f"i{n}", 0, key=f"WEB-{n}", rank=f"{n:02}") for n in range(20)]
    return [
        *earlier_sprints(goal, 10, 10),
        milestone(goal=goal),
        *ranked,
        issue("i19", 0.1, "doing", rank="19"),
    ]


@goals
@pytest.mark.parametrize("at", [-1, 0, 5])
def test_it_moves_the_right_way(goal, at):
    events = [milestone(at=-2, goal=goal), *(issue(n, -2) for n in range(10))]

    def after(**change):
        return what_if(events, at, **change).after.success.schedule

    assert after() == chance(events, at)
    assert after() < after(drop_points=5) < after(drop_points=6) < after(drop_points=12)
    assert after(drop_points=-6) < after() or goal == "commitment"
    assert after(days_later=-2) < after() < after(days_later=0.5) < after(days_later=7)


def test_it_can_fill_an_empty_milestone():
    assert (
        0
        < what_if([*earlier_sprints("scope", 10, 0), milestone()], 1, drop_points=-5).after.success.schedule
        < 0.6
    )


@pytest.mark.parametrize("at", [9.5, 11])
def test_a_later_date_equals_really_moving_it(at):
    events = earlier_sprints("scope", 10, 8) + sprint("scope", 10, evenly(8, 9))
    assert what_if(events, at, days_later=7).after == status(
        [*events, milestone(due=17, at=at, goal="scope")], at
    )


@goals
def test_a_target_finds_the_smallest_cut_of_the_lowest_ranks_not_yet_begun_and_the_smallest_delay(goal):
    events = too_big(goal)
    answer = what_if(events, 0.2, target=0.85)
    cut = len(answer.drop_issues)
    assert answer.drop_issues == [f"i{n}" for n in range(18, 18 - cut, -1)] and 9 <= cut <= 15
    one_fewer = what_if(events, 0.2, drop_issues=", ".join(each.key.lower() for each in answer.issues[:-1]))
    assert one_fewer.after.success.schedule < 0.85 <= answer.after.success.schedule
    short, enough = (what_if(events, 0.2, days_later=answer.days_later - less).after for less in (1, 0))
    assert short.success.schedule < 0.85 <= enough.success.schedule
    rescue = answer.before.rescue
    assert (rescue.drop_issues, rescue.days_later) == (cut, answer.days_later if goal == "scope" else None)


def test_no_cut_rescues_an_overdue_release_but_a_delay_does():
    answer = what_if(sprint("scope", 10, evenly(6, 9)), 12, target=0.85)
    assert answer.drop_issues is None and answer.days_later > 2 and answer.after == answer.before


def test_a_milestone_goes_by_its_name_too(tmp_path):
    events = too_big("scope")
    next(each for each in events if each.id == "m").name = "Spring  Release"
    (tmp_path / "e.jsonl").write_bytes(encode_events(events))
    arguments = "what-if", "web", "spring release", "--file", tmp_path / "e.jsonl", "--target"
    assert "i18" in json.loads(run(*arguments, 0.85, "--json").stdout)["drop_issues"]
    assert "drop WEB-18" in run(*arguments, 0.85).stdout
    assert "--target" in run(*arguments, 85).stderr


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("nope", {}, "no milestone 'nope'"),
        ("m", {"days_later": -11}, "due before it starts"),
        ("m", {"drop_issues": "m-0,WEB-9"}, "no open issue whose key or id is 'WEB-9'"),
        ("m", {"target": 0.999}, "surer than"),
        ("m", {"target": 0.8, "days_later": 1}, "goes without one"),
        ("undated", {"days_later": 1}, "no due date"),
        ("undated", {"target": 0.8}, "has a due date"),
    ],
)
def test_it_refuses(name, change, message):
    with pytest.raises(InputError, match=message):
        what_if([*sprint("scope", 2, []), milestone(due=None, name="undated")], 1, name, **change)


@pytest.mark.parametrize("goal", ["scope", "commitment"])
@pytest.mark.parametrize("change", [{"drop_points": 5}, {"drop_points": -5}, {"drop_issues": "m-0"}])
def test_no_cut_rewrites_a_milestone_that_is_over(goal, change):
    events = [*sprint(goal, 2, [1, 2], closed=day(10)), issue("m-0", 11), issue("late", 11)]
    answer = what_if(events, 12, **change)
    assert answer.after == answer.before and answer.after.done_points == 4
