"""`riskwarden-train success`: the paper's baseline from a table, or the success probability from events."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from riskwarden.cli.options import AsJson, ConfigFile, DecimalMark
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.sources.tables import read_table_file
from riskwarden.sources.tables.cells import quoted
from riskwarden_schemas.status.milestones import Objective
from riskwarden_trainers.baseline.columns import LARGEST_NUMBER
from riskwarden_trainers.baseline.study import train_from_table
from riskwarden_trainers.baseline.table import Design
from riskwarden_trainers.commands.options import OutFolder, Printable, Seed, print_report

MOST_LEVELS = 1000
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def _for_tables(metavar: str | None, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="For a table of past projects")


def command(
    files: Annotated[list[Path], typer.Argument(metavar="TABLE | FILE...", help="Past projects, or events.")],
    out: OutFolder,
    metric: Annotated[
        str | None, _for_tables("COLUMN", "The success metric, or a ratio such as ev/pv.")
    ] = None,
    factors: Annotated[str | None, _for_tables("A,B", "Default: all but ids, dates and outcomes.")] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="For a metric such as effort.")
    ] = False,
    objective: Annotated[
        Objective | None, _for_tables(None, "The agent's baseline that this replaces.")
    ] = None,
    categorical: Annotated[str | None, _for_tables("A,B", "Columns whose values have no order.")] = None,
    ordinal: Annotated[
        list[str] | None, _for_tables("COLUMN=A,B", "A column's labels, lowest first.")
    ] = None,
    range: Annotated[list[str] | None, _for_tables("COLUMN=LOW:HIGH:STEP", "A column's grid.")] = None,
    known: Annotated[
        list[str] | None, _for_tables("COLUMN=VALUE", "Also give the prior for this value.")
    ] = None,
    group: Annotated[str | None, _for_tables("COLUMN", "Rows that share it are never split.")] = None,
    outcome: Annotated[str | None, _for_tables("COLUMN", "Real outcomes (1, 0) to score against.")] = None,
    decimal: DecimalMark = None,
    only_if_better: Annotated[
        bool,
        typer.Option("--only-if-better", help="From events: keep no classifier that loses to the default."),
    ] = False,
    config: ConfigFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a baseline from a table of past projects (with --metric), or a classifier from events."""
    if metric is None:
        if any((factors, lower_is_better, objective, categorical, ordinal, range, known, group, outcome)):
            raise InputError("the options for a table need --metric COLUMN")
        print_report(_train_from_events(files, out, config, seed, only_if_better), as_json)
        return
    if only_if_better:
        raise InputError("--only-if-better is for event files, not for a table")
    if len(files) > 1:
        raise InputError(f"--metric takes one table, not {len(files)} files")
    design = Design(
        metric=metric,
        lower_is_better=lower_is_better,
        factors=None if factors is None else _split(factors),
        categorical=_split(categorical or ""),
        ordinal={name: _split(labels) for name, labels in _assignments("--ordinal", ordinal).items()},
        grids={name: _grid(bounds) for name, bounds in _assignments("--range", range).items()},
        group=group,
        outcome=outcome,
    )
    table = read_table_file(files[0], design.is_header, decimal=decimal)
    report = train_from_table(
        table, design, out, objective=objective, known=_assignments("--known", known), seed=seed
    )
    print_report(report, as_json)


def _train_from_events(
    files: list[Path], out: Path, config: Path | None, seed: int, only_if_better: bool
) -> Printable:
    from riskwarden_trainers.delivery.organisation import train_from_events

    try:
        return train_from_events(files, out, load_config(config), seed, only_if_better=only_if_better)
    except InputError as error:
        # A tracker's export is a table too, so the suffix alone does not say which was meant.
        if files[0].suffix.lower() in _TABLE_SUFFIXES:
            raise InputError(f"{error}\nFor a table of past projects, pass --metric COLUMN.") from None
        raise


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    assignments = {}
    for text in texts or ():
        name, _, value = map(str.strip, text.partition("="))
        if not name or not value:
            raise InputError(f"{option}: {quoted(text)} is not of the form COLUMN=...")
        assignments[name] = value
    return assignments


def _grid(bounds: str) -> tuple[float, ...]:
    try:
        low, high, step = map(float, bounds.split(":"))
    except ValueError:
        raise InputError(f"--range: {quoted(bounds)} is not LOW:HIGH:STEP") from None
    steps = round((high - low) / step, 9) if step > 0 and max(abs(low), abs(high)) < LARGEST_NUMBER else 0
    if not 1 <= steps < MOST_LEVELS:
        raise InputError(f"--range: {quoted(bounds)} must give from 2 to {MOST_LEVELS} levels")
    return tuple(float(f"{level:.12g}") for level in low + step * np.arange(int(steps) + 1))
