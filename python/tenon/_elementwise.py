"""clip, the one elementwise function of the standard that is not in the extension."""

from __future__ import annotations

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array, DType

__all__ = ["clip"]


def _range(dtype: DType) -> tuple[int, int]:
    lowest = -(1 << dtype.bits - 1) if dtype.kind == "i" else 0
    return lowest, lowest + (1 << dtype.bits) - 1


def _bound(name: str, given: Array | float | None, x: Array) -> Array | float | None:
    """The bound as a number that the op takes, an array, or None if it cuts nothing off."""
    if given is None:
        return None
    if not isinstance(given, (Array, int, float)):
        if not hasattr(type(given), "__array_interface__"):
            raise TypeError(f"clip: expected a number or an array as {name}, got {type(given)}")
        given = asarray(given, device=x.device)
    if x.dtype.kind == "f":
        return given if isinstance(given, Array) else float(given)
    if given.dtype.kind == "f" if isinstance(given, Array) else isinstance(given, float):
        raise TypeError(
            f"clip: the result keeps the dtype {x.dtype.name}, so {name} cannot be a float; "
            "convert one with astype"
        )
    if isinstance(given, Array):
        return given
    lowest, highest = _range(x.dtype)
    if given < lowest if name == "min" else given > highest:
        return None
    if not lowest <= given <= highest:
        raise OverflowError(f"clip: {name} leaves no value that {x.dtype.name} holds")
    return int(given)


def _between(x: Array, low: float | None, high: float | None) -> Array:
    clipped: Array = _core.op("clip", x, min=low, max=high)
    return clipped


def _cut(x: Array, name: str, bound: Array | float | None) -> Array:
    if not isinstance(bound, Array):
        if bound is None:
            return x
        return _between(x, bound, None) if name == "min" else _between(x, None, bound)
    x, bound = _core.promote(x, bound)
    cut = _core.maximum(x, bound) if name == "min" else _core.minimum(x, bound)
    # At a tie those two would share the gradient, but clip gives it all to x.
    return _core.op("where", x == bound, x, cut) if cut.tracked else cut


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Brings each element into the range from `min` to `max`, in the dtype of x.

    The bounds broadcast, and NaN in any of the three gives NaN. Where they cross, `max` wins.
    """
    if not isinstance(x, Array):
        raise TypeError(f"clip: expected a tenon.Array, got {type(x)}")
    if x.dtype.kind == "b":
        raise TypeError("clip: expected ints or floats, got bools")
    (x,) = _core.promote(x)  # which dequantizes
    low, high = _bound("min", min, x), _bound("max", max, x)
    if not isinstance(low, Array) and not isinstance(high, Array):
        return _between(x, low, high)
    clipped = _cut(_cut(x, "min", low), "max", high)
    if clipped.dtype is not x.dtype and x.dtype.kind != "f":
        clipped = _between(clipped, *_range(x.dtype))  # so that a wider bound does not wrap
    return _core.astype(clipped, x.dtype, False)
