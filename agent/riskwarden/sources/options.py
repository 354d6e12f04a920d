"""What a reader needs to know beside the bytes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import ANY_PROJECT, MAX_NAME_LENGTH

DEFAULT_PROJECT = "default"

_MAX_URL_LENGTH = 2048
# The words of GitHub Actions, GitLab CI, Jenkins and Azure Pipelines.
_JOB_STATUSES = {
    **dict.fromkeys(("success", "succeeded", "succeededwithissues", "unstable"), "passed"),
    **dict.fromkeys(("failure", "failed", "timedout"), "failed"),
    **dict.fromkeys(("cancelled", "canceled", "aborted", "not_built"), "cancelled"),
    # Some of GitLab's runners say this even after the script.
    "running": "unknown",
}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    config: Config
    # The time of arrival, and the date of input that has none.
    now: datetime
    # Puts everything read under this project.
    project: str | None = None
    # How tables spell dates and numbers, where the table itself leaves it open.
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    # Whether a table says how things stand at `now`, as one does that is sent to an agent.
    is_current: bool = False
    # Which part of which CI run a test report is.
    run: str | None = None
    suite: str | None = None
    shard: str | None = None
    attempt: int | None = None
    branch: str | None = None
    commit: str | None = None
    url: str | None = None
    # How the CI job ended, in its CI system's word.
    status: str | None = None

    @property
    def zone(self) -> ZoneInfo:
        """Of times that name none."""
        return ZoneInfo(self.config.calendar.timezone)

    @property
    def job_status(self) -> str | None:
        return _JOB_STATUSES.get((self.status or "").lower())

    @property
    def may_lack_report(self) -> bool:
        return self.job_status in ("failed", "cancelled")

    def __post_init__(self) -> None:
        for field in ("project", "run", "suite", "shard", "branch", "commit"):
            if len(getattr(self, field) or "") > MAX_NAME_LENGTH:
                raise InputError(f"`{field}` is longer than {MAX_NAME_LENGTH} characters")
        if len(self.url or "") > _MAX_URL_LENGTH:
            raise InputError(f"`url` is longer than {_MAX_URL_LENGTH} characters")
        if self.status and self.job_status is None:
            raise InputError(f"`status` must be one of {', '.join(_JOB_STATUSES)}")
        if self.project == ANY_PROJECT:
            raise InputError(f"`project` must name one project, not {ANY_PROJECT!r}")
        if self.attempt is not None and not 0 <= self.attempt <= 10**12:
            raise InputError("`attempt` must be a whole number from 0 to 10^12")
