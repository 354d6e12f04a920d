"""The release gate."""

from typing import Annotated, Literal

from msgspec import Meta

from riskwarden_schemas.config.base import Section
from riskwarden_schemas.config.plans import Condition

GateCheck = Literal["tests", "risks", "tracker_silence", "open_work", "bug_limit"]


class GateSettings(Section, frozen=True):
    fail_when: Annotated[
        tuple[Condition, ...],
        Meta(description="Added to the defaults, or in place of that on the same signal."),
    ] = ()
    severities: Annotated[tuple[str, ...], Meta(description="Firing plans of these fail it.")] = ("critical",)
    ignore: Annotated[tuple[GateCheck, ...], Meta(description="Default checks to leave out.")] = ()
