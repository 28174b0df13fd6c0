"""A ctypes binding to libtenon-onnx, for the tests and the benchmarks."""

import ctypes
import os
from collections.abc import Callable, Mapping
from ctypes import POINTER, byref, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

from binding import Array, Device, Tensor, check, function, made, tensor

Progress = ctypes.CFUNCTYPE(c_bool, c_void_p, c_int64, c_int64)


class Options(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("max_programs", c_int32), ("compile_flags", c_uint32))


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("max_iterations", c_int64),
        ("progress", Progress),
        ("context", c_void_p),
    )


class Info(ctypes.Structure):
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
        options = byref(Options(ctypes.sizeof(Options), max_programs))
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
    def info(self) -> Info:
        info = Info(ctypes.sizeof(Info))
        check(onnx_function("describe", c_int32, c_void_p, POINTER(Info))(self, byref(info)))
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
