"""A backtest for a terminal."""

from collections.abc import Mapping

from rich.console import Console

from riskwarden.cli.terminal import table
from riskwarden.forecasts.success.backtest import METHODS, NOTHING_TO_SCORE, Backtest
from riskwarden.forecasts.success.peers import LEAST_PRECEDENTS
from riskwarden.forecasts.success.scores import Scores
from riskwarden.formatting import UNKNOWN, percent

_FEW_MILESTONES = 30
_BAR_WIDTH = 20


def print_backtest(report: Backtest) -> None:
    console = Console(highlight=False)
    if report.scores is None:
        console.print(f"Nothing to score: {NOTHING_TO_SCORE}.")
        return
    console.print(f"Finished milestones: {report.milestones}. Forecasts: {len(report.forecasts)}.")
    if report.milestones < _FEW_MILESTONES:
        console.print("With so few milestones, these scores are largely chance.")
    by_progress = {percent(float(share)): scores for share, scores in report.by_progress.items()}
    _print_scores(console, "Time gone", by_progress | {"all": report.scores})
    if len(report.methods) == len(METHODS):
        console.print(
            f"\nOn the {report.compared} forecasts with {LEAST_PRECEDENTS} or more earlier milestones:"
        )
    else:
        console.print(f"\nMonte Carlo needs {LEAST_PRECEDENTS} earlier milestones, and no forecast had them.")
    _print_scores(console, "Method", {METHODS[method]: scores for method, scores in report.methods.items()})
    calibration = table("Said", "Came true", "Forecasts", "")
    for group in report.scores.calibration:
        bar = "#" * round(group.success_rate * _BAR_WIDTH)
        calibration.add_row(
            percent(group.probability), percent(group.success_rate), str(group.forecasts), bar
        )
    console.print("", calibration)
    console.print("\nLower is better for Brier score and calibration error, higher for AUC.")


def _print_scores(console: Console, heading: str, rows: Mapping[str, Scores]) -> None:
    listing = table(heading, "Brier score", "Calibration error", "AUC")
    for name, scores in rows.items():
        auc = UNKNOWN if scores.auc is None else f"{scores.auc:.3f}"
        listing.add_row(name, f"{scores.brier:.3f}", f"{scores.calibration_error:.3f}", auc)
    console.print("", listing)
