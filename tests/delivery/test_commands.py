"""`riskwarden backtest`, and training on an organisation's events."""

import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from riskwarden.codec import encode_events
from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.backtest.schedules import concluded, run_trials, summarise
from riskwarden.forecasts.delivery.calendar import micros
from riskwarden.forecasts.models import Models
from riskwarden.replay import fold_until
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.config import Config
from riskwarden_trainers.delivery.organisation import train_from_events
from riskwarden_trainers.delivery.simulation import simulate_teams
from tests.support import needs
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
)

HISTORY = earlier_sprints("commitment", 10, 10, count=5) + sprint("commitment", 10, evenly(7, 9))


@pytest.fixture
def write(tmp_path):
    def write(events):
        path = tmp_path / "events.jsonl"
        path.write_bytes(encode_events(events))
        return path

    return write


def run(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "riskwarden", *map(str, arguments)], capture_output=True, text=True
    )


def backtest(events, last_event=10, shares=(0, 0.3, 0.5, 0.8)):
    return summarise(trials([project_of(events)], day(last_event), day(99), shares))


def trials(projects, last_event, now, shares):
    delivery = forecaster()
    histories = delivery.histories(list(projects))
    return run_trials(
        delivery.predictor, histories, concluded(histories, micros(last_event), micros(now)), shares
    )


def test_backtest_equals_replay(write):
    path = write(HISTORY)
    report = json.loads(run("backtest", path, "--progress", "0.25,0.6", "--json").stdout)
    last = report["forecasts"][-1]
    assert (len(report["forecasts"]), last["milestone"], last["progress"], last["success"]) == (
        12,
        "m",
        0.6,
        False,
    )
    replayed = json.loads(run("replay", path, "--at", day(6).isoformat(), "--json").stdout)
    assert last["probability"] == replayed["projects"]["web"]["milestones"]["m"]["success"]["schedule"]


def test_chosen_moments_give_finishes_and_flow_as_the_commands_do(write, tmp_path):
    path, at = (
        write(earlier_sprints("scope", 10, 10) + sprint("scope", 10, evenly(10, 12))),
        day(3).isoformat(),
    )
    (tmp_path / "moments.csv").write_text(f"Project;Milestone;Time\nweb;m;{at}\nweb;;{at}\n")
    report = json.loads(run("backtest", path, "--moments", tmp_path / "moments.csv", "--json").stdout)
    (finish,), (flow,) = report["finishes"], report["flow"]
    said = json.loads(run("replay", path, "--at", at, "--json").stdout)["projects"]["web"]["milestones"]["m"]
    assert (finish["finish_p85"], finish["finish"]) == (said["finish_p85"], "2025-03-15T00:00:00Z")
    many = run("how-many", "web", "--by", day(31).isoformat(), "--file", path, "--at", at, "--json")
    assert all(json.loads(many.stdout)[level] == flow[level] for level in ("p05", "p50", "p95"))
    assert "85% likely by 2025-03" in run("when", "web", "--issues", 5, "--file", path, "--at", at).stdout
    assert "finished by P85" in run("backtest", path).stdout
    (tmp_path / "moments.csv").write_text(f"project,milestone,time\nweb,nope,{at}\n")
    assert "line 2" in run("backtest", path, "--moments", tmp_path / "moments.csv").stderr


def test_backtest_prints_and_plots(write, tmp_path):
    result = run("backtest", write(HISTORY), "--plot", tmp_path / "calibration.svg")
    assert "Monte Carlo on days" in result.stdout
    assert "perfect calibration" in (tmp_path / "calibration.svg").read_text()


def test_backtest_names_a_bad_share(write):
    result = run("backtest", write(HISTORY), "--progress", "30,50")
    assert result.returncode and "shares from 0 to 1" in result.stderr


def test_scores_agree_with_scikit_learn():
    report = backtest(HISTORY)
    outcomes, chances = zip(*((each.success, each.probability) for each in report.forecasts), strict=True)
    assert report.scores.brier == pytest.approx(brier_score_loss(outcomes, chances), abs=1e-4)
    assert report.scores.auc == pytest.approx(roc_auc_score(outcomes, chances), abs=1e-4)
    assert (report.compared, len(report.methods)) == (12, 5)
    assert backtest(sprint("scope", 1, [1])).scores.auc is None


def test_a_milestone_that_the_history_cuts_short_is_not_judged():
    assert backtest(sprint("scope", 10, evenly(3, 3)), last_event=3).scores is None


def test_backtest_uses_the_due_date_known_then_and_scores_no_certainty():
    events = [*sprint("scope", 4, [1, 2, 3]), milestone(due=20, at=12), issue("m-3", 19, "done")]
    report = backtest(events, last_event=20, shares=(0.3, 0.5, 0.8))
    assert [each.probability for each in report.forecasts] == [chance(events, 6), 0, chance(events, 16)]
    assert [each.decided for each in report.forecasts] == [False, True, False]
    assert report.compared == 2


def test_outcomes_equal_the_public_sprints_labels():
    now = datetime.now(UTC)
    events = read_files([needs.data("sprints/apache.jsonl.gz")], ReadOptions(Config(), now))
    projects = fold_until(events, now).projects.values()
    found = {(it.project, it.milestone): it.success for it, *_ in trials(projects, events[-1].time, now, [0])}
    with needs.data("sprints/apache-outcomes.csv").open(newline="") as file:
        labels = {(row["project"], row["milestone"]): row["success"] == "1" for row in csv.DictReader(file)}
    # The labels count work that was dropped early as missed. These sprints finished all the rest.
    assert {key for key, met in labels.items() if found[key] != met} == {
        ("apache-23", "s82"),
        ("apache-41", "s17"),
        ("apache-41", "s33"),
    }


def test_an_organisation_that_always_rushes_at_the_end_beats_the_default(write, tmp_path):
    events = [
        event
        for number in range(40)
        for event in sprint(
            "commitment", 10, [9.9] * 10 if number % 8 else [], 10 * number, name=f"s{number}"
        )
    ]
    report = train_from_events([write(events)], tmp_path / "out", Config(), seed=0)
    schedule = report.objectives["schedule"]
    assert (schedule.trained_on, schedule.tested_on, schedule.beats_default) == (28, 12, True)
    assert "beat the default" in report.describe()
    assert set(report.skipped) == {"budget", "quality"}
    assert Models(tmp_path / "out").get("success-schedule").manifest.scores["brier"] == schedule.brier


def test_a_classifier_that_loses_is_withdrawn_on_request(write, tmp_path):
    # The rush at the end that the earlier sprints teach stops in the later ones.
    events = [
        event
        for number in range(20)
        for event in sprint("commitment", 10, [9.9] * 10 * (number < 14), 10 * number, name=f"s{number}")
    ]
    path, out = write([*events, issue("last", 200)]), tmp_path / "out"
    assert not train_from_events([path], out, Config(), seed=0).objectives["schedule"].beats_default
    assert (out / "success-schedule.onnx").exists()
    report = train_from_events([path], out, Config(), seed=0, only_if_better=True)
    assert "the default stays" in report.describe().splitlines()[2]
    assert not list(out.iterdir())


def test_budget_and_quality_are_learnt_where_they_are_set(write, tmp_path):
    events = [event for team in simulate_teams(8, seed=9, sprints=True) for event in team]
    train_from_events([write(events)], tmp_path / "out", Config(), seed=0)
    assert {path.stem for path in (tmp_path / "out").glob("*.onnx")} == {
        "success-schedule",
        "success-budget",
        "success-quality",
    }


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (HISTORY, "too few milestones have a schedule outcome: 6"),
        (earlier_sprints("scope", 3, 3, count=12), "one class only: all 12 milestones met"),
        ([e for n in range(12) for e in sprint("scope", 1, [9] * (n % 2), name=f"m{n}")], "no later ones"),
    ],
)
def test_training_names_what_is_missing_and_writes_nothing(write, tmp_path, events, message):
    with pytest.raises(InputError, match=message):
        train_from_events([write(events)], tmp_path / "out", Config(), seed=0)
    assert not (tmp_path / "out").exists()
