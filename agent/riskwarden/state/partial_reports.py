"""Completes a report that shows only a part of its subject, from the version before it."""

from bisect import bisect_left
from datetime import datetime

from msgspec.structs import fields, replace

from riskwarden.state.versions import time_of
from riskwarden_schemas.events import NO_POINTS, STATUS, Issue, Milestone

_OPTIONAL_FIELDS = tuple(field.name for field in fields(Issue) if field.default is None)
# Without its status, an open issue looks to do and a closed one done.
_FINER_STATES = {"todo": "doing", "done": "dropped"}


def fill_issue(report: Issue, before: Issue | None) -> Issue:
    """The result lists `STATUS` as unseen unless its state rests on a report that saw one."""
    unseen = report.unseen
    whole = replace(report, partial=False, if_known=False, unseen=(STATUS,) if STATUS in unseen else ())
    if before is None:
        return whole
    for field in _OPTIONAL_FIELDS:
        is_unseen = field in unseen if unseen else getattr(report, field) is None
        if is_unseen and getattr(before, field) is not None:
            setattr(whole, field, getattr(before, field))
    if others := [name for name in before.milestones or () if name.startswith(unseen)]:
        whole.milestones = tuple(sorted({*others, *(whole.milestones or ())}))
    if "state" in unseen:
        whole.state, whole.guessed = before.state, before.guessed
    if whole.points is not None and NO_POINTS in whole.guessed:
        whole.guessed = tuple(each for each in whole.guessed if each != NO_POINTS)
    if whole.unseen and not before.unseen and _FINER_STATES.get(whole.state) == before.state:
        whole.state, whole.unseen = before.state, ()
    return whole


def fill_milestones(versions: list[Milestone], reports: list[Milestone], since: datetime) -> None:
    """Brings `versions` up to date with the reports from `since` on."""
    first = bisect_left(reports, since, key=time_of)
    del versions[first:]
    for report in reports[first:]:
        kept = {field: getattr(versions[-1], field) for field in report.unseen} if versions else {}
        versions.append(replace(report, unseen=(), **kept))
