"""What stored state is made of: events, and the summaries that replace those that aged out."""

from datetime import datetime

from riskwarden.state.failures import FailuresSummary
from riskwarden.state.runs import RunRecord
from riskwarden_schemas.events import BaseEvent, Event


class Redating(BaseEvent, tag="redating"):
    """At `time`, records were dated back from as far ahead as `until`. Kept while that may be undone."""

    until: datetime
    # Each old date, and the new.
    moves: list[tuple[datetime, datetime]]


Record = Event | Redating | RunRecord | FailuresSummary
