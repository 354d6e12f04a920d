from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.runtime import state_store as journal_module
from riskwarden.runtime.arrivals import LIVE, Arrivals, LateArrival
from riskwarden.runtime.state_store import Frame, StateStore, joined, read_frames
from riskwarden_schemas.events import Failure, TestRun, Worklog

START = datetime(2025, 1, 1, tzinfo=UTC)


def failures(first, count):
    return [Failure("web", START, str(number), 1.0) for number in range(first, first + count)]


def commit(state, journal):
    changes = journal.take_changes()
    for key, value in changes.items():
        state.pop(key, None) if value is None else state.update({key: value})
    return sum(len(value or b"") for value in changes.values())


def stored(state):
    return [record for frame in read_frames(state) for record in frame.records]


@given(st.lists(st.sampled_from(["append", "append", "snapshot", "continue", "commit", "commit", "crash"])))
def test_a_crash_at_any_step_leaves_exactly_the_committed_records(steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal_module, "_SEGMENT_BYTES", 40)
        patch.setattr(journal_module, "_SNAPSHOT_SEGMENTS_AT_ONCE", 3)
        state, journal, held, committed = {}, StateStore({}), [], []
        for step in steps:
            if step == "append":
                journal.append(new := failures(len(held), 3), [])
                held += new
            elif step == "snapshot" and not journal.writing_snapshot:
                journal.start_snapshot(held, [])
            elif step == "continue":
                journal.continue_snapshot()
            elif step == "commit":
                commit(state, journal)
                committed = list(held)
            elif step == "crash":
                journal, held = StateStore(state), list(committed)
            assert stored(state) == committed


def test_many_small_checkpoints_keep_few_keys_and_cost_what_changed():
    state, journal, held = {}, StateStore({}), failures(0, 20_000)
    journal.append(held, [])
    whole, written, most_keys = commit(state, journal), 0, 0
    for _ in range(3000):
        journal.append(new := failures(len(held), 1), [])
        held += new
        if journal.snapshot_due:
            journal.start_snapshot(held, [])
        journal.continue_snapshot()
        written += commit(state, journal)
        most_keys = max(most_keys, len(state))
    assert stored(state) == held
    assert most_keys < 1000
    assert written / 3000 < whole / 300


def test_frames_are_joined_in_order_and_never_across_a_shared_event():
    late, shared = LateArrival("web", START, START), Frame([Worklog("*", START, "w", "1", 1.0)])
    frames = [Frame(failures(0, 2)), Frame(failures(2, 1), [late]), shared, Frame(failures(3, 1))]
    assert list(joined(frames)) == [Frame(failures(0, 3), [late]), shared, Frame(failures(3, 1))]


def test_an_event_larger_than_a_kafka_record_is_stored_in_segments_that_fit():
    run = TestRun("web", START, "r", 1.0, tuple(f"test_{number:060}" for number in range(50_000)))
    state, journal = {}, StateStore({})
    journal.append([run], [])
    commit(state, journal)
    assert max(map(len, state.values())) < 10**6 < sum(map(len, state.values()))
    assert stored(state) == [run]
    del state[max(state)]
    with pytest.raises(msgspec.DecodeError):
        stored(state)


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(1, 3000)), max_size=30), st.integers(0, 500))
def test_the_cutoff_spares_all_that_arrived_within_retention_and_passes_the_rest(steps, wait):
    arrivals, now, seen, retention = Arrivals(), START, [], timedelta(days=10)
    for hours, age in steps:
        now += timedelta(hours=hours)
        seen.append(LateArrival("web", now, now - timedelta(hours=age)))
        arrivals.note(seen[-1:])
    now += timedelta(hours=wait)

    def oldest_within(period):
        return min([now - retention - LIVE, *(each.oldest for each in seen if each.arrived >= now - period)])

    cutoff = arrivals.cutoff("web", now, retention)
    assert oldest_within(retention + timedelta(days=1)) <= cutoff <= oldest_within(retention)
