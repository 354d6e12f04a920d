"""Draws the comparison."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from riskwarden_trainers.thesis.codings import HEADROOM, Cumulative
from riskwarden_trainers.thesis.comparison import TITLES, PredictorComparison, Task

_NETWORK_COLOURS = ("#56b4e9", "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#7fcf9f", "#009e73", "#5e3c99")
_RIVAL_DASHES = ("--", "-.", (0, (6, 2, 1, 2, 1, 2)), ":")
_GREY = "#707070"


def plot_comparison(comparison: PredictorComparison, title: str, path: Path) -> None:
    figure = Figure(figsize=(17, 9.5), layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=14)
    top, bottom = figure.subplots(2, 3)
    colours = dict(zip((network.name for network in comparison.networks), _NETWORK_COLOURS, strict=True))
    _draw_forecasts(top[0], comparison, "failures", colours)
    _draw_training(top[1], comparison, colours)
    _draw_forecasts(top[2], comparison, "long_term", colours)
    for axes, task in zip(bottom, TITLES, strict=True):
        _draw_errors(axes, comparison, task, colours)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(axis="x", nbins=5)
    figure.savefig(path, dpi=100)


def _draw_forecasts(axes: Axes, comparison: PredictorComparison, task: Task, colours: dict[str, str]) -> None:
    times = np.concatenate([comparison.past, comparison.later]).cumsum()
    numbers, split = np.arange(1, len(times) + 1), len(comparison.past)
    across, up = (times, numbers) if task == "failures" else (numbers, times)
    labels = ("Cumulative time", "Failures") if task == "failures" else ("Failure", "Cumulative time")
    axes.plot(across, up, color="black", linewidth=2.2, label="Observed")
    axes.axvspan(0, across[split - 1], facecolor="#f0f0f0", edgecolor="#c8c8c8", label="Training part")
    dashes = iter(_RIVAL_DASHES)
    for name, rows in comparison.forecasts[task].items():
        colour, dash = (colours[name], "-") if name in colours else (_GREY, next(dashes))
        axes.plot(across[split:], np.median(rows, axis=0), color=colour, linestyle=dash, label=name)
        axes.fill_between(across[split:], rows.min(axis=0), rows.max(axis=0), color=colour, alpha=0.15, lw=0)
    axes.set(title=TITLES[task], xlabel=labels[0], ylabel=labels[1], xlim=(0, None), ylim=(0, 1.4 * up[-1]))
    axes.legend(loc="lower right" if task == "failures" else "upper left", fontsize=9, handlelength=3.5)


def _draw_training(axes: Axes, comparison: PredictorComparison, colours: dict[str, str]) -> None:
    for network in comparison.networks:
        if isinstance(network.predictor.coding, Cumulative):
            errors = 100 * HEADROOM * np.sqrt(np.median(network.predictor.costs, axis=0))
            axes.plot(np.arange(1, len(errors) + 1), errors, color=colours[network.name], label=network.name)
    axes.set(title="Training error", xlabel="Epoch", ylabel="RMSE, % of the largest value", yscale="log")
    axes.legend(fontsize=9, frameon=False)


def _draw_errors(axes: Axes, comparison: PredictorComparison, task: Task, colours: dict[str, str]) -> None:
    rows, steps = comparison.errors[task], len(comparison.later)
    labels = []
    for position, errors in enumerate(rows):
        complete = errors.answered == steps
        labels.append(
            errors.model if complete else f"{errors.model}\n({errors.answered} of {steps} answered)"
        )
        colour = colours.get(errors.model, _GREY)
        axes.barh(position, errors.rmse or 0, color=colour, alpha=0.8 if complete else 0.3)
        if errors.model in colours:
            axes.plot(errors.rmse_by_seed, [position] * len(errors.rmse_by_seed), "k.", markersize=4)
    axes.axvline(rows[-1].rmse or 0, color=_GREY, linestyle=":")
    axes.set_yticks(range(len(rows)), labels)
    axes.invert_yaxis()
    axes.set(title=TITLES[task], xlabel="RMSE on the test part (a dot for each seed)")
