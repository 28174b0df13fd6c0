"""What the tests of gradients share: their cases, the gradient of one op, and its memory."""

import re
from ctypes import c_int32, c_uint64

import numpy as np
import pytest
from tenon import Graph, _core, op

from arrays import as_tuple, tensor
from c_abi import Handle, check, function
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


def tracked_if(is_wanted, x):
    return _core.track(x) if is_wanted else x


def backward(loss, leaves):
    """The gradient of each leaf, on all of which the loss must depend."""
    found = _core.gradients(loss, leaves)
    assert all(each is not None for each in found)
    return found


def gradients(name, arrays, attributes, weights, wanted, device):
    """The gradients of sum(op(arrays) * weights) for the inputs whose numbers are `wanted`."""
    inputs = [
        a if a is None else tracked_if(i in wanted, tensor(a, device)) for i, a in enumerate(arrays)
    ]
    result = as_tuple(op(name, *inputs, **attributes))[0]
    loss = op("sum", op("mul", result, tensor(weights, device)))
    return [each.numpy() for each in backward(loss, [inputs[i] for i in wanted])]


def replayed_gradients(name, arrays, attributes, weights, wanted, device):
    """The same, from a program in which the op and its backward pass are recorded."""
    given = [a if a is None else tensor(a, device) for a in [*arrays, weights]]
    with Graph(device) as graph:
        *inputs, traced_weights = (
            a if a is None else tracked_if(i in wanted, graph.input(a.shape, a.dtype))
            for i, a in enumerate(given)
        )
        result = as_tuple(op(name, *inputs, **attributes))[0]
        loss = op("sum", op("mul", result, traced_weights))
        program = graph.compile(*backward(loss, [inputs[i] for i in wanted]))
    return [each.numpy() for each in program.run(*(a for a in given if a is not None))]


def set_memory_limit(device, limit):
    check(function("tn_device_set_memory_limit", c_int32, Handle, c_uint64)(device, limit))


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
