"""A failure source's status. Times are seconds on the source's own clock."""

from typing import Literal

from msgspec import Struct

FailureSource = Literal["tests", "bugs", "failures"]


class Quantiles(Struct, gc=False):
    p05: float
    p25: float
    p50: float
    p75: float
    p95: float


class Band(Struct, gc=False):
    p05: float
    p50: float
    p95: float


class TestTotals(Struct, gc=False):
    __test__ = False

    runs: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0


class ReliabilityStatus(Struct, kw_only=True):
    failures: int
    note: str | None = None
    quiet_seconds: float | None = None
    next_failure: Quantiles | None = None
    # For tests alone, from the last run on.
    next_failure_runs: Quantiles | None = None
    next_failure_days: Quantiles | None = None
    intensity: float | None = None
    mtbf: float | None = None
    mission_seconds: float | None = None
    mission_reliability: float | None = None
    horizon_seconds: float | None = None
    further_failures: Band | None = None
    laplace: float | None = None
    trend: Literal["improving", "stable", "worsening"] | None = None
    target: Literal["reached", "in sight", "not in sight"] | None = None
    seconds_to_target: float | None = None
    scored_forecasts: int = 0
    coverage: float | None = None
    flaky_ratio: float | None = None
