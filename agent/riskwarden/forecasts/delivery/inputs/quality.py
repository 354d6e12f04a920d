"""The inputs for the chance that a milestone ends within its limit of open bugs.

Each rises with good news.
"""

import numpy as np

from riskwarden.forecasts.delivery.columns import Array, table
from riskwarden.forecasts.delivery.progress import Progress
from riskwarden.forecasts.delivery.throughput import RECENT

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


def quality_inputs(progress: Progress, needed_days: Array, finishes: Array, bugs_left: Array) -> Array:
    """`needed_days` are the working days that the work needs at its pace. The others are its `Turnover`."""
    terms, it, calendar = progress.terms, progress.totals, progress.terms.calendar
    position = calendar.tick(progress.time)
    since = calendar.time(position - RECENT * calendar.week)
    since = np.maximum(since, np.maximum(terms.start, terms.first_held))
    then = progress.at(np.minimum(since, progress.time))
    fixed, finished = (
        np.maximum(it.done_bugs - then.done_bugs, 0),
        np.maximum(it.done_issues - then.done_issues, 0),
    )
    reported = np.maximum(it.open_bugs - then.open_bugs + fixed, 0)
    undated = ~terms.is_dated
    left = np.where(undated, _UNDATED_DAYS, terms.days * (1 - progress.share_gone))
    ahead = left / (np.maximum(position - calendar.position(since), 0) + 3)
    cleared = np.where(undated, 1, left / np.maximum(needed_days, 0.1))

    def margin(open_bugs: Array) -> Array:
        return np.asarray(np.log((terms.bug_limit + 0.75) / (np.maximum(open_bugs, 0) + 0.5)).clip(-4, 3))

    return table(
        margin(it.open_bugs) * ~undated,
        margin(it.open_bugs) * undated,
        np.tanh(2 * margin(it.open_bugs)) * np.exp(-left / 4),
        margin(it.open_bugs + (reported - fixed) * ahead),
        margin((it.open_bugs + reported * ahead) * np.maximum(1 - cleared, 0)),
        # If the team did nothing but fix bugs from now on.
        margin(it.open_bugs - (finished + 2) * ahead) * ~undated,
        margin(np.expm1(bugs_left / np.maximum(finishes, 1))) * finishes / (finishes + 1),
        -np.log1p(reported * ahead / (terms.bug_limit + 1)),
        undated,
    )
