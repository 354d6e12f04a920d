"""Whether the latest runs are better or worse than those before, whatever time they took."""

from math import copysign, log, sqrt

from riskwarden.forecasts.reliability.trend import Trend
from riskwarden.state.run_log import GREEN, NEW_FAILURE, RED

_LATEST_RUNS = (12, 25, 50, 100, 200)
_LEAST_COMPARED, _COMPARED = 20, 150
# In standard deviations. The verdict is drawn anew at every run, so an alarm needs more than usual.
_IMPROVING, _WORSENING = 2.6, 3.2


def _reading(one: int, zero: int) -> tuple[bytes, bytes]:
    """Arguments of `bytes.translate` that give 1 or 0 for outcomes with those bits, and drop the rest."""
    table = bytes(bool(outcome & one) for outcome in range(256))
    return table, bytes(outcome for outcome in range(256) if not outcome & (one | zero))


_NEW_FAILURES, _REDS = _reading(NEW_FAILURE, GREEN), _reading(RED, GREEN)


def run_trend(outcomes: bytes) -> Trend:
    """By how often tests newly fail, and by how often runs are red. The most recent clear change decides."""
    failures, reds = outcomes.translate(*_NEW_FAILURES), outcomes.translate(*_REDS)
    worst = 0.0
    for latest in _LATEST_RUNS:
        changes = _change(failures, latest), _change(reds, latest)
        worst = max(worst, *changes)
        if max(changes) >= _WORSENING:
            # A red spell that has since passed is no reason for alarm.
            return "worsening" if 1 in reds[-max(latest // 4, _LATEST_RUNS[0]) :] else "stable"
        if min(changes) <= -_IMPROVING:
            return "improving" if worst < 1 else "stable"
    return "stable"


def _change(marks: bytes, latest: int) -> float:
    """A likelihood-ratio test of two shares, widened where marks come in streaks. Positive is a rise."""
    before, after = marks[-latest - max(latest, _COMPARED) : -latest], marks[-latest:]
    if len(before) < _LEAST_COMPARED:
        return 0.0
    ratio = 2 * (_likelihood(before) + _likelihood(after) - _likelihood(before + after))
    by_chance = sum(2 * each.count(0) * each.count(1) / len(each) for each in (before, after))
    switches = sum(each.count(b"\0\1") + each.count(b"\1\0") for each in (before, after))
    widening = max(1.0, 2 * (by_chance + 1) / (switches + 1) - 1)
    return copysign(
        sqrt(max(ratio, 0) / widening), after.count(1) / len(after) - before.count(1) / len(before)
    )


def _likelihood(marks: bytes) -> float:
    return sum(count * log(count / len(marks)) for count in (marks.count(0), marks.count(1)) if count)
