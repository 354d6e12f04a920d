"""What plans cost: a review, dry runs, and the delay from an event to its webhook."""

import json
import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from riskwarden.forecasts.scorer import Scorer
from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.replay import replay
from riskwarden.sources.files import read_files
from riskwarden.sources.options import ReadOptions
from tests.plans.test_agent import assessment
from tests.support.agents import AgentProcess
from tests.support.needs import DATA
from tests.support.plans import configured
from tests.support.processes import BIN, eventually
from tests.support.receivers import Receiver
from tests.support.released import format_1_programs
from tests.support.statuses import FULL, NOW
from tests.support.traffic import history_lines

CUT_SCOPE = "name: cut-scope, when: {signal: schedule_probability, below: %s}, clear: {above: 0.6}, for: 12h"
FREEZE = "name: freeze, when: {signal: risk_level, risk: R1, at_least: IV}"


def review():
    evaluator = PlanEvaluator(configured(CUT_SCOPE % 0.1, FREEZE))
    calm = replace(FULL, risks=[replace(FULL.risks[0], risk=f"R{n}", level="II") for n in range(1, 12)])
    statuses = {str(number): calm for number in range(1000)}
    evaluator.review(statuses, NOW)
    started = time.process_time()
    for second in range(100):
        assert not evaluator.review(statuses, NOW + timedelta(seconds=second))
    print(
        f"review, 2 plans, 11 risks, nothing crosses: {(time.process_time() - started) * 10:.1f} us a project"
    )


def dry_run():
    config = configured(CUT_SCOPE % 0.5, FREEZE)
    events = read_files([DATA / "tracker" / "appcelerator.jsonl.gz"], ReadOptions(config, datetime.now(UTC)))
    started = time.perf_counter()
    status = replay(events, config, Scorer.from_config(config), max(event.time for event in events))
    spent = time.perf_counter() - started
    print(f"dry run, {len(events):,} events, {len(status.transitions):,} transitions: {spent:.1f} s")


def dry_run_of_many_projects():
    """The whole command, beside that of the last release."""
    with tempfile.TemporaryDirectory() as name:
        folder, spent = Path(name), []
        (folder / "events.jsonl").write_bytes(b"\n".join(history_lines(300_000, 1000, seed=3, days=100)))
        (folder / "plans.yaml").write_text(
            "plans: [{name: cut, when: {signal: schedule_probability, below: 0.5}}]"
        )
        for label, programs in (("released", format_1_programs(folder)), ("now", BIN)):
            before = os.times()
            command = [programs / "riskwarden", "replay", "events.jsonl", "--config", "plans.yaml", "--json"]
            answer = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
            *_, user, system, wall = (after - start for after, start in zip(os.times(), before, strict=True))
            spent.append((wall, user + system))
            count = len(json.loads(answer)["transitions"])
            print(
                f"1,000 projects, {label}: {wall:.1f} s, {user + system:.1f} s of CPU, {count:,} transitions"
            )
    (old_wall, old_cpu), (wall, cpu) = spent
    print(f"that is {wall / old_wall:.2f} of the released time, and {cpu / old_cpu:.2f} of its CPU")


def delivery(days_ago):
    with tempfile.TemporaryDirectory() as name, Receiver() as hook:
        config = Path(name) / "riskwarden.yaml"
        config.write_text(f"plans: [{{{FREEZE}, webhook: '{hook.url}'}}]")
        firsts, retries = [], []
        with AgentProcess(Path(name), "--config", config) as agent:
            for number in range(8):
                hook.answers.append(503)
                sent = time.monotonic()
                agent.send(assessment("5", "E", str(number), days_ago))
                eventually(lambda number=number: len(hook.accepted()) > number)
                first, retry = hook.requests[-2:]
                firsts.append(first.time - sent)
                retries.append(retry.time - first.time)
    print(
        f"event {days_ago} days old to webhook: median {median(firsts):.2f} s, worst {max(firsts):.2f} s;"
        f" first retry: worst {max(retries):.2f} s"
    )


if __name__ == "__main__":
    review()
    dry_run()
    dry_run_of_many_projects()
    delivery(days_ago=0)
    delivery(days_ago=30)
