"""The inputs for the chance that a milestone ends within its limit of open bugs.

Each rises with good news.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskwarden.forecasts.delivery.history import MilestoneHistory
from riskwarden.forecasts.delivery.inputs.columns import Array, Columns, table
from riskwarden.forecasts.delivery.inputs.queues import Turnover
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.throughput import RECENT
from riskwarden.state.ledger import count

MARGINS = (
    "margin_now",
    "margin_undated",
    "margin_near_the_end",
    "margin_at_flow",
    "margin_at_pace",
    "margin_if_first",
    "usual_margin",
    "few_bugs",
)
FEATURES = (*MARGINS, "undated")
# How many working days ahead the flow of bugs is followed for a milestone with no due date.
_UNDATED_DAYS = 20


class Bugs(NamedTuple):
    limit: int
    open_bugs: int
    # Lately, in so many working days.
    reported: int
    fixed: int
    finished: int
    window: float
    days_left: float | None
    finishes: float
    bugs_left: float


def read_bugs(history: MilestoneHistory, progress: Progress, turnover: Turnover) -> Bugs | None:
    version, totals, calendar = progress.version, progress.totals, history.calendar
    if version.event.max_open_bugs is None or progress.bugs_at_deadline is not None:
        return None
    position = calendar.tick(progress.time)
    since = max(
        calendar.time(position - RECENT * calendar.week), version.start, history.first_held(progress.key)
    )
    since = min(since, progress.time)
    then = history.totals(progress.key, since)
    fixed = max(totals.done_bugs - count(then, "done_bugs"), 0)
    return Bugs(
        version.event.max_open_bugs,
        totals.open_bugs,
        max(totals.open_bugs - count(then, "open_bugs") + fixed, 0),
        fixed,
        max(totals.done_issues - count(then, "done_issues"), 0),
        position - calendar.position(since),
        version.days * (1 - version.share_gone(progress.time)) if version.due else None,
        turnover.finishes,
        turnover.bugs_left,
    )


def quality_inputs(bugs: Sequence[Bugs], needed_days: Array) -> Array:
    """`needed_days` are the working days that each milestone's work still needs at its pace."""
    it = Columns(bugs)
    undated = np.isnan(it.days_left)
    left = np.where(undated, _UNDATED_DAYS, it.days_left)
    ahead = left / (it.window + 3)
    cleared = np.where(undated, 1, left / np.maximum(needed_days, 0.1))

    def margin(open_bugs: Array) -> Array:
        return np.log((it.limit + 0.75) / (np.maximum(open_bugs, 0) + 0.5)).clip(-4, 3)

    return table(
        margin(it.open_bugs) * ~undated,
        margin(it.open_bugs) * undated,
        np.tanh(2 * margin(it.open_bugs)) * np.exp(-left / 4),
        margin(it.open_bugs + (it.reported - it.fixed) * ahead),
        margin((it.open_bugs + it.reported * ahead) * np.maximum(1 - cleared, 0)),
        # If the team did nothing but fix bugs from now on.
        margin(it.open_bugs - (it.finished + 2) * ahead) * ~undated,
        margin(np.expm1(it.bugs_left / np.maximum(it.finishes, 1))) * it.finishes / (it.finishes + 1),
        -np.log1p(it.reported * ahead / (it.limit + 1)),
        undated,
    )
