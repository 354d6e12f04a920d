"""Many readings as arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Columns:
    """Each field of some named tuples of numbers, as an array. None becomes NaN."""

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Array: ...

    def __init__(self, *readings: Sequence[tuple[float | None, ...]]) -> None:
        for rows in readings:
            fields = rows[0]._fields  # type: ignore[attr-defined]
            vars(self).update(zip(fields, np.array(rows, dtype=np.float64).T.copy(), strict=True))


def table(*inputs: Array) -> Array:
    """The inputs side by side, on a new last axis."""
    rows = np.empty((*np.broadcast(*inputs).shape, len(inputs)))
    for index, values in enumerate(inputs):
        rows[..., index] = values
    return rows


def logit(chances: Array) -> Array:
    return np.log(chances / (1 - chances))


def sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)
