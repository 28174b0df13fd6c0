"""Functions that pick elements by their indices."""

from __future__ import annotations

from tenon._arguments import axis_of, check_array
from tenon._core import Array, op

__all__ = ["take", "take_along_axis"]


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The slices at these indices along an axis, which a vector need not name."""
    check_array(x)
    check_array(indices)
    if axis is None and x.ndim != 1:
        raise ValueError(f"take: expected an axis for shape {x.shape}")
    return op("take", x, indices, axis=axis_of(x, 0 if axis is None else axis))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """From each line along an axis, the elements that the same line of `indices` names."""
    check_array(indices)
    return op("gather", x, indices, axis=axis_of(x, axis))
