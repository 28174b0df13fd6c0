"""Functions that make new arrays."""

from __future__ import annotations

from math import isfinite, ulp

from tenon import _core
from tenon._arguments import (
    as_count,
    as_int,
    as_ints,
    as_operand,
    as_scalar,
    check_array,
    check_dtype,
    check_rank,
)
from tenon._core import Array, ShapeError, get_device, op
from tenon._data_types import astype, default_dtype, fresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from tenon._arguments import DeviceLike, Scalar, Shape
    from tenon._core import Device, DType

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def _create(name: str, shape: object, dtype: DType | None, device: DeviceLike) -> Array:
    if dtype is not None:
        check_dtype(dtype)
    return op(name, shape=as_ints(shape, "the shape"), dtype=dtype, device=device)


def empty(shape: Shape, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array whose elements are not set."""
    return _create("empty", shape, dtype, device)


def zeros(shape: Shape, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array of zeros."""
    return _create("zeros", shape, dtype, device)


def ones(shape: Shape, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array of ones."""
    return _create("ones", shape, dtype, device)


def _for_dtype(number: Scalar, dtype: DType) -> Scalar:
    """An int of more than 64 bits can reach the core only as a float."""
    return float(number) if dtype.kind == "f" and not -(1 << 63) <= number < 1 << 64 else number


def full(
    shape: Shape,
    fill_value: Scalar | Array,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """An array of one value, which an int or bool dtype must hold exactly."""
    sizes = as_ints(shape, "the shape")
    if isinstance(fill_value, Array):
        spread = op("broadcast_to", fill_value, shape=sizes)
        return astype(spread, spread.dtype if dtype is None else dtype, device=device)
    value = as_scalar(fill_value, "fill_value")
    if dtype is None:
        dtype = default_dtype(value, get_device(device))
    check_dtype(dtype)
    return op("full", shape=sizes, value=_for_dtype(value, dtype), dtype=dtype, device=device)


def _like(
    x: Array, fill_value: Scalar | Array | None, dtype: DType | None, device: DeviceLike
) -> Array:
    check_array(x)
    dtype = x.dtype if dtype is None else dtype
    target = x.device if device is None else get_device(device)
    is_traced_value = isinstance(fill_value, Array) and fill_value.traced
    if x.traced and target is x.device and not is_traced_value:
        # An array that is not traced would be a constant, to which the program cannot write.
        local = astype(_core.zeros_like(x), dtype, copy=False)
        if fill_value is not None:
            op("assign", local, full((), fill_value, dtype=dtype, device=target))
        return local
    if fill_value is None:
        return empty(x.shape, dtype=dtype, device=target)
    return full(x.shape, fill_value, dtype=dtype, device=target)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array whose elements are not set, by default with the dtype and the device of `x`."""
    return _like(x, None, dtype, device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """Zeros in the shape of `x`, and by default with its dtype and device."""
    return _like(x, 0, dtype, device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """Ones in the shape of `x`, and by default with its dtype and device."""
    return _like(x, 1, dtype, device)


def full_like(
    x: Array,
    /,
    fill_value: Scalar | Array,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """One value in the shape of `x`, and by default with its dtype and device."""
    return _like(x, as_operand(fill_value, "fill_value"), dtype, device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """The values from `start` in steps of `step`, up to but not including `stop`."""
    given = {"start": 0, "stop": start} if stop is None else {"start": start, "stop": stop}
    numbers = {name: as_scalar(value, name) + 0 for name, value in {**given, "step": step}.items()}
    if dtype is None:
        whole = all(isinstance(number, int) for number in numbers.values())
        dtype = default_dtype(0 if whole else 0.0, get_device(device))
    check_dtype(dtype)
    start, stop, step = (_for_dtype(number, dtype) for number in numbers.values())
    return op("arange", start=start, stop=stop, step=step, dtype=dtype, device=device)


def _widest_float(device: Device) -> DType:
    return next(filter(device.supports, (_core.float64, _core.float32)), device.default_float)


def _evenly_spaced(first: float, last: float, steps: int, dtype: DType, device: Device) -> Array:
    """One value more than `steps`. arange rounds each from a float64, and needs no kernel."""
    if first == last:
        return full(steps + 1, first, dtype=dtype, device=device)
    step = (last - first) / steps
    bound = last + step / 2
    if isfinite(bound - first) and abs(step) > 8 * ulp(max(abs(first), abs(bound))):
        return op("arange", start=first, stop=bound, step=step, dtype=dtype, device=device)
    # The steps are too small for arange to count, or their sum is too large.
    places = op("arange", stop=steps + 1, dtype=_widest_float(device), device=device)
    if isfinite(step):
        return astype(places * step + first, dtype, copy=False)
    return astype((places * ((last / 2 - first / 2) / steps) + first / 2) * 2, dtype, copy=False)


def linspace(
    start: float,
    stop: float,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values from `start`, which with `endpoint` end at exactly `stop`."""
    first, last = float(as_scalar(start, "start")), float(as_scalar(stop, "stop"))
    count = as_count(num, "num")
    target = get_device(device)
    dtype = target.default_float if dtype is None else dtype
    check_dtype(dtype)
    computed = dtype if dtype.kind == "f" and dtype.bits >= 16 else _widest_float(target)
    steps = max(count - 1 if endpoint else count, 1)
    values = _evenly_spaced(first, last, steps, computed, target)[:count]
    if count > 0:
        values[0] = first
    if count > 1 and endpoint:
        values[-1] = last
    return astype(op("floor", values) if dtype.kind in "iu" else values, dtype, copy=False)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere."""
    rows = as_count(n_rows, "n_rows")
    columns = rows if n_cols is None else as_count(n_cols, "n_cols")
    k = as_int(k, "k")
    matrix = zeros((rows, columns), dtype=dtype, device=device)
    row, column = max(-k, 0), max(k, 0)
    length = min(rows - row, columns - column)
    if length > 0:
        elements = op("reshape", matrix, shape=(rows * columns,))
        diagonal = elements[row * columns + column :: columns + 1][:length]
        op("assign", diagonal, ones((), dtype=matrix.dtype, device=matrix.device))
    return matrix


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """For each vector, its coordinate at every point of their grid. "xy" swaps the first axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: expected "xy" or "ij" for indexing, got {indexing!r}')
    for x in arrays:
        check_array(x)
        if x.ndim != 1:
            raise ShapeError(f"meshgrid: expected vectors, got shape {x.shape}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [arrays[axis].size for axis in axes]
    lines = [
        op("unsqueeze", x, axes=[other for other in range(len(arrays)) if other != axis])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return tuple(fresh(op("broadcast_to", line, shape=shape)) for line in lines)


def _triangle(name: str, x: Array, k: int) -> Array:
    check_rank(x, 2, name)
    rows, columns = x.shape[-2:]
    return op(name, x, diagonal=max(-rows, min(as_int(k, "k"), columns)))


def tril(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix with zeros above diagonal `k`."""
    return _triangle("tril", x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix with zeros below diagonal `k`."""
    return _triangle("triu", x, k)
