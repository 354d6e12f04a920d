from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskwarden_trainers.thesis.codings import Cumulative, Intervals
from riskwarden_trainers.thesis.comparison import Errors, PredictorComparison
from riskwarden_trainers.thesis.networks import Elman, FeedForward
from riskwarden_trainers.thesis.predictors import NextPredictor
from riskwarden_trainers.thesis.rivals import FAMILIES, GrowthModel, Naive

HISTORY = np.random.default_rng(3).exponential(np.linspace(20, 200, 30))
ARCHITECTURES = [FeedForward(3, (6,)), FeedForward(3, (6, 4)), Elman(6)]


@pytest.fixture(scope="module")
def comparison():
    return PredictorComparison(HISTORY, 3, range(2))


def test_back_propagation_agrees_with_central_differences(comparison):
    for network in comparison.networks:
        assert network.predictor.lesson.gradient_error(1) < 1e-7, network.name


def test_the_gradient_check_catches_a_gradient_that_does_not_go_back_through_time(comparison):
    class Forgetful(Elman):
        def backward(self, weights, states, slopes):
            first = weights[0].copy()
            first[:, self.inputs : -1] = 0
            return super().backward([first, weights[1]], states, slopes)

    lesson = next(one for one in comparison.networks if one.slug == "times_elman").predictor.lesson
    assert replace(lesson, architecture=Forgetful(6)).gradient_error(1) > 1e-3


def test_exported_networks_give_the_forecasts_that_were_compared(comparison):
    times, split = HISTORY.cumsum(), len(comparison.past)
    for network in comparison.networks:
        predictor = network.predictor
        graph = predictor.to_onnx()
        lags, recurrent = predictor.architecture.inputs, network.slug.endswith("elman")
        assert ("RNN" in {node.op_type for node in graph.graph.node}) == recurrent
        if network.slug.startswith("count"):
            rows, expected = times[split:, None], predictor.counts(times[split:])
        elif network.slug.startswith("times"):
            rows = np.lib.stride_tricks.sliding_window_view(times[:-1], lags)
            expected = predictor.short_term(comparison.later)
        else:
            rows = Intervals().inputs(HISTORY[:-1], lags)
            means = (times / np.arange(1, len(times) + 1))[split - 1 : -1]
            expected = np.log(predictor.next_values(comparison.later) / means)
        feed = {"features": (rows[:, None] if recurrent else rows).astype(np.float32)}
        outputs = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, feed)[0].ravel()
        assert outputs[-len(comparison.later) :] == pytest.approx(
            expected[predictor.best], rel=1e-4, abs=1e-5
        )


def test_no_forecast_depends_on_what_came_later(comparison):
    altered = HISTORY.copy()
    altered[25:] *= 1000
    other, unchanged = PredictorComparison(altered, 3, range(2)), 25 - len(comparison.past)
    for task, steps in {"long_term": None, "short_term": unchanged + 1, "failures": unchanged}.items():
        for name, forecasts in comparison.forecasts[task].items():
            np.testing.assert_allclose(
                other.forecasts[task][name][:, :steps], forecasts[:, :steps], rtol=1e-9
            )


def test_long_term_forecasts_are_short_term_ones_fed_back(comparison):
    for network in comparison.networks[2:]:
        times = network.predictor.long_term(6)[0]
        as_if_observed = np.diff(times, prepend=comparison.past.sum())
        assert network.predictor.short_term(as_if_observed)[0] == pytest.approx(times), network.name


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_network_learns_a_pattern_that_the_naive_forecast_misses(architecture):
    history = np.tile([10.0, 10.0, 100.0], 50)
    past, later = history[:120], history[120:]
    actual = history.cumsum()[120:]
    network = Errors.measure(
        "", NextPredictor(architecture, Intervals(), past, [0]).short_term(later), actual
    )
    assert network.rmse < 0.6 * Errors.measure("", Naive(past).short_term(later)[None], actual).rmse


def test_a_sigmoid_output_can_pass_the_training_maximum():
    past = np.full(40, 10.0)
    predictor = NextPredictor(FeedForward(3, (4,)), Cumulative(400, 400), past, [0])
    assert 420 < predictor.short_term(np.full(10, 10.0))[0, -1] < 520


def test_the_four_error_measures():
    errors = Errors.measure("model", np.array([[110.0, 170.0, np.nan]]), np.array([100.0, 200.0, 300.0]))
    assert (errors.answered, errors.mae, errors.mean_error) == (2, 20, -10)
    assert (errors.average_relative_error, errors.rmse) == pytest.approx((12.5, 500**0.5))


def test_goel_okumoto_gives_the_published_fit_of_the_ntds_data():
    # The 26 production-phase intervals, in days, of Goel and Okumoto (1979), who report 33.99 and 0.00579.
    days = [9, 12, 11, 4, 7, 2, 5, 8, 5, 7, 1, 6, 1, 9, 4, 1, 3, 3, 6, 1, 11, 33, 7, 91, 2, 1]
    model = GrowthModel(FAMILIES[0], np.array(days, dtype=float))
    assert (model.total, model.rate) == pytest.approx((33.99, 0.00579), rel=1e-3)
    assert np.isnan(model.long_term(9)).tolist() == [False] * 7 + [True] * 2


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_growth_model_recovers_its_own_parameters(family):
    times = family.inverse(np.arange(1, 901) / 1000) / 0.02
    model = GrowthModel(family, np.diff(times, prepend=0))
    assert (model.total, model.rate) == pytest.approx((1000, 0.02), rel=0.05)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([0, 0.001, 1, 7, 1e9]), min_size=10, max_size=40).filter(any))
def test_rivals_never_forecast_the_past(intervals):
    past = np.array(intervals, dtype=float)
    for model in [Naive(past), *(GrowthModel(family, past) for family in FAMILIES)]:
        assert model.counts(np.array([past.sum()])) == pytest.approx(len(past))
        assert not (model.long_term(5) < past.sum() * (1 - 1e-9)).any()
