"""The chains as Tenon's programs, run from a loop in C."""

import ctypes
from ctypes import c_int64, c_void_p
from typing import Any

import numpy as np
import tenon

from bench.graphs.rows import Row
from bench.ops.library import Way
from bench.ops.rows import Array
from bench.ops.with_tenon import DEVICE, version
from bench.settings import PROGRAMS
from tests.python import c_abi
from tests.python.arrays import tensor

__all__ = ["version", "ways"]

REPLAY = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).replay


def binary(name: str) -> Any:
    def method(self: "Traced", other: "Traced | float") -> "Traced":
        if isinstance(other, Traced):
            return Traced(tenon.op(name, self.tensor, other.tensor))
        return Traced(tenon.op(f"{name}_scalar", self.tensor, value=other))

    return method


class Traced:
    """Gives a tensor those of PyTorch's methods that the rows use."""

    def __init__(self, tensor: tenon.Array) -> None:
        self.tensor = tensor

    __add__, __sub__, __mul__, __truediv__, __pow__ = map(
        binary, ("add", "sub", "mul", "div", "pow")
    )

    def __getattr__(self, op: str) -> Any:
        return lambda: Traced(tenon.op(op, self.tensor))

    def copy_(self, source: "Traced") -> None:
        tenon.op("assign", self.tensor, source.tensor)

    def sum(self, axis: int) -> "Traced":
        return Traced(tenon.op("sum", self.tensor, axes=axis))

    def transpose(self, axis0: int, axis1: int) -> "Traced":
        return Traced(tenon.op("transpose", self.tensor, axis0=axis0, axis1=axis1))


class Program:
    def __init__(self, row: Row, fused: bool = True, device: tenon.Device = DEVICE) -> None:
        arrays = [tensor(array, device) for array in row.arrays()]
        dtype = tenon.DType(row.dtype)
        tensors = [x if x.dtype is dtype else tenon.op("cast", x, dtype=dtype) for x in arrays]
        self.states, self.inputs = tensors[: row.states], tensors[row.states :]
        with tenon.Graph(device) as graph:
            operands = [graph.state(x) for x in self.states]
            operands += [graph.input(x.shape, dtype) for x in self.inputs]
            if output := row.function(*map(Traced, operands)):
                graph.output(output.tensor)
            self.program = graph.compile(rewrites=fused and row.rewrites, groups=fused)

    def run(self, calls: int) -> tenon.Array:
        """Gives the last run's output, or else the first state."""
        program, inputs = c_void_p(self.program.address), c_abi.handles(self.inputs)
        output = c_void_p()
        c_abi.check(REPLAY(program, inputs, len(inputs), c_int64(calls), ctypes.byref(output)))
        return c_abi.adopt(output.value) if output else self.states[0]


def ways(row: Row, fused: bool = True) -> list[Way]:
    program = Program(row, fused)

    def repeat(calls: int) -> None:
        program.run(calls)

    def result() -> Array:
        return np.asarray(tenon.op("cast", Program(row, fused).run(1), dtype="f32").numpy())

    return [Way(repeat, result)]
