"""The quantized ops of com.microsoft, beside ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest
import tenon
from onnx import helper

from onnx_models import COMPILED, EAGER, Constant, check_node, node_model, run_model, run_peer

MS = "com.microsoft."
each_type = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def floats(*shape, dtype=np.float32):
    return np.random.default_rng(shape).uniform(0.01, 0.05, shape).astype(dtype)


def codes(dtype, *shape, bits=8, seed=0):
    low = -(2 ** (bits - 1)) if np.dtype(dtype).name.startswith("int") else 0
    return np.random.default_rng([seed, *shape]).integers(low, low + 2**bits, shape).astype(dtype)


def weights(dtype, *shape):
    """With 8 bits, ONNX Runtime's sums saturate on some processors."""
    return Constant(codes(dtype, *shape, bits=7))


def coding(dtype, scale, zero):
    """A scale, and a zero point that lies this far above the lowest code."""
    return Constant(np.float32(scale)), Constant(dtype(np.iinfo(dtype).min + zero))


def check_codes(op, *operands, softmax_opset=None, **attributes):
    """ONNX Runtime orders the arithmetic otherwise, so a near tie may round the other way."""
    model, inputs = node_model(MS + op, *operands, **attributes)
    if softmax_opset:
        model.graph.node[0].attribute.append(helper.make_attribute("opset", softmax_opset))
    (expected,) = run_peer(model, inputs)
    assert len(np.unique(expected)) > 3
    for max_programs in (EAGER, COMPILED):
        (result,) = run_model(model, inputs, max_programs=max_programs)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        assert np.abs(result.astype(int) - expected).max() <= 1
        assert np.mean(result != expected) <= 0.01


@each_type
@pytest.mark.parametrize("op", ["QLinearAdd", "QLinearMul"])
def test_arithmetic(op, dtype):
    a = codes(dtype, 4, 5, 6), *coding(dtype, 0.0213, 100)
    b = codes(dtype, 5, 1), *coding(dtype, 0.0171, 140)
    check_codes(op, *a, *b, *coding(dtype, 0.0257, 120))
    zero, scale = dtype(0), np.float32(0.0571)
    expected = run_model(*node_model(MS + op, *a[:2], zero, *b[:2], zero, scale, zero))
    check_node(MS + op, *a[:2], None, *b[:2], None, scale, expected=expected)


@each_type
@pytest.mark.parametrize(
    ("op", "result", "attributes"),
    [
        ("QLinearSigmoid", (1 / 256, 0), {}),
        ("QLinearLeakyRelu", (0.0173, 60), {"alpha": 0.2}),
        ("QLinearSoftmax", (1 / 256, 0), {"softmax_opset": 13, "axis": 1}),
        ("QLinearSoftmax", (1 / 256, 0), {"softmax_opset": 11, "axis": 2}),
        ("QLinearGlobalAveragePool", (0.0113, 99), {}),
        ("QLinearGlobalAveragePool", (0.0113, 99), {"channels_last": 1}),
        ("QLinearAveragePool", (0.0173, 99), {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}),
        (
            "QLinearAveragePool",
            (0.0173, 99),
            {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1},
        ),
        *(
            (
                "QLinearAveragePool",
                (0.0173, 99),
                {
                    "kernel_shape": [3, 2],
                    "strides": [2, 2],
                    "ceil_mode": 1,
                    "count_include_pad": 1,
                    **more,
                },
            )
            for more in ({}, {"pads": [1, 0, 1, 0]}, {"channels_last": 1})
        ),
        (
            "QLinearAveragePool",
            (0.0173, 99),
            {"kernel_shape": [3, 2], "pads": [1] * 4, "count_include_pad": 1, "channels_last": 1},
        ),
    ],
)
def test_an_op_with_one_operand(op, result, attributes, dtype):
    x = codes(dtype, 2, 3, 4, 5), *coding(dtype, 0.0311, 130)
    check_codes(op, *x, *coding(dtype, *result), **attributes)


@each_type
def test_joining_and_choosing(dtype):
    a = codes(dtype, 3, 8), *coding(dtype, 0.0213, 100)
    b = codes(dtype, 3, 8, seed=1), *coding(dtype, 0.0171, 140)
    result = coding(dtype, 0.0257, 120)
    check_codes("QLinearConcat", *result, *a, *b, axis=-1)
    check_codes("QLinearWhere", floats(3, 8) > 0.03, *a, *b, *result)


@each_type
@pytest.mark.parametrize("columns", [(), (5,)])
def test_products(dtype, columns):
    b, scale = weights(dtype, 16, 5), Constant(floats(*columns))
    zero, bias = Constant(codes(dtype, *columns, bits=5)), Constant(floats(5))
    a, (a_scale, a_zero) = codes(np.uint8, 2, 3, 16), coding(np.uint8, 0.0213, 100)
    check_node(MS + "MatMulIntegerToFloat", a, b, a_scale, scale, a_zero, zero, bias)
    check_node(MS + "MatMulIntegerToFloat", a, b, a_scale, scale)
    check_node(MS + "DynamicQuantizeMatMul", floats(2, 3, 16) * 50 - 1, b, scale, zero, bias)
    check_node(MS + "DynamicQuantizeMatMul", np.zeros((1, 16), np.float32), b, scale)

    sums = Constant(codes(np.int32, 5, bits=12))
    operands = a[0], a_scale, a_zero, weights(dtype, 5, 16), scale, zero, sums
    check_node(MS + "QGemm", *operands, transB=1, alpha=0.7)
    operands = a[0].T, *operands[1:], *coding(np.uint8, 0.317, 120)
    check_codes("QGemm", *operands, transA=1, transB=1)


@each_type
def test_attention(dtype):
    x, (scale, zero) = codes(np.uint8, 2, 3, 8), coding(np.uint8, 0.00213, 128)
    operands = x, weights(dtype, 8, 24), Constant(floats(24)), scale, Constant(floats(24))
    check_node(MS + "QAttention", *operands, np.int32([3, 2]), zero, dtype(3), num_heads=2)
    past = floats(2, 2, 2, 1, 4) * 30
    attributes = {"num_heads": 2, "unidirectional": 1, "outputs": 2}
    check_node(MS + "QAttention", *operands, None, zero, None, past, **attributes)


@each_type
def test_embedding(dtype):
    ids, kept = np.int32([[1, 6, 0], [3, 3, 2]]), np.int32([[1, 1, 0], [1, 0, 0]])
    shapes = (7, 8), (5, 8), (2, 8), (8,), (8,)
    tables = [Constant(codes(dtype, *shape, seed=i)) for i, shape in enumerate(shapes)]
    scales, zeros = zip(*(coding(dtype, 0.01 + i / 300, 120 + i) for i in range(5)), strict=True)
    operands = ids, kept, *tables, kept, *scales, *zeros
    check_node(MS + "QEmbedLayerNormalization", *operands, outputs=2, epsilon=1e-3)


INDICES = np.array([[2, -1], [0, 2]])


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(("gathered", "quantized"), [(0, 2), (2, 0), (-1, 2)])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_gathering_blocks_of_four_bit_ints(dtype, gathered, quantized, has_zeros):
    shape, blocks = [20, 2, 40], [20, 2, 40]
    blocks[quantized] = -(-shape[quantized] // 16)
    zeros = Constant(codes(dtype, *blocks, bits=4)) if has_zeros else None
    operands = Constant(codes(dtype, *shape, bits=4)), INDICES, Constant(floats(*blocks)), zeros
    attributes = {"gather_axis": gathered, "quantize_axis": quantized, "block_size": 16}
    check_node(MS + "GatherBlockQuantized", *operands, **attributes)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_gathering_blocks_that_are_packed_in_bytes(bits, has_zeros):
    zeros = Constant(codes(np.uint8, 5, -(-3 * bits // 8))) if has_zeros else None
    operands = Constant(codes(np.uint8, 5, 6 * bits)), INDICES, Constant(floats(5, 3)), zeros
    check_node(MS + "GatherBlockQuantized", *operands, bits=bits, block_size=16)


BYTES, ONE = codes(np.uint8, 5, 16), np.float32(1)
CODED = BYTES, ONE, np.uint8(0)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "words"),
    [
        (
            "GatherBlockQuantized",
            [BYTES, INDICES, floats(5, 2)],
            {"bits": 3},
            "unsupported: .*bits",
        ),
        ("GatherBlockQuantized", [BYTES, INDICES, floats(5, 2)], {"block_size": 0}, "block_size"),
        ("GatherBlockQuantized", [BYTES, INDICES, floats(5, 2)], {}, r"scales .*\[5, 1\]"),
        ("GatherBlockQuantized", [BYTES, INDICES + 3, floats(5, 1)], {}, "index"),
        ("QLinearAdd", CODED, {}, "input 3 is missing"),
        ("QLinearSigmoid", [BYTES, floats(16), None, ONE], {}, "one element"),
        ("QLinearSigmoid", [BYTES.astype(np.int32), ONE, None, ONE], {}, "unsupported: codes"),
        ("QLinearGlobalAveragePool", [*CODED, *CODED[1:]], {}, "rank 3"),
        ("MatMulIntegerToFloat", [BYTES, BYTES.T, ONE, floats(4)], {}, "broadcast"),
    ],
)
def test_what_does_not_fit_is_refused(op, operands, attributes, words):
    with pytest.raises(tenon.Error, match=words):
        run_model(*node_model(MS + op, *operands, **attributes))
