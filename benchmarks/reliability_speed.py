"""Processor time for one more failure and a new forecast, beside surpyval's Goel-Okumoto refit."""

import warnings
from datetime import UTC, datetime, timedelta
from statistics import median
from time import process_time

import numpy as np

from benchmarks.reliability import FAILURES
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability import ReliabilityForecaster
from riskwarden.sources.failures.tables import read_failure_table
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Failure, Issue, TestRun

START = datetime(2026, 1, 1, tzinfo=UTC)
UPDATES = 50
PROJECTS = 1000


def refit(times):
    """Whether the peer gave an answer."""
    from surpyval.recurrent import GoelOkumoto

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return bool(np.isfinite(GoelOkumoto.fit(times).params).all())
        except ValueError:
            return False


def seconds(function, *arguments):
    began = process_time()
    function(*arguments)
    return process_time() - began


def one_project(intervals):
    """Median seconds for each of the last failures, through the agent's own state and forecaster."""
    forecaster, project = ReliabilityForecaster(Config(), Models()), Project("p")

    def update(*events):
        for event in events:
            project.apply(event)
        assert forecaster.score([project], START)[0][1]["failures"].next_failure

    events = [Failure("p", START + timedelta(seconds=n), str(n), each) for n, each in enumerate(intervals)]
    update(*events[:-UPDATES])
    return median(seconds(update, event) for event in events[-UPDATES:])


def portfolio():
    """Every project gets a run, a bug and a failure in each round, so all three sources are forecast anew."""
    random = np.random.default_rng(0)
    forecaster = ReliabilityForecaster(Config(), Models())
    projects = [Project(str(number)) for number in range(PROJECTS)]
    rounds = []
    for step in range(40):
        now = START + timedelta(hours=step)
        for project in projects:
            failed = ("a",) if random.random() < 0.3 else ()
            project.apply(TestRun(project.name, now, str(step), 60.0, failed, 100))
            project.apply(Issue(project.name, now, str(step), "todo", "bug"))
            project.apply(Failure(project.name, now, str(step), random.exponential(100)))
        rounds.append(seconds(forecaster.score, projects, now))
    unchanged = median(seconds(forecaster.score, projects, now) for _ in range(5))
    print(
        f"\n{PROJECTS:,} projects, three sources changed: {median(rounds[-10:]) / PROJECTS * 1e6:.0f} us each"
    )
    print(f"{PROJECTS:,} projects, nothing changed: {unchanged / PROJECTS * 1e6:.1f} us each")


def main():
    random = np.random.default_rng(0)
    series = {"Musa's system 1": read_failure_table(FAILURES / "intervals" / "sys1.csv").intervals}
    for size in (100, 1000, 10_000, 100_000):
        series[f"{size:,} simulated"] = random.exponential(100 * np.exp(np.linspace(0, 2, size))).tolist()
    print(f"{'failures':20}{'riskwarden':>14}{'surpyval':>14}{'ratio':>10}")
    for name, intervals in series.items():
        ours, times = one_project(intervals), np.cumsum(intervals)
        peer = median(seconds(refit, times) for _ in range(9 if len(times) <= 1000 else 1))
        print(f"{name:20}{ours * 1e6:11.0f} us{peer * 1e6:11,.0f} us{peer / ours:10,.0f}")
    portfolio()


if __name__ == "__main__":
    main()
