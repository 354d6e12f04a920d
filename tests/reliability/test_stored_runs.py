"""Runs are stored small, and packing, shards, ageing and backfills change no verdict."""

from copy import copy
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden.state.records import Record
from riskwarden.state.stand_ins import STAND_IN
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Failure
from tests.support.reliability import DAY, at, ci_run, default_models, project_of

SCORER = Scorer(Config(), default_models())


def status(project):
    found = SCORER.score([project], at(0), ("tests", "reliability"))["p"]
    return found.tests, found.test_health, found.reliability


def stored(records):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(list(records)), type=list[Record])


def busy_history(random, runs, shards):
    """Deleted tests, crashes, re-uploads, and retries of whole shards or of their failures."""
    events = []
    for number in range(runs):
        for shard in range(shards):
            tests = [f"t{shard}-{each}" for each in range(number // 9, number // 9 + 4)]
            name = random.choice(["unnamed:", "unnamed:", ""]) + str(shard)
            for attempt in range(1, random.choice([2, 2, 2, 3, 4])):
                failed = [each for each in tests if random.random() < 0.1]
                if random.random() < 0.02:
                    tests, failed = [], [STAND_IN]
                passed = tuple(each for each in random.sample(tests, len(tests)) if each not in failed)
                fields = {"shard": name, "commit": str(number // 2), "suite": str(shard % 7 == 6)}
                fields["attempt"] = random.choice([attempt, attempt, 1])
                time = number * 600 + random.choice([0, 1, 900])
                events.append(ci_run(number, *failed, time=time, passed_names=passed, **fields))
                if failed and random.random() < 0.5:
                    tests, name = failed, f"unnamed:retry{shard}"
    return events


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([(90, 1), (12, 3), (4, 20)]))
def test_arrival_storage_and_ageing_change_nothing(seed, size):
    random = Random(seed)
    events = busy_history(random, *size)
    expected, project, journal = status(project_of(events)), Project("p"), []
    for event in sorted(events * 2, key=lambda each: each.time.timestamp() + random.expovariate(1 / 900)):
        journal += stored(filter(None, [project.apply(copy(event))]))
        if random.random() < 0.1:
            status(project)
    assert status(project) == status(project_of(journal)) == expected
    SCORER.age(project, at(random.randrange(size[0] * 600)))
    assert status(project) == status(project_of(stored(project.records()))) == expected
    assert not any(project.apply(copy(event)) for event in events)


def test_a_run_of_known_tests_is_stored_in_a_few_bytes():
    names, project = [f"com.example.Test.case_{number}" for number in range(5000)], Project("p")
    records = [project.apply(ci_run(n, passed_names=(*names[n:], f"new{n}"))) for n in range(3)]
    assert len(msgspec.msgpack.encode(records[-1])) < 400
    assert status(project_of(stored(records)))[0].passed == 5001 + 5000 + 4999


def test_a_journal_outlasts_an_ageing_whose_snapshot_was_never_written():
    events = [ci_run(0, passed_names=("a", "b")), ci_run(1, "a", passed_names=("c",), time=DAY)]
    project = Project("p")
    journal = [project.apply(each) for each in events]
    SCORER.age(project, at(DAY))
    assert [sorted(each.names.values()) for each in project.records() if hasattr(each, "names")] == [["c"]]
    journal.append(project.apply(ci_run(2, passed_names=("a", "d"), time=2 * DAY)))
    assert status(project_of(stored(journal))) == status(project)
    assert status(project)[1].state == "green"


@pytest.mark.parametrize("kept", [range(100, 250), [*range(40), *range(100, 250)]])
def test_a_backfill_after_ageing_takes_its_own_place(kept):
    def events(numbers):
        for n in numbers:
            yield ci_run(n, *[f"t{n}"][: n < 100 and n % 4 == 1], time=n * 600)
            yield Failure("p", at(n * 600), str(n), 1.0 + n)

    expected = status(project_of(events(range(250))))
    assert expected[2]["tests"].trend == expected[2]["failures"].trend == "improving"
    project = project_of(events(kept))
    SCORER.age(project, at(240 * 600))
    for event in events(range(250)):
        project.apply(event)
    for _ in range(2):
        for found in (status(project), status(project_of(stored(project.records())))):
            assert (found[0], found[2]) == (expected[0], expected[2])
            assert found[1].state == expected[1].state
            assert found[1].next_run_red == pytest.approx(expected[1].next_run_red, abs=0.01)
        SCORER.age(project, at(245 * 600))


def test_format_1_summaries_keep_their_totals_failures_and_red_tests():
    when = {"project": "p", "time": at(50), "ids": [1, 2, 3]}
    tally = {"runs": 9, "passed": 80, "failed": 7, "watched_runs": 9, "failures": 6, "seconds": 100.0}
    summaries = [
        {"type": "runs_summary", "positions": [20.0, 30.0, 50.0, 90.0], "tally": tally, **when},
        {"type": "failures_summary", "positions": [0.0, 2.0, 5.0, 9.0], **when},
    ]
    summaries[0]["red"] = [(("", "", ""), "a")]
    project = project_of([*stored(summaries), ci_run(60, "a"), ci_run(61)])
    for each in (project, project_of(stored(project.records()))):
        totals, health, sources = status(each)
        assert (totals.runs, totals.failed, health.state) == (11, 8, "green")
        assert (sources["tests"].failures, sources["tests"].quiet_seconds) == (6, 20)
        assert list(each.failures.timeline().positions) == [0, 2, 5, 9]
        assert sources["tests"].next_failure
