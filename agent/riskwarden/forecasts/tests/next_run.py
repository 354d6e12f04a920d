"""The chance that the next run is red: simple rules, each weighted by its own record on this history."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from riskwarden.state.run_log import BROKEN, NEXT_BROKEN, NEXT_RED, RED, REMEMBERED_OUTCOMES

_WINDOWS = np.array([10, 30, 100, REMEMBERED_OUTCOMES])[:, None]
_CERTAINTY = 0.99
# Higher follows the best rule sooner, and gains less from blending several.
_LEARNING_RATE = 2.0
# Few enough to stay in the processor's cache.
_BATCH_RUNS = 4000
# What a run leaves behind: whether it was red, and whether the suites due next are green, red or broken.
_STATES = np.array(
    [3 * (each & RED) + bool(each & NEXT_RED) + bool(each & NEXT_BROKEN) for each in range(256)], np.intp
)
_FOLLOWS_ITSELF = bytes(
    each | (NEXT_RED if each & RED else 0) | (NEXT_BROKEN if each & BROKEN else 0) for each in range(256)
)


def chances_of_red(histories: Iterable[bytes]) -> dict[bytes, float]:
    """For each history of outcomes that is not empty."""
    chances: dict[bytes, float] = {}
    for length, group in groupby(sorted(set(filter(None, histories)), key=len), key=len):
        alike, step = list(group), _BATCH_RUNS // length
        for start in range(0, len(alike), step):
            batch = alike[start : start + step]
            mixed = _mixture(np.frombuffer(b"".join(batch), np.uint8).reshape(-1, length))
            chances.update(zip(batch, mixed.round(4).tolist(), strict=True))
    return chances


def of_one_suite(outcomes: bytes) -> bytes:
    """A suite's own outcomes, as a project that has no other would log them."""
    return outcomes.translate(_FOLLOWS_ITSELF)


def _mixture(outcomes: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Each row is a history. Along the last axis of a rule is what it said after each run."""
    count, length = outcomes.shape
    red, next_red, states = outcomes & RED, (outcomes & NEXT_RED) > 0, _STATES[outcomes]
    seen, sums = np.arange(1, length + 1), np.zeros((count, length + 1))
    red.cumsum(axis=1, out=sums[:, 1:])
    spans = np.minimum(seen, _WINDOWS)
    shares = ((sums[:, None, 1:] - sums[:, seen - spans]) / spans).swapaxes(0, 1)
    # How often the present state was met before, and how often a red run followed it.
    met = states[:, :-1] == np.arange(6)[:, None, None]
    before = np.zeros((2, 6, count, length), np.int16)
    np.cumsum([met, met & red[:, 1:]], axis=3, out=before[..., 1:])
    times, reds = before[:, states, np.arange(count)[:, None], seen - 1]
    by_state = (reds + (next_red + shares[1]) / 2) / (times + 1)
    rules = np.array([red, next_red, by_state, *shares, (by_state + shares[1]) / 2])
    rules = rules.clip(1 - _CERTAINTY, _CERTAINTY)
    losses = np.square(rules[..., :-1] - red[:, 1:]).sum(axis=2)
    weights = np.exp(_LEARNING_RATE * (losses.min(axis=0) - losses))
    # Python's sum adds in one order, and a result must not depend on its batch.
    return np.asarray(sum(weights * rules[..., -1]) / sum(weights))
