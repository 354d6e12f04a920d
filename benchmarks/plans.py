"""What plans cost: a review, a dry run over ten years, and the delay from an event to its webhook."""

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
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.statuses import FULL, NOW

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
    started = time.process_time()
    status = replay(events, config, Scorer.from_config(config), max(event.time for event in events))
    spent = time.process_time() - started
    print(f"dry run, {len(events):,} events, {len(status.transitions):,} transitions: {spent:.1f} s")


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
    delivery(days_ago=0)
    delivery(days_ago=30)
