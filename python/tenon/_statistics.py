"""Sums, products, extremes and moments."""

from __future__ import annotations

import math

from tenon import _core
from tenon._arguments import as_scalar, axes_of, axis_of, check_array, check_dtype
from tenon._core import Array, DType, op, promote
from tenon._manipulation import flatten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon._arguments import Axes

__all__ = ["cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "std", "sum", "var"]


def _terms_and_dtype(x: Array, dtype: DType | None) -> tuple[Array, DType]:
    """What to add or multiply, and the dtype of the result."""
    if dtype is None:
        dtype, default = x.dtype, x.device.default_int
        if dtype.kind == "b":
            dtype = default
        elif dtype.kind != "f" and dtype.bits < default.bits:
            dtype = DType(f"{dtype.kind}{default.bits}")
    check_dtype(dtype)
    # The core accumulates ints in 64 bits, and wrapping once is the same as wrapping at each step.
    if x.dtype.kind != "f" and dtype.kind in "iu":
        return x, dtype
    return _core.astype(x, dtype, False), dtype


def _accumulate(
    name: str, x: Array, axis: Axes | None, dtype: DType | None, keepdims: bool
) -> Array:
    axes = axes_of(x, axis)
    terms, dtype = _terms_and_dtype(x, dtype)
    return _core.astype(op(name, terms, axes=axes, keepdims=bool(keepdims)), dtype, False)


def sum(
    x: Array, /, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The sum over these axes, or all. Bools and small ints widen to the default int's size."""
    return _accumulate("sum", x, axis, dtype, keepdims)


def prod(
    x: Array, /, *, axis: Axes | None = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The product over these axes, or all. Bools and small ints widen to the default int's size."""
    return _accumulate("prod", x, axis, dtype, keepdims)


def _scan(name: str, x: Array, axis: int | None, dtype: DType | None, initial: int | None) -> Array:
    check_array(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"expected an axis to accumulate along, for shape {x.shape}")
    terms, dtype = _terms_and_dtype(flatten(x) if x.ndim == 0 else x, dtype)
    axis = axis_of(terms, 0 if axis is None else axis)
    result = _core.astype(op(name, terms, axis=axis), dtype, False)
    if initial is None:
        return result
    before = [int(each == axis) for each in range(terms.ndim)]
    return op("pad", result, before=before, after=[0] * terms.ndim, value=initial)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, which with `include_initial` start at 0."""
    return _scan("cumsum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis, which with `include_initial` start at 1."""
    return _scan("cumprod", x, axis, dtype, 1 if include_initial else None)


def max(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """The largest element along these axes, or all, or NaN if there is one."""
    return op("max", x, axes=axes_of(x, axis), keepdims=bool(keepdims))


def min(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """The smallest element along these axes, or all, or NaN if there is one."""
    return op("min", x, axes=axes_of(x, axis), keepdims=bool(keepdims))


def _as_floats(x: Array) -> Array:
    check_array(x)
    return x if x.dtype.kind == "f" else _core.astype(x, x.device.default_float, False)


def mean(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    """The mean over these axes, or all. That of ints or bools has the default float dtype."""
    return op("mean", _as_floats(x), axes=axes_of(x, axis), keepdims=bool(keepdims))


def var(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, which divides by the count less `correction`, or NaN unless that is over 0."""
    axes = axes_of(x, axis)
    correction = float(as_scalar(correction, "correction"))
    if correction < math.prod(x.shape[each] for each in axes):
        return op("var", _as_floats(x), axes=axes, correction=correction, keepdims=bool(keepdims))
    return mean(x, axis=axes, keepdims=keepdims) * math.nan


def std(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of `var`. Where it is 0, so is its gradient."""
    x = _as_floats(x)
    # The variance of float16 values overflows long before its root does.
    widen = x.dtype.bits == 16 and x.device.supports(_core.float32)
    terms = _core.astype(x, _core.float32, False) if widen else x
    variance = var(terms, axis=axis, correction=correction, keepdims=keepdims)
    if variance.tracked:
        # The infinite slope of the root at 0 stops here.
        variance = op("where", variance == 0, *promote(0, variance))
    return _core.astype(op("sqrt", variance), x.dtype, False)
