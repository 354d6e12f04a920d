"""The health of a project's tests."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class BrokenTest(Struct, kw_only=True, gc=False):
    """A test that has failed in every one of its last `runs` runs."""

    name: str
    since: datetime
    runs: int
    run: str | None = None
    commit: str | None = None
    url: str | None = None
    owner: str | None = None
    quarantined: bool = False


class FlakyTest(Struct, kw_only=True, gc=False):
    name: str
    rate: float
    owner: str | None = None
    quarantined: bool = False


class TestHealth(Struct, kw_only=True):
    __test__ = False

    state: Literal["green", "red", "unknown"]
    next_run_red: float | None = None
    red_since: datetime | None = None
    broken: list[BrokenTest] = []
    flaky: list[FlakyTest] = []
