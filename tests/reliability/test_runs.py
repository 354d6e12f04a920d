from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict, astuple

from tests.support.reliability import ci_run, scored

RED_AND_GREEN = {
    "staying red is one failure": ([ci_run(n, "a") for n in range(200)], 1),
    "many broken at once are one": ([ci_run(0), ci_run(1, *map(str, range(300)))], 1),
    "another test turning red is another": ([ci_run(0, "a"), ci_run(1, "a", "b")], 2),
    "absence clears": ([ci_run(0, "a"), ci_run(1), ci_run(2, "a")], 2),
    "a run of other tests does not clear": (
        [ci_run(0, "a", passed_names=("c",)), ci_run(1, passed_names=("b",)), ci_run(2, "a")],
        1,
    ),
    "a named pass clears": ([ci_run(0, "a"), ci_run(1, passed_names=("a",)), ci_run(2, "a")], 2),
    "a flaky test's flip is none": (
        [ci_run(0, "a"), ci_run(1, passed_names=("b",), flaky=("a",)), ci_run(2, "a")],
        1,
    ),
    "another shard's green does not clear": (
        [ci_run(0, "a", shard=1), ci_run(1, shard=2), ci_run(2, "a", shard="1")],
        1,
    ),
    "another suite's pass does not clear": (
        [ci_run(0, "a", suite="x"), ci_run(1, suite="y", passed_names=("a",)), ci_run(2, "a", suite="x")],
        1,
    ),
    "a named pass in another shard clears": (
        [ci_run(0, "a", shard=1), ci_run(1, shard=2, passed_names=("a",)), ci_run(2, "a", shard=1)],
        2,
    ),
    "a red test that changes shard stays red": (
        [ci_run(0, "a", shard=1), ci_run(1, shard=1), ci_run(1, "a", shard=2)],
        1,
    ),
    "two red shards are one": ([ci_run(0, "a", shard=1), ci_run(0, "b", shard=2)], 1),
    "two red suites are one": ([ci_run(0, "a", suite="x"), ci_run(0, "b", suite="y")], 1),
    "a pass in a later attempt is none": ([ci_run(0, "a", attempt=1), ci_run(0, attempt=2, time=99)], 0),
    "a retry that skips the test leaves it red": (
        [ci_run(0, "a", attempt=1), ci_run(0, attempt=2, passed_names=("b",))],
        1,
    ),
    "a pass on retry is none": ([ci_run(0, "a", flaky=("a",))], 0),
    "pull requests are not watched": ([ci_run(0), ci_run(1, "a", branch="fix")], 0),
    "a pull request does not clear": ([ci_run(0, "a"), ci_run(1, branch="fix"), ci_run(2, "a")], 1),
    "the trunk's names are one branch": (
        [ci_run(0, "a"), ci_run(1, "a", branch="master"), ci_run(2, "a", branch="refs/heads/main")],
        1,
    ),
    "a re-upload keeps its place": ([ci_run(0), ci_run(1, "a"), ci_run(0, time=2), ci_run(3, "a")], 1),
    "a re-upload corrects": ([ci_run(0, "a"), ci_run(0, time=5)], 0),
}

# Runs, passed, failed, skipped, flaky.
TOTALS = {
    "every branch": (
        [ci_run(0, "a", passed=9, skipped=2), ci_run(1, passed=10, branch="x")],
        (2, 19, 1, 2, 0),
    ),
    "shards": ([ci_run(0, passed=4, shard=1), ci_run(0, "a", passed=5, shard=2)], (1, 9, 1, 0, 0)),
    "a full retry": (
        [ci_run(0, "a", passed=9, skipped=1, attempt=1), ci_run(0, passed=10, skipped=1, attempt=2)],
        (1, 9, 0, 1, 1),
    ),
    "a retry of the failed": (
        [ci_run(0, "a", "b", passed=8, skipped=1, attempt=1), ci_run(0, "b", passed=1, attempt=2)],
        (1, 8, 1, 1, 1),
    ),
    "a retry that runs what was skipped": (
        [ci_run(0, "a", passed=2, skipped=7, attempt=1), ci_run(0, passed=10, attempt=2)],
        (1, 9, 0, 0, 1),
    ),
    "names without a count": ([ci_run(0, passed_names=("a", "b", "c"), flaky=("c",))], (1, 2, 0, 0, 1)),
    "failed and flaky": ([ci_run(0, "a", passed=3, flaky=("a",))], (1, 3, 0, 0, 1)),
    "a re-upload": ([ci_run(0, passed=3), ci_run(0, passed=3, time=50)], (1, 3, 0, 0, 0)),
}


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("case", RED_AND_GREEN)
def test_runs_become_failures(case, order):
    events, expected = RED_AND_GREEN[case]
    assert scored(order(events))[1]["tests"].failures == expected


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("case", TOTALS)
def test_each_case_is_in_one_count(case, order):
    events, expected = TOTALS[case]
    assert astuple(scored(order(events))[0]) == expected


def test_each_watched_branch_has_its_own_red_tests():
    events = [ci_run(n, "a", branch="release/1") if n % 2 else ci_run(n, branch="main") for n in range(10)]
    assert scored(events, branches=["main", "release/*"])[1]["tests"].failures == 1
    assert scored(events)[1]["tests"].failures == 0


def test_the_clock_is_the_seconds_of_watched_runs():
    events = [ci_run(0, "a"), ci_run(1, shard=1), ci_run(1, shard=2), ci_run(2, branch="fix", seconds=500.0)]
    assert scored(events, now=10**6)[1]["tests"].quiet_seconds == 20


def test_flaky_runs_have_their_own_figure():
    events = [
        ci_run(0, flaky=("a", "b")),
        ci_run(1),
        ci_run(2),
        ci_run(3),
        ci_run(4, flaky=("a",), branch="x"),
    ]
    assert scored(events)[1]["tests"].flaky_ratio == 0.25


def test_green_runs_lengthen_the_forecast():
    events = [ci_run(n, f"t{n}") if n in (2, 9, 11, 20, 24, 35) else ci_run(n) for n in range(400)]
    before, after = (scored(events[:count])[1]["tests"] for count in (36, 400))
    assert after.next_failure.p50 > 5 * before.next_failure.p50
    assert after.mtbf > 5 * before.mtbf
    assert after.trend == "improving"


@given(st.integers(0, 10**9))
def test_suites_shards_and_retries_follow_the_plain_rule_in_any_order(seed):
    random = Random(seed)
    events, red, recovered, named = [], set(), set(), random.random() < 0.5
    expected, totals = 0, Counter(runs=12)
    for number in range(12):
        branch, turned_red = random.choice([None, "main", "master", "fix"]), False
        for lane in [("unit", 1), ("unit", 2), ("ui", None)][: random.randint(2, 3)]:
            tests = {f"{lane[0]}{name}{lane[1]}" for name in range(8)}
            # No test fails again once it has recovered, so none of these failures is a known flake.
            failed = first = {name for name in sorted(tests - recovered) if random.random() < 0.15}
            attempts = [(tests, failed)]
            while failed and random.random() < 0.4:
                rerun = random.choice([tests, failed])
                failed = {name for name in sorted(failed) if random.random() < 0.5}
                attempts.append((rerun, failed))
            for attempt, (ran, fails) in enumerate(attempts, 1):
                passes = {"passed": len(ran - fails), "passed_names": tuple(ran - fails) if named else None}
                place = {"suite": lane[0], "shard": lane[1], "attempt": attempt, "branch": branch}
                events.append(ci_run(number, *fails, time=number + 3 * (attempt - 1), **place, **passes))
            totals.update(passed=len(tests - first), failed=len(failed), flaky=len(first - failed))
            if branch != "fix":
                turned_red |= bool(failed - red)
                recovered |= (red & tests | first) - failed
                red = red - tests | failed
        expected += turned_red
    found, sources = scored(random.sample(events * 2, 2 * len(events)))
    assert sources["tests"].failures == expected
    assert Counter(asdict(found)) == totals
