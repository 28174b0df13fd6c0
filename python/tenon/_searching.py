"""Functions that find elements, or choose between them."""

from __future__ import annotations

from tenon import _core
from tenon._arguments import as_operand, axes_of, axis_of, check_array, check_rank
from tenon._core import Array, ShapeError, op, promote
from tenon._creation import full
from tenon._data_types import fresh
from tenon._manipulation import flatten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from tenon._arguments import Axes, Scalar

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"]


def _best_index(name: str, x: Array, axis: int | None, keepdims: bool) -> Array:
    if axis is not None:
        return op(name, x, axis=axis_of(x, axis), keepdims=bool(keepdims))
    index = op(name, flatten(x))
    return op("reshape", index, shape=(1,) * x.ndim) if keepdims else index


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first maximum. None flattens the array."""
    return _best_index("argmax", x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first minimum. None flattens the array."""
    return _best_index("argmin", x, axis, keepdims)


def count_nonzero(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """The number of elements that are not 0."""
    axes = axes_of(x, axis)
    return op("sum", _core.astype(x, _core.bool, False), axes=axes, keepdims=bool(keepdims))


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not 0, in row-major order."""
    check_rank(x, 1, "nonzero")
    rows = op("nonzero", x)
    if x.ndim == 1:
        return (flatten(rows),)
    return tuple(fresh(rows[:, axis]) for axis in range(x.ndim))


def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Where each value of `x2` would go in the vector `x1`, which ascends or `sorter` sorts."""
    check_array(x1)
    if side not in ("left", "right"):
        raise ValueError(f'searchsorted: expected "left" or "right" for side, got {side!r}')
    if x1.ndim != 1:
        raise ShapeError(f"searchsorted: expected a vector to search, got shape {x1.shape}")
    if sorter is not None:
        check_array(sorter)
        if sorter.shape != x1.shape:
            raise ShapeError(
                f"searchsorted: expected a sorter of shape {x1.shape}, got {sorter.shape}"
            )
        x1 = op("take", x1, sorter)
    return op("searchsorted", *promote(x1, as_operand(x2, "x2")), right=side == "right")


def where(condition: Array, x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The elements of `x1` where the bool `condition` holds, and those of `x2` elsewhere."""
    check_array(condition)
    x1, x2 = as_operand(x1, "x1"), as_operand(x2, "x2")
    if not isinstance(x1, Array) and not isinstance(x2, Array):
        x1 = full((), x1, device=condition.device)
    return op("where", condition, *promote(x1, x2))
