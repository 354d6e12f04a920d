"""The inputs for how many issues a team finishes in some working days."""

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, table
from riskwarden.forecasts.delivery.throughput import Throughput

# Each is log(1 + issues) at one window's rate.
COUNTS = ("at_week_rate", "at_recent_rate", "at_quarter_rate", "at_year_rate")
CONDITIONS = ("variation", "drift", "history", "expected", "reach", "weeks")
FEATURES = COUNTS + CONDITIONS


def flow_inputs(it: Throughput, days: Array) -> Array:
    """A row for each reading and its working days. One reading may have many."""
    windows = (it.week_done, it.week_days), (it.recent_done, it.recent_days)
    windows += (it.quarter_done, it.quarter_days), (it.year_done, it.year_days)  # type: ignore[assignment]
    counts = [np.log1p(done / np.maximum(length, 1) * days) for done, length in windows]
    yearly = (it.year_done + 1) / np.maximum(it.year_days, 1)
    return table(
        *counts,
        np.log(it.variation),
        np.abs(np.log((it.recent_done + 2) / (it.recent_days * yearly + 2))),
        np.log1p(np.minimum(it.year_days, 130)),
        np.minimum(counts[2], 4),
        np.log1p(days / np.maximum(it.year_days, 1)),
        np.log1p(np.minimum(days, 250) / 5),
    )
