"""The last step of every translator."""

from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from riskwarden.codec import ValidEvents, validate
from riskwarden_schemas.events import Event, Milestone, MilestoneField

# No tracker can take these away, since none has them, except for a sprint's goal.
_USERS_FIELDS: tuple[MilestoneField, ...] = ("goal", "budget_hours", "max_open_bugs", "factors")


def finished(events: Iterable[Event], now: datetime) -> ValidEvents:
    """Passes events through the log's own decoder, so that nothing is accepted which it would reject."""
    return validate(without_repeats(map(_sparing_users_fields, events)), now)


def _sparing_users_fields(event: Event) -> Event:
    if type(event) is not Milestone:
        return event
    unknown = (
        field for field in _USERS_FIELDS if getattr(event, field) is None and field not in event.unseen
    )
    return replace(event, unseen=(*event.unseen, *unknown))


def without_repeats(events: Iterable[Event]) -> list[Event]:
    """Every issue carries a copy of its milestones. Of equal versions in a row, the ends say it all."""
    others: list[Event] = []
    milestones: dict[tuple[str, str], list[Milestone]] = {}
    for event in events:
        if type(event) is Milestone:
            milestones.setdefault((event.project, event.id), []).append(event)
        else:
            others.append(event)
    kept: list[Event] = []
    for versions in milestones.values():
        previous = None
        for version in sorted(versions, key=attrgetter("time")):
            if previous is None or replace(previous, time=version.time) != version:
                kept.append(previous := version)
        if (last := max(versions, key=attrgetter("time"))).time > kept[-1].time:
            kept.append(last)
    return kept + others
