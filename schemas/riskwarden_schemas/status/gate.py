"""What `gate --json` and `GET /api/gate` answer."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from riskwarden_schemas.config.gate import GateSettings

GateVerdict = Literal["pass", "fail", "unknown"]


class GateAnswer(Struct, kw_only=True):
    verdict: GateVerdict
    reasons: Annotated[list[str], Meta(description="What fails and what is unknown, or else what passed.")]
    settings: Annotated[GateSettings, Meta(description="Those that it was judged by.")]
    waiting: Annotated[bool, Meta(description="The run or commit that was asked for has not arrived.")] = (
        False
    )
