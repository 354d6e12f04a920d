"""CPU time to work off a backlog on a real broker: the agent and Quix Streams, in turn.

Each is a whole process, from its start until all is committed and every project is scored.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import riskwarden
import riskwarden_schemas
from benchmarks.streaming import agent_on, cpu_seconds, own_metric, produce, wait_for
from riskwarden.log.kafka.chunks import pack
from tests.support.kafka import Broker
from tests.support.traffic import Traffic

# Records in a producer's batch, events in a record, and headers. The last two are as the agent writes them.
_ACCEPTED = next(pack([b"{}"], accepted=True))[1]
SHAPES = {"plain": (500, 1, None), "hooks": (2, 1, _ACCEPTED), "imports": (500, 100, _ACCEPTED)}


def records(events, projects, per_record):
    waiting = {}
    for project, line in Traffic(1, projects).history(events):
        waiting.setdefault(project, []).append(line)
        if len(waiting[project]) == per_record:
            yield project, b"\n".join(waiting.pop(project))
    for project, lines in waiting.items():
        yield project, b"\n".join(lines)


def agent_seconds(broker, folder, topic, group, events):
    agent = agent_on(broker, folder, topic, group).start(wait=False)
    try:
        wait_for(agent)
        seconds = cpu_seconds(agent.process)
        assert own_metric(agent, "events_total") == events
        return seconds
    finally:
        agent.kill()


def quix_seconds(*arguments):
    job = Path(__file__).parent / "streaming" / "quix_job.py"
    process = subprocess.Popen([sys.executable, "-W", "ignore", job, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, "the Quix job failed"
    return usage.ru_utime + usage.ru_stime


def race(broker, folder, shape, options):
    events, (batch, per_record, headers) = options.events, SHAPES[shape]
    produce(broker, shape, records(events, options.projects, per_record), batch, headers)
    runs = [
        (
            agent_seconds(broker, folder, shape, f"agent-{shape}-{run}", events),
            quix_seconds(broker.address, shape, f"quix-{shape}-{run}", events, folder),
        )
        for run in range(options.runs)
    ]
    agent, quix = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{shape}: events a CPU second: {events / agent:,.0f}, Quix {events / quix:,.0f}: {quix / agent:.2f}x"
        f" (by run: {', '.join(f'{theirs / ours:.2f}' for ours, theirs in runs)})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--projects", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    options = parser.parse_args()
    print(f"{options.events:,} events, {options.projects:,} projects; medians of {options.runs}")
    for package in (riskwarden, riskwarden_schemas):  # As pip has done for Quix, and does for a release.
        compileall.compile_dir(package.__path__[0], quiet=1)
    with Broker() as broker, tempfile.TemporaryDirectory() as scratch:
        for shape in options.shape or SHAPES:
            race(broker, Path(scratch), shape, options)


if __name__ == "__main__":
    main()
