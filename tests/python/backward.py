"""What the tests of gradients share: their cases, the gradient of one op, and its memory."""

import ctypes
import re
from ctypes import POINTER, byref, c_int32, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

from binding import Tensor, check, function, made, op, tensor
from graphs import Graph
from tree import SOURCE_DIR


def case(name, *inputs, **attributes):
    """An input is a shape for random floats, (shape, low, high), an array, or None."""
    label = "-".join([name, *(f"{key}={value}" for key, value in attributes.items())])
    return pytest.param(name, inputs, attributes, id=label)


def random_ints(limit, *shape):
    return np.random.default_rng(3).integers(0, limit, shape)


def make_input(spec, random):
    if spec is None or isinstance(spec, np.ndarray):
        return spec
    shape, low, high = spec if spec and isinstance(spec[0], tuple) else (spec, -2.0, 2.0)
    return np.asarray(random.uniform(low, high, shape))


def to_twin(plain, device, tracked):
    twin = function("tn_device_autodiff", c_void_p, c_void_p)(device)
    there = Tensor(function("tn_to_device", c_void_p, c_void_p, c_void_p)(plain, twin))
    return Tensor(function("tn_require_grad", c_void_p, c_void_p)(there)) if tracked else there


def backward(loss, leaves):
    """The gradient of each leaf, as a tensor."""
    found = made(function("tn_backward", c_void_p, c_void_p)(loss))
    grad = function("tn_grad", c_void_p, c_void_p, c_void_p)
    results = [Tensor(grad(found, leaf)) for leaf in leaves]
    function("tn_gradients_release", None, c_void_p)(found)
    return results


def gradients(name, arrays, attributes, weights, wanted, device):
    """The gradients of sum(op(arrays) * weights) for the inputs whose numbers are `wanted`."""
    inputs = [
        a if a is None else to_twin(tensor(a, device), device, i in wanted)
        for i, a in enumerate(arrays)
    ]
    result = op(name, *inputs, **attributes)
    loss = op("sum", op("mul", result, to_twin(tensor(weights, device), device, False)))
    return [each.numpy() for each in backward(loss, [inputs[i] for i in wanted])]


def replayed_gradients(name, arrays, attributes, weights, wanted, device):
    """The same, from a program in which the op and its backward pass are recorded."""
    given = [a if a is None else tensor(a, device) for a in [*arrays, weights]]
    with Graph(device) as graph:
        *inputs, traced_weights = (
            a and to_twin(graph.input(a.shape, a.dtype), device, i in wanted)
            for i, a in enumerate(given)
        )
        loss = op("sum", op("mul", op(name, *inputs, **attributes), traced_weights))
        program = graph.compile(*backward(loss, [inputs[i] for i in wanted]))
    return [each.numpy() for each in program.run(*filter(None, given))]


class MemoryStats(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        *((name, c_uint64) for name in ["in_use", "cached", "peak", "limit", "allocations"]),
        ("attached", c_uint64),
    )


def memory_stats(device):
    stats = MemoryStats(ctypes.sizeof(MemoryStats))
    read = function("tn_device_memory_stats", c_int32, c_void_p, POINTER(MemoryStats))
    check(read(device, byref(stats)))
    return stats


def set_memory_limit(device, limit):
    check(function("tn_device_set_memory_limit", c_int32, c_void_p, c_uint64)(device, limit))


def differentiable_ops():
    """The name of every op from floats to floats."""
    table = (SOURCE_DIR / "include/tenon/op.h").read_text()
    rows = re.findall(r'X\(\w+, "(\w+)", \d+, (\w+), (\w+),', table)
    assert len(rows) + 1 == int(re.search(r"TN_OP_COUNT (\d+)", table)[1])
    no_float_result = {"TEST", "ARG_REDUCE", "NONZERO", "SEARCH"}
    no_float_input = {"RANDOM", "RANDOM_FROM", "CREATE"}
    names = {
        name
        for name, family, dtypes in rows
        if family not in no_float_result | no_float_input
        and dtypes not in {"BITWISE", "INT", "INT8"}
    }
    return names - {"any", "all", "argsort", "assign", "index_assign", "quantize", "dequantize"}
