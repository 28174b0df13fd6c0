"""GatherND and the scatters, beside ONNX Runtime or NumPy."""

import numpy as np
import pytest

from errors import refused
from onnx_models import Constant, check_node, node_model, run_model

REDUCTIONS = ["add", "mul", "max", "min"]


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(len(shape)).uniform(0, 3, shape).astype(dtype)


def indices(limit, *shape):
    return np.random.default_rng(2).integers(-limit, limit, shape)


DATA = noise(3, 4, 5)


@pytest.mark.parametrize(
    ("batch", "shape"), [(0, (2, 6, 3)), (0, (2,)), (1, (3, 7, 1)), (0, (0, 2))]
)
def test_gather_nd(batch, shape):
    check_node("GatherND", DATA, indices(3, *shape), batch_dims=batch)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_repeated_indices_are_reduced(reduction, dtype):
    x = DATA.astype(dtype)
    check_node("ScatterND", x, indices(3, 9, 2), noise(9, 5, dtype=dtype), reduction=reduction)
    for shape in [(3, 9, 5), (2, 9, 1)]:
        operands = x, indices(4, *shape).astype(np.int32), noise(*shape, dtype=dtype)
        check_node("ScatterElements", *operands, axis=-2, reduction=reduction)


@pytest.mark.parametrize("reduction", ["add", "mul"])
def test_bools_add_and_multiply_as_logic(reduction):
    places, values = indices(4, 3, 6, 5), noise(3, 6, 5)[::-1] > 1.5
    check_node("ScatterElements", DATA > 1, places, values, axis=1, reduction=reduction)


def test_indices_may_cover_less_than_the_data():
    check_node("Scatter", DATA, indices(5, 2, 3, 1), noise(2, 3, 1) + 9, axis=2, opset=9)
    check_node("ScatterElements", DATA, indices(5, 0, 4, 5), noise(0, 4, 5), expected=[DATA])


def test_a_tuple_without_indices_picks_everything():
    how = {"reduction": "add", "expected": [DATA * 3]}
    check_node("ScatterND", DATA, indices(1, 2, 0), np.stack([DATA, DATA]), **how)


@pytest.mark.parametrize(
    ("x", "updates", "mean"),
    [
        (np.array([2**63 - 1, 5]), [2**63 - 2, 2**63 - 4], 2**63 - 3),
        (np.array([-128, 5], np.int8), [-127, -127], -128),
        (np.array([2**64 - 1, 5], np.uint64), [2**64 - 1, 2**64 - 4], 2**64 - 2),
        (np.array([3e38, 5], np.float32), [3e38, 0], 2e38),
        (np.array([3e38, 5], np.float32), [3e38, -np.inf], -np.inf),
    ],
)
def test_a_mean_does_not_overflow(x, updates, mean):
    how = {"reduction": "mean", "opset": 29, "expected": [np.array([mean, 5], x.dtype)]}
    check_node("ScatterElements", x, np.array([0, -2]), np.array(updates, x.dtype), **how)


@pytest.mark.parametrize(
    ("mode", "starts"), [("linear", [0, 2, 1]), ("circular", [3, 2**63 - 1, 9])]
)
def test_tensor_scatter(mode, starts):
    update, expected = noise(3, 2, 5) + 9, DATA.copy()
    for member, start in enumerate(starts):
        expected[member, [start % 4, (start + 1) % 4]] = update[member]
    how = {"mode": mode, "opset": 24, "expected": [expected]}
    check_node("TensorScatter", DATA, update, np.array(starts), **how)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "message"),
    [
        ("GatherND", [np.array([[0, 4]])], {}, "TN_ERR_INDEX"),
        ("GatherND", [Constant(indices(3, 2, 4))], {}, "TN_ERR_SHAPE"),
        ("GatherND", [indices(3, 3, 1)], {"batch_dims": 2**32}, "batch_dims"),
        ("ScatterND", [np.array([[-4]]), noise(1, 4, 5)], {}, "TN_ERR_INDEX"),
        ("ScatterND", [indices(3, 2, 1), noise(4, 5)], {}, "TN_ERR_SHAPE"),
        ("ScatterND", [np.array(1), noise(4, 5)], {}, "last axis"),
        ("ScatterElements", [indices(3, 1, 5, 5), noise(1, 5, 5)], {}, "TN_ERR_INDEX"),
        ("ScatterElements", [indices(3, 1, 4, 5), noise(1, 4, 1)], {}, "of one shape"),
        ("ScatterElements", [noise(1, 4, 1), noise(1, 4, 1)], {}, "i32 or i64"),
        ("TensorScatter", [noise(3, 2, 5), np.array([0, 3, 0])], {}, "TN_ERR_INDEX"),
        ("TensorScatter", [noise(3, 2, 5), np.array([0, -1, 0])], {}, "TN_ERR_INDEX"),
        ("TensorScatter", [noise(3, 5, 5)], {}, "no longer"),
    ],
)
def test_what_does_not_fit_is_refused(op, operands, attributes, message):
    with refused(message):
        run_model(*node_model(op, DATA, *operands, opset=24, **attributes))
