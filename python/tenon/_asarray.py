"""Arrays from whatever holds numbers."""

from __future__ import annotations

from tenon import _core
from tenon._core import Array
from tenon._runtime import host_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tenon._core import Device, DType

__all__ = ["asarray"]

# The floats that NumPy has only through ml_dtypes, which gives no buffer of them.
_SMALL_FLOATS = {
    each.name: each for each in _core.dtypes if each.kind == "f" and 0 < each.bits <= 8
} | {"bfloat16": _core.bfloat16}


def asarray(
    obj: object,
    /,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Array:
    """An array of a number, nested lists, a buffer, or an array of NumPy, PyTorch or Tenon.

    It shares the object's memory if it can, unless `copy` is True. Without a device, Tenon's own
    array stays where it is, and anything else goes to the config's device.
    """
    if dtype is not None and not isinstance(dtype, _core.DType):
        raise TypeError(f"expected a dtype such as tenon.float32, got {dtype!r}")
    if isinstance(obj, Array):
        return convert(obj, dtype, obj.device if device is None else _core.get_device(device), copy)
    if isinstance(obj, list | tuple | range) or type(obj) in (bool, int, float):
        if copy is False:
            raise ValueError(f"a {type(obj).__name__} needs a copy, but copy is False")
        return _from_numbers(obj, dtype, device)
    place = _core.get_device(device)
    return convert(_from_foreign(obj, dtype, place, copy), dtype, place, copy)


def array_on(obj: object, device: Device) -> Array:
    """NumPy's array or number as the operand of an operator."""
    return asarray(obj, device=device)


def convert(x: Array, dtype: DType | None, device: Device, copy: bool | None) -> Array:
    """The array in that dtype and on that device, with `copy` as asarray has it."""
    dtype = dtype or x.dtype
    if device is not x.device and device.first_stream is x.device.first_stream:
        x = x.to_device(device)  # which copies nothing
    if device is x.device and dtype is x.dtype:
        return _core.astype(x, dtype, True) if copy else x
    if copy is False:
        raise ValueError(
            f"going from {x.dtype} on {x.device} to {dtype} on {device} needs a copy, "
            "but copy is False"
        )
    if device.supports(x.dtype):
        return _core.astype(x.to_device(device), dtype, False)
    return _core.astype(x, dtype, False).to_device(device)


def _from_foreign(obj: Any, dtype: DType | None, device: Device, copy: bool | None) -> Array:
    """The array has the object's own dtype, and may be on another device."""
    if not hasattr(obj, "__array_interface__") and hasattr(obj, "__dlpack__"):
        from tenon._dlpack import share

        return share(obj, device, copy)
    is_buffer = isinstance(obj, _core.PinnedBuffer) and obj.dtype.name not in _SMALL_FLOATS
    if not is_buffer and not hasattr(obj, "__array_interface__") and hasattr(obj, "__array__"):
        obj = obj.__array__()
    name = getattr(getattr(obj, "dtype", None), "name", None)
    if name in _SMALL_FLOATS:
        return _from_small_floats(obj, _SMALL_FLOATS[name], device, copy)
    if getattr(getattr(obj, "dtype", None), "kind", "f") not in "biuf":
        raise _core.UnsupportedDTypeError(f"Tenon has no dtype for {obj.dtype}")
    try:
        memoryview(obj).release()
    except TypeError:
        if isinstance(obj, int | float):
            return _from_numbers(obj, dtype, device)
        raise TypeError(f"cannot make an array of {type(obj).__name__}") from None
    try:
        return _core.from_buffer(obj, device, copy is not False)
    except _core.UnsupportedDTypeError:
        if dtype is None or device.host_memory:
            raise
    return _core.from_buffer(obj, host_of(device), copy is not False)


def _from_small_floats(obj: Any, dtype: DType, device: Device, copy: bool | None) -> Array:
    if copy is False:
        raise ValueError(f"NumPy does not share its {dtype} arrays, but copy is False")
    data = obj.tobytes()
    if dtype.bits < 8:
        import numpy as np

        codes = np.frombuffer(data, np.uint8).reshape(-1, 1)
        bits = np.unpackbits(codes, axis=1, count=dtype.bits, bitorder="little")
        data = np.packbits(bits, bitorder="little")
    place = device if device.supports(dtype) else host_of(device)
    return _core.from_bytes(data, obj.shape, dtype, place)


def _from_numbers(obj: Any, dtype: DType | None, device: Device | str | None) -> Array:
    obj = list(obj) if isinstance(obj, range) else obj
    result = _core.from_nested(obj, dtype, device)
    return _stack(obj, dtype, device) if result is None else result


def _stack(rows: Any, dtype: DType | None, device: Device | str | None) -> Array:
    """Lists that hold arrays, or numbers that are not Python's own."""
    if device is None:
        device, *others = _devices(rows) or [None]
        if others:
            raise _core.DeviceMismatchError(
                f"expected the arrays in a list on one device, got {device} and {others[0]}; "
                "name a device, or move one with to_device()"
            )
    parts = [
        row if type(row) in (bool, int, float) else asarray(row, dtype=dtype, device=device)
        for row in rows
    ]
    stacked = _core.op("stack", *_core.promote(*parts))
    if dtype is None and any(
        isinstance(row, list | tuple) and isinstance(part, Array) and part.dtype != stacked.dtype
        for row, part in zip(rows, parts, strict=True)
    ):
        # Python's numbers are rounded once, to the dtype that the other rows have decided.
        return _stack(rows, stacked.dtype, device)
    return _core.astype(stacked, dtype or stacked.dtype, False)


def _devices(row: object, depth: int = 16) -> dict[Device, None]:
    if isinstance(row, list | tuple) and depth > 0:
        return {device: None for each in row for device in _devices(each, depth - 1)}
    return {row.device: None} if isinstance(row, Array) else {}
