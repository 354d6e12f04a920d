"""What `digest --json` and `GET /api/digest` answer."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from riskwarden_schemas.status.findings import ProjectState

ChangeKind = Literal["date", "chance", "finished", "tests", "priced", "risk", "plan", "mitigation"]


class DigestItem(Struct, gc=False):
    kind: ChangeKind
    # The id of the milestone or risk, or the plan's name.
    subject: str
    text: str
    # How much later P85 became. Negative is sooner.
    days: int | None = None


class ProjectDigest(Struct, kw_only=True):
    project: str
    state: ProjectState
    # Null if it was not compared with its past, or had none.
    state_before: ProjectState | None = None
    # The reasons for its state.
    findings: list[str] = []
    items: list[DigestItem] = []
    # It had events, but too many worse projects did too.
    skipped: bool = False


class Digest(Struct, kw_only=True):
    since: datetime
    time: datetime
    # Those with news, worst first, and the names of the rest by their state.
    projects: list[ProjectDigest]
    quiet: dict[ProjectState, list[str]]
    not_compared: list[str]
    markdown: str = ""
