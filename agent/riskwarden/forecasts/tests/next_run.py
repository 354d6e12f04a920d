"""The chance that the next run is red: simple rules, each weighted by its own record on this history."""

from functools import lru_cache

import numpy as np

from riskwarden.state.run_log import BROKEN, NEXT_BROKEN, NEXT_RED, RED

_WINDOWS = np.array([10, 30, 100, 10**6])[:, None]
_CERTAINTY = 0.99
# Higher follows the best rule sooner, and gains less from blending several.
_LEARNING_RATE = 2.0


@lru_cache(maxsize=256)
def chance_of_red(outcomes: bytes) -> float | None:
    if not outcomes:
        return None
    codes = np.frombuffer(outcomes, np.uint8)
    red = (codes & RED).astype(np.float64)
    count = len(red)
    seen, sums = np.arange(1, count + 1), np.concatenate([[0.0], red.cumsum()])
    spans = np.minimum(seen, _WINDOWS)
    shares = (sums[1:] - sums[seen - spans]) / spans
    next_red = (codes & NEXT_RED) > 0
    # For each state that a run can leave behind, the share of red runs that followed it so far.
    states = next_red * 1 + ((codes & NEXT_BROKEN) > 0) + 3 * (codes & RED)
    met = states[:-1] == np.arange(6)[:, None]
    followed = np.zeros((2, 6, count))
    np.cumsum([met, met * red[1:]], axis=2, out=followed[:, :, 1:])
    times, reds = followed[:, states, seen - 1]
    by_state = (reds + next_red * 0.5 + shares[1] * 0.5) / (times + 1)
    # Column i is what each rule said after run i.
    rules = np.vstack([red, next_red, by_state, shares, (by_state + shares[1]) / 2]).clip(
        1 - _CERTAINTY, _CERTAINTY
    )
    losses = np.square(rules[:, :-1] - red[1:]).sum(axis=1)
    weights = np.exp(_LEARNING_RATE * (losses.min() - losses))
    return round(float(weights @ rules[:, -1] / weights.sum()), 4)


def of_one_suite(outcomes: bytes) -> bytes:
    """A suite's own outcomes, as a project that has no other would log them."""
    return outcomes.translate(_FOLLOWS_ITSELF)


_FOLLOWS_ITSELF = bytes(
    each | (NEXT_RED if each & RED else 0) | (NEXT_BROKEN if each & BROKEN else 0) for each in range(256)
)
