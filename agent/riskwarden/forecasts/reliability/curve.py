"""A source's cumulative failures and their forecast band, for drawing."""

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from riskwarden.forecasts.reliability.distributions import joint_band
from riskwarden.forecasts.reliability.features import MAX_REACH, MEMORY, Floats, Moments
from riskwarden.forecasts.reliability.observation import Observation
from riskwarden.forecasts.reliability.predictor import FailurePredictor, Outlook
from riskwarden.forecasts.reliability.source_forecast import Goals, lack_of_evidence
from riskwarden.forecasts.reliability.trend import growth_cases, laplace_trend

_OBSERVED_POINTS = 200
_BAND_POINTS = 24


class Curve(Struct):
    """Times are on the source's own clock. For bugs that is seconds since 1970."""

    now: float
    # Time and cumulative failures, thinned. The last point is the present.
    observed: list[tuple[float, int]]
    # Time, and the 5%, 50% and 95% points of cumulative failures. Empty with too little evidence.
    band: list[tuple[float, float, float, float]]


def failure_curve(predictor: FailurePredictor, observation: Observation, goals: Goals) -> Curve:
    """The band reaches to the horizon, or half as far ahead as the curve does back."""
    positions: Floats = np.array(observation.timeline.positions[-MEMORY - 1 :])
    now, total, last = observation.clock, observation.failures, len(positions) - 1
    shown = np.unique(np.linspace(0, last, min(last + 1, _OBSERVED_POINTS)).round().astype(int)).tolist()
    observed = [(float(positions[index]), total - last + index) for index in shown]
    curve = Curve(now, [*observed, (now, total)], [])
    if lack_of_evidence(total, positions):
        return curve
    (moments := Moments()).add(discounted := observation.discounted(positions))
    outlook = Outlook(predictor, moments)
    span = now - float(positions[0])
    steps = np.linspace(0, min(goals.horizon or span / 2, MAX_REACH * span), _BAND_POINTS + 1)
    quiet = observation.discounted_quiet()
    growths = growth_cases(goals.growth, laplace_trend(discounted, quiet)[1])
    cases = [outlook.counts([(0, quiet, step, growth) for step in steps[1:]]) for growth in growths]
    further = [(0, 0, 0), *(astuple(joint_band(counts)) for counts in zip(*cases, strict=True))]
    bounds = (total + np.maximum.accumulate(further)).tolist()
    curve.band = [(now + step, *each) for step, each in zip(steps.tolist(), bounds, strict=True)]
    return curve
