"""Events, and parts of events, that every tracker makes in the same way."""

from datetime import UTC, datetime, time

from riskwarden.sources.options import ReadOptions
from riskwarden.sources.values import title
from riskwarden_schemas.events import Issue, Milestone, Worklog

_MAX_LINK = 2048
_RANK_OFFSET = 10**12


def no_longer_counted(project: str, moment: datetime, issue: str) -> Issue:
    """For a sub-task or an epic, which may have been an ordinary issue before."""
    return Issue(project, moment, issue, "dropped", partial=True, if_known=True)


def subtask_hours(project: str, moment: datetime, subtask: str, parent: str, hours: float | None) -> Worklog:
    return Worklog(project, moment, subtask, parent, hours or 0.0, "subtask")


def mentioned_epic(project: str, moment: datetime, epic: str, key: str) -> Milestone:
    """All that a child tells of its epic. Summaries are never stored, so the key is its name."""
    return Milestone(
        project, moment, epic, name=title(key), kind="epic", unseen=("start", "due", "closed", "dropped")
    )


def rank_of(position: float | None) -> str | None:
    """Text that sorts as the numbers do."""
    if position is None or not abs(position) < _RANK_OFFSET:
        return None
    return f"{position + _RANK_OFFSET:017.3f}"


def link(url: object) -> str | None:
    return url if isinstance(url, str) and 0 < len(url) <= _MAX_LINK and url.isprintable() else None


def end_of(day: str, options: ReadOptions) -> datetime:
    """The last second of a day in the calendar's zone."""
    last = datetime.combine(datetime.fromisoformat(day), time(23, 59, 59), options.zone)
    return last.astimezone(UTC) if 1900 < last.year < 9999 else options.now
