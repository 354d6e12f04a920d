"""`riskwarden backtest`: how good the forecasts would have been."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from riskwarden.cli.offline import At, read_history
from riskwarden.cli.options import (
    AsJson,
    Columns,
    ConfigFile,
    DayFirst,
    DecimalMark,
    Files,
    ProjectName,
    print_json,
    with_columns,
)
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.forecasts.backtest import run_backtest
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.scorer import Scorer
from riskwarden.forecasts.tests.backtest import backtest_runs
from riskwarden.replay import fold_until
from riskwarden.sources.moments import read_moments
from riskwarden.sources.options import ReadOptions

MOST_SHARES = 101
_USUAL_SHARES = ",".join(f"{share:g}" for share in CHECKPOINTS)


def command(
    files: Files,
    project: ProjectName = None,
    config_file: ConfigFile = None,
    progress: Annotated[
        str, typer.Option(metavar="A,B", help="Shares of calendar time from start to due.")
    ] = _USUAL_SHARES,
    moments: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="When to forecast: the columns project, time and, for a finish, milestone."
        ),
    ] = None,
    at: At = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the calibration to this .png, .svg or .pdf.")
    ] = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Score the chances, dates, hours, flow and test forecasts that a history would have had, beside other
    methods'.
    """
    shares = _parse_shares(progress)
    config = with_columns(load_config(config_file), columns)
    options = ReadOptions(config, datetime.now(UTC), project, day_first, decimal)
    events, moment = read_history(files, options, at)
    projects = fold_until(events, moment).projects
    report = run_backtest(
        Scorer.from_config(config).delivery,
        projects,
        runs=backtest_runs([each for each in events if each.time <= moment], config.reliability.branches),
        moments=None if moments is None else read_moments(moments, options, projects),
        shares=shares,
        last_event=moment,
        now=moment if at else max(moment, options.now),
    )
    if plot is not None:
        from riskwarden.cli.backtest.plot import write_plot

        write_plot(plot, report)
    if as_json:
        print_json(report)
    else:
        from riskwarden.cli.backtest.view import print_backtest

        print_backtest(report)


def _parse_shares(text: str) -> list[float]:
    try:
        shares = sorted({float(part) for part in text.split(",")})
    except ValueError:
        shares = []
    if not 0 < len(shares) <= MOST_SHARES or not all(0 <= share <= 1 for share in shares):
        raise InputError(
            f"--progress {text!r}: give up to {MOST_SHARES} shares from 0 to 1, such as 0,0.3,0.5"
        )
    return shares
