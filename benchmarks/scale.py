"""Memory, loading, scrapes and take-over with many projects, and with one very large project."""

import argparse
import statistics
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.streaming import (
    add_against,
    agent_on,
    cpu_seconds,
    own_metric,
    peak_megabytes,
    produce,
    wait_for,
)
from tests.support.kafka import Broker
from tests.support.processes import BIN
from tests.support.traffic import Traffic, line


def timed(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def close_issue(agent, number):
    done = agent.project("project-0")["issues"]["done"]
    event = line("issue", "project-0", id=f"issue-{number}", state="done")
    agent.http.post("/api/events", content=event).raise_for_status()
    while agent.project("project-0")["issues"]["done"] == done:
        time.sleep(0.05)


def scrapes_beside_events(agent):
    """The first scrape, the later ones, and the times from a write to its status while they run."""

    def scrape():
        scrapes.append(timed(lambda: agent.http.get("/metrics").raise_for_status()))

    def keep_scraping():
        while not stopping.wait(0.2):
            scrape()

    scrapes, stopping = [], threading.Event()
    scrape()
    (scraper := threading.Thread(target=keep_scraping)).start()
    writes = [timed(lambda number=number: close_issue(agent, number)) for number in range(8)]
    stopping.set()
    scraper.join()
    return {
        "first scrape, s": scrapes[0],
        "later scrapes, median s": statistics.median(scrapes[1:]),
        "write to status while scraped, longest s": max(writes),
    }


def measure(broker, folder, topic, programs, projects, idle):
    first, second = (agent_on(broker, folder, topic, topic, name, programs) for name in ("first", "second"))
    try:
        wait_for(first.start(wait=False))
        figures = {"first load, CPU s": cpu_seconds(first.process)}
        figures |= scrapes_beside_events(first)
        before = cpu_seconds(first.process)
        time.sleep(idle)
        figures["cores while no events come"] = (cpu_seconds(first.process) - before) / idle
        figures["peak memory, MB"] = peak_megabytes(first.process)
    finally:
        first.kill()
    # The first is killed, and one under another name must wait out its session and then load everything.
    try:
        figures["take-over after kill -9, s"] = timed(lambda: wait_for(second.start(wait=False)))
        figures["take-over, CPU s"] = cpu_seconds(second.process)
        assert own_metric(second, "projects") == projects
        assert own_metric(second, "events_total") == 0, "it read events again"
        figures["peak memory after take-over, MB"] = peak_megabytes(second.process)
    finally:
        second.kill()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        default=["1000x100", "1000x1000", "10000x100", "1x200000"],
        metavar="PROJECTSxEVENTS",
    )
    parser.add_argument("--idle", type=int, default=5, help="Seconds to watch the agent at rest.")
    add_against(parser)
    options = parser.parse_args()
    with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
        for case in options.cases:
            projects, events = map(int, case.split("x"))
            results = []
            for number, programs in enumerate([BIN, *options.against]):
                topic = f"scale-{case}-{number}"
                produce(broker, topic, Traffic(1, projects).history(projects * events, days=100))
                results.append(measure(broker, Path(scratch), topic, programs, projects, options.idle))
            print(f"{projects:,} projects of {events:,} events: this version, then any other")
            for name in results[0]:
                print(f"{name:>42}", *(f"{figures[name]:>10.2f}" for figures in results), flush=True)


if __name__ == "__main__":
    main()
