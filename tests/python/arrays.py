"""NumPy's dtypes by Tenon's names, dense copies of its arrays, and devices to put them on."""

import tempfile
from typing import Any

import ml_dtypes
import numpy as np
import tenon
from numpy.typing import NDArray
from tenon import _core

DTYPES: dict[str, np.dtype[Any]] = {
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (64, 32, 16)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "f8e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
    "f6e2m3": np.dtype(ml_dtypes.float6_e2m3fn),
    "f6e3m2": np.dtype(ml_dtypes.float6_e3m2fn),
    "f4e2m1": np.dtype(ml_dtypes.float4_e2m1fn),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "bool": np.dtype(bool),
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
PACKED_BITS = {"f6e2m3": 6, "f6e3m2": 6, "f4e2m1": 4}


def open_device(config: str = "", spec: str = "cpu") -> tenon.Device:
    """A device of a runtime of its own, opened on a config with this text."""
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        print(config, file=file, flush=True)
        return tenon.Runtime(file.name).device(spec)


def stored_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """As Tenon stores them. In ml_dtypes each element of a packed dtype has a byte instead."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if bits := PACKED_BITS.get(NAMES[array.dtype]):
        columns = np.unpackbits(data.reshape(-1, 1), axis=1, count=bits, bitorder="little")
        return np.packbits(columns, bitorder="little")
    return data


def tensor(values: Any, device: tenon.Device | None = None) -> tenon.Array:
    """A dense copy of NumPy's array of the values. No op runs, so a layer sees nothing of it."""
    array = np.asarray(values)
    dtype = tenon.DType(NAMES[array.dtype])
    return _core.from_bytes(stored_bytes(array).data, array.shape, dtype, device)


def as_tuple(result: tenon.Array | tuple[tenon.Array, ...]) -> tuple[tenon.Array, ...]:
    """The outputs of any op, since tenon.op gives a tuple only for an op that has several."""
    return result if isinstance(result, tuple) else (result,)
