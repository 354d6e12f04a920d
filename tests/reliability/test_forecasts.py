from itertools import accumulate, pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from riskwarden.errors import InputError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.predictor import FailurePredictor
from riskwarden.forecasts.reliability.series import backtest, forecast_series, observe_series, score_steps
from riskwarden.forecasts.reliability.source_forecast import Goals
from riskwarden.forecasts.reliability.trend import laplace_trend
from riskwarden.sources.failures.tables import read_failure_table
from riskwarden_trainers.reliability import build_defaults
from tests.support import needs
from tests.support.reliability import (
    at,
    ci_run,
    default_models,
    failures,
    forecaster_with,
    project_of,
    scored,
)

PREDICTOR = FailurePredictor(default_models())
SYS1 = read_failure_table(needs.PAPERS / "musa-sys1.csv").intervals
STEADY = np.random.default_rng(0).exponential(100, 1500).tolist()

histories = st.lists(st.sampled_from([0.0]) | st.floats(1e-3, 1e6), min_size=1, max_size=80)


def forecast(intervals, quiet=0.0, **goals):
    return forecast_series(PREDICTOR, observe_series(intervals, quiet), Goals(**goals))


@given(histories, st.sampled_from([0.0, 1.0, 1e12]))
def test_any_history_gives_an_ordered_forecast_or_says_why_not(intervals, quiet):
    status = forecast(intervals, quiet, mission=5.0, horizon=100.0, target_mtbf=1e3, extrapolates=True)
    if len(intervals) < 3 or np.count_nonzero(intervals) < 2:
        assert (status.next_failure, status.mtbf, status.trend) == (None,) * 3
        assert status.target == ("reached" if quiet > 3e3 else None)
        assert "too little evidence" in status.note
        return
    for values in (astuple(status.next_failure), astuple(status.further_failures)):
        assert list(values) == sorted(values) and values[0] >= 0
    assert np.isfinite([status.next_failure.p95, status.mtbf, status.laplace]).all()
    assert 0 <= status.mission_reliability <= 1


@pytest.mark.parametrize("unit", [1e-9, 1 / 3600, 1e7])
def test_the_unit_does_not_matter(unit):
    plain = forecast(SYS1, 700.0, horizon=9000.0)
    scaled = forecast([each * unit for each in SYS1], 700 * unit, horizon=9000 * unit)
    assert np.divide(astuple(scaled.next_failure), unit) == pytest.approx(
        astuple(plain.next_failure), rel=1e-4
    )
    assert (scaled.further_failures, scaled.laplace) == (plain.further_failures, plain.laplace)


@pytest.mark.parametrize("intervals", [SYS1, STEADY[:300], STEADY[:8]])
def test_longer_quiet_means_a_longer_wait(intervals):
    mean = np.mean(intervals[-10:])
    medians = [forecast(intervals, mean * times).next_failure.p50 for times in (0, 3, 10, 100, 1e4, 1e8)]
    assert all(later > earlier for earlier, later in pairwise(medians))
    assert medians[-1] > 1e7 * mean


def test_a_steady_process_gets_its_true_figures():
    status = forecast(STEADY, mission=100.0, horizon=20_000.0, growth=False)
    assert status.mtbf == pytest.approx(100, rel=0.15)
    assert status.intensity * status.mtbf == pytest.approx(1, rel=1e-4)
    assert status.mission_reliability == pytest.approx(np.exp(-1), abs=0.06)
    assert status.further_failures.p50 == pytest.approx(200, rel=0.15)
    assert status.trend == "stable"


@pytest.mark.parametrize("shape", [0.6, 1, 3])
def test_forecasts_are_calibrated_on_bursty_random_and_regular_series(shape):
    intervals = np.random.default_rng(1).weibull(shape, 2000).tolist()
    scores = score_steps(backtest(PREDICTOR, intervals), intervals)
    assert 0.87 < scores.coverage < 0.93
    assert scores.kolmogorov < 0.08
    assert scores.pinball_ratio < 0.97


def test_the_public_series_are_forecast_well():
    paths = sorted(needs.data("failures/intervals").glob("*.csv"))
    scores = []
    for intervals in (read_failure_table(path).intervals for path in paths):
        steps = backtest(PREDICTOR, intervals)
        assert all(step.next_failure for step in steps)
        scores.append(
            astuple(score_steps([step for step in steps if step.k >= 0.3 * len(intervals)], intervals))
        )
    _, coverage, distance, pinball_ratio = np.mean(scores, axis=0)
    assert 0.87 <= coverage <= 0.93
    assert distance <= 0.65 * 0.19
    assert pinball_ratio <= 0.97


def test_a_backtest_step_sees_only_the_past():
    steps = backtest(PREDICTOR, SYS1)
    assert [step.k for step in steps] == list(range(10, 136))
    for step in steps[::25]:
        assert step.next_failure == forecast(SYS1[: step.k]).next_failure
    at_median = backtest(PREDICTOR, [*SYS1[:10], steps[0].next_failure.p50])
    assert at_median[0].u == pytest.approx(0.5, abs=1e-4)


def test_published_coverage_is_that_of_the_last_fifty_forecasts():
    status = scored(failures(SYS1))[1]["failures"]
    expected = score_steps(backtest(PREDICTOR, SYS1)[-50:], SYS1).coverage
    assert (status.scored_forecasts, status.coverage) == (50, expected)
    assert scored(failures(SYS1[:8]))[1]["failures"].coverage is None


def test_the_laplace_factor_follows_its_formula():
    *times, end = accumulate(SYS1)
    expected = (np.mean(times) - end / 2) / (end * np.sqrt(1 / (12 * len(times))))
    assert forecast(SYS1).laplace == pytest.approx(expected, abs=1e-3)
    assert (forecast(SYS1).trend, forecast(SYS1[::-1]).trend) == ("improving", "worsening")


def test_targets():
    mtbf = forecast(SYS1).mtbf
    near, far, out_of_reach = (forecast(SYS1, target_mtbf=mtbf * times) for times in (1.5, 3, 1000))
    assert (near.target, far.target, out_of_reach.target) == ("in sight", "in sight", "not in sight")
    assert 0 < near.seconds_to_target < far.seconds_to_target
    assert forecast(SYS1, target_mtbf=mtbf / 2).target == "reached"
    assert forecast(STEADY, target_mtbf=200.0).target == "not in sight"
    assert forecast([900.0, 1200.0, 800.0], target_mtbf=500.0).target is None


def test_a_horizon_far_beyond_the_evidence_is_unknown():
    status = scored(failures([4, 9, 2]))[1]["failures"]
    assert status.next_failure and status.further_failures is None
    assert "horizon" in status.note


def test_assumed_growth_is_pointed_out():
    assert "run out" in forecast(STEADY[:50], horizon=20_000.0).note
    assert forecast(STEADY[:50], horizon=20_000.0, growth=False).note is None


@pytest.mark.parametrize("power", [1, 1.7])
def test_the_band_holds_where_assumed_growth_never_comes(power):
    random, held = np.random.default_rng(1), 0
    for _ in range(30):
        times = random.exponential(1, 3000).cumsum() ** (1 / power)
        band = forecast(np.diff(times[:100], prepend=0).tolist(), horizon=2 * times[99]).further_failures
        held += band.p05 <= times.searchsorted(3 * times[99]) - 100 <= band.p95
    assert held >= 25


@pytest.mark.parametrize("pause", [3e5, 1e7, 1e12])
@pytest.mark.parametrize("before", [0, 40])
def test_one_long_pause_does_not_outweigh_the_failures_since(pause, before):
    status = forecast([*STEADY[500 : 500 + before], pause, *STEADY[:40]])
    assert 50 < status.mtbf < 250
    assert status.next_failure.p05 < 15 and 40 < status.next_failure.p50 < 140


def test_the_mtbf_follows_a_steep_worsening():
    status = forecast([100 * each for each in STEADY[500:560]] + STEADY[:30])
    assert status.trend == "worsening"
    assert 70 < status.mtbf < 400


def test_green_runs_alone_can_reach_a_target():
    def target(hours):
        runs = [ci_run(number, seconds=3600.0) for number in range(hours)]
        return scored(runs, tests={"target_mtbf": "10h"})[1]["tests"].target

    assert (target(29), target(30)) == (None, "reached")


def test_a_project_overrides_only_what_it_names():
    settings = {
        "failures": {"mission": "2h", "horizon": 50},
        "projects": {"p": {"failures": {"horizon": "1h"}}},
    }
    status = scored(failures(SYS1), **settings)[1]["failures"]
    assert (status.mission_seconds, status.horizon_seconds) == (7200, 3600)
    with pytest.raises(msgspec.ValidationError, match="mission"):
        forecaster_with(tests={"mission": 0})
    with pytest.raises(InputError, match="no model named"):
        forecaster_with(failures={"network": "absent"})


def test_the_curve_joins_its_band():
    curve = forecaster_with().curve(project_of(failures(STEADY)), "failures", at(0))
    assert len(curve.observed) <= 201
    assert curve.observed[0] == (0, 0) and curve.observed[-1] == (curve.now, 1500)
    assert curve.band[0] == (curve.now, 1500, 1500, 1500)
    assert (np.diff(curve.band, axis=0) >= 0).all()
    assert forecaster_with().curve(project_of([]), "tests", at(0)) is None


def test_training_repeats_under_a_seed_and_learns(tmp_path):
    for name in "ab":
        build_defaults(tmp_path / name, seed=3, histories=2000)
    first, second = (FailurePredictor(Models(tmp_path / name)) for name in "ab")
    assert (first.waits.manifest, first.counts.manifest) == (second.waits.manifest, second.counts.manifest)
    assert first.waits.path.parent == tmp_path / "a"
    scores = first.waits.manifest.scores
    assert scores["log_loss"] < scores["log_loss_without_features"]


def test_a_recent_turn_overrules_a_long_history():
    growing = (np.array(STEADY[:400]) * np.linspace(1, 3, 400)).tolist()
    turned = forecast(growing + [each / 2 for each in STEADY[400:425]])
    assert (forecast(growing).trend, turned.trend) == ("improving", "worsening")
    assert turned.laplace < 0


def test_a_steady_process_is_seldom_ever_called_worsening():
    histories = np.random.default_rng(0).exponential(1, (200, 101)).cumsum(axis=1)
    alarms = [
        any(laplace_trend(each[:end], 0.0)[1] == "worsening" for end in range(4, 102)) for each in histories
    ]
    assert np.mean(alarms) < 0.1
