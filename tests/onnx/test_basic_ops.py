"""The basic ops, in the forms that ONNX's node tests leave out."""

import numpy as np
import pytest
import tenon
from onnx import TensorProto

from onnx_files import parse
from onnx_models import Constant, check_model, check_node, node_model, run_model
from tests.onnx.small_models import RANDOM, normal

X = normal(2, 3, 4)
INTS = RANDOM.integers(-9, 9, (2, 3, 4), np.int32)


def ints(*values):
    return Constant(np.array(values, np.int64))


def case(op, *operands, **attributes):
    return pytest.param(op, operands, attributes, id=op)


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        *(case(op, Constant(np.float32(2)), X) for op in ("Sub", "Div", "Less", "Max", "Pow")),
        *(case(op, INTS, Constant(np.int32([4]))) for op in ("Sub", "Div", "Mod", "Pow", "Equal")),
        case("Add", X[0], Constant(np.ones((1, 1, 1), np.float32))),
        case("Clip", X, min=-0.5, opset=10),
        case("Clip", X, np.float32([0.5])[0, ...], Constant(np.float32(0.1))),
        case("PRelu", X, X[0, :, 0], opset=6, expected=[np.where(X < 0, X * X[0, :, :1], X)]),
        case("Softmax", X, opset=11),
        case("LogSoftmax", X, axis=0, opset=11),
        case("Slice", X, starts=[1, -3], ends=[9, -1], axes=[0, 2], opset=9),
        case("Slice", X, ints(-9), ints(-9), ints(2), ints(-1)),
        case("Split", X, axis=2, split=[1, 3], outputs=2, opset=11),
        case("Squeeze", X[:1, :, :1], opset=11),
        case("Unsqueeze", X, axes=[0, -1], opset=11),
        case("TopK", X, k=2, outputs=2, opset=9),
        case("Reshape", X[:0], ints(0, -1), expected=[X[:0].reshape(0, 12)]),
        case("Concat", X[:, :0], X, Constant(X), axis=1),
        case("Gather", X, Constant(np.int64(-1)), axis=1),
        case("Gather", X, ints(2), axis=-1),
        case("GatherElements", X, np.array([[[3, -1], [0, 1]]]), axis=2),
        case("Tile", X, ints(2, 0, 3)),
        case("Expand", X[:, :1], ints(5, 1, 3, 1)),
        case("Range", *(Constant(np.float32(v)) for v in (0.5, 90, 0.25))),
        case("Range", *(Constant(np.int64(v)) for v in (5, 9, -1))),
        case("ReduceMean", INTS, axes=[0, 2], opset=13),
        case("ReduceL2", INTS, ints(1), keepdims=0),
        case("CumSum", INTS, Constant(np.int32(-1)), exclusive=1, reverse=1),
        case("LayerNormalization", X, normal(1, 4), normal(3, 1), axis=1),
        case("Gemm", X[0], Constant(X[1]), Constant(normal(3)), transB=1),
        case("Gemm", X[0], X[1], normal(4, 1), transA=1, alpha=0.5, beta=2.0),
        case("Cast", X, to=TensorProto.BOOL),
    ],
)
def test_it_agrees_with_the_peer(op, operands, attributes):
    check_node(op, *operands, **attributes)


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        case("Reshape", X, ints(0, 0, 0, 0)),
        case("Reshape", X, ints(-1, -1)),
        case("Split", X, ints(1, 2**62), outputs=2),
        case("Split", X, ints(1, 1)),
        case("Slice", X, ints(0), ints(1, 1)),
        case("Slice", X, ints(0), ints(1), ints(0), ints(0)),
        case("Gather", X, ints(2)),
        case("Transpose", X, perm=[0, 0, 1]),
        case("Tile", X, ints(1, 2**62, 2**62)),
        case("Expand", X, ints(-1)),
        case("ConstantOfShape", ints(2**62, 4)),
        case("Range", *(Constant(np.float32(v)) for v in (0, 1, 0))),
        case("ReduceSum", X, ints(3)),
        case("Flatten", X, axis=4),
        case("Add", X, Constant(np.int32(1))),
        case("TopK", X, ints(5), outputs=2),
        case("DequantizeLinear", INTS, normal(2)),
    ],
)
def test_a_misfit_names_its_node(op, operands, attributes):
    with pytest.raises(tenon.Error, match=f"{op} node that gives 'y0'"):
        run_model(*node_model(op, *operands, **attributes))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("zeros", ["none", "packed", "floats"])
@pytest.mark.parametrize("length", [64, 41])
def test_a_product_with_blocks_of_codes(bits, zeros, length):
    rows, blocks = 5, -(-length // 16)
    codes = RANDOM.integers(0, 2**bits, (rows, blocks * 16), np.uint8)
    points = RANDOM.integers(0, 2**bits, (rows, blocks + blocks % 2), np.uint8)
    scales, x, bias = normal(rows, blocks) / 2**bits, normal(2, 3, length), normal(rows)

    def packed(values):
        return values[:, : blocks * 16] if bits == 8 else values[:, ::2] | values[:, 1::2] << 4

    given = {"packed": packed(points) if bits == 4 else points[:, :blocks]}
    given["floats"] = points[:, :blocks].astype(np.float32)
    zero = np.float32(2 ** (bits - 1)) if zeros == "none" else given["floats"].repeat(16, 1)
    weight = ((codes - zero) * scales.repeat(16, 1))[:, :length]
    operands = packed(codes).reshape(rows, blocks, -1), scales.ravel(), given.get(zeros), None, bias
    check_node(
        "com.microsoft.MatMulNBits",
        x,
        *(None if each is None else Constant(each) for each in operands),
        **{"K": length, "N": rows, "bits": bits, "block_size": 16},
        expected=[x @ weight.T + bias],
    )


@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4])
def test_codes_of_four_bits_inside_a_model(kind):
    model = parse(f"""g (float[2, 6] x) => (float[2, 6] y)
        <float[2, 2] scale = {{0.1, 0.2, 0.3, 0.4}}> {{
        q = QuantizeLinear<block_size = 4, output_dtype = {kind}>(x, scale)
        y = DequantizeLinear<block_size = 4>(q, scale) }}""")
    x, scale = normal(2, 6) * 2, np.float32([[0.1, 0.2], [0.3, 0.4]]).repeat(4, 1)[:, :6]
    low = -8 if kind == TensorProto.INT4 else 0
    check_model(model, {"x": x}, [np.rint(x / scale).clip(low, low + 15) * scale])


def test_draws_follow_their_distributions():
    chances = np.float32([0.1, 0.6, 0.3])
    (classes,) = run_model(
        *node_model("Multinomial", np.log([chances]), sample_size=9000, seed=1.0)
    )
    np.testing.assert_allclose(np.bincount(classes[0]) / 9000, chances, atol=0.03)
    (flips,) = run_model(*node_model("Bernoulli", np.tile(chances, (9000, 1)), seed=1.0))
    np.testing.assert_allclose(flips.mean(0), chances, atol=0.03)
    (spread,) = run_model(*node_model("RandomUniform", shape=[9000], low=2.0, high=5.0, seed=1.0))
    np.testing.assert_allclose(np.quantile(spread, [0, 0.5, 1]), [2, 3.5, 5], atol=0.1)


def test_dropout_in_training_gives_its_mask():
    x = np.ones(90000, np.float32)
    y, mask = run_model(*node_model("Dropout", x, np.float32(0.75), True, outputs=2))
    assert np.array_equal(y, 4 * mask)
    assert mask.mean() == pytest.approx(0.25, abs=0.02)


def test_a_cast_to_nothing_does_not_open():
    with pytest.raises(tenon.FormatError, match=r"attribute 'to' is missing"):
        run_model(*node_model("Cast", X))


def test_all_that_is_lacking_is_named_at_once():
    model = parse("""g (string[1] text, float[2] x) => (a, b, c) {
        a = StringNormalizer(text) b = Relu<fast = 1>(x) c = Cast<to = 14>(x) }""")
    with pytest.raises(tenon.UnsupportedOpError, match=r"^unsupported") as caught:
        run_model(model)
    for lack in ("op StringNormalizer", "attribute fast of Relu", "complex64", "type string"):
        assert lack in str(caught.value)


@pytest.mark.parametrize("shape", [[0, 9, -1, 16], [0, 9, 2, -1], [-1, 0], [0, 0, -1], [-1, 32]])
def test_reshaping_an_empty_batch_as_pytorch_exports_it(shape):
    check_node("Reshape", np.zeros((0, 9, 32), np.float32), np.array(shape), allowzero=1)
