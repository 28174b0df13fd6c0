"""The relatives of matmul."""

from __future__ import annotations

from math import prod

from tenon._arguments import AxisError, as_axes, as_axis, as_int, check_array, check_rank
from tenon._core import ShapeError, matmul, op
from tenon._manipulation import broadcast_shapes, moveaxis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tenon._core import Array

__all__ = ["matrix_transpose", "tensordot", "vecdot"]


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    check_rank(x, 2, "matrix_transpose")
    return op("transpose", x, axis0=-2, axis1=-1)


def _contracted_axes(x1: Array, x2: Array, axes: object) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(axes, (tuple, list)):
        if len(axes) != 2:
            raise ValueError(f"tensordot: expected a count or two lists of axes, got {axes}")
        return as_axes(axes[0], x1.ndim), as_axes(axes[1], x2.ndim)
    count = as_int(axes, "axes")
    if not 0 <= count <= min(x1.ndim, x2.ndim):
        raise AxisError(f"tensordot: cannot contract {count} axes of {x1.shape} and {x2.shape}")
    return tuple(range(x1.ndim - count, x1.ndim)), tuple(range(count))


def _as_matrix(x: Array, row_axes: tuple[int, ...], column_axes: tuple[int, ...]) -> Array:
    shape = [prod(x.shape[axis] for axis in axes) for axes in (row_axes, column_axes)]
    return op("reshape", op("permute", x, axes=row_axes + column_axes), shape=shape)


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sums products over pairs of axes, or over the last `axes` of `x1` and the first of `x2`."""
    check_array(x1)
    check_array(x2)
    summed1, summed2 = _contracted_axes(x1, x2, axes)
    if [x1.shape[axis] for axis in summed1] != [x2.shape[axis] for axis in summed2]:
        raise ShapeError(
            f"tensordot: expected the same sizes along axes {summed1} of {x1.shape} "
            f"and axes {summed2} of {x2.shape}"
        )
    kept1 = tuple(axis for axis in range(x1.ndim) if axis not in summed1)
    kept2 = tuple(axis for axis in range(x2.ndim) if axis not in summed2)
    product = matmul(_as_matrix(x1, kept1, summed1), _as_matrix(x2, summed2, kept2))
    shape = [x1.shape[axis] for axis in kept1] + [x2.shape[axis] for axis in kept2]
    return op("reshape", product, shape=shape)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot products along an axis that is counted from the last. The other axes broadcast."""
    check_rank(x1, 1, "vecdot")
    check_rank(x2, 1, "vecdot")
    if as_int(axis, "the axis") >= 0 and x1.ndim != x2.ndim:
        raise AxisError(f"vecdot: expected a negative axis for {x1.shape} and {x2.shape}")
    rank = min(x1.ndim, x2.ndim)
    axis = as_axis(axis, rank) - rank
    if x1.shape[axis] != x2.shape[axis]:
        raise ShapeError(
            f"vecdot: expected one size along axis {axis}, got {x1.shape} and {x2.shape}"
        )
    broadcast_shapes(x1.shape, x2.shape)  # refuses in terms of these shapes, and not of the views
    rows = op("unsqueeze", moveaxis(x1, axis, -1), axes=(-2,))
    columns = op("unsqueeze", moveaxis(x2, axis, -1), axes=(-1,))
    return op("squeeze", matmul(rows, columns), axes=(-2, -1))
