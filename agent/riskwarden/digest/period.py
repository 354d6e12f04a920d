"""The period that a digest covers."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import msgspec

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config
from riskwarden_schemas.config.base import Duration, seconds
from riskwarden_schemas.events import parse_day_or_time


class DigestQuery(msgspec.Struct, forbid_unknown_fields=True):
    since: str = "7d"
    project: str | None = None

    def start(self, now: datetime, config: Config) -> datetime:
        start: date
        try:
            if "-" in self.since:
                start = parse_day_or_time(self.since)
            else:
                start = now - timedelta(seconds=seconds(msgspec.convert(self.since, Duration)))
            if not isinstance(start, datetime):
                start = datetime.combine(start, time.min, ZoneInfo(config.calendar.timezone))
            start = start.astimezone(UTC)
        except (ValueError, OverflowError):
            raise InputError(
                f"since {self.since[:40]!r}: give a duration such as 7d, a date or a time with its zone"
            ) from None
        if not start.year >= 1900 or start >= now:
            raise InputError(
                f"since {self.since[:40]!r}: the period must start after 1900 and before it ends"
            )
        return start
