"""The thesis's comparison on every reference series, and how well its networks serve a project."""

from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import astuple

from riskwarden.forecasts.models import Model
from riskwarden.forecasts.reliability.fitted import FittedNetwork
from riskwarden.sources.failures.tables import read_failure_table
from riskwarden_trainers.tabulate import tabulate
from riskwarden_trainers.thesis.comparison import TITLES, PredictorComparison
from riskwarden_trainers.thesis.saving import save_networks
from tests.support.needs import DATA

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
LAGS, SEEDS = 4, range(5)


def compare(histories):
    comparisons = [PredictorComparison(intervals, LAGS, SEEDS) for intervals in histories]
    for task, title in TITLES.items():
        ratios, wins = defaultdict(list), Counter(comparison.winner(task) for comparison in comparisons)
        for comparison in comparisons:
            naive = comparison.errors[task][-1]
            for errors in comparison.errors[task]:
                complete = errors.answered == naive.answered
                ratios[errors.model].append(errors.rmse / naive.rmse if complete else np.inf)
        rows = [
            [model, f"{np.median(values):.2f}", str(wins[model]), str(np.isfinite(values).sum())]
            for model, values in ratios.items()
        ]
        print(*tabulate([[title, "Median RMSE / naive", "Wins", "Series answered"], *rows]), "", sep="\n")


def pinball(quantiles, outcomes):
    misses = outcomes[:, None] - quantiles
    return np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean()


def serve(histories):
    """Everything, the scatter too, is fitted on the first 70%. The rest is forecast one failure at a time."""
    figures = defaultdict(list)
    for intervals in histories:
        split = int(0.7 * len(intervals))
        steps, outcomes = range(split, len(intervals)), intervals[split:]
        exponential = np.outer([intervals[step - 10 : step].mean() for step in steps], -np.log1p(-LEVELS))
        with TemporaryDirectory() as folder:
            save_networks(
                PredictorComparison(intervals[:split], LAGS, SEEDS),
                Path(folder),
                "series",
                "a benchmark",
                split,
            )
            for path in sorted(Path(folder).glob("*_intervals_*.json")):
                network = FittedNetwork(Model(path))
                quantiles = np.array([astuple(network.next_failure(intervals[:step], 0)) for step in steps])
                inside = (quantiles[:, 0] <= outcomes) & (outcomes <= quantiles[:, -1])
                loss = pinball(quantiles, outcomes) / pinball(exponential, outcomes)
                figures[path.stem.removeprefix("series_")].append((inside.mean(), loss))
    rows = [["Served, mean over series", "Inside the 90% interval", "Pinball loss / exponential"]]
    for name, values in figures.items():
        coverage, loss = np.mean(values, axis=0)
        rows.append([name, f"{coverage:.0%}", f"{loss:.2f}"])
    print(*tabulate(rows), sep="\n")


def main():
    paths = sorted((DATA / "failures" / "intervals").glob("*.csv"))
    histories = [np.array(read_failure_table(path).intervals) for path in paths]
    print(f"{len(histories)} series\n")
    compare(histories)
    serve(histories)


if __name__ == "__main__":
    main()
