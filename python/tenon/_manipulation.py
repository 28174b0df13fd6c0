"""Functions that rearrange, join and repeat arrays."""

from __future__ import annotations

from math import prod

from tenon import _core
from tenon._arguments import (
    MAX_RANK,
    AxisError,
    as_axes,
    as_axis,
    as_count,
    as_ints,
    axes_of,
    axis_of,
    check_array,
    type_name,
)
from tenon._core import Array, ShapeError, UnsupportedDTypeError, op
from tenon._data_types import fresh, result_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon._arguments import Axes, Shape

__all__ = [
    "AxisError",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]

# Each array is a Python object, so an axis of a huge broadcast would take all the memory.
_MOST_UNSTACKED = 1 << 22


def flatten(x: Array) -> Array:
    """The elements as a vector, in row-major order."""
    check_array(x)
    return op("reshape", x, shape=(x.size,))


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape to which arrays of these shapes broadcast."""
    given = [as_ints(shape, "the shape") for shape in shapes]
    result = [1] * max(map(len, given), default=0)
    for shape in given:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if size < 0:
                raise ShapeError(f"expected sizes of 0 or more, got {shape}")
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                raise ShapeError(f"the shapes {', '.join(map(str, given))} do not broadcast")
    return tuple(result)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view in a larger shape, which is read-only if it repeats elements."""
    check_array(x)
    return op("broadcast_to", x, shape=as_ints(shape, "the shape"))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays, all in one shape."""
    for x in arrays:
        check_array(x)
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def _promoted_parts(arrays: tuple[Array, ...] | list[Array], function: str) -> list[Array]:
    if not isinstance(arrays, (tuple, list)):
        raise TypeError(f"{function}: expected a tuple or list of arrays, got {type_name(arrays)}")
    if not arrays:
        raise ValueError(f"{function}: expected at least one array")
    for x in arrays:
        check_array(x)
    dtype = result_type(*arrays)
    return [_core.astype(x, dtype, False) for x in arrays]


def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """Joins arrays along one of their axes, or with None as vectors."""
    parts = _promoted_parts(arrays, "concat")
    if axis is None:
        return op("concat", *map(flatten, parts), axis=0)
    return op("concat", *parts, axis=axis_of(parts[0], axis))


def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    parts = _promoted_parts(arrays, "stack")
    return op("stack", *parts, axis=as_axis(axis, parts[0].ndim + 1))


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of each slice along an axis."""
    slices = moveaxis(x, axis_of(x, axis), 0)
    if slices.shape[0] > _MOST_UNSTACKED:
        raise ShapeError(
            f"unstack: expected at most {_MOST_UNSTACKED} slices, got {slices.shape[0]}"
        )
    return tuple(slices)


def expand_dims(x: Array, /, axis: Axes) -> Array:
    """A view with new axes of size 1, at these places in the result."""
    check_array(x)
    places = as_ints(axis, "the axes")
    return op("unsqueeze", x, axes=as_axes(places, x.ndim + len(places)))


def squeeze(x: Array, /, axis: Axes) -> Array:
    """A view without these axes, which must have size 1."""
    check_array(x)
    return op("squeeze", x, axes=as_axes(axis, x.ndim))


def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    """A view in which these axes, or all, run backward."""
    return op("flip", x, axes=axes_of(x, axis))


def permute_dims(x: Array, /, axes: Axes) -> Array:
    """A view whose axis N is `axes[N]` of `x`."""
    check_array(x)
    return op("permute", x, axes=as_axes(axes, x.ndim))


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    """A view with some axes in new places, and the others in their order."""
    check_array(x)
    moved, places = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(moved) != len(places):
        raise ShapeError(
            f"moveaxis: expected a destination for each source, got {source} and {destination}"
        )
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return op("permute", x, axes=order)


def _needs_copy(x: Array, shape: tuple[int, ...]) -> bool:
    """Whether a new axis would span two old ones that are not one run in memory."""
    known = prod(size for size in shape if size != -1)
    if x.size == 0 or known == 0:
        return False
    sizes = [x.size // known if size == -1 else size for size in shape]
    if prod(sizes) != x.size:
        return False  # the op says what is wrong
    boundaries = {prod(sizes[:axis]) for axis in range(len(sizes))}
    outer_count, outer_stride = 1, 0
    for size, stride in zip(x.shape, x.strides, strict=True):
        if size > 1:
            if outer_stride != size * stride and outer_count not in boundaries:
                return True
            outer_count, outer_stride = outer_count * size, stride
    return False


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The same elements in another shape, where one size may be -1. It is a view if it can be."""
    check_array(x)
    sizes = as_ints(shape, "the shape")
    if copy:
        x = fresh(x)
    elif copy is not None and len(sizes) <= MAX_RANK and _needs_copy(x, sizes):
        raise ValueError(
            f"reshape: copy is False, but shape {x.shape} with strides {x.strides} "
            f"has no view of shape {sizes}"
        )
    return op("reshape", x, shape=sizes)


def roll(x: Array, /, shift: Axes, *, axis: Axes | None = None) -> Array:
    """A copy whose elements are shifted in a circle along these axes, or with None as a vector."""
    check_array(x)
    if axis is None:
        return op("reshape", roll(flatten(x), shift, axis=0), shape=x.shape)
    axes = [as_axis(each, x.ndim) for each in as_ints(axis, "the axes")]
    shifts = as_ints(shift, "the shifts")
    if not isinstance(shift, (tuple, list)):
        shifts *= len(axes)
    if len(shifts) != len(axes):
        raise ShapeError(f"roll: expected {len(axes)} shifts, one for each axis, got {shifts}")
    totals = [0] * x.ndim
    for each, amount in zip(axes, shifts, strict=True):
        totals[each] += amount
    result = x
    for each, (size, total) in enumerate(zip(x.shape, totals, strict=True)):
        if size > 0 and (cut := -total % size):
            tail = op("slice", result, axis=each, start=cut)
            result = op("concat", tail, op("slice", result, axis=each, stop=cut), axis=each)
    return fresh(x) if result is x else result


def _repeat_evenly(x: Array, count: int, axis: int) -> Array:
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    outer, inner = prod(before) * length, prod(after)
    spread = op("reshape", x, shape=(outer, 1, inner))
    copies = fresh(op("broadcast_to", spread, shape=(outer, count, inner)))
    return op("reshape", copies, shape=(*before, length * count, *after))


def _repeat_unevenly(x: Array, repeats: Array, axis: int) -> Array:
    counts = _core.astype(repeats, _core.int64, False)
    if int(op("min", counts)) < 0 or int(op("max", counts)) * counts.size >= 1 << 63:
        raise ValueError(
            "repeat: expected repeats of 0 or more whose sum 64 bits can count, got some from "
            f"{int(op('min', repeats))} to {int(op('max', repeats))}"
        )
    ends = op("cumsum", counts)
    places = op("arange", stop=int(ends[-1]), dtype=_core.int64, device=x.device)
    return op("take", x, op("searchsorted", ends, places, right=True), axis=axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeats each slice along an axis, or with None each element.

    With an array of repeats the shape depends on values, so the call waits for the device.
    """
    if axis is None:
        x, axis = flatten(x), 0
    axis = axis_of(x, axis)
    if not isinstance(repeats, Array):
        return _repeat_evenly(x, as_count(repeats, "repeats"), axis)
    if repeats.dtype.kind not in "iu":
        raise UnsupportedDTypeError(f"repeat: expected int repeats, got {repeats.dtype.name}")
    if repeats.shape not in ((), (1,), (x.shape[axis],)):
        raise ShapeError(
            f"repeat: expected 1 or {x.shape[axis]} repeats in a vector, got shape {repeats.shape}"
        )
    if repeats.size > 1:
        return _repeat_unevenly(x, repeats, axis)
    return _repeat_evenly(x, as_count(repeats.item(), "repeats") if repeats.size else 0, axis)


def tile(x: Array, repetitions: Shape, /) -> Array:
    """Repeats the whole array along each axis. The repetitions are aligned to the last axis."""
    check_array(x)
    counts = [as_count(count, "repetitions") for count in as_ints(repetitions, "repetitions")]
    if len(counts) > x.ndim:
        x = op("unsqueeze", x, axes=tuple(range(len(counts) - x.ndim)))
    counts = [1] * (x.ndim - len(counts)) + counts
    for axis, count in enumerate(counts):
        if count == 0:
            x = op("slice", x, axis=axis, stop=0)
    after = [size * (count - 1) for size, count in zip(x.shape, counts, strict=True)]
    return op("pad", x, before=[0] * x.ndim, after=after, border="wrap")
