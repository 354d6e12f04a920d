"""What a project's figures come to, and what makes them doubtful."""

from typing import Literal

from msgspec import Struct

ProjectState = Literal["at-risk", "stale", "watch", "unknown", "on-track"]


class Finding(Struct, frozen=True, gc=False):
    """One reason for a project's state, and the id of the milestone that it is about, if any."""

    grade: ProjectState
    text: str
    milestone: str | None = None


class DataFinding(Struct, frozen=True, gc=False):
    """Something in the data that makes figures doubtful. The text says which setting mends it."""

    code: str
    text: str
