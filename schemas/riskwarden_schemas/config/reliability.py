"""Settings of the failure forecasts. Durations are on the source's own clock."""

from typing import Annotated

from msgspec import Meta

from riskwarden_schemas.config.base import Duration, Section, seconds
from riskwarden_schemas.status.reliability import FailureSource


class SourceSettings(Section, frozen=True):
    """An absent value is inherited."""

    mission: Annotated[Duration | None, Meta(description="The time to survive without a failure.")] = None
    horizon: Annotated[Duration | None, Meta(description="The time to count further failures over.")] = None
    target_mtbf: Annotated[Duration | None, Meta(description="The mean time between failures to reach.")] = (
        None
    )
    growth: Annotated[bool | None, Meta(description="Whether the faults are expected to run out.")] = None
    network: Annotated[
        str | None,
        Meta(description="A model fitted by `riskwarden-train reliability`, for the next failure."),
    ] = None

    def __post_init__(self) -> None:
        for name in ("mission", "horizon", "target_mtbf"):
            value = getattr(self, name)
            if value is not None and not 0 < seconds(value) <= 1e12:
                raise ValueError(f"`{name}` must be more than 0 and at most 1e12 seconds")


class ReliabilitySettings(Section, frozen=True):
    branches: Annotated[
        tuple[str, ...], Meta(description="Patterns of watched branches. A run that names none is watched.")
    ] = ("main", "master", "develop", "trunk")
    tests: SourceSettings = SourceSettings()
    bugs: SourceSettings = SourceSettings()
    failures: SourceSettings = SourceSettings()
    projects: Annotated[
        dict[str, dict[FailureSource, SourceSettings]], Meta(description="Overrides by project and source.")
    ] = {}
