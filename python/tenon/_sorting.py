"""Sorts. They are always stable, and NaN is the largest value."""

from __future__ import annotations

from tenon._arguments import axis_of
from tenon._core import Array, op

__all__ = ["argsort", "sort"]


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort each line along an axis."""
    return op("argsort", x, axis=axis_of(x, axis), descending=bool(descending))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A copy in which each line along an axis is sorted."""
    return op("sort", x, axis=axis_of(x, axis), descending=bool(descending))
