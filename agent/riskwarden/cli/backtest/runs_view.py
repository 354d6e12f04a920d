"""A backtest of test runs, for a terminal."""

from collections.abc import Sequence

from riskwarden.cli.terminal import open_console, plain, table
from riskwarden.forecasts.tests.backtest import RunScores


def print_run_scores(scores: Sequence[RunScores]) -> None:
    if not scores:
        return
    listing = table("Project", "Runs", "Red", "riskwarden", "As last time", "Share of last 30")
    for each in scores:
        briers = (f"{brier:.3f}" for brier in (each.brier, each.as_last_time, each.share_of_last_30))
        listing.add_row(plain(each.project), f"{each.runs:,}", f"{each.red:,}", *briers)
    console = open_console()
    console.print("Will the next test run be red? Brier scores, of which lower is better:\n")
    console.print(listing)
