"""How well the forecasts of the issues done in four weeks would have held."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from riskwarden.forecasts.delivery.backtest.amounts import QuantileScores, compare
from riskwarden.forecasts.delivery.backtest.peers import monte_carlo_issues
from riskwarden.forecasts.delivery.flow import LEVELS, Flow
from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.mixture import Mixture
from riskwarden.forecasts.delivery.throughput import Teams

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
    history: MilestoneHistory


def usual_periods(history: MilestoneHistory, until: datetime) -> Iterator[datetime]:
    """Back to back, from eight weeks after the project's first event."""
    if history.backlog.first_event < until:
        first = datetime.combine(history.backlog.first_event.astimezone(UTC), time.min, UTC)
        periods = (until - first) // PERIOD
        yield from (first + PERIOD * each for each in range(max(periods - _MOST_PERIODS, 2), periods))


def past_flow(
    mixture: Mixture, project: str, history: MilestoneHistory, times: Iterable[datetime], until: datetime
) -> Iterator[FlowTrial]:
    for start in times:
        end = start + PERIOD
        row = PastFlow(project, start, *astuple(Flow(mixture, history, start).how_many(end))[1:])
        if end <= until:
            row.done = Teams(history, end).whole().done_since(start)
        yield FlowTrial(row, history)


def score_flow(trials: Iterable[FlowTrial]) -> dict[str, QuantileScores]:
    return compare(
        [
            (
                row.done,
                {
                    "riskwarden": astuple(row)[2:-1],
                    "monte_carlo": monte_carlo_issues(history, row.time, PERIOD.days, LEVELS).tolist(),
                },
            )
            for row, history in trials
            if row.done is not None and row.p50 is not None
        ],
        LEVELS,
    )
