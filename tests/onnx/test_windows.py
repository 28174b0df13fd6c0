"""Convolutions, pools and their inverses, beside ONNX Runtime or ONNX's reference."""

import json

import numpy as np
import pytest
import tenon
from onnx import helper
from onnx.reference import ReferenceEvaluator

from arrays import open_device
from errors import refused
from onnx_models import (
    COMPILED,
    EAGER,
    Constant,
    assert_same,
    check_model,
    check_node,
    graph_model,
    node_model,
    open_model,
    results_of,
    run_model,
    run_peer,
)

SAME = ["SAME_UPPER", "SAME_LOWER"]
EACH_DRAW = pytest.mark.parametrize("seed", range(24))


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def codes(dtype, *shape, seed=1):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, True)


def check_by_reference(op, *operands, **attributes):
    model, inputs = node_model(op, *operands, **attributes)
    check_model(model, inputs, ReferenceEvaluator(model).run(None, inputs))


def draw_window(seed, dilates=True):
    """An image's spatial dims, a kernel that fits it, and the other attributes."""
    rng, rank = np.random.default_rng(seed), 1 + seed % 3
    kernel = rng.integers(1, 5, rank)
    window = {"strides": rng.integers(1, 4, rank).tolist()}
    if seed % 4 == 3:
        window["auto_pad"] = [*SAME, "VALID"][rng.integers(3)]
        window["strides"] = np.minimum(window["strides"], kernel).tolist()
    else:
        window["pads"] = rng.integers(0, np.tile(kernel, 2)).tolist()
        if dilates:
            window["dilations"] = rng.integers(1, 3, rank).tolist()
    return rng.integers(7, 11, rank).tolist(), kernel.tolist(), window


@EACH_DRAW
def test_conv(seed):
    size, kernel, window = draw_window(seed)
    weight, bias = Constant(noise(6, 2, *kernel)), Constant(noise(6)) if seed % 2 else None
    check_node("Conv", noise(2, 4, *size), weight, bias, group=2, opset=7 + seed % 16, **window)


@EACH_DRAW
def test_conv_transpose(seed):
    size, kernel, window = draw_window(seed)
    if "pads" in window:
        window["output_padding"] = [seed % stride for stride in window["strides"]]
    operands = noise(2, 4, *size), Constant(noise(4, 3, *kernel)), noise(6)
    check_node("ConvTranspose", *operands, group=2, **window)


@pytest.mark.parametrize("auto_pad", ["NOTSET", *SAME])
@pytest.mark.parametrize("shape", [[9, 11], [8, 10], [6, 9], [10, 12]])
def test_conv_transpose_finds_the_padding_for_an_output_shape(auto_pad, shape):
    window = {"strides": [2, 2], "output_shape": shape, "auto_pad": auto_pad}
    check_node("ConvTranspose", noise(1, 2, 4, 5), noise(2, 3, 3, 3), noise(3), **window)


@pytest.mark.parametrize("auto_pad", SAME)
def test_same_padding_allows_for_dilation(auto_pad):
    window = {"auto_pad": auto_pad, "dilations": [3], "strides": [2]}
    check_by_reference("Conv", noise(1, 2, 9), noise(3, 2, 2), **window)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, None) for name in ("Relu", "Tanh", "Sigmoid")),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 1.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_conv(activation, parameters):
    how = {"activation": activation, "activation_params": parameters, "pads": [1, 0, 1, 2]}
    operands = noise(1, 3, 5, 5), Constant(noise(4, 3, 3, 3)), noise(4)
    check_node("com.microsoft.FusedConv", *operands, **how)
    check_node("com.microsoft.FusedConv", *operands, noise(1, 4, 5, 5, seed=2), **how)


@EACH_DRAW
def test_integer_convolutions(seed):
    size, kernel, window = draw_window(seed)
    x, weight = codes(np.uint8, 2, 4, *size), Constant(codes(np.uint8, 6, 2, *kernel))
    zeros = [np.uint8(117), Constant(np.uint8(131))][: seed % 5]
    check_node("ConvInteger", x, weight, *zeros, group=2, **window)
    # Scales that are powers of two leave no doubt about how a result rounds.
    scales = Constant(np.float32(2.0) ** -np.arange(4, 10, dtype=np.float32))
    weight_form = scales, Constant(np.full(6, 131, np.uint8))
    x_form, y_form = (np.float32(0.25), np.uint8(117)), (np.float32(2), np.uint8(90))
    bias = Constant(np.arange(6, dtype=np.int32) * 999)
    check_node("QLinearConv", x, *x_form, weight, *weight_form, *y_form, bias, group=2, **window)


def test_conv_integer_with_signed_codes_and_a_zero_point_for_each_filter():
    x, weight, zeros = codes(np.int8, 1, 3, 9), codes(np.int8, 4, 3, 3), codes(np.int8, 4)
    centered = np.float32(x) + 5, np.float32(weight) - zeros[:, None, None]
    [exact] = run_peer(*node_model("Conv", *centered, pads=[2, 0]))
    check_node(
        "ConvInteger", x, weight, np.int8(-5), zeros, pads=[2, 0], expected=[np.int32(exact)]
    )


@EACH_DRAW
def test_pools(seed):
    size, kernel, window = draw_window(seed)
    window |= {"kernel_shape": kernel, "ceil_mode": seed // 2 % 2 if "pads" in window else 0}
    x = noise(2, 3, *size)
    check_node("MaxPool", x, **window)
    check_node("AveragePool", x, **window)
    counted = window | {"dilations": None} if window["ceil_mode"] else window
    check_node("AveragePool", x, count_include_pad=1, **counted)
    check_node("LpPool", x, p=1 + seed // 8, **window)
    ties = np.round(x)
    check_node("MaxPool", ties, outputs=2, storage_order=seed // 3 % 2, **window)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_max_pool_of_bytes(dtype):
    check_node("MaxPool", codes(dtype, 1, 2, 5, 6), kernel_shape=[2, 3], pads=[1] * 4, outputs=2)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools_of_opset_7(op):
    check_node(op, noise(1, 2, 6, 7), kernel_shape=[3, 2], pads=[1, 0, 2, 1], opset=7)


@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 3, 4, 5), (1, 2, 3, 2, 4)])
def test_global_pools(shape):
    check_node("GlobalAveragePool", noise(*shape))
    check_node("GlobalMaxPool", noise(*shape))
    check_node("GlobalLpPool", noise(*shape), p=3)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 15])
def test_lrn(size):
    x = noise(2, 5, 3, 4)
    near = [x[:, max(0, c - (size - 1) // 2) : c + size // 2 + 1] for c in range(5)]
    sums = np.stack([np.square(part).sum(1) for part in near], 1)
    expected = [x / (2 + 0.7 / size * sums) ** 0.6]
    check_node("LRN", x, size=size, alpha=0.7, beta=0.6, bias=2.0, expected=expected)


@pytest.mark.parametrize("shape", [(2, 3, 7), (2, 3, 5, 6), (1, 2, 4, 5, 4)])
def test_max_unpool_undoes_a_pool(shape):
    window = {"kernel_shape": [2] * (len(shape) - 2), "strides": [2] * (len(shape) - 2)}
    nodes = [
        helper.make_node("MaxPool", ["x"], ["largest", "places"], **window),
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("MaxUnpool", ["largest", "places", "shape"], ["y"], **window),
    ]
    inputs = {"x": noise(*shape)}
    check_model(graph_model(nodes, inputs, ["y"]), inputs)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 6])
def test_col2im(seed):
    size, kernel, window = draw_window(seed)
    [slid] = run_peer(*node_model("Conv", noise(1, 1, *size), noise(1, 1, *kernel), **window))
    columns = noise(2, 3 * np.prod(kernel), slid.size)
    check_by_reference("Col2Im", columns, Constant(size), np.array(kernel), **window)


@pytest.mark.parametrize("has_mask", [False, True])
def test_deform_conv(has_mask):
    window = {"strides": [2, 1], "pads": [1, 0, 2, 1], "dilations": [1, 2]}
    offsets, mask = 2 * noise(2, 24, 4, 5, seed=2), noise(2, 12, 4, 5, seed=3) if has_mask else None
    operands = noise(2, 4, 6, 6), Constant(noise(6, 2, 3, 2)), offsets, noise(6), mask
    check_node("DeformConv", *operands, group=2, offset_group=2, opset=19, **window)


@pytest.mark.parametrize("size", [[7], [4, 5, 3]])
def test_deform_conv_without_offsets_is_conv(size):
    rank = len(size)
    x, weight, pads = noise(2, 3, *size), noise(4, 3, *[2] * rank), [1] * rank + [0] * rank
    expected = run_peer(*node_model("Conv", x, weight, pads=pads))
    offsets = np.zeros((2, rank * 2**rank, *size), np.float32)
    check_node("DeformConv", x, weight, offsets, pads=pads, expected=expected)


def test_a_causal_convolution_in_chunks_gives_that_of_the_whole():
    x, weight, bias = noise(2, 3, 12), noise(3, 1, 3), noise(3)
    [whole] = run_peer(*node_model("Conv", x, weight, bias, group=3, pads=[4, 0], dilations=[2]))
    state, parts, how = None, [], {"dilation": 2, "outputs": 2, "opset": 29}
    for chunk in np.split(x, [1, 1, 3, 9], 2):
        y, state = run_model(*node_model("CausalConvWithState", chunk, weight, bias, state, **how))
        parts.append(y)
    np.testing.assert_allclose(np.concatenate(parts, 2), whole, 1e-4, 1e-5)


def test_halves_and_an_empty_batch():
    x, weight = noise(1, 2, 9).astype(np.float16), noise(2, 2, 3).astype(np.float16)
    for op, operands, attributes in [
        ("Conv", [x, weight], {}),
        ("ConvTranspose", [x, weight], {"strides": [2]}),
        ("LpPool", [x * 100], {"kernel_shape": [3]}),
        ("AveragePool", [x], {"kernel_shape": [3], "pads": [1, 1]}),
    ]:
        [wide] = run_peer(*node_model(op, *map(np.float32, operands), **attributes))
        check_node(op, *operands, expected=[np.float16(wide)], rtol=2e-3, **attributes)
        check_node(op, x[:0], *operands[1:], expected=[np.float16(wide[:0])], **attributes)


def steps_of(nodes, x, constants, folder, capfd):
    """The names of the steps of the model's program, which must agree with ONNX Runtime."""
    model, path = graph_model(nodes, {"x": x}, ["y"], constants), folder / "trace.json"
    results = run_model(
        model, {"x": x}, open_device(f"[tenon]\nlayers = trace\ntrace_file = {path}")
    )
    assert_same(results, run_peer(model, {"x": x}), atol=1e-4)
    assert "fallbacks" in capfd.readouterr().err  # the heading of the summary
    events = [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] == "X"]
    [start] = [each["ts"] for each in events if each["name"] == "program"]
    return [each["name"] for each in events if each["ts"] >= start and each["name"] != "program"]


@pytest.mark.parametrize(
    ("size", "pads", "op"),
    [([9, 9], [1] * 4, "conv2d"), ([9, 9], [0, 0, 2, 2], "conv"), ([50], [1, 1], "conv")],
)
def test_a_residual_block_is_one_step(tmp_path, capfd, size, pads, op):
    statistics = {name: 1 + np.abs(noise(16, seed=ord(name))) for name in "abcd"}
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["sums"], pads=pads),
        helper.make_node("BatchNormalization", ["sums", *statistics], ["normal"]),
        helper.make_node("Add", ["normal", "x"], ["joined"]),
        helper.make_node("Relu", ["joined"], ["y"]),
    ]
    constants = statistics | {"w": noise(16, 16, *[3] * len(size))}
    assert steps_of(nodes, noise(1, 16, *size), constants, tmp_path, capfd) == [f"{op}+add+relu"]


def test_a_line_and_its_gelu_are_one_step(tmp_path, capfd):
    nodes = [
        helper.make_node("Conv", ["x", "w", "b"], ["sums"], pads=[1, 1], strides=[2]),
        helper.make_node("Gelu", ["sums"], ["y"]),
    ]
    constants = {"w": noise(16, 8, 3), "b": noise(16)}
    assert steps_of(nodes, noise(1, 8, 50), constants, tmp_path, capfd) == ["conv+gelu"]


LINE, TAPS, BYTES = noise(1, 2, 5), noise(2, 2, 3), codes(np.uint8, 1, 2, 5)
MISFITS = [
    ("Conv", [LINE, TAPS], {"strides": [0]}, "strides from 1"),
    ("Conv", [LINE, TAPS], {"pads": [1]}, "2 ints in pads"),
    ("Conv", [LINE, TAPS], {"pads": [-1, 0]}, "pads from 0"),
    ("Conv", [LINE, TAPS], {"dilations": [2**62]}, "dilations from 1"),
    ("Conv", [LINE, TAPS], {"dilations": [3]}, "a kernel that fits"),
    ("Conv", [LINE, TAPS], {"kernel_shape": [2]}, "kernel_shape to be"),
    ("Conv", [LINE, TAPS], {"group": 0}, "1 or more groups"),
    ("Conv", [LINE, TAPS[0]], {}, "the window's shape"),
    ("Conv", [LINE[0], TAPS], {}, "got rank 2"),
    ("Conv", [LINE, TAPS, noise(3)], {}, "bias"),
    ("com.microsoft.FusedConv", [LINE, TAPS], {"activation": "Clip"}, "2 activation_params"),
    ("ConvTranspose", [LINE, TAPS], {"output_shape": [0]}, "no padding gives 0"),
    ("ConvTranspose", [LINE, TAPS], {"output_shape": [4, 4]}, "ints in output_shape"),
    ("ConvTranspose", [LINE, TAPS], {"pads": [4, 4]}, "without the padding"),
    ("ConvInteger", [BYTES, BYTES, BYTES], {"pads": [1, 0]}, "ConvInteger"),
    ("ConvInteger", [BYTES, BYTES], {"dilations": [2]}, "a window that fits"),
    ("MaxPool", [LINE], {"kernel_shape": [0]}, "kernel_shape from 1"),
    ("MaxPool", [LINE], {"kernel_shape": [2], "pads": [2, 0]}, "below the window's span"),
    ("LpPool", [LINE], {"kernel_shape": [2], "p": 0}, "a p of 1 or more"),
    ("GlobalMaxPool", [LINE[0]], {}, "got rank 2"),
    ("LRN", [LINE], {"size": 0}, "a size from 1"),
    ("MaxUnpool", [LINE, np.zeros((1, 2, 4), np.int64)], {"kernel_shape": [2]}, "I "),
    ("MaxUnpool", [LINE, np.full((1, 2, 5), 12)], {"kernel_shape": [2]}, "TN_ERR_INDEX"),
    ("Col2Im", [LINE, np.array([7]), np.array([2])], {}, r"channels \* 2, 6"),
    ("Col2Im", [LINE, np.array([6]), np.array([0])], {}, "shape from 1"),
    ("DeformConv", [LINE, TAPS, noise(1, 3, 4)], {}, "an offset along each axis"),
    ("DeformConv", [LINE, TAPS, noise(1, 3, 3)], {"offset_group": 0}, "offset_group"),
    ("CausalConvWithState", [LINE, TAPS], {"opset": 29}, r"\[channels, 1, k\]"),
    ("CausalConvWithState", [LINE, TAPS[:, :1], None, LINE], {"opset": 29}, "past_state"),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "message"), MISFITS)
def test_a_misfit_is_named(op, operands, attributes, message):
    for max_programs in (EAGER, COMPILED):
        with refused(message):
            run_model(*node_model(op, *operands, **attributes), max_programs=max_programs)


def test_a_mean_whose_divisor_is_disputed_is_unsupported():
    how = {"kernel_shape": [2], "strides": [2], "dilations": [2], "count_include_pad": 1}
    check_node("AveragePool", noise(1, 1, 7), ceil_mode=1, **how)
    with pytest.raises(tenon.Error, match=r"unsupported.*disagree on its divisor"):
        run_model(*node_model("AveragePool", noise(1, 1, 8), ceil_mode=1, **how))


def test_four_spatial_axes_are_unsupported():
    x = noise(1, 1, 2, 2, 2, 2)
    with pytest.raises(tenon.Error, match=r"unsupported.*more than 3 spatial axes"):
        open_model(node_model("MaxPool", x, kernel_shape=[2] * 4)[0])
    with pytest.raises(tenon.Error, match=r"unsupported.*4 spatial axes"):
        run_model(*node_model("Conv", x, x))


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Conv", [LINE, TAPS], {"pads": [2**31 - 1] * 2}),
        ("ConvTranspose", [LINE, TAPS], {"strides": [2**31 - 1]}),
        ("ConvInteger", [BYTES, BYTES], {"pads": [2**31 - 1, 0]}),
        ("MaxUnpool", [LINE, np.int64(BYTES), np.array([1, 2, 2**40])], {"kernel_shape": [2]}),
    ],
)
def test_a_huge_result_of_constants_is_not_made_when_the_model_opens(op, operands, attributes):
    model, _ = node_model(op, *map(Constant, operands), **attributes)
    device = open_device("[device.cpu]\nmemory_limit = 64 MiB")
    opened = open_model(model, device)
    with pytest.raises(tenon.OutOfMemoryError):
        results_of(opened)
