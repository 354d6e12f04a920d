"""What the benchmarks of the running agent share: producing, and measuring processes."""

import json
import os
import time
from contextlib import closing
from pathlib import Path

import httpx
from confluent_kafka import Producer
from kafka import KafkaAdminClient

from tests.support.agents import AgentProcess
from tests.support.processes import BIN

PARTITIONS = 12


def _create_topic(broker, topic):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        if topic not in admin.list_topics():
            admin.create_topics({topic: {"num_partitions": PARTITIONS}}, wait_for_metadata=True)


def producer(broker, batch=500, linger_ms=200):
    """librdkafka, so that producing takes little of the machine."""
    settings = {"partitioner": "murmur2_random", "batch.num.messages": batch, "linger.ms": linger_ms}
    return Producer(
        {"bootstrap.servers": broker.address, "enable.idempotence": True, "log_level": 3, **settings}
    )


def produce(broker, topic, records, batch=500, headers=None):
    """Sends `records`, which are keys and values, and returns their number."""
    _create_topic(broker, topic)
    sender, count = producer(broker, batch), 0
    for count, (key, value) in enumerate(records, 1):
        sender.produce(topic, value, key, headers=headers)
        if count % 60_000 == 0:
            sender.flush()
    sender.flush()
    return count


def add_against(parser):
    parser.add_argument(
        "--against",
        type=Path,
        action="append",
        default=[],
        metavar="BIN",
        help="A folder with another version's `riskwarden`, to measure on the same traffic.",
    )


def agent_on(broker, folder, topic, group, name="agent", programs=BIN):
    config = folder / f"{group}.yaml"
    config.write_text(json.dumps({"kafka": {"topic": topic, "group": group}}))
    return AgentProcess(
        folder / f"{group}-{name}", "--kafka", broker.address, "--config", config, programs=programs
    )


def wait_for(agent, path="/-/ready"):
    while True:
        assert agent.process.poll() is None, agent.log.read_text()
        try:
            if agent.http.get(path).is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.25)


def own_metric(agent, name):
    page = agent.http.get("/metrics").content
    start = page.index(f"\nriskwarden_{name} ".encode()) + 1
    return float(page[start : page.index(b"\n", start)].split()[1])


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
