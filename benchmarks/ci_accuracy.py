"""Test health and its forecasts on real CI histories, run by run, and the trend on simulated ones."""

import gzip
from collections import Counter
from itertools import accumulate, pairwise
from random import Random
from statistics import median

import msgspec

from riskwarden.forecasts.reliability.run_trend import run_trends
from riskwarden.forecasts.scorer import Scorer
from riskwarden.forecasts.tests.backtest import backtest_runs, score_runs
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import TestRun
from tests.support.needs import DATA
from tests.support.reliability import ci_run

BRANCHES = ("main",)


def statuses(runs):
    """What the agent said after each run."""
    scorer, project = Scorer.from_config(Config()), Project(runs[0].project)
    for run in runs:
        project.apply(run)
        status = scorer.score([project], run.time, ("tests", "reliability"))[project.name]
        yield status.reliability["tests"], scorer.tests.health(project, run.time, most=10**6)


def count_intervals(runs, said, counts):
    clocks = {
        "test time": ("next_failure", accumulate(run.seconds for run in runs)),
        "runs": ("next_failure_runs", range(len(runs))),
        "days": ("next_failure_days", (run.time.timestamp() / 86400 for run in runs)),
    }
    totals = pairwise([0, *(source.failures for source, _ in said)])
    failures = [at for at, (before, after) in enumerate(totals) if after > before]
    for name, (field, readings) in clocks.items():
        clock = list(readings)
        for last, following in pairwise(failures):
            for at in range(last, following):
                if forecast := getattr(said[at][0], field):
                    held = forecast.p05 <= clock[following] - clock[at] <= forecast.p95
                    for when in ("after each run", "after each failure")[: 1 + (at == last)]:
                        counts[f"90% interval held: {name}, {when}"].append(held)


def count_names(runs, said, counts):
    for (_, health), run in zip(said, runs[1:], strict=False):
        for kind, tests in (("broken", health.broken), ("failing", health.failing)):
            for test in tests:
                if test.name in run.failed or run.passed_names is None or test.name in run.passed_names:
                    counts[f"{kind} tests that passed in the next run"].append(test.name not in run.failed)
        for test in health.flaky:
            counts["flaky tests that failed in the next run"].append(test.name in run.failed)


class Shares(dict):
    def __missing__(self, name):
        return self.setdefault(name, [])

    def print(self):
        for name, hits in self.items():
            print(f"  {name}: {sum(hits):,} of {len(hits):,}, {sum(hits) / len(hits):.1%}")


def real_histories():
    pooled = Shares()
    for path in sorted((DATA / "ci").glob("*.jsonl.gz")):
        runs = msgspec.json.Decoder(TestRun).decode_lines(gzip.decompress(path.read_bytes()))
        runs.sort(key=lambda run: (run.time, run.id))
        print(*score_runs(backtest_runs(runs, BRANCHES)))
        said, counts = list(statuses(runs)), Shares()
        count_intervals(runs, said, counts)
        count_names(runs, said, counts)
        counts.print()
        print("  trends:", dict(Counter(source.trend for source, _ in said)))
        for name, hits in counts.items():
            pooled[name] += hits
    print("Pooled")
    pooled.print()


def simulated_runs(rate, later_rate, seed, fix=1 / 3):
    """300 runs, whose rate of new failures changes at the 200th."""
    random, red = Random(seed), set()
    for number in range(300):
        red = {name for name in sorted(red) if random.random() > fix}
        if random.random() < (rate if number < 200 else later_rate):
            red.add(f"t{number}")
        yield ci_run(number, *red, time=3600 * number, seconds=Random(number).uniform(500, 700))


def simulated_trends(rate, later_rate, seed):
    project = Project("p")
    for run in simulated_runs(rate, later_rate, seed):
        project.apply(run)
        yield from run_trends([project.runs.history(BRANCHES).log.recent()])


def simulations():
    for rate, fix in ((0.01, 0.03), (0.03, 0.1), (0.3, 0.3), (0.02, 1)):
        histories = [list(simulated_runs(rate, rate, seed, fix)) for seed in range(20)]
        counts, ratios = Shares(), []
        for runs in histories:
            count_intervals(runs, list(statuses(runs)), counts)
            [scores] = score_runs(backtest_runs(runs, BRANCHES))
            if best := min(scores.as_last_time, scores.share_of_last_30):
                ratios.append(scores.brier / best)
        print(f"New failures in {rate:.0%} of runs, each lasting {1 / fix:.0f} on average")
        print(f"  Brier score over the better rule's: {median(ratios):.3f}, at worst {max(ratios):.3f}")
        counts.print()
    for rate, later in ((0.03, 0.03), (0.1, 0.1), (0.25, 0.25), (0.05, 0.15), (0.1, 0.3), (0.3, 0.1)):
        histories = [list(simulated_trends(rate, later, seed))[200:] for seed in range(100)]
        print(f"New failures in {rate:.0%} of runs, then {later:.0%}. In the next 100 runs:")
        for trend in ("worsening", "improving"):
            ever, runs = (
                sum(trend in each for each in histories),
                sum(each.count(trend) for each in histories),
            )
            print(f"  {trend} in {ever}% of histories, after {runs / 10000:.1%} of runs")


if __name__ == "__main__":
    real_histories()
    simulations()
