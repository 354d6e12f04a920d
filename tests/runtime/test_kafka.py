import hashlib
import json
import logging
import weakref
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from kafka import KafkaProducer
from kafka.admin import MemberToRemove

from riskwarden.errors import UnavailableError
from riskwarden.log.interface import Changes
from riskwarden.log.kafka.log import KafkaLog
from riskwarden.log.kafka.writer import send_events
from riskwarden.log.placement import home_of
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.runtime import KafkaSettings
from riskwarden_schemas.events import Issue, TestRun
from tests.support.agents import failure_of
from tests.support.faults import OTHER_FAULTS, PROCESS_FAULTS, Trial
from tests.support.kafka import PASSWORD, USER, delete_all_records, read_topic
from tests.support.processes import eventually
from tests.support.traffic import (
    GRAVE,
    assert_as_replayed,
    events_of,
    grave_risk,
    history_lines,
    line,
    measure,
)

pytestmark = pytest.mark.integration


def test_two_replicas_share_misplaced_events_and_a_third_needs_only_the_state(start, produce, admin, topic):
    agents, lines = [start(), start()], history_lines(1500, projects=12)
    eventually(lambda: all(agent.complete and agent.peers() for agent in agents))
    produce(lines, spread=3)
    eventually(lambda: assert_as_replayed({**agents[0].statuses(), **agents[1].statuses()}, lines))
    assert sum(measure(agent, "events_total") for agent in agents) == len(lines)
    assert sum(len(agent.statuses()) for agent in agents) == 12
    for agent, other in (agents, agents[::-1]):
        assert {agent.locate(name) for name in agent.statuses()} == {None}
        assert {other.locate(name) for name in agent.statuses()} == set(other.peers())
    for agent in agents:
        agent.stop()
    for name in (topic, f"{topic}.forwarded"):
        delete_all_records(admin, name, 3)
    successor = start()
    assert_as_replayed(successor.statuses(), lines)
    assert measure(successor, "offset_gaps_total") == 0


def test_an_event_for_any_project_reaches_every_partition_and_counts_once(start, produce):
    agent, then = start(), datetime.now(UTC) - timedelta(days=1)
    lines = [line("issue", f"p{n}", then, id="1", state="todo", milestones=["s"]) for n in range(9)]
    lines.append(line("milestone", "*", then, id="s", name="Shared", due="2099-01-01"))
    produce(lines)
    eventually(lambda: assert_as_replayed(agent.statuses(), lines))
    assert {status.milestones["s"].name for status in agent.statuses().values()} == {"Shared"}
    assert measure(agent, "events_total") == len(lines)


def test_a_bad_line_rejects_only_itself_with_reason_and_origin(start, produce, broker, topic):
    agent = start(runtime={"max_projects": 1})
    good = [line("issue", "web", id=str(number), state="todo") for number in range(3)]
    future = line("issue", "web", datetime.now(UTC) + timedelta(days=1), id="0", state="done")
    pretty = json.dumps(json.loads(good[2]), indent=2).encode()
    produce(
        [
            b"\n".join([good[0], line("issue", "web", id="x", state="open")]),
            future,
            b"",
            pretty,
            b"{\n" + good[1],
        ]
    )
    eventually(lambda: agent.rejected == 3 and assert_as_replayed(agent.statuses(), good))
    produce([line("issue", "second", id="1", state="todo")])
    eventually(lambda: agent.rejected == 4)
    letters = {
        json.loads(each)["reason"]: json.loads(each) for each in read_topic(broker, f"{topic}.dead-letters")
    }
    state, ahead, limit = (
        next(letter for reason, letter in letters.items() if word in reason)
        for word in ("$.state", "future", "max_projects")
    )
    assert state["origin"] == {"topic": topic, "partition": 0, "offset": 0, "line": 2}
    assert ahead["event"] == future.decode()
    assert json.loads(limit["event"])["project"] == "second"
    agent.stop()
    assert start().rejected == 4


@pytest.mark.parametrize("codec", ["gzip", "lz4", "snappy", "zstd"])
def test_compressed_batches_are_read(start, produce, codec):
    agent, lines = start({"partitions": 1}), history_lines(50, projects=1)
    produce(lines, compression_type=codec)
    eventually(lambda: assert_as_replayed(agent.statuses(), lines))


def test_an_aborted_transactions_events_are_not_read(start, broker, topic):
    agent = start({"partitions": 1})
    with KafkaProducer(bootstrap_servers=broker.address, transactional_id=topic) as producer:
        producer.init_transactions()
        for name, end in (
            ("aborted", producer.abort_transaction),
            ("committed", producer.commit_transaction),
        ):
            producer.begin_transaction()
            producer.send(topic, grave_risk(name, "r")).get(30)
            end()
    assert list(eventually(agent.statuses)) == ["committed"]
    eventually(lambda: measure(agent, "lag_records") == 0)


def test_an_event_too_large_for_a_record_arrives_whole_and_is_stored(start, broker, topic):
    names = tuple(f"tests.module.test_{number:050}" for number in range(50_000))
    run = TestRun("web", datetime.now(UTC), "r", 60.0, names[:3], passed_names=names[3:])
    send_events(Config(kafka=KafkaSettings(topic, partitions=3)), broker.address, [run])
    for _ in range(2):
        agent = start()
        assert (agent.statuses()["web"].tests.passed, agent.rejected) == (49_997, 0)
        agent.stop()


def test_raw_payloads_are_translated_and_their_dead_letters_quote_nothing(start, produce, broker, topic):
    agent = start({"raw_topics": [{"topic": f"{topic}.raw", "project": "ci"}]})
    report = b'<testsuite name="s"><testcase name="a" time="1"/><testcase name="b" time="1"/></testsuite>'
    broken = b'{"user": "Some Person", '
    produce([broken, report], to=f"{topic}.raw")
    assert eventually(agent.statuses)["ci"].tests.passed == 2
    (letter,) = read_topic(broker, f"{topic}.dead-letters")
    assert json.loads(letter).keys() == {"reason", "origin", "sha256"}
    assert json.loads(letter)["sha256"] == hashlib.sha256(broken).hexdigest()
    assert b"Person" not in letter


def test_partitions_added_to_the_events_topic_are_read_and_to_the_state_refused(start, produce, admin, topic):
    agent, lines = start(), history_lines(400, projects=6)
    produce(lines[:200], spread=3)
    admin.create_partitions({topic: 5})
    admin.wait_for_topics([topic])
    produce(lines[200:], spread=5)
    eventually(lambda: assert_as_replayed(agent.statuses(), lines))
    agent.stop()
    admin.create_partitions({f"{topic}.state": 5})
    admin.wait_for_topics([f"{topic}.state"])
    assert "riskwarden restore" in failure_of(start(wait=False))


def test_events_that_expired_unread_raise_an_alarm_and_reading_goes_on(start, produce, admin, topic):
    start({"partitions": 1}).stop()
    produce([grave_risk("lost", "r")])
    delete_all_records(admin, topic, 1)
    produce([grave_risk("later", "r")])
    agent = start()
    assert (list(agent.statuses()), measure(agent, "offset_gaps_total")) == (["later"], 1)


def test_an_events_topic_that_was_made_anew_is_read_from_its_start(start, produce, admin, topic):
    agent = start({"partitions": 1})
    produce([grave_risk("before", "r")])
    eventually(agent.statuses)
    admin.delete_topics([topic])
    eventually(lambda: topic not in admin.list_topics())
    produce([grave_risk(name, "r") for name in ("first", "second")])
    eventually(lambda: sorted(agent.statuses()) == ["before", "first", "second"])
    assert measure(agent, "offset_gaps_total") == 1


def test_a_newer_state_is_refused_untouched(start, broker, topic):
    start({"partitions": 1}).stop()
    with KafkaProducer(bootstrap_servers=broker.address) as producer:
        producer.send(f"{topic}.state", b'{"version": 3}', b"log/bookmark").get(30)
    before = read_topic(broker, f"{topic}.state")
    assert "format version 3" in failure_of(start(wait=False))
    assert read_topic(broker, f"{topic}.state") == before


def test_a_state_topic_that_would_expire_is_refused(start, admin, topic):
    admin.create_topics([f"{topic}.state"], wait_for_metadata=True)
    assert "cleanup.policy=compact" in failure_of(start(wait=False))


def test_a_topic_that_cannot_be_created_is_named(start, topic):
    assert f"topic {topic} is missing" in failure_of(start({"replication_factor": 3}, wait=False))


def test_a_replica_that_lost_its_partition_cannot_commit(start, admin, broker, topic):
    settings = KafkaSettings(topic, partitions=1)
    with closing(KafkaLog(settings, broker.address, "http://127.0.0.1:9", lambda: None)) as zombie:
        eventually(lambda: zombie.poll(0.1) or zombie.unclaimed())
        zombie.claim(0, held=False)
        zombie.commit({0: Changes(dead_letters=[b"in time"])})
        (member,) = admin.describe_groups([topic])[topic]["members"]
        admin.remove_group_members(topic, [MemberToRemove(member["member_id"])])
        start()
        with pytest.raises(UnavailableError):
            zombie.commit({0: Changes(dead_letters=[b"too late"])})
    assert read_topic(broker, f"{topic}.dead-letters") == [b"in time"]


def test_history_that_is_still_being_forwarded_fires_no_plan(start, produce, topic):
    plan = {"name": "grave", "when": {"signal": "risk_level", "at_least": "IV"}}
    start(plans=[plan]).stop()
    then, home = datetime.now(UTC) - timedelta(days=2), home_of("web", 3)
    mild = {"risk": "r", "expert": "a", "probability": {"1": 1}, "severity": {"A": 1}}
    lines = [grave_risk("web", "still", then)] * 3
    lines[home] = grave_risk("web", "r", then)
    lines[home - 1] = line("assessment", "web", then + timedelta(days=1), **mild)
    produce(lines, spread=3)
    agent = start(plans=[plan], actions={"history_pause": 0})
    assert [(each.subject, each.status) for each in eventually(agent.audit)] == [("still", "firing")]


def test_scram_over_tls_works_and_a_wrong_password_shows_but_not_itself(
    start_agent, write_config, broker, topic, caplog
):
    def secure(password, **options):
        security = {"tls": {"ca_file": str(broker.ca_file)}, "sasl": {"username": USER, "password": password}}
        config = write_config(kafka={"topic": topic, "partitions": 1, **security})
        return start_agent(config, broker.secure_address, **options)

    caplog.set_level(logging.DEBUG, "riskwarden")
    refused = secure("wrong-password", wait=False)
    eventually(lambda: "uthentication" in caplog.text)
    assert refused.healthy and not refused.ready
    refused.stop()
    agent = secure(PASSWORD)
    # More than one read of the socket takes.
    agent.submit([Issue("web", datetime.now(UTC), f"{number:0100}", "todo") for number in range(20_000)])
    eventually(lambda: agent.statuses()["web"].issues.todo == 20_000, errors=(KeyError,))
    assert "wrong-password" not in caplog.text and PASSWORD not in caplog.text


def test_a_broker_with_an_unknown_certificate_is_not_trusted(start_agent, write_config, broker, caplog):
    config = write_config(kafka={"tls": {}, "sasl": {"username": USER, "password": PASSWORD}})
    agent = start_agent(config, broker.secure_address, wait=False)
    eventually(lambda: "certificate" in caplog.text)
    assert not agent.ready
    agent.stop()


def test_an_outage_shows_in_readiness_and_the_agent_recovers(start, broker):
    agent, lines = start(), history_lines(200, projects=4)
    agent.submit(events_of(lines[:100]))
    broker.stop()
    try:
        eventually(lambda: not agent.ready and measure(agent, "log_up") == 0)
        assert agent.healthy
        with pytest.raises(UnavailableError):
            agent.submit(events_of(lines[100:]))
    finally:
        broker.start()
    eventually(lambda: agent.ready)
    agent.submit(events_of(lines[100:]))
    eventually(lambda: assert_as_replayed(agent.statuses(), lines))


def test_three_agents_under_every_kind_of_fault_stay_exact(broker, tmp_path):
    figures = Trial(broker, tmp_path, seed=7).run([*OTHER_FAULTS, *PROCESS_FAULTS])
    assert figures["poison lines"] and figures["plans fired"]


def test_a_flood_of_bad_lines_is_counted_in_full_and_stops_nothing(start, produce, broker, topic):
    agent = start({"partitions": 1})
    produce([b"x\n" * 100_000 + grave_risk("web", "r")] * 2)
    assert list(eventually(agent.statuses)) == ["web"]
    eventually(lambda: agent.rejected == 200_000)
    letters = [json.loads(each) for each in read_topic(broker, f"{topic}.dead-letters")]
    assert len(letters) <= 2000
    assert sum(1 + each.get("further", 0) for each in letters) == 200_000


def test_a_replica_that_gives_up_partitions_keeps_the_rest_and_frees_the_memory(start, produce):
    first = start()
    produce(history_lines(300, projects=12))
    eventually(lambda: len(first.statuses()) == 12)
    held = {
        name: weakref.ref(project)
        for each in first._engine.partitions.values()
        for name, project in each.portfolio.projects.items()
    }
    # With a raw topic that the first does not read, as in the middle of a rolling change.
    second = start({"raw_topics": [{"topic": "added-later"}]}, name="second.yaml")
    eventually(lambda: second.statuses() and len(first.statuses()) + len(second.statuses()) == 12)
    eventually(lambda: {name for name, project in held.items() if project()} == first.statuses().keys())


def test_a_topic_that_refuses_actions_stalls_neither_events_nor_other_plans(start, admin, broker, topic):
    admin.create_topics({f"{topic}.tiny": {"configs": {"max.message.bytes": "100"}}}, wait_for_metadata=True)
    agent = start(
        plans=[GRAVE | {"name": name, "kafka_topic": f"{topic}.{name}"} for name in ("tiny", "good")]
    )
    agent.submit(events_of([grave_risk("web", "grave-1")]))
    eventually(lambda: measure(agent, "action_attempts_total", action="kafka", outcome="refused") == 1)
    eventually(lambda: agent.ready and agent.statuses())
    agent.submit(events_of([grave_risk("later", "grave-1")]))
    eventually(lambda: measure(agent, "action_attempts_total", action="kafka", outcome="refused") == 2)
    eventually(lambda: len(agent.audit()) == 4)
    outcomes = {(each.plan, each.deliveries["kafka"].outcome) for each in agent.audit()}
    assert outcomes == {("tiny", "retrying"), ("good", "delivered")}
    eventually(lambda: len(read_topic(broker, f"{topic}.good")) == 2)
    assert measure(agent, "actions_pending") == 2
    assert agent.rejected == 0


@pytest.mark.parametrize("on_kafka", [False, True])
def test_awaited_writes_show_at_once(start, start_agent, on_kafka):
    agent, lines = start() if on_kafka else start_agent(), history_lines(30_000, projects=5)
    for count in (10, 29_990, 30_000):
        agent.submit(events_of(lines[:count]))
        agent.await_writes()
        assert_as_replayed(agent.statuses(), lines[:count])
