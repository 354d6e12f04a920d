"""Dempster-Shafer evidence on a frame of five levels.

A set of levels is a bit mask, and a mass function is a row of 32 masses indexed by it. Every function
takes many rows at once.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

LEVELS = 5
SETS = 2**LEVELS
FRAME = SETS - 1
SINGLES = 1 << np.arange(LEVELS)

_SETS = np.arange(SETS)
_SIZES = np.bitwise_count(_SETS).astype(np.intp)
_SUBSETS = 2.0**_SIZES - 1
_COMMON = _SETS[:, None] & _SETS
_DISJOINT = (_COMMON == 0).astype(float)
_FAR_APART = ((_SETS | _SETS << 1 | _SETS >> 1)[:, None] & _SETS == 0).astype(float)
# Commonality q(A) sums the masses of A's supersets. Its inverse is the Moebius transform.
_TO_COMMONALITY = (_COMMON == _SETS).astype(float)
_FROM_COMMONALITY = _TO_COMMONALITY * (-1.0) ** (_SIZES[:, None] - _SIZES)
_HOLDS_LEVEL = _TO_COMMONALITY[:, SINGLES]
_EVEN_SHARES = _HOLDS_LEVEL * (_SETS != FRAME)[:, None] / np.maximum(_SIZES, 1)[:, None]
_BITS = {
    level: 1 << bit for levels in (PROBABILITY_LEVELS, SEVERITY_LEVELS) for bit, level in enumerate(levels)
}
_ROUNDING = 1e-9
_ONE_THREAD_MULTIPLICATIONS = 2**17


def set_key(mask: int, levels: str) -> str:
    return "|".join(level for bit, level in enumerate(levels) if mask >> bit & 1)


class _Masks(dict[str, int]):
    """The masks of keys such as `3|4` or `D`, each worked out once."""

    def __missing__(self, key: str) -> int:
        self[key] = sum({_BITS[level] for level in key.split("|")})
        return self[key]


class Views:
    """Experts' views as mass functions. For speed, `masses` has columns only for the `sets` that occur."""

    def __init__(self, views: Sequence[dict[str, float]]) -> None:
        masks = _Masks()
        # `bytes` is the quickest way from small integers to an array.
        named = np.frombuffer(bytes(map(masks.__getitem__, chain.from_iterable(views))), np.uint8)
        stated = np.fromiter(chain.from_iterable(map(dict.values, views)), float, len(named))
        lengths = np.fromiter(map(len, views), np.intp, len(views))
        self.sets = np.array(sorted({*masks.values(), FRAME}))
        columns = np.searchsorted(self.sets, _SETS) * len(views)
        cells = np.repeat(np.arange(len(views)), lengths) + columns.take(named)
        # Stored by column, as NumPy is slow along rows this short.
        masses_by_set = np.zeros((len(self.sets), len(views)))
        np.add.at(masses_by_set.reshape(-1), cells, stated)
        self.masses = masses_by_set.T
        # What a view leaves unassigned goes to the whole frame, and a view with nothing else abstains.
        assigned = np.einsum("ij->i", self.masses[:, :-1])
        self.masses[:, -1] = np.where(assigned < 1 - _ROUNDING, 1 - assigned, 0)
        self.speaks: NDArray[np.bool_] = assigned > _ROUNDING

    def deng_entropy(self) -> Floats:
        logs = np.log2(self.masses + (self.masses == 0))
        return _row_products(self.masses, np.log2(_SUBSETS[self.sets]) - logs)

    def conflict(self, first: Floats, second: Floats, *, far: bool = False) -> Floats:
        """Dempster's k, row by row: the mass of the pairs of sets with no level in common.

        With `far`, only of the pairs that are not even neighbours.
        """
        apart = (_FAR_APART if far else _DISJOINT)[self.sets][:, self.sets]
        return _row_products(_product(first, apart), second)

    def widen(self, masses: Floats) -> Floats:
        """From the columns of `sets` to all 32."""
        wide = np.zeros((len(masses), SETS))
        wide[:, self.sets] = masses
        return wide


def belief(masses: Floats) -> Floats:
    """For each single level, the mass that says exactly that level."""
    return masses[:, SINGLES]


def plausibility(masses: Floats) -> Floats:
    """For each single level, the mass that does not rule it out."""
    return _product(masses, _HOLDS_LEVEL)


def shared_out(masses: Floats) -> Floats:
    """For each single level, its belief plus an even share of each hesitation that names it."""
    return _product(masses, _EVEN_SHARES)


def pignistic(masses: Floats) -> Floats:
    """A probability for each single level: as `shared_out`, with the unassigned mass split too."""
    return shared_out(masses) + masses[:, FRAME:] / LEVELS


def combine_copies(masses: Floats, copies: Integers) -> Floats:
    """Dempster's rule over `copies` copies of each row. The rule multiplies commonalities."""
    commonality = _product(masses, _TO_COMMONALITY)
    commonality[:, 0] = 0
    # With the largest at 1, no number of copies underflows.
    commonality /= commonality.max(axis=1, keepdims=True)
    combined = np.maximum(_product(commonality ** copies[:, None], _FROM_COMMONALITY), 0)
    combined[:, 0] = 0
    normalised: Floats = combined / combined.sum(axis=1, keepdims=True)
    return normalised


def tidy(values: Floats) -> Floats:
    """Six decimals. The first rounding removes the noise that could tip an exact half either way."""
    return values.round(10).round(6) + 0.0


def _product(rows: Floats, matrix: Floats) -> Floats:
    """In pieces too small for BLAS to wake its threads, whose spinning costs more than the product."""
    step = _ONE_THREAD_MULTIPLICATIONS // matrix.size
    return np.concatenate([rows[start : start + step] @ matrix for start in range(0, len(rows), step)])


def _row_products(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", first, second)
    return products
