"""Restores, lost state and limits on a real broker, which has an authorizer."""

import asyncio
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest
from kafka import KafkaProducer, OffsetSpec, TopicPartition

from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.log.kafka import topics
from riskwarden.log.kafka.clients import Clients
from riskwarden.log.kafka.writer import Writer
from riskwarden.runtime.backups import restore_backup, take_backup
from riskwarden.web.app import create_app
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.runtime import KafkaSettings
from riskwarden_schemas.events import Retirement
from tests.support.agents import failure_of
from tests.support.kafka import (
    LIMITED_USER,
    PASSWORD,
    allow_as_the_manual_says,
    delete_all_records,
    read_topic,
)
from tests.support.processes import eventually
from tests.support.traffic import assert_as_replayed, events_of, grave_risk, history_lines, measure

pytestmark = pytest.mark.integration


@pytest.fixture
def operate(broker, tmp_path, write_config, topic):
    def operate(command, **kafka):
        config = load_config(write_config("operator.yaml", kafka={"topic": topic, "partitions": 3, **kafka}))
        return command(tmp_path / "backup", config, tmp_path, broker.address)

    return operate


def submit(agent, lines):
    agent.submit(events_of(lines))
    agent.await_writes()


def delete_topic(admin, name):
    admin.delete_topics([name])
    eventually(lambda: name not in admin.list_topics())


def test_a_restore_undoes_later_retirements_keeps_earlier_ones_and_reads_on(start, operate, topic):
    agent, lines = start(), history_lines(300, projects=3)

    def retire(*names):
        agent.submit([Retirement(name, datetime.now(UTC)) for name in names])

    submit(agent, [*history_lines(100, projects=1, seed=2), grave_risk("gone", "r")])
    retire("project-0", "gone")
    submit(agent, lines[:200])
    operate(take_backup)
    submit(agent, [*lines[200:], grave_risk("brief", "r")])
    retire("project-1", "brief")
    eventually(lambda: sorted(agent.statuses()) == ["project-0", "project-2"])
    assert operate(restore_backup, group=f"{topic}.2") == ["The retirement of 'project-1' is undone."]
    restored = start({"group": f"{topic}.2"}, name="second.yaml")
    assert_as_replayed(restored.statuses(), lines)
    assert measure(restored, "offset_gaps_total") == 0


def test_lost_state_stops_the_group_and_a_restore_tells_what_expired_since(start, operate, admin, topic):
    agent, lines = start(), history_lines(100, projects=4)
    submit(agent, lines)
    operate(take_backup)
    delete_all_records(admin, topic, 3)
    assert operate(restore_backup, group=f"{topic}.2") == []
    submit(agent, [grave_risk("later", "r")])
    agent.stop()
    delete_all_records(admin, topic, 3)
    delete_topic(admin, f"{topic}.state")
    assert "is lost or damaged: the group has run before" in failure_of(start(wait=False))
    with pytest.raises(InputError, match="lost or damaged"):
        operate(take_backup)
    (note,) = operate(restore_backup)
    assert note.startswith("Kafka has deleted 1 record")
    agent = start()
    assert_as_replayed(agent.statuses(), lines)
    assert measure(agent, "offset_gaps_total") == 1
    assert measure(start({"group": f"{topic}.new"}, name="new.yaml"), "offset_gaps_total") > 0


def test_a_backup_holds_what_was_forwarded_or_accepted_and_not_yet_read(
    start, start_agent, operate, produce, broker, topic, tmp_path
):
    start({"partitions": 1}).stop()
    lines = history_lines(40, projects=1)
    produce(lines[:20], to=f"{topic}.forwarded")
    with closing(Writer(Clients(KafkaSettings(), broker.address), topic, accepted=True)) as writer:
        writer.write({"project-0": lines[20:]}, 1)
    operate(take_backup)
    restore_backup(tmp_path / "backup", Config(), tmp_path / "data", None)
    assert_as_replayed(start_agent().statuses(), lines)


def test_a_changed_state_record_is_noticed(start, broker, topic):
    start({"partitions": 1}).stop()
    bookmark = read_topic(broker, f"{topic}.state")[-1]
    with KafkaProducer(bootstrap_servers=broker.address) as producer:
        producer.send(f"{topic}.state", b'{"rejected": 7}', b"head")
        producer.send(f"{topic}.state", bookmark, b"log/bookmark").get(30)
    assert "does not match its checksum" in failure_of(start(wait=False))


@pytest.mark.parametrize("policy", ["compact", "delete", "compact,delete"])
def test_the_manuals_acls_suffice_and_hide_no_lost_state(
    policy, start_agent, write_config, admin, broker, topic
):
    lines = history_lines(60, projects=2)
    admin.create_topics(
        {each: {} for each in (topic, f"{topic}.forwarded", f"{topic}.dead-letters")}
        | {f"{topic}.state": {"configs": {"cleanup.policy": policy}}},
        wait_for_metadata=True,
    )
    allow_as_the_manual_says(admin, topic)
    sasl = {"username": LIMITED_USER, "password": PASSWORD}
    config = write_config(kafka={"topic": topic, "tls": {"ca_file": str(broker.ca_file)}, "sasl": sasl})
    if policy != "delete":
        agent = start_agent(config, broker.secure_address)
        for half in (lines[:30], lines[30:]):
            submit(agent, half)
        agent.stop()
    if policy == "compact":
        take_backup(config.with_name("backup"), load_config(config), config.parent, broker.secure_address)
        assert_as_replayed(start_agent(config, broker.secure_address).statuses(), lines)
        return
    if policy == "compact,delete":
        state = TopicPartition(f"{topic}.state", 0)
        admin.delete_records(
            {state: admin.list_partition_offsets({state: OffsetSpec.LATEST})[state].offset - 4}
        )
    cause = "must have cleanup.policy=compact" if policy == "delete" else "does not match its checksum"
    assert cause in failure_of(start_agent(config, broker.secure_address, wait=False))


def test_a_cluster_that_refuses_a_tuning_setting_still_gets_its_state_topic(start, monkeypatch):
    monkeypatch.setitem(topics._PROMPT, "segment.bytes", "1")
    assert start({"partitions": 1}).ready


def test_two_full_replicas_refuse_new_projects_and_keep_whatever_they_accept(start):
    agents, accepted = [start(runtime={"max_projects": 3}) for _ in range(2)], []
    eventually(lambda: all(agent.complete and agent.peers() for agent in agents))
    apps = {agent.peers()[0]: create_app(other, on_loopback=True) for agent, other in (agents, agents[::-1])}
    mounts = {url: httpx.ASGITransport(app) for url, app in apps.items()}
    url, app = next(iter(apps.items()))
    app.state.replicas = httpx.AsyncClient(mounts=mounts)

    def statuses():
        return {**agents[0].statuses(), **agents[1].statuses()}

    def post(first):
        for number in range(first, first + 15):
            event = grave_risk(f"p{number}", "r")
            answer = asyncio.run(httpx.AsyncClient(mounts=mounts).post(f"{url}/api/events", content=event))
            assert answer.is_success or "max_projects" in answer.text
            accepted.extend([event] * answer.is_success)
            eventually(lambda: len(statuses()) == len(accepted))

    post(0)
    assert len(accepted) == 6
    app.state.replicas = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(503)))
    post(15)
    assert len(accepted) > 6
    assert_as_replayed(statuses(), accepted)
