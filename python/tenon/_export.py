"""An array's elements as other objects: NumPy's arrays, lists, pickles and copies."""

from __future__ import annotations

from tenon import _core
from tenon._arguments import check_untracked
from tenon._dlpack import HOST
from tenon._runtime import host_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tenon._core import Array, DType

_FORMATS = {"f32": "f", "f64": "d", "bool": "?"}
_FORMATS |= {f"i{bits}": code for bits, code in zip((8, 16, 32, 64), "bhiq", strict=True)}
_FORMATS |= {f"u{bits}": code for bits, code in zip((8, 16, 32, 64), "BHIQ", strict=True)}


def _numpy_has(dtype: DType) -> bool:
    return dtype.short_name in _FORMATS or dtype is _core.float16


def _as_float32(x: Array) -> Array:
    """This is exact for every dtype that Python has no format for."""
    if not x.device.supports(_core.float32):
        x = x.to_device(host_of(x.device))
    return _core.astype(x, _core.float32, False)


def array_tolist(x: Array, /) -> Any:
    if x.dtype.short_name not in _FORMATS:
        x = _as_float32(x)
    data: Any = memoryview(x.tobytes())
    code = _FORMATS[x.dtype.short_name]
    return data.cast(code, x.shape).tolist() if x.size else _empty_lists(x.shape)


def _empty_lists(shape: tuple[int, ...]) -> list[Any]:
    rows: list[Any] = [None] * shape[0]
    return [_empty_lists(shape[1:]) for _ in rows]


def array_numpy(x: Array, /) -> Any:
    import numpy as np

    check_untracked(x, "NumPy")
    if x.dtype is _core.qfloat:
        x = _as_float32(x)
    if not _numpy_has(x.dtype):
        import ml_dtypes  # noqa: F401 - it teaches NumPy their names

    data = np.frombuffer(_core.to_bytearray(x), np.uint8)
    if (bits := x.dtype.bits) < 8:
        columns = np.unpackbits(data, count=x.size * bits, bitorder="little").reshape(x.size, bits)
        data = np.packbits(columns, axis=1, bitorder="little").reshape(-1)
    return data.view(x.dtype.name).reshape(x.shape)


def array___array__(x: Array, /, dtype: Any = None, *, copy: bool | None = None) -> Any:
    import numpy as np

    if x.device.dlpack_device == HOST and _numpy_has(x.dtype):
        shared = np.from_dlpack(x)
        return np.array(shared, dtype) if copy else np.asarray(shared, dtype)
    if copy is False:
        raise ValueError(f"NumPy cannot share {x.dtype} on {x.device}, but copy is False")
    return np.asarray(x.numpy(), dtype)


def array___reduce__(x: Array, /) -> tuple[object, ...]:
    if x.dtype is _core.qfloat:
        raise TypeError("a quantized array cannot be pickled; use tenon.save()")
    return _core.from_bytes, (x.tobytes(), x.shape, x.dtype, x.device)


def array___copy__(x: Array, /) -> Array:
    return _core.astype(x, x.dtype, True)


def array___deepcopy__(x: Array, _: object, /) -> Array:
    return array___copy__(x)
