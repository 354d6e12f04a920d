import gzip
import json
from datetime import UTC, datetime, timedelta
from random import Random

import msgspec
import pytest

from riskwarden.forecasts.scorer import Scorer
from riskwarden.forecasts.tests.backtest import backtest_runs, score_runs
from riskwarden.state.stand_ins import STAND_IN
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import TestRun
from tests.support.agents import AgentProcess
from tests.support.needs import data
from tests.support.processes import eventually
from tests.support.processes import run as command
from tests.support.reliability import DAY, START, at, ci_run, default_models, project_of

HOUR = 3600
TEN = tuple(f"t{number}" for number in range(10))
CRASH = f"CI job{STAND_IN}"
TARGET = {"reliability": {"tests": {"target_mtbf": "4h"}}}


def run(number, *failed, tests=TEN, seconds=600.0, **fields):
    passed = tuple(name for name in tests if name not in failed)
    fields = {"time": number * HOUR, "passed_names": passed} | fields
    return ci_run(number, *failed, seconds=seconds, **fields)


def green(count, start=0, **fields):
    return [run(start + number, **fields) for number in range(count)]


def breaking(numbers, every, **fields):
    """Another test is broken for three runs out of so many."""
    return [
        run(n, *[f"b{n // every}"][: n % every < 3], tests=(*TEN, f"b{n // every}"), **fields)
        for n in numbers
    ]


def scorer_with(config=None):
    return Scorer(msgspec.convert(config or {}, Config), default_models())


def status(events, config=None, now=0):
    return scorer_with(config).score([project_of(events)], at(now))["p"]


def health(events, config=None, now=0):
    return status(events, config, now).test_health


def names(tests):
    return [test.name for test in tests]


def test_a_broken_test_tells_where_it_began():
    red = [run(n, "t1", commit=f"c{n}", url=f"https://ci.example/{n}") for n in range(5, 9)]
    found = health(green(5) + red)
    [test] = found.broken
    assert (found.state, found.red_since, found.broken_count) == ("red", at(5 * HOUR), 1)
    assert (test.name, test.runs, test.run, test.commit) == ("t1", 4, "5", "c5")
    assert test.url == "https://ci.example/5"


AFTER_A_FAILURE = {
    "it passes": ([run(6)], "green"),
    "it is deleted": ([run(6, tests=TEN[1:])], "green"),
    "it is renamed": ([run(6, tests=(*TEN[1:], "new"))], "green"),
    "it is skipped once": ([run(6, tests=TEN[1:], skipped=1)], "red"),
    "it stays skipped": (green(3, 6, tests=TEN[1:], skipped=1), "green"),
    "a few others run": (green(9, 6, tests=TEN[7:]), "red"),
    "as many other tests run": (green(9, 6, tests=tuple("abcdefghij")), "red"),
    "everything is renamed for good": (green(20, 6, tests=tuple("abcdefghij")), "green"),
    "everything is skipped": (green(50, 6, tests=(), skipped=10), "red"),
    "the job crashes, and then only others run": ([run(6, CRASH, tests=()), run(7, tests=TEN[7:])], "red"),
    "a pull request passes": ([run(6, branch="fix")], "red"),
    "a run that only counts passes too few": ([run(6, passed_names=None, passed=2)], "red"),
}


@pytest.mark.parametrize("case", AFTER_A_FAILURE)
def test_what_ends_a_failure(case):
    later, state = AFTER_A_FAILURE[case]
    assert health([*green(5), run(5, "t0"), *later]).state == state


@pytest.mark.parametrize(("shard", "later"), [(None, None), ("unnamed:1", "unnamed:2"), (None, "unnamed:2")])
def test_a_stand_in_ends_with_the_next_run_and_is_never_flaky(shard, later):
    events = [run(n, CRASH, tests=(), shard=shard) if n % 2 else run(n, shard=later) for n in range(9)]
    found = status(events)
    assert (found.test_health.state, found.test_health.flaky) == ("green", [])
    assert found.reliability["tests"].failures == 4
    assert names(health(events[:-1]).broken) == [CRASH]


@pytest.mark.parametrize(("shard", "later"), [("1", "1"), ("unnamed:1", "unnamed:2")])
def test_a_stand_in_ends_with_a_later_attempt(shard, later):
    events = [run(0, CRASH, tests=(), shard=shard, attempt=1), run(0, shard=later, attempt=2)]
    assert health(events).state == "green"


def test_a_failure_on_one_runtime_is_not_cleared_while_that_shard_is_missing():
    first = [run(0, "t0", shard="old"), run(0, shard="new")]
    assert health([*first, run(1, shard="new")]).state == "red"
    assert health([*first, run(1, shard="new"), run(1, shard="old")]).state == "green"


FLAKES = {
    "retry": [run(20, flaky=("t3",))],
    "same commit": [run(20, "t3", commit="a"), run(21, commit="a")],
    "flipping": [run(20, "t3"), run(21), run(22), run(23, "t3"), run(24)],
}


@pytest.mark.parametrize("evidence", FLAKES)
def test_a_flaky_test_is_known_flips_without_a_new_failure_and_can_break(evidence):
    events = green(20) + FLAKES[evidence]
    [test] = health(events).flaky
    assert (test.name, test.evidence) == ("t3", evidence)
    failures = status(events).reliability["tests"].failures
    flipped = status([*events, run(30, "t3")])
    assert (flipped.test_health.state, names(flipped.test_health.failing)) == ("red", ["t3"])
    assert (flipped.test_health.broken, flipped.reliability["tests"].failures) == ([], failures)
    stuck = status(events + [run(number, "t3") for number in range(30, 38)])
    assert (names(stuck.test_health.broken), stuck.test_health.flaky) == (["t3"], [])
    assert stuck.reliability["tests"].failures == failures + 1
    assert health(events + green(50, 30)).flaky == []


def test_a_test_that_was_broken_and_fixed_is_not_flaky():
    assert health([run(n, *["t1"][: n % 10 < 3]) for n in range(40)]).flaky == []


def test_flaky_rates_are_of_recent_runs():
    found = status(green(400) + green(20, 400, flaky=("t1",)))
    assert found.test_health.flaky[0].rate == found.reliability["tests"].flaky_ratio == 0.4


def test_a_first_failure_is_not_called_broken_where_those_seldom_last():
    blips = [run(n, *[f"x{n}"][: n % 2], tests=(*TEN, f"x{n - 1}")) for n in range(10)]
    assert (health(blips).broken, names(health(blips).failing)) == ([], ["x9"])


NO_EVIDENCE = {
    "red": ([run(n, *TEN) for n in range(100, 250)], "red"),
    "skipped": (green(150, 100, tests=(), skipped=10), "unknown"),
    "empty": (green(150, 100, tests=()), "unknown"),
    "shrunken": (green(150, 100, tests=TEN[:2]), "unknown"),
    "nearly all skipped": (green(400, 100, tests=TEN[:1], skipped=9), "unknown"),
}


@pytest.mark.parametrize("case", NO_EVIDENCE)
def test_only_whole_green_runs_are_evidence(case):
    later, state = NO_EVIDENCE[case]
    before, found = (status(breaking(range(100), 10) + each, TARGET) for each in ([], later))
    tests = found.reliability["tests"]
    assert found.test_health.state == state
    assert tests.quiet_seconds <= before.reliability["tests"].quiet_seconds
    assert tests.trend != "improving"
    assert tests.target != "reached"


@pytest.mark.parametrize(
    ("last", "days", "state"),
    [
        ([], 0, "green"),
        ([], 6, "unknown"),
        ([run(250, "t0")], 0, "red"),
        ([run(250, tests=())], 0, "unknown"),
    ],
)
def test_a_good_record_counts_only_while_the_tests_pass(last, days, state):
    found = status(breaking(range(100), 10) + green(150, 100) + last, TARGET, 250 * HOUR + days * DAY)
    tests = found.reliability["tests"]
    assert found.test_health.state == state
    assert (tests.trend == "improving") == (tests.target == "reached") == (state == "green")


def test_one_long_breakage_is_no_trend():
    events = breaking(range(200), 40) + [run(number, "t0") for number in range(200, 300)]
    assert {status(events[:count]).reliability["tests"].trend for count in range(200, 301, 10)} == {"stable"}


def test_a_suite_that_stays_smaller_is_accepted_after_a_week():
    events = green(20) + green(200, 20, tests=TEN[:3])
    assert "3 of the usual 10" in health(events[:100]).note
    assert health(events).state == "green"


def test_a_run_is_unknown_until_its_shards_are_in():
    events = [run(n, tests=(f"a{s}", f"b{s}"), shard=s) for n in range(3) for s in range(4)]
    assert [health(events[:count]).state for count in (8, 11, 12)] == ["green", "unknown", "green"]


def test_other_branches_do_not_hide_silence_on_the_main_line():
    events = [*green(3, branch="main"), run(9, time=40 * DAY, branch="release/1")]
    for config in ({}, {"reliability": {"branches": ["main", "release/*"]}}):
        found = status(events, config)
        assert (found.test_health.state, found.test_health.stale) == ("unknown", True)
        assert found.last_event["tests"] == at(2 * HOUR)


def test_a_suite_that_stops_reporting_is_unknown_and_then_over():
    def state(day):
        return health([*green(3, suite="ui"), run(9, time=day * DAY, suite="unit")]).state

    assert [state(day) for day in (1, 10, 40)] == ["green", "unknown", "green"]


def test_a_project_with_no_watched_run_is_told_so():
    found = status(green(3, branch="dev"))
    assert found.test_health.state == "unknown"
    assert [(each.code, "dev" in each.text) for each in found.data_findings] == [("unwatched-branch", True)]
    assert health(green(3, branch="develop")).state == health(green(3, branch="trunk")).state == "green"


def test_any_branch_suite_or_commit_can_be_asked_about():
    project = project_of(
        [
            run(0, "t1", commit="a" * 40),
            run(1, commit="b" * 40),
            run(2, "t2", branch="fix[1]", suite="ui", commit="c" * 40),
            run(2, branch="fix[1]", suite="unit", commit="c" * 40),
        ]
    )

    def state(**query):
        return scorer_with().tests.health(project, at(0), **query).state

    assert [state(), state(branch="master"), state(branch="nowhere")] == ["green", "green", "unknown"]
    assert [state(branch="fix[1]", suite=each) for each in (None, "unit", "api")] == [
        "red",
        "green",
        "unknown",
    ]
    assert [state(commit=letter * 7) for letter in "abcd"] == ["red", "green", "red", "unknown"]
    assert [state(run="0"), state(run="0", branch="fix[1]")] == ["red", "unknown"]


def test_a_later_commit_does_not_speak_for_an_earlier_one():
    quick = [run(0, "t1", suite="unit", commit="old"), run(1, suite="unit", commit="new")]
    project = project_of([*quick, run(2, suite="slow", commit="old"), run(3, branch="v1", commit="old")])
    states = [scorer_with().tests.health(project, at(0), commit=each).state for each in ("old", "new")]
    assert states == ["red", "green"]


def test_the_command_and_the_route_name_the_tests(tmp_path):
    start = (datetime.now(UTC) - START).total_seconds() - HOUR
    events = [run(0, flaky=("t2",), time=start), run(1, "[red]\x1b", "t1", time=start + 1, branch="main")]
    (path := tmp_path / "runs.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
    with AgentProcess(tmp_path) as agent:
        agent.send(*msgspec.to_builtins(events))
        eventually(lambda: agent.project("p")["test_health"]["runs"] == 2)
        answer = json.loads(command("tests", "p", "--url", agent.url, "--json").stdout)
        assert answer == agent.project("p")["test_health"]
        assert agent.get("/api/tests", project="p", branch="fix")["state"] == "unknown"
        assert agent.http.get("/api/tests", params={"project": "p", "limit": 0}).status_code == 400
    assert json.loads(command("tests", "p", "--file", path, "--json").stdout) == answer
    shown = command("tests", "p", "--file", path, "--limit", "1").stdout
    assert all(words in shown for words in ("p: red since", "[red]", "t2", "1 more"))
    assert "\x1b" not in shown


def test_owners_and_quarantine():
    owners = [{"tests": "*", "owner": "all"}, {"tests": "t[1]*", "owner": "web"}]
    owners.append({"tests": "*", "owner": "others", "project": "q"})
    scorer = scorer_with(
        {"tests": {"owners": owners, "quarantine": [{"tests": "t[1]", "until": "2026-01-02"}]}}
    )
    project = project_of([run(0, "t[1]")])
    during, after, again = (scorer.score([project], at(now))["p"] for now in (2 * DAY - 1, 2 * DAY, DAY))
    [test] = during.test_health.broken
    assert (during.test_health.state, test.owner, test.quarantined) == ("green", "web", True)
    assert (after.test_health.state, after.data_findings[0].code) == ("red", "quarantine-expired")
    assert again.test_health == during.test_health
    both = scorer.score([project_of([run(0, "t[1]", "t1")])], at(0))["p"].test_health
    assert (both.state, both.broken[0].owner, both.broken_count, both.quarantined_count) == (
        "red",
        "all",
        1,
        1,
    )


def test_names_are_bounded():
    found = health([run(0, *(f"{number}{'x' * 5000}" for number in range(500)))])
    assert (found.broken_count, len(found.broken), len(found.broken[0].name)) == (500, 20, 300)


def test_the_trend_follows_the_code_and_not_the_machine():
    def tests(first, every, second):
        events = breaking(range(150), 15, seconds=first) + breaking(range(150, 230), every, seconds=second)
        return status(events).reliability["tests"]

    steady, faster = tests(1200.0, 15, 1200.0), tests(1200.0, 15, 240.0)
    assert steady.trend == faster.trend == "stable"
    assert steady.next_failure_runs == faster.next_failure_runs
    assert steady.next_failure_days == faster.next_failure_days
    assert steady.next_failure.p05 >= 1200
    assert tests(120.0, 5, 1800.0).trend == "worsening"


@pytest.mark.parametrize(
    ("red", "low", "high"),
    [(lambda n: True, 0.95, 1), (lambda n: False, 0, 0.05), (lambda n: n // 40 % 2 == 0, 0.9, 1)],
)
def test_the_next_run_is_like_the_others(red, low, high):
    assert low < health([run(n, *["t0"][: red(n)]) for n in range(190)]).next_run_red < high


def test_the_next_run_is_of_the_suite_whose_turn_it_is():
    events = [run(n, *["t0"][: n % 3 == 0], suite=str(n % 3)) for n in range(61)]
    assert [round(health(events[:count]).next_run_red) for count in (59, 60, 61)] == [0, 1, 0]


def test_a_backtest_row_is_what_the_agent_said_before_the_run():
    random, events = Random(0), []
    for number in range(40):
        events.append(
            run(number, *["t0"][: random.random() < 0.4], branch=random.choice([None, None, "fix"]))
        )
        if events[-1].failed and number % 2:
            events.append(run(number, attempt=2, time=(number + 1.5) * HOUR, branch=events[-1].branch))
    trials = backtest_runs(events, ("main",))
    assert len(trials) == len({each.id for each in events if not each.branch}) - 1
    for trial in trials:
        earlier = [each for each in events if each.time <= trial.time - timedelta(seconds=1)]
        assert trial.probability == health(earlier).next_run_red
        assert trial.red == all(each.failed for each in events if each.id == trial.run)


@pytest.mark.parametrize("name", ["dune-debian11", "iofrol"])
def test_real_histories_are_forecast_as_well_as_by_the_better_rule(name):
    lines = gzip.decompress(data(f"ci/{name}.jsonl.gz").read_bytes())
    [scores] = score_runs(backtest_runs(msgspec.json.Decoder(TestRun).decode_lines(lines), ("main",)))
    assert scores.brier <= 1.02 * min(scores.as_last_time, scores.share_of_last_30)
