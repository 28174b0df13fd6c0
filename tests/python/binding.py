"""A small ctypes binding to libtenon and libtenon-onnx, for the tests and the benchmarks.

TENON_BUILD_DIR names the build tree, which is build/release without it.
"""

import ctypes
import functools
import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("TENON_BUILD_DIR", SOURCE_DIR / "build" / "release"))
MAX_RANK = 16
MAX_OUTPUTS = 8

Array = NDArray[Any]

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


class Shape(ctypes.Structure):
    """tn_shape, and tn_list too."""

    _fields_ = (("rank", c_int32), ("dims", c_int64 * MAX_RANK))

    @classmethod
    def of(cls, dims: Sequence[int]) -> "Shape":
        return cls(len(dims), tuple(dims))

    def as_tuple(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


class Scalar(ctypes.Structure):
    _fields_ = (("type", c_int32), ("real", ctypes.c_double), ("integer", c_int64))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("device_given", c_bool),
        ("device", c_void_p),
        ("dtype", c_int32),
        ("kind", c_int32),
    )


class Invocation(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("name", c_char_p),
        ("inputs", POINTER(c_void_p)),
        ("input_count", c_int32),
        ("attributes", POINTER(c_char_p)),
        ("attribute_count", c_int32),
        ("options", POINTER(Options)),
    )


@functools.cache
def library(name: str = "tenon") -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD_DIR / "lib" / f"lib{name}.so"))


@functools.cache
def function(name: str, result: Any, *arguments: Any, within: str = "tenon") -> Any:
    """A function of libtenon, or of another library in the build tree, with its C types."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, library(within)))


class TenonError(Exception):
    """This thread's last failure. `status` is a name such as "TN_ERR_SHAPE"."""

    def __init__(self) -> None:
        code = function("tn_last_status", c_int32)()
        self.status = function("tn_status_name", c_char_p, c_int32)(code).decode()
        message = function("tn_last_error", c_char_p)().decode(errors="replace")
        function("tn_clear_error", None)()
        super().__init__(f"{self.status}: {message}")


def made(handle: int | None) -> int:
    """Checks the result of a function that makes something."""
    if not handle:
        raise TenonError
    return handle


def check(status: int) -> None:
    if status != 0:
        raise TenonError


class Device:
    """A device of a runtime of its own, opened on a config with this text."""

    def __init__(self, config: str = "", spec: str = "cpu") -> None:
        self._runtime = None
        self._release = function("tn_runtime_release", None, c_void_p)
        with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
            print(config, file=file, flush=True)
            self._runtime = made(
                function("tn_runtime_open", c_void_p, c_char_p)(file.name.encode())
            )
        find = function("tn_runtime_device", c_void_p, c_void_p, c_char_p)
        self._as_parameter_ = made(find(self._runtime, spec.encode()))

    def __del__(self) -> None:
        self._release(self._runtime)


class Tensor:
    """Owns one handle. ctypes takes it where C takes a `tn_tensor *`."""

    def __init__(self, handle: int | None) -> None:
        self._as_parameter_ = handle
        self._release = function("tn_release", None, c_void_p)
        made(handle)

    def __del__(self) -> None:
        self.release()

    def release(self) -> None:
        self._release(self._as_parameter_)
        self._as_parameter_ = None

    @property
    def dtype(self) -> str:
        number = function("tn_tensor_dtype", c_int32, c_void_p)(self)
        return str(function("tn_dtype_name", c_char_p, c_int32)(number).decode())

    @property
    def shape(self) -> tuple[int, ...]:
        return Shape.as_tuple(function("tn_tensor_shape", Shape, c_void_p)(self))

    @property
    def strides(self) -> tuple[int, ...]:
        return Shape.as_tuple(function("tn_tensor_strides", Shape, c_void_p)(self))

    def numpy(self) -> Array:
        """A copy. As in ml_dtypes, each element of a packed dtype gets a byte."""
        dtype, shape = self.dtype, self.shape
        data = np.empty(function("tn_tensor_bytes", c_size_t, c_void_p)(self), np.uint8)
        read = function("tn_to_bytes", c_int32, c_void_p, c_void_p, c_size_t)
        check(read(self, data.ctypes.data, data.size))
        if dtype in PACKED_BITS:
            data = unpack(data, PACKED_BITS[dtype], math.prod(shape))
        return data.view(DTYPES[dtype]).reshape(shape)


def pack(codes: Array, bits: int) -> Array:
    columns = np.unpackbits(codes.reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(columns, bitorder="little")


def unpack(data: Array, bits: int, count: int) -> Array:
    columns = np.unpackbits(data, count=count * bits, bitorder="little").reshape(count, bits)
    return np.packbits(columns, axis=1, bitorder="little").reshape(count)


def options(device: Device | None, dtype: str | None = None) -> Options:
    number = function("tn_dtype_from_name", c_int32, c_char_p)(dtype.encode()) if dtype else 0
    handle = device._as_parameter_ if device else None
    return Options(ctypes.sizeof(Options), device is not None, handle, number, 0)


def tensor(array: Any, device: Device | None = None) -> Tensor:
    """A dense copy of a NumPy array."""
    array = np.asarray(array, order="C")
    dtype = NAMES[array.dtype]
    data = pack(array.view(np.uint8), PACKED_BITS[dtype]) if dtype in PACKED_BITS else array
    create = function("tn_from_bytes", c_void_p, c_void_p, c_size_t, Shape, POINTER(Options))
    where = options(device, dtype)
    return Tensor(create(data.ctypes.data, data.nbytes, Shape.of(array.shape), byref(where)))


def attribute_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(attribute_text, value))
    return str(value).lower()


def invocation(
    name: str, *inputs: Tensor | None, device: Device | None = None, **attributes: Any
) -> Invocation:
    """It borrows the inputs. None is an absent input, or an attribute left at its default."""
    absent = function("tn_no_tensor", c_void_p)()
    handles = [absent if each is None else each._as_parameter_ for each in inputs]
    texts = [f"{k}={attribute_text(v)}".encode() for k, v in attributes.items() if v is not None]
    return Invocation(
        ctypes.sizeof(Invocation),
        name.encode(),
        (c_void_p * len(handles))(*handles),
        len(handles),
        (c_char_p * len(texts))(*texts),
        len(texts),
        ctypes.pointer(options(device)) if device else None,
    )


def invoke(call: Invocation) -> list[Tensor]:
    outputs = (c_void_p * MAX_OUTPUTS)()
    run = function("tn_invoke", c_int32, POINTER(Invocation), POINTER(c_void_p), c_int32)
    check(run(byref(call), outputs, MAX_OUTPUTS))
    return [Tensor(handle) for handle in outputs if handle]


def op(name: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
    """Runs an op by name, as in op("sum", x, axes=[0, 2]), and gives its first output."""
    return invoke(invocation(name, *inputs, **attributes))[0]


Progress = ctypes.CFUNCTYPE(c_bool, c_void_p, c_int64, c_int64)


class ModelOptions(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("max_programs", c_int32), ("compile_flags", c_uint32))


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("max_iterations", c_int64),
        ("progress", Progress),
        ("context", c_void_p),
    )


class ModelInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        *((f"{name}_count", c_int32) for name in ("input", "output", "op", "lack", "metadata")),
        ("ir_version", c_int64),
        ("opset", c_int64),
        ("producer", c_char_p),
        ("producer_version", c_char_p),
        ("weight_bytes", ctypes.c_uint64),
        ("programs_compiled", ctypes.c_uint64),
        ("program_runs", ctypes.c_uint64),
        ("eager_runs", ctypes.c_uint64),
    )


class Named(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


def onnx_function(name: str, result: Any, *arguments: Any) -> Any:
    return function(f"tn_onnx_{name}", result, *arguments, within="tenon-onnx")


class Model:
    """An open model, from a path or from the bytes of a file."""

    def __init__(
        self, source: bytes | str | os.PathLike[str], device: Device, max_programs: int = 0
    ) -> None:
        self._as_parameter_ = None
        self._close = onnx_function("close", None, c_void_p)
        self._source, self.device = source, device
        options = byref(ModelOptions(ctypes.sizeof(ModelOptions), max_programs))
        if isinstance(source, bytes):
            create = onnx_function("open_bytes", c_void_p, c_char_p, c_size_t, c_void_p, c_void_p)
            self._as_parameter_ = made(create(source, len(source), device, options))
        else:
            create = onnx_function("open", c_void_p, c_char_p, c_void_p, c_void_p)
            self._as_parameter_ = made(create(os.fsencode(source), device, options))
        self._output_count = self.info.output_count

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        self._close(self._as_parameter_)
        self._as_parameter_ = None

    @property
    def info(self) -> ModelInfo:
        info = ModelInfo(ctypes.sizeof(ModelInfo))
        check(onnx_function("describe", c_int32, c_void_p, POINTER(ModelInfo))(self, byref(info)))
        return info

    def run_tensors(
        self,
        inputs: Mapping[str, Tensor],
        max_iterations: int = 0,
        progress: Callable[[int, int], bool] | None = None,
    ) -> list[Tensor]:
        pairs = [Named(name.encode(), each._as_parameter_) for name, each in inputs.items()]
        outputs = (c_void_p * self._output_count)()
        options = RunOptions(ctypes.sizeof(RunOptions), max_iterations)
        if progress:
            options.progress = Progress(lambda _, done, total: progress(done, total))
        run = onnx_function(
            "run", c_int32, c_void_p, c_void_p, c_int32, c_void_p, c_int32, c_void_p
        )
        given = (Named * len(pairs))(*pairs)
        check(run(self, given, len(pairs), outputs, len(outputs), byref(options)))
        return [Tensor(handle) for handle in outputs]

    def run(self, inputs: Mapping[str, Any] | None = None, **options: Any) -> list[Array]:
        """The same on NumPy arrays."""
        tensors = {name: tensor(array, self.device) for name, array in (inputs or {}).items()}
        return [result.numpy() for result in self.run_tensors(tensors, **options)]
