"""Draws the failure curve with its band and, after a backtest, the u-plot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from riskwarden.cli.plots import save_plot
from riskwarden.forecasts.reliability.curve import Curve
from riskwarden.forecasts.reliability.series import Step


def write_plot(path: Path, title: str, unit: str | None, curve: Curve, steps: Sequence[Step]) -> None:
    u = sorted(step.u for step in steps if step.u is not None)
    figure = Figure(figsize=(11.5 if u else 7.5, 4.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    _draw_curve(figure.add_subplot(1, 5, (1, 3 if u else 5)), curve, unit)
    if u:
        _draw_u_plot(figure.add_subplot(1, 5, (4, 5)), u)
    save_plot(figure, path)


def _draw_curve(axes: Axes, curve: Curve, unit: str | None) -> None:
    per_unit = 86400 if unit else 1
    times, counts = zip(*curve.observed, strict=True)
    axes.step([time / per_unit for time in times], counts, where="post", color="black", label="observed")
    if curve.band:
        times, low, median, high = zip(*curve.band, strict=True)
        ahead = [time / per_unit for time in times]
        axes.plot(ahead, median, label="median forecast")
        axes.fill_between(ahead, low, high, alpha=0.2, label="90% interval")
    axes.set(xlabel="days" if unit else "time, in the file's unit", ylabel="cumulative failures")
    axes.legend(loc="upper left")


def _draw_u_plot(axes: Axes, u: Sequence[float]) -> None:
    axes.plot((0, 1), (0, 1), color="grey", linestyle=":", label="perfect calibration")
    axes.ecdf(u, label="backtest")
    axes.set(xlabel="forecast probability of a shorter interval", ylabel="share of forecasts", xlim=(0, 1))
    axes.legend(loc="upper left")
