"""The layers as Tenon's eager ops, called by name from a loop in C."""

import ctypes

import tenon

from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version
from bench.settings import PROGRAMS
from bench.weights.rows import Row
from tests.python import c_abi
from tests.python.arrays import tensor
from tests.python.c_abi import Invocation

__all__ = ["version", "ways"]

REPEAT_CHAIN = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).repeat_chain


def tensors_of(row: Row, device: tenon.Device) -> tuple[list[tenon.Array], list[tenon.Array]]:
    inputs, constants = ([tensor(x, device) for x in part] for part in row.arrays())
    return inputs, constants


def calls_of(
    row: Row, inputs: list[tenon.Array], constants: list[tenon.Array]
) -> tuple[list[Invocation], list[tenon.Array]]:
    """Makes the layer's calls, each on the result of the one before, and gives their results."""
    steps = [(row.op, constants, row.padding if row.op == "conv2d" else None)]
    if row.activation:
        steps += [(row.activation, [], None), ("add", inputs[1:], None)]
    calls, results = [], inputs[:1]
    for op, others, padding in steps:
        calls.append(c_abi.invocation(op, results[-1], *others, padding=padding))
        results.append(tenon.op(op, results[-1], *others, padding=padding))
    return calls, results


def ways(row: Row) -> list[Way]:
    tensors = tensors_of(row, DEVICE)
    calls, _ = calls_of(row, *tensors)
    chain = (Invocation * len(calls))(*calls)

    def repeat(count: int) -> None:
        c_abi.check(REPEAT_CHAIN(chain, len(chain), ctypes.c_int64(count)))

    return [Way(repeat, lambda: calls_of(row, *tensors)[1][-1].numpy())]
