"""`riskwarden-train reliability`: the thesis's networks, fitted to one table of failures."""

from typing import Annotated

import typer

from riskwarden.cli.options import AsJson, DayFirst, DecimalMark
from riskwarden.cli.reliability.options import Column, FailureFile, TableKind
from riskwarden.sources.failures.tables import read_failure_table
from riskwarden_trainers.commands.options import OutFolder, Seed, print_report
from riskwarden_trainers.thesis.study import train_on_failures


def command(
    file: FailureFile,
    out: OutFolder,
    lags: Annotated[int, typer.Option(min=1, max=20, help="Past values that a feed-forward net takes.")] = 4,
    seeds: Annotated[int, typer.Option(min=1, max=30, help="How many times each network is trained.")] = 5,
    seed: Seed = 0,
    kind: TableKind = None,
    column: Column = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    as_json: AsJson = False,
) -> None:
    """Fit feed-forward and Elman networks to a history of failures, and compare them with growth models."""
    table = read_failure_table(file, kind=kind, column=column, day_first=day_first, decimal=decimal)
    print_report(train_on_failures(table, file, out, lags=lags, seeds=range(seed, seed + seeds)), as_json)
