"""`riskwarden forecast`: reliability from a table of failures."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer
from msgspec import UNSET, Struct, UnsetType

from riskwarden.cli.options import AsJson, DayFirst, DecimalMark, print_json
from riskwarden.cli.reliability.options import Column, FailureFile, TableKind
from riskwarden.errors import InputError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.curve import failure_curve
from riskwarden.forecasts.reliability.predictor import FailurePredictor
from riskwarden.forecasts.reliability.series import (
    FIRST_STEP,
    IntervalScores,
    Step,
    backtest,
    forecast_series,
    observe_series,
    score_steps,
)
from riskwarden.forecasts.reliability.source_forecast import Goals
from riskwarden.formatting import duration, number, percent
from riskwarden.sources.failures.tables import FailureTable, Kind, read_failure_table
from riskwarden_schemas.config.base import Duration, seconds
from riskwarden_schemas.status.reliability import Band, Quantiles

_LONGEST = 1e18


class FailureForecast(Struct, kw_only=True):
    """Times are in the file's own unit. What was not asked for is left out, and what is unknown is null."""

    failures: int
    next_failure: Quantiles | None
    further_failures: Band | UnsetType | None = UNSET
    kind: Kind
    unit: str | None
    note: str | None
    intensity: float | None
    mtbf: float | None
    laplace: float | None
    trend: str | None
    mission_reliability: float | UnsetType | None = UNSET
    target: str | UnsetType | None = UNSET
    time_to_target: float | UnsetType | None = UNSET
    scores: IntervalScores | UnsetType | None = UNSET
    steps: list[Step] | UnsetType = UNSET


def command(
    file: FailureFile,
    horizon: Annotated[
        str | None, typer.Option(metavar="H", help="Count further failures over this time.")
    ] = None,
    mission: Annotated[
        str | None, typer.Option(metavar="T", help="The chance of no failure in this time.")
    ] = None,
    target_mtbf: Annotated[
        str | None,
        typer.Option(metavar="T", help="How much longer to test for this mean time between failures."),
    ] = None,
    growth: Annotated[
        bool, typer.Option(help="Whether faults run out, as when a fixed code base is debugged.")
    ] = True,
    with_backtest: Annotated[
        bool, typer.Option("--backtest", help="Forecast each interval from those before it.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw to this .png, .svg or .pdf.")
    ] = None,
    kind: TableKind = None,
    column: Column = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    as_json: AsJson = False,
) -> None:
    """Forecast failures from a table of intervals, cumulative times, timestamps or counts per period."""
    table = read_failure_table(file, kind=kind, column=column, day_first=day_first, decimal=decimal)
    goals = Goals(
        mission=_time("--mission", mission, table),
        horizon=_time("--horizon", horizon, table),
        target_mtbf=_time("--target-mtbf", target_mtbf, table),
        growth=growth,
        extrapolates=True,
    )
    predictor = FailurePredictor(Models())
    observation = observe_series(table.intervals, table.quiet, table.failures)
    status = forecast_series(predictor, observation, goals)
    steps = backtest(predictor, table.intervals) if with_backtest else []
    report = FailureForecast(
        failures=status.failures,
        next_failure=status.next_failure,
        further_failures=UNSET if goals.horizon is None else status.further_failures,
        kind=table.kind,
        unit=table.unit,
        note=status.note,
        intensity=status.intensity,
        mtbf=status.mtbf,
        laplace=status.laplace,
        trend=status.trend,
        mission_reliability=UNSET if goals.mission is None else status.mission_reliability,
        target=status.target if goals.target_mtbf else UNSET,
        time_to_target=status.seconds_to_target if goals.target_mtbf else UNSET,
        scores=score_steps(steps, table.intervals) if with_backtest else UNSET,
        steps=steps if with_backtest else UNSET,
    )
    if plot is not None:
        from riskwarden.cli.reliability.plot import write_plot

        write_plot(plot, file.name, table.unit, failure_curve(predictor, observation, goals), steps)
    if as_json:
        print_json(report)
    else:
        print("\n".join(f"{label:<18}{text}" for label, text in _describe(report, goals)))


def _time(option: str, text: str | None, table: FailureTable) -> float | None:
    """A number in the file's unit. Where that is known to be seconds, `30d` will do too."""
    if text is None:
        return None
    try:
        value = float(text)
    except ValueError:
        try:
            value = seconds(msgspec.convert(text, Duration)) if table.unit else -1
        except msgspec.ValidationError:
            value = -1
    if not 0 <= value <= _LONGEST:
        wanted = "seconds, or a duration such as 30d" if table.unit else "a number in the file's own unit"
        raise InputError(f"{option} must be {wanted}, from 0 to {_LONGEST:g}, not {text!r}")
    return value


def _describe(report: FailureForecast, goals: Goals) -> list[tuple[str, str]]:
    span = duration if report.unit else number
    lines = [("Failures", f"{report.failures:,} (read as {report.kind})")]
    if wait := report.next_failure:
        lines += [
            ("Next failure", f"in {span(wait.p50)}; 90% interval {span(wait.p05)} to {span(wait.p95)}"),
            ("MTBF", span(report.mtbf)),
            ("Trend", f"{report.trend} (Laplace factor {report.laplace:.2f})"),
        ]
    if band := report.further_failures:
        interval = f"90% interval {band.p05:,} to {band.p95:,}"
        lines.append(("Further failures", f"{band.p50:,} within {span(goals.horizon)}; {interval}"))
    if isinstance(report.mission_reliability, float):
        lines.append(("Reliability", f"{percent(report.mission_reliability)} over {span(goals.mission)}"))
    if report.target:
        wait_text = f", after about {span(report.time_to_target)} more" if report.time_to_target else ""
        lines.append(("Target", f"{report.target}{wait_text}"))
    if scores := report.scores:
        held = f"{scores.coverage:.0%} of {scores.forecasts:,} outcomes inside the 90% interval"
        lines.append(("Backtest", f"{held}; u-plot distance {scores.kolmogorov:.3f}"))
        if scores.pinball_ratio is not None:
            lines.append(("", f"pinball loss {scores.pinball_ratio:.2f} of an exponential's on the last ten"))
        if report.kind == "counts":
            lines.append(("", "flattering for counts: the times within each period are drawn by chance"))
    elif report.scores is None:
        lines.append(("Backtest", f"needs more than {FIRST_STEP} intervals"))
    if report.note:
        lines.append(("Note", report.note))
    return lines
