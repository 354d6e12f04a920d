"""How well the forecasts of the issues done in four weeks would have held."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores, compare
from riskwarden.forecasts.delivery.backtest.peers import monte_carlo_issues
from riskwarden.forecasts.delivery.calendar import DAY, datetimes
from riskwarden.forecasts.delivery.columns import Array, Indexes, spread
from riskwarden.forecasts.delivery.flow import LEVELS, Flows
from riskwarden.forecasts.delivery.histories import Histories
from riskwarden.forecasts.delivery.mixture import Mixture
from riskwarden.forecasts.delivery.throughput import Throughput

PERIOD = timedelta(days=28)
_MOST_PERIODS = 260


class PastFlow(Struct):
    project: str
    time: datetime
    p05: int | None
    p15: int | None
    p50: int | None
    p85: int | None
    p95: int | None
    # Null where the history ends too soon.
    done: int | None = None


class FlowTrial(NamedTuple):
    row: PastFlow
    monte_carlo: list[float]


def usual_periods(histories: Histories, until: Array) -> tuple[Indexes, Array]:
    """Projects and times: back to back, from eight weeks after each project's first event."""
    first, length = np.floor(np.minimum(histories.first_event, until) / DAY) * DAY, PERIOD.days * DAY
    periods = ((until - first) // length).astype(np.intp)
    project, period = spread(np.maximum(periods - _MOST_PERIODS, 2), periods)
    return project, first[project] + period * length


def past_flow(
    mixture: Mixture, histories: Histories, names: Sequence[str], project: Indexes, time: Array, until: Array
) -> list[FlowTrial]:
    """`names` and `until` are by project."""
    end = time + PERIOD.days * DAY
    said = Flows(mixture, histories, project, time).how_many(end)
    done = Throughput(histories, project, end).done_since(time).astype(np.intp).tolist()
    drawn = monte_carlo_issues(histories, project, time, PERIOD.days, LEVELS)
    known = [each if is_over else None for each, is_over in zip(done, end <= until[project], strict=True)]
    rows = map(PastFlow, [names[each] for each in project], datetimes(time), *zip(*said, strict=True), known)
    return list(map(FlowTrial, rows, drawn))


def score_flow(trials: Iterable[FlowTrial]) -> dict[str, QuantileScores]:
    return compare(
        [
            (row.done, {"riskwarden": astuple(row)[2:-1], "monte_carlo": monte_carlo})
            for row, monte_carlo in trials
            if row.done is not None and row.p50 is not None
        ],
        LEVELS,
    )
