"""The layers as Tenon's eager ops, called by name from a loop in C."""

import ctypes

from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version
from bench.settings import PROGRAMS
from bench.weights.rows import Row
from tests.python import binding
from tests.python.binding import Device, Invocation, Tensor

__all__ = ["version", "ways"]

REPEAT_CHAIN = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).repeat_chain


def tensors_of(row: Row, device: Device) -> tuple[list[Tensor], list[Tensor]]:
    inputs, constants = ([binding.tensor(x, device) for x in part] for part in row.arrays())
    return inputs, constants


def calls_of(
    row: Row, inputs: list[Tensor], constants: list[Tensor]
) -> tuple[list[Invocation], list[Tensor]]:
    """Makes the layer's calls, each on the result of the one before, and gives their results."""
    steps = [(row.op, constants, row.padding if row.op == "conv2d" else None)]
    if row.activation:
        steps += [(row.activation, [], None), ("add", inputs[1:], None)]
    calls, results = [], inputs[:1]
    for op, others, padding in steps:
        calls.append(binding.invocation(op, results[-1], *others, padding=padding))
        results.append(binding.op(op, results[-1], *others, padding=padding))
    return calls, results


def ways(row: Row) -> list[Way]:
    tensors = tensors_of(row, DEVICE)
    calls, _ = calls_of(row, *tensors)
    chain = (Invocation * len(calls))(*calls)

    def repeat(count: int) -> None:
        binding.check(REPEAT_CHAIN(chain, len(chain), ctypes.c_int64(count)))

    return [Way(repeat, lambda: calls_of(row, *tensors)[1][-1].numpy())]
