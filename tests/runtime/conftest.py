import json
from contextlib import ExitStack, closing
from itertools import count

import pytest
from kafka import KafkaAdminClient, KafkaProducer

from riskwarden.config import read_config
from riskwarden.runtime.agent import Agent
from tests.support.kafka import Broker
from tests.support.processes import eventually


@pytest.fixture(scope="package")
def broker():
    with Broker(secure=True) as broker:
        yield broker


@pytest.fixture
def topic(request):
    return request.node.name.replace("[", "-").replace("]", "").replace(",", "-")


@pytest.fixture
def write_config(tmp_path):
    def write(name="config.yaml", **settings):
        (tmp_path / name).write_text(json.dumps(settings))
        return tmp_path / name

    return write


@pytest.fixture
def start_agent(tmp_path):
    """Starts agents in this process, and stops them after the test."""
    numbers = count(1)

    def start(config=None, brokers=None, data="data", wait=True, url=None, **options):
        url = url or f"http://127.0.0.1:{next(numbers)}"
        agent = Agent(read_config(config), data=tmp_path / data, brokers=brokers, url=url, **options)
        agent.start()
        if wait:
            running.callback(agent.stop)
            eventually(lambda: agent.complete)
        return agent

    with ExitStack() as running:
        yield start


@pytest.fixture
def admin(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        yield admin


@pytest.fixture
def start(start_agent, write_config, broker, topic):
    def start(kafka=(), wait=True, **settings):
        config = write_config(kafka={"topic": topic, "partitions": 3, **dict(kafka)}, **settings)
        return start_agent(config, broker.address, wait=wait)

    return start


@pytest.fixture
def produce(broker, topic):
    def produce(values, to=topic, spread=0, **options):
        """Without keys. With `spread`, over that many partitions in turn."""
        with KafkaProducer(bootstrap_servers=broker.address, linger_ms=20, **options) as producer:
            sent = [
                producer.send(to, value, partition=number % spread if spread else 0)
                for number, value in enumerate(values)
            ]
            for each in sent:
                each.get(30)

    return produce
