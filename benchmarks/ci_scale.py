"""What named tests and many shards cost: in a real agent with a restart, and in the core."""

import argparse
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks.streaming import cpu_seconds, peak_megabytes
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden.state.stand_ins import UNNAMED_SHARD
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import TestRun
from tests.support.agents import AgentProcess
from tests.support.processes import eventually


def name(number):
    return f"com.example.shop.checkout.Module{number // 50}ServiceTest.handles_the_case_number_{number}"


def named_runs(count, tests):
    """Every tenth run replaces a test by a new one, and every run skips a different few."""
    start, names = datetime.now(UTC) - timedelta(minutes=10 * count), [name(n) for n in range(tests + count)]
    for number in range(count):
        ran = names[number // 10 : number // 10 + tests]
        del ran[number % 97 :: 499]
        moment = start + timedelta(minutes=10 * number)
        yield TestRun(
            "p", moment, str(number), 600.0, (), len(ran), passed_names=ran, commit=f"{number:040x}"
        )


def in_an_agent(count, tests):
    with tempfile.TemporaryDirectory() as folder, AgentProcess(Path(folder)) as agent:
        peaks = {}
        for number, run in enumerate(named_runs(count, tests), 1):
            agent.http.post("/api/events", content=msgspec.json.encode(run)).raise_for_status()
            if number in (count // 2, count):
                eventually(lambda number=number: agent.project("p")["tests"]["runs"] == number, 600)
                peaks[number] = peak_megabytes(agent.process)
        before, cpu = agent.project("p")["test_health"], cpu_seconds(agent.process)
        agent.terminate()
        disk = sum(path.stat().st_size for path in Path(folder, "data").iterdir())
        agent.start()
        assert agent.project("p")["test_health"] == before
        growth = (peaks[count] - peaks[count // 2]) * 1000 / (count - count // 2)
        print(f"{count:,} green runs of {tests:,} tests: {cpu / count * 1000:.1f} ms of CPU each")
        print(f"  peak memory {peaks[count]:.0f} MB, and {growth:.2f} kB more for each of the later runs")
        print(f"  data folder {disk / 1e6:.1f} MB, or {disk / count / 1000:.2f} kB a run")
        print(f"  restart: {peak_megabytes(agent.process):.0f} MB, {cpu_seconds(agent.process):.1f} s of CPU")


def one_more_shard(shards):
    """The median CPU time to fold and score one, in the third run. Four shards have a failure."""
    scorer, project, now, times = Scorer.from_config(Config()), Project("p"), datetime.now(UTC), []
    for run in range(3):
        for shard in range(shards):
            names = tuple(name(10 * shard + number) for number in range(10))
            failed = names[:1] if shard % 100 == 0 and shard < 400 else ()
            part = TestRun("p", now, str(run), 1.0, failed, passed_names=names[len(failed) :])
            part.shard = f"{UNNAMED_SHARD}{shard}"
            started = time.process_time()
            project.apply(part)
            if run == 2:
                scorer.score([project], now)
            times.append(time.process_time() - started)
    return statistics.median(times[-50:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--tests", type=int, default=5_000)
    options = parser.parse_args()
    for count in (400, 4_000):
        print(f"One more unnamed shard in a run of {count:,}: {one_more_shard(count) * 1000:.2f} ms")
    in_an_agent(options.runs, options.tests)
