"""From a history of failures to the networks, their comparison and its plot."""

import re
from pathlib import Path

import numpy as np
from msgspec import Struct

from riskwarden.errors import InputError, RiskwardenError, TooLargeError
from riskwarden.forecasts.reliability.fitted import Floats
from riskwarden.formatting import UNKNOWN, number
from riskwarden.sources.failures.tables import FailureTable, Kind
from riskwarden_trainers.tabulate import tabulate
from riskwarden_trainers.thesis.comparison import TITLES, TRAINING_PERCENT, Errors, PredictorComparison, Task
from riskwarden_trainers.thesis.plot import plot_comparison
from riskwarden_trainers.thesis.saving import save_networks

LEAST_FAILURES = 15
MOST_FAILURES = 5000
GRADIENT_TOLERANCE = 1e-5


class ThesisReport(Struct, kw_only=True):
    failures: int
    kind: Kind
    training: int
    test: int
    lags: int
    seeds: list[int]
    gradient_error: float
    comparison: dict[Task, list[Errors]]
    winners: dict[Task, str]
    models: list[str]
    plot: str

    def describe(self) -> str:
        lines = [
            f"{self.failures} failures, read as {self.kind}: fitted on the first {self.training} intervals, "
            f"tested on the last {self.test}.",
            f"Networks' errors are means over {len(self.seeds)} seeds.",
            f"Gradient check: back-propagation is within {self.gradient_error:.0e} of central differences.",
        ]
        if self.kind == "counts":
            lines.append("Times within a period are drawn by chance, so short-term errors say little.")
        for task, rows in self.comparison.items():
            header = [TITLES[task], "Relative error", "RMSE", "(seeds)", "MAE", "Mean error", "Answered"]
            lines += ["", *tabulate([header, *map(self._row, rows)]), f"Lowest RMSE: {self.winners[task]}"]
        servable = ", ".join(
            name for name in self.models if re.search(r"_intervals_(lags|lags_deep|elman)$", name)
        )
        return "\n".join(
            [
                *lines,
                "",
                "Any forecast of cumulative time has a small relative error: compare it with the naive one.",
                f"Wrote {len(self.models)} networks and {self.plot}.",
                f"The agent can serve a project from {servable}.",
            ]
        )

    def _row(self, errors: Errors) -> list[str]:
        seeds = errors.rmse_by_seed
        return [
            errors.model,
            UNKNOWN if errors.average_relative_error is None else f"{errors.average_relative_error:.2f}%",
            number(errors.rmse),
            f"{number(min(seeds))}-{number(max(seeds))}" if len(seeds) > 1 else "",
            number(errors.mae),
            number(errors.mean_error),
            f"{errors.answered}/{self.test}",
        ]


def train_on_failures(
    table: FailureTable, source: Path, out: Path, *, lags: int, seeds: range
) -> ThesisReport:
    intervals = np.array(table.intervals, dtype=np.float64)
    _check(intervals, source, lags)
    comparison = PredictorComparison(intervals, lags, seeds)
    gradient_error = max(network.predictor.lesson.gradient_error(seeds[0]) for network in comparison.networks)
    if not gradient_error < GRADIENT_TOLERANCE:
        raise RiskwardenError(f"the gradient check failed by {gradient_error:.1e}, so nothing was written")
    prefix = re.sub(r"\W+", "_", source.stem)
    models = save_networks(comparison, out, prefix, source.name, table.failures)
    plot = out / f"{prefix}_comparison.png"
    plot_comparison(comparison, source.name, plot)
    return ThesisReport(
        failures=table.failures,
        kind=table.kind,
        training=len(comparison.past),
        test=len(comparison.later),
        lags=lags,
        seeds=list(seeds),
        gradient_error=gradient_error,
        comparison=comparison.errors,
        winners={task: comparison.winner(task) for task in TITLES},
        models=models,
        plot=str(plot),
    )


def _check(intervals: Floats, source: Path, lags: int) -> None:
    count = len(intervals)
    if count < LEAST_FAILURES:
        raise InputError(
            f"{source}: too few failures: it has {count} intervals, and fitting needs {LEAST_FAILURES}; "
            "`riskwarden forecast` needs no fit"
        )
    if count > MOST_FAILURES:
        raise TooLargeError(f"{source}: it has more than {MOST_FAILURES:,} failures; keep the latest ones")
    training = count * TRAINING_PERCENT // 100
    if 2 * lags > training:
        raise InputError(f"{source}: {training} training failures allow --lags of at most {training // 2}")
    if not intervals[: training - 1].any():
        raise InputError(
            f"{source}: the first {training - 1} intervals are all zero, so there is no time to learn from"
        )
