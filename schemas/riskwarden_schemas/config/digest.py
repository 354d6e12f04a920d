"""When and where the digest is sent."""

from typing import Annotated

from msgspec import Meta

from riskwarden_schemas.config.base import Duration, Section, seconds
from riskwarden_schemas.config.plans import Webhook
from riskwarden_schemas.config.success import Weekday

TimeOfDay = Annotated[str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$", description="In `calendar.timezone`.")]


class DigestSettings(Section, frozen=True):
    webhook: str | Webhook
    every: Duration = "1w"
    day: Weekday = "monday"
    at: TimeOfDay = "08:00"

    def __post_init__(self) -> None:
        if not 1 <= seconds(self.every) <= 92 * 86400:
            raise ValueError("`every` must be from 1s to 92d")
