"""Test health: whether the build is red, which tests are broken or flaky, and the next run's chances."""

from riskwarden.forecasts.tests.health import TestHealthJudge

__all__ = ["TestHealthJudge"]
