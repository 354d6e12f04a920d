"""Which feeds have been quiet for so long that they may be dead."""

from datetime import timedelta

from riskwarden_schemas.status import Feed, ProjectStatus
from riskwarden_schemas.status.tests import SILENT_AFTER

UNDER_WAY = ("active", "overdue")
# A tracker may rest between milestones.
_LONGEST_REST = timedelta(days=30)


def silent_feeds(status: ProjectStatus) -> list[Feed]:
    """Assessments and failures are rare by nature, so they are never silent."""
    return [feed for feed in status.last_event if feed in ("tracker", "tests") and is_silent(feed, status)]


def is_silent(feed: Feed, status: ProjectStatus) -> bool:
    quiet = status.time - status.last_event.get(feed, status.time)
    if feed != "tracker" or not SILENT_AFTER < quiet <= _LONGEST_REST:
        return quiet > SILENT_AFTER
    return any(each.state in UNDER_WAY for each in status.milestones.values())
