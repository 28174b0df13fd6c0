"""Arrays as sets. Unique values ascend, each NaN is one of its own, and -0.0 is the same as 0.0."""

from __future__ import annotations

from typing import NamedTuple

from tenon import _core
from tenon._arguments import as_operand
from tenon._core import Array, op, promote
from tenon._creation import full, full_like
from tenon._manipulation import flatten

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    """What unique_all gives."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """What unique_counts gives."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What unique_inverse gives."""

    values: Array
    inverse_indices: Array


class _Runs:
    """The runs of equal elements in a sorted vector."""

    def __init__(self, ascending: Array) -> None:
        first = full(min(ascending.size, 1), True, device=ascending.device)
        self.is_start = op("concat", first, op("ne", ascending[1:], ascending[:-1]))
        self.starts = flatten(op("nonzero", self.is_start))
        self.values = op("take", ascending, self.starts)

    def lengths(self) -> Array:
        """The number of elements in each run."""
        bounds = op("pad", self.starts, before=(0,), after=(1,), value=self.is_start.size)
        return bounds[1:] - bounds[:-1]

    def numbers(self, order: Array, shape: tuple[int, ...]) -> Array:
        """The run of each element, in the place that it had before `order` sorted it."""
        numbers = op("cumsum", self.is_start) - 1
        return op("reshape", op("scatter", numbers, order, numbers), shape=shape)


def _runs_and_order(x: Array) -> tuple[_Runs, Array]:
    elements = flatten(x)
    order = op("argsort", elements)
    return _Runs(op("take", elements, order)), order


def unique_all(x: Array, /) -> UniqueAllResult:
    """The unique values, where each first occurs, which one each element is, and their counts."""
    runs, order = _runs_and_order(x)
    indices = op("take", order, runs.starts)
    return UniqueAllResult(runs.values, indices, runs.numbers(order, x.shape), runs.lengths())


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The unique values, and how often each occurs."""
    runs = _Runs(op("sort", flatten(x)))
    return UniqueCountsResult(runs.values, runs.lengths())


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The unique values, and for each element the index of its value."""
    runs, order = _runs_and_order(x)
    return UniqueInverseResult(runs.values, runs.numbers(order, x.shape))


def unique_values(x: Array, /) -> Array:
    """The unique values."""
    return _Runs(op("sort", flatten(x))).values


def isin(x1: Array | float, x2: Array | float, /, *, invert: bool = False) -> Array:
    """For each element of `x1`, whether it equals any of `x2`, or with `invert` none."""
    elements, members = promote(as_operand(x1, "x1"), as_operand(x2, "x2"))
    if members.size == 0:
        return full_like(elements, bool(invert), dtype=_core.bool)
    members = op("sort", flatten(members))
    # Without the last member, no index is past the end.
    nearest = op("take", members, op("searchsorted", members[:-1], elements))
    return op("ne" if invert else "eq", nearest, elements)
