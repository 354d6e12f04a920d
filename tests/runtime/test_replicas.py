"""Replicas in this process, on a real broker, which reach each other through their applications."""

import asyncio
import socket
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

from riskwarden.errors import UnavailableError
from riskwarden.web.app import create_app
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.traffic import GRAVE, events_of, grave_risk

pytestmark = pytest.mark.integration
PROJECTS = [f"p{number}" for number in range(12)]


class Pair:
    """`routes` says which of the two answers at each one's URL."""

    def __init__(self, agents, urls, routes, loop):
        self.agents, self._loop = agents, loop
        self._apps = [create_app(agent, on_loopback=True) for agent in agents]
        mounts = {url: httpx.ASGITransport(self._apps[to]) for url, to in zip(urls, routes, strict=True)}
        for app in self._apps:
            app.state.replicas = httpx.AsyncClient(mounts=mounts)
        self._lifespans = [app.router.lifespan_context(app) for app in self._apps]

    def __enter__(self):
        for lifespan in self._lifespans:
            self._run(lifespan.__aenter__())
        return self

    def __exit__(self, *_):
        for lifespan in self._lifespans:
            self._run(lifespan.__aexit__(None, None, None))

    def get(self, index, path, **query):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(self._apps[index]))
        return self._run(client.get(f"http://localhost{path}", params=query))

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)


@pytest.fixture
def start_pair(start_agent, write_config, broker, topic, monkeypatch):
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def start(urls=("http://127.0.0.1:1", "http://127.0.0.1:2"), routes=(0, 1), **settings):
        config, agents = write_config(kafka={"topic": topic, "partitions": 4}, **settings), []
        for host, url in zip("ab", urls, strict=True):
            monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
            agents.append(start_agent(config, broker.address, url=url))
        agents[0].submit(events_of([grave_risk(name, "grave-1") for name in PROJECTS]))
        eventually(lambda: all(agent.complete and len(agent.roster.own) == 2 for agent in agents))
        eventually(lambda: sum(len(agent.statuses()) for agent in agents) == len(PROJECTS))
        return running.enter_context(Pair(agents, urls, routes, loop))

    with ExitStack() as running:
        yield start
    loop.call_soon_threadsafe(loop.stop)


def cut_off(agent, monkeypatch):
    def poll(timeout):
        agent._log._disconnect()
        raise UnavailableError("Kafka cannot be reached")

    monkeypatch.setattr(agent._log, "poll", poll)


@pytest.mark.parametrize("other", ["http://127.0.0.1:1", "http://localhost:1"], ids=["same", "alias"])
def test_an_address_that_leads_back_to_the_asker_never_passes_a_part_for_the_whole(start_pair, other):
    pair = start_pair(urls=("http://127.0.0.1:1", other), routes=(0, 0))
    for path in ("/api/status", "/api/audit", "/api/digest", "/"):
        answer = pair.get(0, path)
        assert (answer.status_code, "http.advertise" in answer.text) == (503, True), path
    for name in PROJECTS:
        expected = 200 if name in pair.agents[0].statuses() else 503
        for path in ("/api/status", "/api/audit"):
            assert pair.get(0, path, project=name).status_code == expected


def test_a_replica_that_is_cut_off_stops_serving_and_sending_what_another_took_over(start_pair, monkeypatch):
    with Receiver(answer=503) as hook:
        pair = start_pair(plans=[GRAVE | {"webhook": hook.url}])
        lost, other = pair.agents
        assert len(pair.get(0, "/api/status").json()["projects"]) == len(PROJECTS)
        assert 'project="p' in pair.get(0, "/metrics").text
        eventually(lambda: lost._engine._dispatcher._webhooks._queues)
        with monkeypatch.context() as patch:
            cut_off(lost, patch)
            eventually(lambda: len(other.statuses()) == len(PROJECTS))
            eventually(lambda: 'project="p' not in pair.get(0, "/metrics").text)
            eventually(lambda: not lost._engine._dispatcher._webhooks._queues)
            assert "Kafka cannot be reached" in pair.get(0, "/api/status").text
        eventually(lambda: lost.complete and 'project="p' in pair.get(0, "/metrics").text)

        # When the broker is lost to all, nobody takes over, and alerts must not resolve only to fire again.
        eventually(lambda: len(other.roster.own) == 2)
        for agent in pair.agents:
            monkeypatch.setattr(agent._log, "poll", lambda _: (_ for _ in ()).throw(UnavailableError("down")))
        eventually(lambda: not lost.ready and not other.ready)
        time.sleep(1.2)
        assert lost.statuses() and other.statuses()


def test_one_replica_sends_each_digest_and_it_covers_all_projects(start_pair, monkeypatch):
    with Receiver() as hook:
        pair = start_pair(digest={"webhook": hook.url, "every": "2s"})
        assert [agent.runs("any job") for agent in pair.agents].count(True) == 1
        eventually(lambda: len(hook.requests) >= 2)
        keys = [each.key for each in hook.requests]
        assert len(set(keys)) == len(keys)
        digest = hook.requests[0].json
        named = [each["project"] for each in digest["projects"]] + sum(digest["quiet"].values(), [])  # noqa: RUF017
        assert sorted(named) == sorted(PROJECTS)
