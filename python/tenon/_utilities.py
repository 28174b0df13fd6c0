"""The standard's utility functions: all, any and diff."""

from __future__ import annotations

from tenon._arguments import as_count, axes_of, axis_of
from tenon._core import Array, op
from tenon._data_types import fresh
from tenon._manipulation import concat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon._arguments import Axes

__all__ = ["all", "any", "diff"]


def all(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """Whether no element along these axes, or all, is 0."""
    return op("all", x, axes=axes_of(x, axis), keepdims=bool(keepdims))


def any(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """Whether some element along these axes, or all, is not 0."""
    return op("any", x, axes=axes_of(x, axis), keepdims=bool(keepdims))


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The differences of neighbours along an axis, taken `n` times. For bools they are `!=`."""
    axis = axis_of(x, axis)
    n = as_count(n, "n")
    if prepend is not None or append is not None:
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    if n == 0 or n >= x.shape[axis] or x.size == 0:
        return fresh(op("slice", x, axis=axis, start=min(n, x.shape[axis])))
    for _ in range(n):
        later, earlier = op("slice", x, axis=axis, start=1), op("slice", x, axis=axis, stop=-1)
        x = op("ne" if x.dtype.kind == "b" else "sub", later, earlier)
    return x
