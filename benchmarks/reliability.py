"""Accuracy of the failure forecasts on public series, beside the classic growth models.

The peers' forecasts are those recorded with the data: 11 NHPP models, chosen by AIC.
"""

import argparse
import csv
import gzip
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import mean, median

import msgspec
import numpy as np

from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability import ReliabilityForecaster
from riskwarden.forecasts.reliability.predictor import FailurePredictor
from riskwarden.forecasts.reliability.series import (
    backtest,
    forecast_series,
    kolmogorov_distance,
    observe_series,
    score_steps,
)
from riskwarden.forecasts.reliability.source_forecast import Goals
from riskwarden.sources.failures.tables import read_failure_table
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Event, Issue
from tests.support.needs import DATA

FAILURES = DATA / "failures"
FRACTIONS = (0.5, 0.7)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def next_failure(predictor, series):
    peer_u = defaultdict(dict)
    for row in rows_of(FAILURES / "nhpp-next.csv"):
        peer_u[row["dataset"]][int(row["k"])] = float(row["u"])
    print("Next failure, from k = max(10, 0.3 n) on. `same k` is on the peer's steps alone.")
    titles = ("inside 90%", "peer", "u-plot", "same k", "peer", "pinball")
    print(f"{'':10}" + "".join(f"{title:>12}" for title in titles))
    table, unanswered = [], 0
    for name, intervals in series.items():
        steps = backtest(predictor, intervals)
        unanswered += sum(step.next_failure is None for step in steps)
        scores = score_steps([step for step in steps if step.k >= min(peer_u[name])], intervals)
        peer = list(peer_u[name].values())
        table.append(
            (
                scores.coverage,
                mean(0.05 <= u <= 0.95 for u in peer),
                scores.kolmogorov,
                kolmogorov_distance([step.u for step in steps if step.k in peer_u[name]]),
                kolmogorov_distance(peer),
                scores.pinball_ratio,
            )
        )
        print(f"{name:10}" + "".join(f"{value:12.3f}" for value in table[-1]))
    means = [mean(column) for column in zip(*table, strict=True)]
    print(f"{'mean':10}" + "".join(f"{value:12.3f}" for value in means))
    print(f"u-plot distance over the peer's: {means[2] / means[4]:.3f} (same k: {means[3] / means[4]:.3f})")
    print(f"steps without an answer: {unanswered}\n")


def final_count(predictor, observation, end, total):
    """The relative error of the median final count, and whether the 90% interval held the outcome."""
    band = forecast_series(predictor, observation, Goals(horizon=end - observation.clock)).further_failures
    further = total - observation.failures
    return abs(band.p50 - further) / total, band.p05 <= further <= band.p95


def report_errors(label, errors, held=()):
    inside = f", inside the 90% interval {mean(held):.0%} of {len(held)}" if held else ""
    print(f"  {label:42}mean {mean(errors):.1%}, median {median(errors):.1%}{inside}")


def final_counts(predictor, series):
    print("Error of the final count, from the first 50% and 70% of the failures")
    results = [
        final_count(predictor, observe_series(each[: int(share * len(each))]), sum(each), len(each))
        for each in series.values()
        for share in FRACTIONS
    ]
    report_errors("riskwarden", *zip(*results, strict=True))
    by_model = defaultdict(list)
    for row in rows_of(FAILURES / "rsrat-endpoint.csv"):
        error = abs(float(row["predicted"]) / float(row["actual"]) - 1)
        by_model[row["model"]].append(error)
        if row["chosen"] == "1":
            by_model["chosen"].append(error)
    report_errors("Rsrat, chosen by AIC", by_model.pop("chosen"))
    best = min(by_model, key=lambda model: median(by_model[model]))
    report_errors(f"Rsrat's best model in hindsight ({best})", by_model[best])


def count_series(predictor):
    print("\nCounts per period: error of the final count, from the first 50% and 70% of the periods")
    results, naive = [], []
    for path in sorted((FAILURES / "counts").glob("*.csv")):
        table = read_failure_table(path)
        lengths, counts = zip(
            *((float(row["duration"]), int(row["failures"])) for row in rows_of(path)), strict=True
        )
        for share in FRACTIONS:
            periods = int(share * len(counts))
            seen, clock = table.intervals[: sum(counts[:periods])], sum(lengths[:periods])
            observation = observe_series(seen, clock - sum(seen))
            results.append(final_count(predictor, observation, sum(lengths), sum(counts)))
            naive.append(abs(len(seen) * sum(lengths) / clock / sum(counts) - 1))
        print(f"  {path.stem:42}{results[-2][0]:.1%} and {results[-1][0]:.1%}")
    report_errors("riskwarden", *zip(*results, strict=True))
    report_errors("the mean rate so far, continued", naive)


def first_failures(predictor, series):
    held = []
    for intervals in series.values():
        for k in range(3, 10):
            if wait := forecast_series(predictor, observe_series(intervals[:k]), Goals()).next_failure:
                held.append(wait.p05 <= intervals[k] <= wait.p95)
    print(f"From 3 to 9 failures: {mean(held):.1%} of {len(held)} outcomes inside the 90% interval\n")


def steady_process(predictor):
    print("\nA process that never improves, after 100 failures: median forecast over the true mean")
    histories = np.random.default_rng(0).exponential(1, (100, 100)).tolist()
    for growth in (True, False):
        shares = []
        for horizon in (10, 100, 500):
            goals = Goals(horizon=horizon, growth=growth)
            bands = [
                forecast_series(predictor, observe_series(each), goals).further_failures for each in histories
            ]
            shares.append(f"{median(band.p50 for band in bands) / horizon:.2f} over {horizon} more")
        print(f"  growth {'on ' if growth else 'off'}: {', '.join(shares)}")


def tracker(models):
    """Reports are folded as they came, drops too, and each forecast is held against those that lasted."""
    events = gzip.decompress((DATA / "tracker" / "appcelerator.jsonl.gz").read_bytes())
    issues = sorted(msgspec.json.Decoder(Event).decode_lines(events), key=lambda event: event.time)
    issues = [each for each in issues if isinstance(each, Issue)]
    final = {(issue.project, issue.id): issue for issue in issues}
    first = {(issue.project, issue.id): issue.created or issue.time for issue in reversed(issues)}
    lasting = defaultdict(list)
    for key, issue in final.items():
        if issue.kind == "bug" and issue.state != "dropped":
            lasting[issue.project].append(first[key])
    forecaster, portfolio = ReliabilityForecaster(Config(), models), Portfolio()
    now, rows = issues[0].time, []
    for issue in issues:
        while issue.time > now:
            projects = list(portfolio.projects.values())
            for project, (_, sources) in zip(projects, forecaster.score(projects, now), strict=True):
                later = [(time - now).total_seconds() for time in lasting[project.name] if time > now]
                status = sources.get("bugs")
                if later and status and status.further_failures:
                    band, wait = status.further_failures, status.next_failure
                    actual = sum(each <= status.horizon_seconds for each in later)
                    rows.append(
                        (band.p05 <= actual <= band.p95, wait.p05 <= min(later) <= wait.p95, band.p50, actual)
                    )
            now += timedelta(days=15, hours=7)
        portfolio.apply([issue])
    counts_held, waits_held, medians, actuals = zip(*rows, strict=True)
    print(f"\nAppcelerator's bug reports: {len(rows):,} forecasts, a fortnight apart in each project")
    print(f"  next report inside the 90% interval: {mean(waits_held):.1%}")
    print(f"  reports in 14 days inside the 90% interval: {mean(counts_held):.1%}")
    print(f"  median forecasts over the reports that came and lasted: {sum(medians) / sum(actuals):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder of models to use instead of the shipped ones")
    models = Models(parser.parse_args().models)
    predictor = FailurePredictor(models)
    paths = sorted((FAILURES / "intervals").glob("*.csv"))
    series = {path.stem: read_failure_table(path).intervals for path in paths}
    next_failure(predictor, series)
    first_failures(predictor, series)
    final_counts(predictor, series)
    count_series(predictor)
    steady_process(predictor)
    tracker(models)


if __name__ == "__main__":
    main()
