"""The health of a project's tests. Lists are cut short, the most pressing first, and the counts are whole."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

TestState = Literal["green", "red", "unknown"]
FlakeEvidence = Literal["retry", "same commit", "flipping"]
USUAL_NAMES, MOST_NAMES = 50, 10_000
# After this long without an event a feed is silent, and so tests are stale.
SILENT_AFTER = timedelta(days=5)


class HealthQuery(Struct, forbid_unknown_fields=True, omit_defaults=True):
    project: str
    branch: str | None = None
    suite: str | None = None
    limit: Annotated[int, Meta(ge=1, le=MOST_NAMES)] = USUAL_NAMES


class BrokenTest(Struct, kw_only=True, gc=False):
    """It failed in each of its last `runs` runs. `run`, `commit` and `url` are of the first of those."""

    name: str
    since: datetime
    runs: int
    run: str | None = None
    commit: str | None = None
    url: str | None = None
    branch: str | None = None
    suite: str | None = None
    owner: str | None = None
    quarantined: bool = False


class FlakyTest(Struct, kw_only=True, gc=False):
    name: str
    rate: Annotated[float, Meta(description="The share of its suite's last 50 runs in which it flaked.")]
    evidence: FlakeEvidence | None = None
    branch: str | None = None
    suite: str | None = None
    owner: str | None = None
    quarantined: bool = False


class SuiteHealth(Struct, kw_only=True, gc=False):
    """One suite on one branch. `run` and `commit` are those of its last run."""

    branch: str
    suite: str | None = None
    state: TestState
    note: str | None = None
    stale: bool = False
    last_run: datetime
    run: str | None = None
    commit: str | None = None
    red_since: datetime | None = None
    next_run_red: float | None = None


class TestHealth(Struct, kw_only=True):
    """Red while a test that is not in quarantine failed when it was last run."""

    __test__ = False

    state: TestState
    note: Annotated[str | None, Meta(description="Why the last run is no proof that the tests pass.")] = None
    stale: bool = False
    last_run: datetime | None = None
    runs: int = 0
    next_run_red: float | None = None
    red_since: datetime | None = None
    broken_count: Annotated[int, Meta(description="Not counting those in quarantine.")] = 0
    failing_count: Annotated[int, Meta(description="Not counting those in quarantine.")] = 0
    quarantined_count: Annotated[int, Meta(description="Broken or failing, and in quarantine.")] = 0
    flaky_count: int = 0
    broken: list[BrokenTest] = []
    failing: Annotated[list[BrokenTest], Meta(description="Red, but not for long enough to be broken.")] = []
    flaky: list[FlakyTest] = []
    suites: list[SuiteHealth] = []
