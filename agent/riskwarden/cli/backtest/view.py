"""A backtest for a terminal."""

from collections.abc import Mapping

from rich.console import Console

from riskwarden.cli.backtest.runs_view import print_run_scores
from riskwarden.cli.terminal import open_console, table
from riskwarden.forecasts.backtest import Backtest
from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores
from riskwarden.forecasts.delivery.backtest.finishes import FinishScores
from riskwarden.forecasts.delivery.backtest.peers import LEAST_PRECEDENTS
from riskwarden.forecasts.delivery.backtest.schedules import FEW_MILESTONES, METHODS, TOO_FEW
from riskwarden.forecasts.delivery.scores import Scores
from riskwarden.formatting import UNKNOWN, percent

_BAR_WIDTH = 20
_NAMES = METHODS | {
    "monte_carlo": "Monte Carlo",
    "earned_value": "Earned value",
    "as_it_stands": "As it stands",
}


def print_backtest(report: Backtest) -> None:
    console = open_console()
    if not (report.scores or report.finish_scores or report.flow_scores or report.run_scores):
        console.print(
            "Nothing to score: no milestone had ended, and there are too few weeks of issues or test runs."
        )
    for kind, scores in report.finish_scores.items():
        _print_finishes(console, kind, scores)
    if report.flow_scores:
        listing = table("Method", "Forecasts", "Inside the 90% interval", "Loss")
        for method, each in report.flow_scores.items():
            listing.add_row(_NAMES[method], f"{each.forecasts:,}", percent(each.inside), f"{each.loss:.3f}")
        console.print("Issues done in 28 days", style="bold")
        console.print(listing, "")
    if report.scores:
        _print_chances(console, report, report.scores)
    if report.scores or report.finish_scores or report.flow_scores:
        console.print("Lower is better for loss, Brier score and calibration error, higher for AUC.")
    print_run_scores(report.run_scores)


def _print_finishes(console: Console, kind: str, scores: FinishScores) -> None:
    if held := scores.held:
        console.print(f"Finish dates of {kind}s", style="bold")
        console.print(
            f"Of {held.forecasts:,} forecasts for {held.milestones:,} {kind}s, {percent(held.by_p85)}"
            " finished by P85 "
            f"and {percent(held.by_p50)} by P50. {TOO_FEW * (held.milestones < FEW_MILESTONES)}"
        )
        _print_quantiles(console, "Where all could answer", scores.dates)
    _print_quantiles(console, f"Hours of {kind}s", scores.hours)
    for heading, methods in (("Within budget", scores.budget), ("Within the bug limit", scores.quality)):
        if methods:
            _print_scores(console, heading, {_NAMES[method]: each for method, each in methods.items()})


def _print_quantiles(console: Console, heading: str, methods: Mapping[str, QuantileScores]) -> None:
    if methods:
        listing = table(heading, "Forecasts", "By P50", "By P85", "Loss")
        for method, each in methods.items():
            listing.add_row(
                _NAMES[method], f"{each.forecasts:,}", *map(percent, each.held[-2:]), f"{each.loss:.3f}"
            )
        console.print(listing, "")


def _print_chances(console: Console, report: Backtest, scores: Scores) -> None:
    console.print("The chance of ending on schedule", style="bold")
    console.print(f"Finished milestones: {report.milestones}. Forecasts: {len(report.forecasts)}.")
    if report.milestones < FEW_MILESTONES:
        console.print(TOO_FEW)
    by_progress = {percent(float(share)): each for share, each in report.by_progress.items()}
    _print_scores(
        console, "Time gone", by_progress | {f"all {kind}s": each for kind, each in report.by_kind.items()}
    )
    if len(report.methods) == len(METHODS):
        console.print(
            f"On the {report.compared} forecasts with {LEAST_PRECEDENTS} or more earlier milestones:"
        )
    else:
        console.print(f"Monte Carlo needs {LEAST_PRECEDENTS} earlier milestones, and no forecast had them.")
    _print_scores(console, "Method", {METHODS[method]: each for method, each in report.methods.items()})
    calibration = table("Said", "Came true", "Forecasts", "")
    for group in scores.calibration:
        bar = "#" * round(group.success_rate * _BAR_WIDTH)
        calibration.add_row(
            percent(group.probability), percent(group.success_rate), str(group.forecasts), bar
        )
    console.print(calibration, "")


def _print_scores(console: Console, heading: str, rows: Mapping[str, Scores]) -> None:
    listing = table(heading, "Brier score", "Calibration error", "AUC")
    for name, scores in rows.items():
        auc = UNKNOWN if scores.auc is None else f"{scores.auc:.3f}"
        listing.add_row(name, f"{scores.brier:.3f}", f"{scores.calibration_error:.3f}", auc)
    console.print(listing, "")
