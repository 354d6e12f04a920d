"""CPU time for events that come over HTTP: the agent writes them to Kafka, reads them back and scores."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.streaming import add_against, agent_on, cpu_seconds, own_metric, produce
from tests.support.kafka import Broker
from tests.support.processes import BIN
from tests.support.traffic import history_lines

# Requests, and events in each.
SHAPES = {"one event a request": (3000, 1), "1,000 events a request": (100, 1000)}
PROJECTS = 100
SENDERS = 8


def events_a_second(agent, requests, size):
    lines = history_lines(requests * size, PROJECTS)
    bodies = (b"\n".join(lines[start : start + size]) for start in range(0, len(lines), size))
    before = cpu_seconds(agent.process)
    with ThreadPoolExecutor(SENDERS) as senders:
        for response in senders.map(lambda body: agent.http.post("/api/events", content=body), bodies):
            response.raise_for_status()
    while own_metric(agent, "events_total") < len(lines) or own_metric(agent, "projects_unscored"):
        time.sleep(0.5)
    return len(lines) / (cpu_seconds(agent.process) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_against(parser)
    versions = [BIN, *parser.parse_args().against]
    with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
        for name, (requests, size) in SHAPES.items():
            for number, programs in enumerate(versions):
                topic = f"intake-{size}-{number}"
                produce(broker, topic, [])
                with agent_on(broker, Path(scratch), topic, topic, programs=programs) as agent:
                    rate = events_a_second(agent, requests, size)
                print(f"{name:<24}{rate:>8,.0f} events a CPU second  {programs}", flush=True)


if __name__ == "__main__":
    main()
