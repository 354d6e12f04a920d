"""The demo's history holds each thing that the tutorial shows. The exact forecasts are free to change."""

import json

import pytest

from tests.support.processes import run


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.jsonl"
    assert run("demo", "--out", path).returncode == 0
    return path


def replay(history, *arguments):
    return json.loads(run("replay", history, "--json", *arguments).stdout)["projects"]


@pytest.fixture(scope="module")
def at_the_end(history):
    return replay(history)


@pytest.fixture(scope="module")
def before_the_mitigation(history):
    return replay(history, "--at", "2026-03-14")


def test_the_file_is_the_same_each_time(history, tmp_path):
    run("demo", "--out", tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == history.read_bytes()


def test_one_release_goes_wrong_and_can_be_rescued(history, at_the_end):
    checkout = at_the_end["checkout"]
    release = checkout["milestones"]["release-14"]
    assert release["due"] < release["finish_p85"] and release["stuck"][0]["blocked"]
    assert release["rescue"]["drop_issues"] and release["rescue"]["days_later"]
    assert len(checkout["test_health"]["broken"]) == 2 and checkout["test_health"]["flaky"]
    firing = {plan["plan"] for plan in checkout["plans"] if plan["state"] == "firing"}
    assert {"schedule-at-risk", "tests-red"} <= firing
    assert run("gate", "checkout", "--file", history).returncode == 1
    states = {each["state"] for project in at_the_end.values() for each in project["milestones"].values()}
    assert states == {"active", "finished"}


def test_a_risk_moves_a_date_and_its_mitigation_moves_it_back(before_the_mitigation, at_the_end):
    raised, mitigated = before_the_mitigation["mobile-app"], at_the_end["mobile-app"]
    assert raised["risks"][0]["days"] > 10 and mitigated["risks"][0]["days"] < 3
    assert (raised["state"], mitigated["state"]) == ("watch", "on-track")
