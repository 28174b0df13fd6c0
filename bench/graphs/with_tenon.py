"""The chains as Tenon's programs, run from a loop in C."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint32, c_void_p
from typing import Any

from bench.graphs.rows import Row
from bench.ops.library import Way
from bench.ops.rows import Array
from bench.ops.with_tenon import DEVICE, version
from bench.settings import PROGRAMS
from tests.python import binding
from tests.python.binding import Device, Scalar, Shape, Tensor, function

__all__ = ["version", "ways"]

NO_REWRITES, NO_GROUPS = 1, 2
REPLAY = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).replay


def binary(name: str) -> Any:
    def method(self: "Traced", other: "Traced | float") -> "Traced":
        if isinstance(other, Traced):
            return Traced(binding.op(name, self.tensor, other.tensor))
        scalar = function("tn_scalar_float", Scalar, ctypes.c_double)(other)
        apply = function(f"tn_{name}_scalar", c_void_p, c_void_p, Scalar)
        return Traced(Tensor(apply(self.tensor, scalar)))

    return method


class Traced:
    """Gives a tensor those of PyTorch's methods that the rows use."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    __add__, __sub__, __mul__, __truediv__, __pow__ = map(
        binary, ("add", "sub", "mul", "div", "pow")
    )

    def __getattr__(self, op: str) -> Any:
        return lambda: Traced(binding.op(op, self.tensor))

    def copy_(self, source: "Traced") -> None:
        binding.op("assign", self.tensor, source.tensor)

    def sum(self, axis: int) -> "Traced":
        return Traced(binding.op("sum", self.tensor, axes=axis))

    def transpose(self, axis0: int, axis1: int) -> "Traced":
        return Traced(binding.op("transpose", self.tensor, axis0=axis0, axis1=axis1))


class Program:
    def __init__(self, row: Row, flags: int, device: Device = DEVICE) -> None:
        self._as_parameter_ = None
        arrays = [binding.tensor(array, device) for array in row.arrays()]
        tensors = [
            x if x.dtype == row.dtype else binding.op("cast", x, dtype=row.dtype) for x in arrays
        ]
        self.states, self.inputs = tensors[: row.states], tensors[row.states :]
        graph = binding.made(function("tn_graph_new", c_void_p, c_void_p)(device))
        as_state = function("tn_graph_state", c_void_p, c_void_p, c_void_p)
        as_input = function("tn_graph_input", c_void_p, c_void_p, Shape, c_int32)
        dtype = binding.options(None, row.dtype).dtype
        handles = [as_state(graph, x) for x in self.states]
        handles += [as_input(graph, Shape.of(x.shape), dtype) for x in self.inputs]
        if output := row.function(*(Traced(Tensor(handle)) for handle in handles)):
            add_output = function("tn_graph_output", c_int32, c_void_p, c_void_p)
            binding.check(add_output(graph, output.tensor))
        options = (c_uint32 * 2)(8, flags | (0 if row.rewrites else NO_REWRITES))
        make = function("tn_graph_compile", c_void_p, c_void_p, POINTER(c_uint32))
        self._as_parameter_ = binding.made(make(graph, options))
        function("tn_graph_release", None, c_void_p)(graph)

    def __del__(self) -> None:
        function("tn_program_release", None, c_void_p)(self)

    def run(self, calls: int) -> Tensor:
        """Gives the last run's output, or else the first state."""
        inputs = (c_void_p * len(self.inputs))(*(x._as_parameter_ for x in self.inputs))
        output = c_void_p()
        program = c_void_p(self._as_parameter_)
        binding.check(REPLAY(program, inputs, len(inputs), c_int64(calls), ctypes.byref(output)))
        return Tensor(output.value) if output else self.states[0]


def ways(row: Row, flags: int = 0) -> list[Way]:
    program = Program(row, flags)

    def repeat(calls: int) -> None:
        program.run(calls)

    def result() -> Array:
        return binding.op("cast", Program(row, flags).run(1), dtype="f32").numpy()

    return [Way(repeat, result)]
