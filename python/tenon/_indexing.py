"""Indexing with masks and arrays of ints, by NumPy's rules. A result is always a copy."""

from __future__ import annotations

import operator

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array, OutOfRangeError, op
from tenon._manipulation import broadcast_shapes
from tenon._runtime import host_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class _Selection:
    """A key, as a view whose first axes are indexed by `indices`, which have one shape.

    In the result, the axes of that shape come after `position` of the view's other axes.
    """

    def __init__(self, x: Array, parts: list[Any]) -> None:
        basic: list[Any] = []
        chosen: dict[int, Array] = {}
        places = []
        axis = 0
        for place, part in enumerate(_expand(parts, x.ndim)):
            if isinstance(part, Array):
                places.append(place)
                for indices in _indices_of(part, x.shape[axis:]):
                    chosen[len(basic)] = indices
                    basic.append(None if _is_mask(part) and part.ndim == 0 else slice(None))
            elif part is not ...:
                basic.append(part)
            axis += _axes_used(part)
        view = x[tuple(basic)]
        others = [each for each in range(view.ndim) if each not in chosen]
        self.view: Array = op("permute", view, axes=[*chosen, *others])
        self.shape = _broadcast_shape([each.shape for each in chosen.values()])
        self.indices = [op("broadcast_to", each, shape=self.shape) for each in chosen.values()]
        adjacent = places[-1] - places[0] == len(places) - 1
        self.position = min(chosen) if adjacent else 0
        self.rest = self.view.shape[len(chosen) :]

    def _order(self) -> list[int]:
        """The result's axes, as axes of what `gather` finds."""
        count = len(self.shape)
        rest = range(count, count + len(self.rest))
        return [*rest[: self.position], *range(count), *rest[self.position :]]

    def _tuples(self) -> Array:
        result: Array = op("stack", *self.indices, axis=-1)
        return result

    def gather(self) -> Array:
        if len(self.indices) == 1:
            found = op("take", self.view, self.indices[0], axis=0)
        else:
            found = op("gather_nd", self.view, self._tuples())
        result: Array = op("permute", found, axes=self._order())
        return result

    def scatter(self, values: Array) -> None:
        order, shape = self._order(), (*self.shape, *self.rest)
        while values.ndim > len(shape) and values.shape[0] == 1:
            values = values[0]
        values = op("broadcast_to", values, shape=[shape[axis] for axis in order])
        values = op("permute", values, axes=sorted(range(len(order)), key=order.__getitem__))
        if len(self.indices) > 1:
            self.view[...] = op("scatter_nd", self.view, self._tuples(), values)
            return
        indices = op("reshape", self.indices[0], shape=[self.indices[0].size])
        # index_assign may write some slices before it meets a bad index, so they are tried first.
        nothing = op("zeros", shape=[], dtype=_core.bool, device=indices.device)
        op("take", op("broadcast_to", nothing, shape=self.view.shape[:1]), indices)
        rows = op("reshape", values, shape=[indices.size, *self.rest])
        op("index_assign", self.view, indices, rows)


def _is_mask(part: object) -> bool:
    return isinstance(part, Array) and part.dtype is _core.bool


def _axes_used(part: Any) -> int:
    return part.ndim if _is_mask(part) else int(part is not None and part is not ...)


def _read_key(x: Array, key: Any) -> list[Any]:
    """Beside an array, an int counts as one too."""
    return [
        part if part is None or part is ... or isinstance(part, slice) else _read_index(x, part)
        for part in (key if isinstance(key, tuple) else (key,))
    ]


def _read_index(x: Array, part: Any) -> Array:
    if isinstance(part, Array):
        indices = part
    else:
        is_int = hasattr(part, "__index__") and not hasattr(part, "__len__")
        part = operator.index(part) if is_int and not isinstance(part, bool) else part
        if isinstance(part, str | bytes):
            raise IndexError(f"a {type(part).__name__} is no index")
        try:
            indices = asarray(part, device=x.device)
        except (TypeError, OverflowError) as error:
            raise IndexError(f"this {type(part).__name__} is no index: {error}") from None
        if indices.size == 0 and isinstance(part, list | tuple | range):
            indices = _core.astype(indices, _core.int64, False)
    if indices.dtype.kind == "f":
        raise IndexError(f"expected an index of ints or bools, got {indices.dtype}")
    return indices


def _expand(parts: list[Any], rank: int) -> list[Any]:
    """Writes an ellipsis out as slices. It stays too, since it parts the arrays around it."""
    used = sum(map(_axes_used, parts))
    if used > rank:
        raise OutOfRangeError(
            f"too many indices: the array has {rank} axes, and {used} were indexed"
        )
    whole = [..., *[slice(None)] * (rank - used)]
    return [each for part in parts for each in (whole if part is ... else [part])]


def _check_mask(mask: Array, shape: tuple[int, ...]) -> None:
    sizes = shape[: mask.ndim]
    if len(sizes) < mask.ndim or any(
        m not in (n, 0) for m, n in zip(mask.shape, sizes, strict=True)
    ):
        raise OutOfRangeError(f"a mask of shape {mask.shape} does not fit axes of shape {sizes}")


def _indices_of(part: Array, shape: tuple[int, ...]) -> list[Array]:
    """One array of int64 for each axis that the part indexes."""
    if _is_mask(part):
        _check_mask(part, shape)
        found = op("nonzero", part if part.ndim else part[None])
        return [found[:, axis] for axis in range(found.shape[1])]
    if part.dtype is _core.uint64:  # a huge one must not wrap around to the end of the axis
        part = _core.minimum(part, 2**63 - 1)
    return [_core.astype(part, _core.int64, False)]


def _broadcast_shape(shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return broadcast_shapes(*shapes)
    except _core.ShapeError:
        raise OutOfRangeError(f"indices of shapes {shapes} do not broadcast together") from None


def get(x: Array, key: object) -> Array:
    return _Selection(x, _read_key(x, key)).gather()


def _read_values(x: Array, value: object) -> Array:
    if not isinstance(value, Array | bool | int | float):
        try:
            array = _core.assignable(asarray(value, device=x.device), x)
        except _core.UnsupportedDTypeError:  # the device may lack the dtype of NumPy's array
            host = host_of(x.device)
            like = op("empty", shape=[0], dtype=x.dtype, device=host)
            array = _core.assignable(asarray(value, device=host), like).to_device(x.device)
        # Python's numbers are rounded once, and checked against the range of an int dtype.
        value = asarray(value, dtype=x.dtype, device=x.device) if type(value) is list else array
    return _core.assignable(value, x)


def assign(x: Array, key: Any, value: object) -> None:
    values = _read_values(x, value)
    given = key if isinstance(key, tuple) else (key,)
    if all(part is None or part is ... or type(part) in (int, slice) for part in given):
        x[key] = values
        return
    parts = _read_key(x, key)
    mask = parts[0]
    if len(parts) == 1 and _is_mask(mask) and values.ndim == 0 and mask.size:
        # This needs no count of the mask, so it also works on traced arrays.
        _check_mask(mask, x.shape)
        x[...] = op("where", mask[(..., *[None] * (x.ndim - mask.ndim))], values, x)
    else:
        _Selection(x, parts).scatter(values)


def iterate(x: Array) -> Iterator[Array]:
    return map(x.__getitem__, range(len(x)))


def array___reversed__(x: Array, /) -> Iterator[Array]:
    return map(x.__getitem__, reversed(range(len(x))))


def contains(x: Array, value: Any) -> Array:
    result: Array = op("any", _core.equal(x, value))
    return result
