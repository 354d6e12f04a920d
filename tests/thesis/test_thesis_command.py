import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from riskwarden.errors import InputError, TooLargeError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.reliability.fitted import FittedNetwork, Scatter
from riskwarden.sources.failures.tables import FailureTable
from riskwarden_trainers.thesis.saving import WIDENING, fit_scatter
from riskwarden_trainers.thesis.study import train_on_failures
from tests.support.needs import PAPERS
from tests.support.reliability import failures, scored

SERVABLE = ["musa_sys3_intervals_lags", "musa_sys3_intervals_lags_deep", "musa_sys3_intervals_elman"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("thesis")
    program = Path(sys.executable).with_name("riskwarden-train")
    command = [program, "reliability", PAPERS / "musa-sys3.csv", "--out", out, "--seeds", "2", "--json"]
    result = subprocess.run(command, capture_output=True, check=True)
    return json.loads(result.stdout), Models(out)


@pytest.fixture(scope="module", params=SERVABLE)
def network(request, trained):
    return FittedNetwork(trained[1].get(request.param))


def train(intervals, out, lags=4):
    table = FailureTable("intervals", [float(interval) for interval in intervals])
    return train_on_failures(table, Path("$a_b$.csv"), out, lags=lags, seeds=range(1))


@pytest.mark.parametrize(("count", "expected"), [(38, 0), (45, 7), (120, 50)])
def test_the_agent_scores_a_network_only_on_failures_that_it_never_saw(trained, count, expected):
    events = failures(np.random.default_rng(0).exponential(9, count))
    status = scored(events, models=trained[1], failures={"network": SERVABLE[0]})[1]["failures"]
    assert status.scored_forecasts == expected


def test_the_command_compares_every_model_and_writes_networks_and_a_plot(trained):
    report, models = trained
    assert (report["failures"], report["training"], report["test"]) == (38, 26, 12)
    for rows in report["comparison"].values():
        assert [row["model"] for row in rows[-4:]] == [
            "Goel-Okumoto",
            "Musa-Okumoto",
            "Delayed S-shaped",
            "Naive",
        ]
        assert len(rows[0]["rmse_by_seed"]) == 2
    assert len(report["models"]) == 8
    assert set(report["models"]) <= set(models.by_name)
    assert Path(report["plot"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "intervals",
    [[5] * 15, [0, 0, 3] * 6, [9] * 11 + [0] * 5, list(range(200, 0, -10)), [1e-6] * 14 + [1e15] * 2],
)
def test_odd_histories_are_ordinary(intervals, tmp_path):
    report = train(intervals, tmp_path)
    assert all(row.answered == report.test for row in report.comparison["short_term"][:6])
    assert "nan" not in report.describe()


@pytest.mark.parametrize(
    ("intervals", "lags", "error", "cause"),
    [
        ([1] * 14, 4, InputError, "too few failures: it has 14"),
        ([0] * 20, 4, InputError, "all zero"),
        ([1] * 20, 8, InputError, "--lags of at most 7"),
        ([1] * 5001, 4, TooLargeError, "more than 5,000"),
    ],
)
def test_a_history_that_cannot_be_fitted_is_refused_with_the_cause(intervals, lags, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        train(intervals, tmp_path, lags)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.integers(0, 10_000), min_size=10, max_size=30).filter(any), st.integers(0, 10**6))
def test_a_served_forecast_is_ordered_and_the_same_in_any_unit(network, intervals, quiet):
    minutes = astuple(network.next_failure(intervals, quiet))
    seconds = astuple(network.next_failure([60 * interval for interval in intervals], 60 * quiet))
    assert 0 < minutes[0] < minutes[1] < minutes[2] < minutes[3] < minutes[4]
    assert seconds == pytest.approx([60 * wait for wait in minutes], rel=1e-3)


def test_a_long_silence_puts_the_next_failure_further_off(network):
    assert network.next_failure([10] * 20, 1000).p50 > 2 * network.next_failure([10] * 20, 0).p50


def test_no_forecast_is_made_without_a_scale(network):
    assert network.next_failure([10] * 9, 0) is None
    assert network.next_failure([0] * 30, 5) is None


def test_a_network_on_cumulative_times_cannot_be_served(trained):
    with pytest.raises(InputError, match="cannot serve a project"):
        FittedNetwork(trained[1].get("musa_sys3_times_elman"))


def test_the_scatter_gives_the_wait_that_is_left():
    truth = Scatter(scale=5, shape=0.8)
    ratios = truth.scale * np.random.default_rng(0).pareto(4, 20_000) ** (1 / truth.shape)
    observed = np.quantile(ratios[ratios > 1] - 1, [0.05, 0.25, 0.5, 0.75, 0.95])
    assert truth.remaining(1) == pytest.approx(observed, rel=0.08)
    fitted = fit_scatter(ratios)
    assert (fitted.remaining(0)[2], fitted.shape) == pytest.approx(
        (np.median(ratios), 0.8 / WIDENING), rel=0.03
    )
