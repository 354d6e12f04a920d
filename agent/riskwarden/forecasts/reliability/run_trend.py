"""Whether the latest runs are better or worse than those before, whatever time they took."""

import re
from functools import lru_cache

import numpy as np

from riskwarden.forecasts.reliability.features import Floats
from riskwarden.forecasts.reliability.trend import Trend
from riskwarden.state.run_log import BROKEN, GREEN, NEW_FAILURE, RED, REMEMBERED_OUTCOMES, marking

_LEAST_AFTER, _LEAST_BEFORE, _MOST_BEFORE = 10, 20, 150
# A rise that is older than this many runs is the new normal.
_RECENT_RISE = 100
# In standard deviations. Every split is tried anew at every run, so a verdict needs more than usual.
_IMPROVING, _WORSENING, _SETBACK = 3.5, 3.7, 2.0
_STILL_BROKEN = re.escape(bytes(each for each in range(256) if each & (BROKEN | NEW_FAILURE) == BROKEN))
# One breakage is no trend however long it lasts, and has an alarm of its own.
_LONG_BREAKAGE = re.compile(b"([%b]{5})[%b]+" % (_STILL_BROKEN, _STILL_BROKEN))
_COUNTS = np.arange(REMEMBERED_OUTCOMES + 1)
_N_LOG_N = _COUNTS * np.log(_COUNTS.clip(1))


def _reading(marked: int, *, doubtful: bool) -> tuple[bytes, bytes]:
    """Arguments of `bytes.translate` that give 1 for a marked outcome and 0 for a clean one."""
    clean = {each for each in range(256) if each & GREEN or (doubtful and not each & RED)}
    dropped = bytes(each for each in range(256) if not each & marked and each not in clean)
    return marking(marked), dropped


# A run that proves nothing can neither show an improvement nor, by dropping out, a decline.
_FOR_RISES = [_reading(marked, doubtful=True) for marked in (NEW_FAILURE, RED)]
_FOR_FALLS = [_reading(marked, doubtful=False) for marked in (NEW_FAILURE, RED)]


def run_trend(outcomes: bytes) -> Trend:
    """By how often tests newly fail, and by how often runs are red. The most recent clear change decides."""
    if len(outcomes) < _LEAST_AFTER + _LEAST_BEFORE:
        return "stable"
    shortened = _LONG_BREAKAGE.sub(rb"\1", outcomes)
    rises = [_changes(shortened.translate(*each))[:_RECENT_RISE] for each in _FOR_RISES]
    falls = [-_changes(outcomes.translate(*each)) for each in _FOR_FALLS]
    rise, fall = _latest(rises, _WORSENING), _latest(falls, _IMPROVING)
    if rise < fall:
        # A red spell that has since passed is no reason for alarm.
        return "worsening" if any(each & RED for each in outcomes[-_LEAST_AFTER:]) else "stable"
    return "improving" if fall < _latest(rises, _SETBACK) else "stable"


def _latest(series: list[Floats], limit: float) -> int:
    found = (int(at) for changes in series for at in (changes >= limit).nonzero()[0][:1])
    return min(found, default=REMEMBERED_OUTCOMES)


@lru_cache(maxsize=8)
def _changes(marks: bytes) -> Floats:
    """For each split, the latest first: how clearly the share of marks rose there.

    This is a likelihood-ratio test of two shares, widened where marks come in streaks.
    """
    if len(marks) < _LEAST_AFTER + _LEAST_BEFORE or 1 not in marks:
        return np.empty(0)
    latest_first = np.frombuffer(marks, np.uint8)[::-1]
    sums = np.concatenate([[0], latest_first.cumsum(dtype=np.intp)])
    switches = (latest_first[1:] != latest_first[:-1]).cumsum()
    after = np.arange(_LEAST_AFTER, len(marks) - _LEAST_BEFORE + 1)
    both = np.minimum(after + _MOST_BEFORE, len(marks))
    sizes = np.array([after, both - after, both])
    ones = np.array([sums[after], sums[both] - sums[after], sums[both]])
    likelihoods = _N_LOG_N[ones] + _N_LOG_N[sizes - ones] - _N_LOG_N[sizes]
    ratio = 2 * (likelihoods[0] + likelihoods[1] - likelihoods[2])
    shares = ones / sizes
    by_chance = 2 * (ones * (1 - shares))[:2].sum(axis=0)
    widening = np.maximum(1.0, 2 * (by_chance + 1) / (switches[both - 2] + 1) - 1)
    return np.asarray(np.copysign(np.sqrt(np.abs(ratio) / widening), shares[0] - shares[1]))
