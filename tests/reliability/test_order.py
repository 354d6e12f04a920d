"""A status depends on the set of events alone: not on arrival, caches, batches, storage or ageing."""

from copy import copy

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.state.records import Record
from riskwarden.state.timeline import KEPT_FAILURES
from riskwarden_schemas.events import Failure
from tests.support.reliability import DAY, at, bug, ci_run, failures, forecaster_with, project_of, scored

NOW = 400 * DAY


def mixed_events(random, count=120):
    def names():
        return tuple(name for name in "abc" if random.random() < 0.25)

    def pick(*options):
        return options[random.integers(len(options))]

    events = []
    for _ in range(count):
        number = int(random.integers(count // 2))
        time = number * DAY + pick(0, 0, 1, 30 * DAY)
        events += [
            ci_run(
                number,
                *names(),
                time=time,
                seconds=pick(0.0, 0.1, 7.3),
                passed=5,
                passed_names=pick(None, names()),
                shard=pick(None, 1, 2),
                attempt=pick(None, None, 2),
                branch=pick(None, "main", "fix"),
            ),
            Failure("p", at(time), str(number), pick(0.0, random.exponential())),
            bug(number, pick(number * DAY, number), pick("todo", "done", "dropped"), changed=time),
        ]
    return events


def stored(project):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(list(project.records())), type=list[Record])


@given(st.integers(0, 10**6), st.integers(3, 60))
def test_arrival_and_scoring_on_the_way_change_nothing(seed, every):
    random = np.random.default_rng(seed)
    events = mixed_events(random, 60)
    forecasters, project = [forecaster_with(), forecaster_with(branches=["*"])], project_of([])
    nearly_sorted = sorted(
        events, key=lambda event: event.time.timestamp() + random.exponential(seed % 9) * DAY
    )
    for number, event in enumerate(nearly_sorted + events[:20]):
        project.apply(copy(event))
        if number % every == 0:
            forecasters[number % 7 == 0].score([project], at(NOW))
    assert forecasters[0].score([project], at(NOW))[0] == scored(events, NOW) == scored(stored(project), NOW)


@given(st.integers(0, 10**6), st.integers(0, 100))
def test_ageing_keeps_the_status_and_a_reimport_changes_nothing(seed, day):
    events = mixed_events(np.random.default_rng(seed), 60)
    forecaster, project = forecaster_with(), project_of(events)
    expected = forecaster.score([project], at(NOW))[0]
    for cutoff in (day // 2, day):
        forecaster.age(project, at(cutoff * DAY))
    assert scored(stored(project), NOW) == expected
    assert project_of(stored(project)).last_event == project.last_event
    more = [ci_run(900, "a", time=NOW), ci_run(901, "z", time=NOW), Failure("p", at(NOW), "new", 2.0)]
    for event in events + more:
        project.apply(copy(event))
    assert forecaster.score([project], at(NOW))[0] == scored(events + more, NOW)


def test_ageing_a_long_history_keeps_little_of_it():
    count = KEPT_FAILURES + 500
    events = failures(np.random.default_rng(0).exponential(9, count))
    events += [ci_run(number, f"test-{number}", seconds=1.0 + number % 7) for number in range(count)]
    more = [ci_run(count, "last"), Failure("p", at(count), "last", 3.0)]
    forecaster, project = forecaster_with(), project_of(events)
    forecaster.score([project], at(0))
    forecaster.age(project, at(count - 3))
    records = stored(project)
    assert len(records) == 2 * (1 + 3)
    assert len(records[4].kept) == KEPT_FAILURES
    for event in [*more, ci_run(5, "again", time=count)]:
        project.apply(event)
    assert forecaster.score([project], at(0))[0] == scored(records + more) == scored(events + more)


def test_a_bulk_import_is_the_same_in_any_order():
    random = np.random.default_rng(0)
    times = np.r_[random.exponential(3.2, 300).cumsum(), random.exponential(DAY, 20).cumsum()]
    events = [bug(number, time) for number, time in enumerate(times)]
    events += [bug(number, times[number], "dropped", changed=NOW) for number in range(0, 300, 9)]
    forecaster, project = forecaster_with(), project_of([])
    for index in random.permutation(len(events)):
        project.apply(events[index])
        result = forecaster.score([project], at(NOW))[0]
    assert result == scored(events, NOW)
    assert 20 < len(project.backlog.reports.timeline.positions) < 280


def test_the_batch_changes_nothing():
    random = np.random.default_rng(0)
    histories = [failures(random.exponential(50, size)) for size in random.integers(1, 30, 150)]
    together = forecaster_with().score([project_of(each) for each in histories], at(0))
    assert together == [scored(each) for each in histories]


def test_an_unchanged_project_keeps_its_objects():
    forecaster = forecaster_with()
    project = project_of(failures([4, 9, 2]) + [bug(number, number * DAY) for number in range(5)])
    assert forecaster.score([project], at(NOW))[0] is forecaster.score([project], at(NOW + 1))[0]
