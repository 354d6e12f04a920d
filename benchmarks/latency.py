"""Time from producing an event to the end of the first scrape that shows it, under a steady load."""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
from bisect import bisect_right
from pathlib import Path

from benchmarks.streaming import (
    add_against,
    agent_on,
    cpu_seconds,
    peak_megabytes,
    produce,
    producer,
    wait_for,
)
from tests.support.kafka import Broker
from tests.support.processes import BIN
from tests.support.traffic import Traffic

SCRAPE_PAUSE = 0.25
WARM_UP = 5
# Every event of the projects whose number ends in 7 is followed.
_LATEST = re.compile(rb'\nriskwarden_last_event_timestamp_seconds\{project="([^"]*7)",[^}]*\} (\S+)')


def send_steadily(broker, topic, traffic, rate, seconds, results):
    sender, followed, sent = producer(broker, linger_ms=20), [], 0
    start = time.time()
    while (elapsed := time.time() - start) < seconds:
        for _ in range(int(elapsed * rate) - sent):
            # Taken before the event is dated, so that the event's own time is never earlier.
            moment = time.time()
            project, line = traffic.event()
            sender.produce(topic, line, project)
            sent += 1
            if project.endswith("7") and elapsed > WARM_UP:
                followed.append((project, moment))
        sender.poll(0)
        time.sleep(0.01)
    sender.flush()
    results.put((sent / (time.time() - start), followed))


def scrape_for(agent, seconds):
    """For each followed project, its latest event's time at each scrape, and when that scrape ended."""
    seen, deadline = {}, time.time() + seconds
    while time.time() < deadline:
        page = agent.http.get("/metrics", headers={"Accept-Encoding": "identity"}).content
        ended, latest = time.time(), {}
        for project, moment in _LATEST.findall(page):
            latest[project] = max(latest.get(project, 0), float(moment))
        for project, moment in latest.items():
            seen.setdefault(project.decode(), []).append((moment, ended))
        time.sleep(SCRAPE_PAUSE)
    return seen


def measure(broker, folder, topic, programs, options):
    traffic, context = Traffic(1, options.projects), multiprocessing.get_context("fork")
    produce(broker, topic, traffic.history(options.history * options.projects))
    agent = agent_on(broker, folder, topic, topic, programs=programs).start(wait=False)
    try:
        wait_for(agent)
        results, before = context.Queue(), cpu_seconds(agent.process)
        arguments = (broker, topic, traffic, options.rate, options.seconds, results)
        context.Process(target=send_steadily, args=arguments, daemon=True).start()
        seen = scrape_for(agent, options.seconds)
        cores = (cpu_seconds(agent.process) - before) / options.seconds
        for project, scrapes in scrape_for(agent, options.drain).items():
            seen[project] += scrapes
        rate, followed = results.get(timeout=60)
        megabytes = peak_megabytes(agent.process)
    finally:
        agent.kill()
    delays = []
    for project, moment in followed:
        # The metric is rounded to milliseconds.
        index = bisect_right(seen[project], (moment - 0.001,))
        delays.append(seen[project][index][1] - moment if index < len(seen[project]) else float("inf"))
    delays.sort()
    p50, p99 = statistics.median(delays), delays[int(0.99 * len(delays))]
    print(f"{programs}: {rate:,.0f} events a second took {cores:.2f} cores and {megabytes:,.0f} MB")
    print(f"  event to metric, of {len(delays):,}: median {p50:.2f} s, p99 {p99:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--projects", type=int, default=1000)
    parser.add_argument("--history", type=int, default=100, help="Events that each project starts with.")
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument(
        "--drain", type=int, default=10, help="Seconds to go on scraping after the last event."
    )
    add_against(parser)
    options = parser.parse_args()
    print(f"{options.projects:,} projects, with {SCRAPE_PAUSE} s between scrapes, which is included")
    with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
        for number, programs in enumerate([BIN, *options.against]):
            measure(broker, Path(scratch), f"live-{number}", programs, options)


if __name__ == "__main__":
    main()
