"""Whether the latest runs are better or worse than those before, whatever time they took."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from riskwarden.forecasts.reliability.trend import Trend
from riskwarden.state.run_log import BROKEN, GREEN, NEW_FAILURE, RED, REMEMBERED_OUTCOMES, marking

_LEAST_AFTER, _LEAST_BEFORE, _MOST_BEFORE = 10, 20, 150
_LEAST_RUNS = _LEAST_AFTER + _LEAST_BEFORE
# A rise that is older than this many runs is the new normal.
_RECENT_RISE = 100
# In standard deviations. Every split is tried anew at every run, so a verdict needs more than usual.
_IMPROVING, _WORSENING, _SETBACK = 3.5, 3.7, 2.0
_STILL_BROKEN = re.escape(bytes(each for each in range(256) if each & (BROKEN | NEW_FAILURE) == BROKEN))
# One breakage is no trend however long it lasts, and has an alarm of its own.
_LONG_BREAKAGE = re.compile(b"([%b]{5})[%b]+" % (_STILL_BROKEN, _STILL_BROKEN))
_COUNTS = np.arange(REMEMBERED_OUTCOMES + 1)
_N_LOG_N = _COUNTS * np.log(_COUNTS.clip(1))


class _Changes(Struct, gc=False):
    """How many splits back the latest of each kind lies."""

    rise: int = REMEMBERED_OUTCOMES
    setback: int = REMEMBERED_OUTCOMES
    fall: int = REMEMBERED_OUTCOMES


_NO_CHANGE = _Changes()


def _reading(marked: int, *, doubtful: bool) -> tuple[bytes, bytes]:
    """Arguments of `bytes.translate` that give 1 for a marked outcome and 0 for a clean one."""
    clean = {each for each in range(256) if each & GREEN or (doubtful and not each & RED)}
    dropped = bytes(each for each in range(256) if not each & marked and each not in clean)
    return marking(marked), dropped


# A run that proves nothing can neither show an improvement nor, by dropping out, a decline.
_FOR_RISES = [_reading(marked, doubtful=True) for marked in (NEW_FAILURE, RED)]
_FOR_FALLS = [_reading(marked, doubtful=False) for marked in (NEW_FAILURE, RED)]


def run_trends(histories: Sequence[bytes]) -> list[Trend]:
    """By how often tests newly fail, and by how often runs are red. The most recent clear change decides."""
    readings = []
    for outcomes in histories:
        shortened = _LONG_BREAKAGE.sub(rb"\1", outcomes)
        rises = [shortened.translate(*each) for each in _FOR_RISES]
        readings.append((*rises, *(outcomes.translate(*each) for each in _FOR_FALLS)))
    judged = {each for marks in readings for each in marks if len(each) >= _LEAST_RUNS and 1 in each}
    changes = _latest_changes(list(judged)) if judged else {}
    trends: list[Trend] = []
    for outcomes, marks in zip(histories, readings, strict=True):
        new, red, fewer_new, fewer_red = [changes.get(each, _NO_CHANGE) for each in marks]
        rise, fall = min(new.rise, red.rise), min(fewer_new.fall, fewer_red.fall)
        if rise < fall:
            # A red spell that has since passed is no reason for alarm.
            trends.append("worsening" if any(each & RED for each in outcomes[-_LEAST_AFTER:]) else "stable")
        else:
            trends.append("improving" if fall < min(new.setback, red.setback) else "stable")
    return trends


def _latest_changes(series: list[bytes]) -> dict[bytes, _Changes]:
    """Tries each split of each series, for how clearly the share of marks rose there.

    This is a likelihood-ratio test of two shares, widened where marks come in streaks.
    """
    latest_first = np.frombuffer(b"".join(marks[::-1] for marks in series), np.uint8)
    sums = np.concatenate([[0], latest_first.cumsum(dtype=np.intp)])
    switches = np.concatenate([[0], (latest_first[1:] != latest_first[:-1]).cumsum()])
    lengths = np.array([len(marks) for marks in series])
    splits = lengths - _LEAST_RUNS + 1
    firsts = splits.cumsum() - splits
    # From here on, the series' splits lie end to end.
    start = (lengths.cumsum() - lengths).repeat(splits)
    age = np.arange(len(start)) - firsts.repeat(splits)
    after = age + _LEAST_AFTER
    both = np.minimum(after + _MOST_BEFORE, lengths.repeat(splits))
    sizes = np.array([after, both - after, both])
    earlier, middle, end = sums[start], sums[start + after], sums[start + both]
    ones = np.array([middle - earlier, end - middle, end - earlier])
    likelihoods = _N_LOG_N[ones] + _N_LOG_N[sizes - ones] - _N_LOG_N[sizes]
    ratio = 2 * (likelihoods[0] + likelihoods[1] - likelihoods[2])
    shares = ones[:2] / sizes[:2]
    by_chance = 2 * (ones[:2] * (1 - shares)).sum(axis=0)
    widening = np.maximum(1.0, 2 * (by_chance + 1) / (switches[start + both - 1] - switches[start] + 1) - 1)
    change = np.copysign(np.sqrt(np.abs(ratio) / widening), shares[0] - shares[1])
    rise = change * (age < _RECENT_RISE)
    ages = np.where([rise >= _WORSENING, rise >= _SETBACK, change <= -_IMPROVING], age, REMEMBERED_OUTCOMES)
    return dict(zip(series, map(_Changes, *np.minimum.reduceat(ages, firsts, axis=1).tolist()), strict=True))
