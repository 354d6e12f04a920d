"""Many readings at once, as arrays with an item for each.

A first score makes about a hundred past forecasts again for each project, so none is made alone.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.floating[Any]]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Pairs = NDArray[np.complex128]
T = TypeVar("T")
# Arrays for so many readings stay near the processor, and bound the memory of a long history.
_PIECE = 4096


class Rows:
    """Its attributes are columns: arrays, or other rows. Any other attribute is shared by all the rows.

    Indexing picks some of the rows, and copies a column only once it is read.
    """

    _source: "Rows | None" = None
    _chosen: Indexes | slice

    def __getitem__(self, chosen: Indexes | slice) -> Self:
        rows = object.__new__(type(self))
        rows._source, rows._chosen = self, chosen
        return rows

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            value = self.__dict__[name] = self._fetch(name)
            return value

    def where(self, mask: Mask, work_out: Callable[[Self], NDArray[Any]], otherwise: ArrayLike) -> Any:
        """As `np.where`, but works out only the rows that are chosen."""
        (chosen,) = mask.nonzero()
        if len(chosen) == len(mask) > 0:
            return work_out(self)
        values = np.full(len(mask), otherwise)
        if len(chosen):
            values[chosen] = work_out(self[chosen])
        return values

    def _fetch(self, name: str) -> Any:
        if self._source is None:
            raise AttributeError(name)
        value = getattr(self._source, name)
        return value[self._chosen] if isinstance(value, (np.ndarray, Rows)) else value


class column(Generic[T]):
    """A column that is worked out when first read, unless the rows were picked from some that had it."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out, self._name = work_out, work_out.__name__

    def __get__(self, rows: Rows, owner: object) -> T:
        source = rows._source
        while source is not None and self._name not in source.__dict__:
            source = source._source
        value: T = self._work_out(rows) if source is None else rows._fetch(self._name)
        rows.__dict__[self._name] = value
        return value


def pieces(count: int, size: int = _PIECE) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def pair(group: NDArray[Any], value: ArrayLike) -> Pairs:
    """Keys that sort by group and then by value, as NumPy's complex numbers do."""
    keys = np.empty(np.shape(value) or group.shape, np.complex128)
    keys.real, keys.imag = group, value
    return keys


def distinct(group: NDArray[Any], value: NDArray[Any]) -> tuple[Indexes, Indexes]:
    """The first row of each distinct pair, in sorted order, and each row's place among those."""
    keys = pair(group, value)
    order = keys.argsort(kind="stable")
    keys, is_new, places = keys[order], np.ones(len(keys), bool), np.empty_like(order)
    is_new[1:] = keys[1:] != keys[:-1]
    places[order] = is_new.cumsum() - 1
    return order[is_new], places


def spread(firsts: Indexes, ends: Indexes) -> tuple[Indexes, Indexes]:
    """The items of many ranges: which range each is in, and the item."""
    sizes = np.maximum(ends - firsts, 0)
    owner = np.arange(len(sizes)).repeat(sizes)
    return owner, np.arange(len(owner)) + (firsts + sizes - sizes.cumsum())[owner]


def within(points: Pairs, since: Pairs, until: Pairs) -> tuple[Indexes, Indexes]:
    """Each point with each span that holds it. A span does not hold its end."""
    order = points.argsort(kind="stable")
    points = points[order]
    span, point = spread(points.searchsorted(since), points.searchsorted(until))
    return order[point], span


def latest(
    firsts: Indexes, ends: Indexes, most: int, fits: Callable[[Indexes, Indexes], Mask]
) -> tuple[Indexes, Indexes, Indexes]:
    """Of each range, the `most` last items that fit, from the last: the range, the item and its rank."""
    reach = np.full(len(ends), 2 * most)
    while True:
        owner, item = spread(1 - ends, 1 - np.maximum(ends - reach, firsts))
        (kept,) = fits(owner, -item).nonzero()
        owner, item = owner[kept], -item[kept]
        found = np.bincount(owner, minlength=len(ends))
        is_short = (found < most) & (ends - reach > firsts)
        if not is_short.any():
            rank = np.arange(len(owner)) - (found.cumsum() - found)[owner]
            return owner[rank < most], item[rank < most], rank[rank < most]
        reach[is_short] *= 4


def sums(group: Indexes, values: NDArray[Any], groups: int) -> Array:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def highest(group: Indexes, values: Array, groups: int, least: float) -> Array:
    found = np.full(groups, least, np.float64)
    np.maximum.at(found, group, values)
    return found


def between(values: Array, low: Array | float, high: Array | float) -> Array:
    """`np.clip` takes several times as long on a few values."""
    return np.minimum(np.maximum(values, low), high)


def known(values: Array) -> list[Any]:
    """As lists, with None for NaN."""
    found = values.astype(object)
    found[np.isnan(values)] = None
    return list(found.tolist())


def records(make: Callable[..., T], /, **columns: Iterable[Any]) -> list[T]:
    """One object for each row. Arrays must have been made lists."""
    return [make(**dict(zip(columns, row, strict=False))) for row in zip(*columns.values(), strict=True)]


def table(*inputs: NDArray[Any]) -> Array:
    """The inputs side by side, on a new last axis."""
    rows = np.empty((*np.broadcast(*inputs).shape, len(inputs)))
    for index, values in enumerate(inputs):
        rows[..., index] = values
    return rows


def logit(chances: Array) -> Array:
    return np.log(chances / (1 - chances))


def sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)
