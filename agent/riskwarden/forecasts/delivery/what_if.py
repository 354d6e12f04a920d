"""What a cut of scope or a later date would make of a forecast."""

import numpy as np

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.calendar import DAY, LATEST
from riskwarden.forecasts.delivery.columns import known
from riskwarden.forecasts.delivery.cuts import OpenIssues
from riskwarden.forecasts.delivery.finishes import MOST
from riskwarden.forecasts.delivery.predictor import Predictor
from riskwarden.forecasts.delivery.progress import Cut, Progress
from riskwarden.forecasts.delivery.rescues import delay_to, least_changes, statuses_with_rescues
from riskwarden.forecasts.delivery.snapshots import Snapshots
from riskwarden.forecasts.delivery.statuses import finish_times
from riskwarden_schemas.queries import Change, NamedIssue, WhatIf


def what_if(predictor: Predictor, before: Progress, change: Change) -> WhatIf:
    """`before` is one milestone as it stands."""
    issues = OpenIssues(before.histories, before.terms.milestone.item())
    names = [name for each in change.drop_issues.split(",") if (name := each.strip())]
    dropped = issues.find(names)
    after = _changed(before, issues.cut(before, dropped, change.drop_points), change.days_later)
    number: int | None = 0
    days_later = None
    if change.target is not None:
        if names or change.drop_points or change.days_later:
            raise InputError("a target is for finding a change, so it goes without one")
        number, days_later = _least_changes(predictor, before, change.target)
        dropped = issues.in_order[: number or 0]
        after = _changed(before, issues.without(dropped), 0)
    return WhatIf(
        before=statuses_with_rescues(predictor, before)[0],
        after=statuses_with_rescues(predictor, after)[0],
        drop_issues=None if number is None else [each.id for each in dropped],
        issues=[NamedIssue(each.id, each.key, each.url) for each in dropped],
        days_later=days_later,
    )


def _changed(progress: Progress, cut: Cut, days_later: float) -> Progress:
    """As if this were done in the tracker now."""
    terms = progress.terms
    if days_later:
        key = progress.histories.keys[terms.milestone.item()]
        if not terms.is_dated.item():
            raise InputError(f"milestone {key!r} has no due date to move")
        if terms.due.item() + days_later * DAY > LATEST:
            raise InputError(f"the due date of milestone {key!r} cannot move that far")
        terms = terms.moved(np.array([days_later], np.float64), progress.time)
        if terms.deadline <= terms.start:
            raise InputError(f"milestone {key!r} would be due before it starts")
    return Progress(progress.histories, terms, progress.time, np.full(1, cut))


def _least_changes(predictor: Predictor, progress: Progress, target: float) -> list[int | None]:
    if not progress.terms.is_dated.item() or progress.is_finished.item():
        raise InputError("only a milestone that is unfinished and has a due date has a chance to raise")
    if target > MOST:
        raise InputError(f"no forecast of open work is surer than {MOST}, so give a target up to that")
    forecasts = predictor.forecast(snapshots := Snapshots(progress))
    if forecasts.schedule.item() >= target:
        return [0, 0]
    hint = delay_to(progress, finish_times(snapshots, forecasts)[:, -1])
    found = least_changes(predictor, progress, target, hint, np.ones(1, bool))
    return [each and int(each) for each in known(np.concatenate(found))]
