"""The small ops of onnx/ops/other, in the cases that ONNX's node tests leave out."""

import numpy as np
import pytest
import tenon
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from onnx_models import Constant, check_model, check_node, floats, node_model, run_model


def ints(end, *shape, dtype=np.int64):
    return np.random.default_rng(shape).integers(0, end, shape).astype(dtype)


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Det", [floats(2, 3, 6, 6)], {}),
        ("Det", [floats(4, 1, 1)], {}),
        ("Det", [np.float32([[[0, 1, 2], [0, 3, 4], [0, 5, 7]], np.eye(3)[[1, 0, 2]]])], {}),
        ("LpNormalization", [floats(3, 4, 5)], {"axis": 1, "p": 1}),
        ("LpNormalization", [np.float32([[0, 0], [3, -4]])], {}),
        ("Hardmax", [np.float32(ints(3, 3, 4, 5))], {"axis": 1}),
        ("Hardmax", [floats(3, 4, 5)], {"opset": 11}),
        ("OneHot", [ints(14, 3, 4) - 7, np.int64(5), np.float32([-1, 3])], {"axis": 1}),
        ("OneHot", [np.float32([0, 2]), Constant(np.float32([300])), np.float32([0, 1])], {}),
        ("EyeLike", [floats(3, 5)], {"k": -1, "dtype": TensorProto.INT64}),
        ("EyeLike", [floats(3, 5)], {"k": 5}),
        ("DepthToSpace", [floats(2, 18, 2, 3)], {"blocksize": 3, "mode": "CRD"}),
        ("DepthToSpace", [floats(2, 18, 2, 3)], {"blocksize": 3, "opset": 7}),
        ("SpaceToDepth", [floats(2, 2, 6, 9)], {"blocksize": 3}),
        ("ReverseSequence", [floats(5, 3, 2), np.int64([5, 0, 2])], {}),
        (
            "ReverseSequence",
            [ints(9, 3, 5), Constant(np.int64([1, 4, 5]))],
            {"batch_axis": 0, "time_axis": 1},
        ),
        ("Compress", [floats(3, 5, 2), np.array([True, False, True])], {"axis": -2}),
        ("Compress", [floats(3, 50), floats(150) > 0], {}),
        ("Compress", [floats(3, 2), np.zeros(3, bool)], {"axis": 0}),
        ("Unique", [ints(9, 10, 10) - 4], {"outputs": 4}),
        ("Unique", [np.float32(ints(9, 100) - 4) / 2], {"outputs": 4, "sorted": 0}),
        ("Unique", [np.float32(ints(2, 2, 20, 2))], {"outputs": 4, "axis": 1}),
        ("Unique", [ints(2, 20, 2, dtype=np.int8)], {"outputs": 4, "axis": 0, "sorted": 0}),
    ],
)
def test_it_agrees_with_the_peer(op, operands, attributes):
    check_node(op, *operands, **attributes)


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("BitCast", [floats(9, 9)], {"to": TensorProto.UINT32}),
        ("BitCast", [ints(200, 70, dtype=np.uint8)], {"to": TensorProto.INT8}),
        ("LogCumSumExp", [floats(3, 37) * 100], {"axis": 1}),
        ("SpaceToDepth", [floats(2, 2, 6, 9)], {"blocksize": 3, "mode": "CRD"}),
        ("GroupedMatMul", [floats(6, 4), floats(3, 4, 5), ints(3, 6, 2), floats(3, 5)], {}),
        ("GroupedMatMul", [floats(90, 8), floats(99, 64, 8), ints(99, 90, 2)], {"transB": 1}),
    ],
)
def test_it_agrees_with_the_reference(op, operands, attributes):
    model, inputs = node_model(op, *operands, opset=29, **attributes)
    check_model(model, inputs, ReferenceEvaluator(model).run(None, inputs))


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize(
    "packing",
    [*({"bits": b} for b in (1, 3, 8)), *({"radix": 3, "group_size": g} for g in (5, 39))],
)
def test_packing_and_unpacking(packing, word):
    codes = ints(packing.get("radix") or 2 ** packing["bits"], 2, 83, 3, dtype=np.uint8)
    attributes = {"axis": 1, "opset": 29, **packing}
    model, inputs = node_model("Pack", codes, output_type=word, **attributes)
    words = ReferenceEvaluator(model).run(None, inputs)
    check_model(model, inputs, words)
    check_node("Unpack", *words, np.int64(83), expected=[codes], **attributes)


def test_nans_and_zeros_are_each_one_unique_value():
    x = np.float32([np.nan, 0, -0.0, -np.inf, np.nan])
    expected = np.unique(x, return_index=True, return_inverse=True, return_counts=True)
    check_node("Unique", x, outputs=4, expected=expected)


BYTES = np.zeros(18, np.uint8)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "cause"),
    [
        ("Det", [floats(2, 3)], {}, "square matrices"),
        ("LpNormalization", [floats(2)], {"p": 3}, "unsupported: .* p other than 1 or 2"),
        ("Hardmax", [floats(2)], {"axis": 1}, "axis 1 is outside"),
        ("OneHot", [ints(2, 2), np.int64(0), floats(2)], {}, "depth is 0"),
        ("OneHot", [ints(2, 2), np.int64(2), floats(3)], {}, "values has shape"),
        ("EyeLike", [floats(2)], {}, "must have rank 2"),
        ("DepthToSpace", [floats(1, 6, 2, 2)], {"blocksize": 2}, "do not divide"),
        ("SpaceToDepth", [floats(1, 6, 2, 2)], {"blocksize": 0}, "do not divide"),
        ("ReverseSequence", [floats(2, 2), np.int64([1, 3])], {}, "index"),
        ("ReverseSequence", [floats(2, 2), np.int64([1, 1])], {"time_axis": 1}, "either order"),
        ("Compress", [floats(2), np.ones((1, 2), bool)], {}, "condition has shape"),
        ("Compress", [floats(2), np.ones(3, bool)], {}, "condition selects"),
        ("BitCast", [floats(2)], {"to": TensorProto.INT64}, "differ in width"),
        ("Pack", [BYTES], {"bits": 9}, "bits from 1 to 8"),
        ("Pack", [BYTES], {"radix": 2, "group_size": 2**40}, "more than 63 bits"),
        ("Unpack", [BYTES, np.int64(99)], {"bits": 4}, "X has shape"),
        ("GroupedMatMul", [floats(1, 4), floats(3, 4, 5), np.int64([[3]])], {}, "index"),
        ("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [64]}, "x has shape"),
        ("DequantizePacked", [BYTES], {"format": "gguf:q9", "shape": [32]}, "unsupported: .*q9"),
    ],
)
def test_misfits(op, operands, attributes, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*node_model(op, *operands, opset=29, **attributes))
