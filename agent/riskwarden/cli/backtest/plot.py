"""Draws a backtest's calibration: how often what was forecast came true."""

from pathlib import Path

from matplotlib.figure import Figure

from riskwarden.cli.plots import save_plot
from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.backtest.schedules import METHODS, NOTHING_TO_SCORE, ScheduleBacktest


def write_plot(path: Path, report: ScheduleBacktest) -> None:
    if not report.methods:
        raise InputError(f"there is nothing to plot: {NOTHING_TO_SCORE}")
    figure = Figure(figsize=(6.5, 6.5), layout="constrained")
    axes = figure.add_subplot()
    axes.plot((0, 1), (0, 1), color="grey", linestyle=":", label="perfect calibration")
    for method, scores in report.methods.items():
        said = [group.probability for group in scores.calibration]
        happened = [group.success_rate for group in scores.calibration]
        strength = 1 if method == "riskwarden" else 0.4
        (line,) = axes.plot(
            said, happened, alpha=strength, label=f"{METHODS[method]} (Brier {scores.brier:.3f})"
        )
        areas = [600 * group.forecasts / report.compared for group in scores.calibration]
        axes.scatter(said, happened, areas, color=line.get_color(), alpha=strength)
    axes.set(
        title=f"{report.compared} schedule forecasts; a dot's area is its share of them",
        xlabel="forecast probability",
        ylabel="share that met their goal",
    )
    axes.legend(loc="upper left")
    save_plot(figure, path)
