"""Every gradient agrees with f64 finite differences."""

import numpy as np
import pytest
from tenon import Error, op

from arrays import DTYPES, as_tuple, open_device, tensor
from backward import (
    backward,
    case,
    differentiable_ops,
    gradients,
    make_input,
    random_ints,
    replayed_gradients,
    set_memory_limit,
    tracked_if,
)

STEP = 1e-6


def ints(*values, shape=-1):
    return np.array(values, np.int32).reshape(shape)


M = (2, 3)
CUBE = (2, 3, 4)
IMAGE = (2, 4, 5, 4)
POSITIVE = (M, 0.5, 2.0)
WITH_ZEROS = np.array([[1.5, 0, 2, -1], [0, 3, 0, 2], [1, 2, 3, 0.5]])
SMOOTH = "exp expm1 sin cos atan sinh cosh tanh asinh erf floor ceil round trunc abs neg sign"
SMOOTH += " square relu sigmoid silu softplus mish contiguous"
BINARY = ["add", "sub", "mul", "div", "floor_div", "rem", "pow", "maximum", "minimum", "atan2"]

CASES = [
    *(case(name, M) for name in SMOOTH.split()),
    *(case(name, POSITIVE) for name in ["log", "log1p", "log2", "log10", "sqrt", "rsqrt", "recip"]),
    *(case(name, (M, -0.8, 0.8)) for name in ["tan", "asin", "acos", "atanh"]),
    case("acosh", (M, 1.5, 3.0)),
    case("leaky_relu", M, alpha=0.2),
    case("gelu", M),
    case("gelu", M, approximate=True),
    *(case(name, ((2, 1, 3), 0.5, 3.0), ((4, 1), 0.5, 2.0)) for name in BINARY),
    *(case(name, (2, 1, 3), (4, 1)) for name in ["hypot", "logaddexp", "copysign", "nextafter"]),
    *(case(f"{name}_scalar", POSITIVE, value=1.3) for name in BINARY),
    *(case(f"scalar_{name}", POSITIVE, value=1.3) for name in ["sub", "div", "pow"]),
    case("where", np.array([True, False, True]), (2, 1), M),
    case("clip", CUBE, min=-0.5, max=0.7),
    case("clip", M, max=0),
    case("cast", M, dtype="f64"),
    *(
        case(name, CUBE, **axes)
        for name in ["sum", "prod", "mean", "max", "min", "var"]
        for axes in [{}, {"axes": [0, -1]}, {"axes": 1, "keepdims": True}]
    ),
    case("var", CUBE, axes=2, correction=1),
    case("prod", WITH_ZEROS, axes=1),
    case("cumprod", WITH_ZEROS, axis=1),
    *(
        case(name, CUBE, axis=axis)
        for name in ["cumsum", "cumprod", "sort", "softmax", "log_softmax"]
        for axis in [0, -1]
    ),
    *(case(name, ()) for name in ["cumsum", "cumprod", "softmax", "sum"]),
    case("sort", CUBE, descending=True),
    case("topk", CUBE, k=2, axis=1, largest=False),
    case("take", CUBE, ints(2, 0, 2, -1, shape=(2, 2)), axis=1),
    case("index_add", CUBE, ints(1, 1, -3), (3, 1), axis=1),
    case("gather", (1, 3), ints(2, 2, 0, -1, shape=(2, 2)), axis=1),
    case("scatter", M, ints(1, 1, 0, 2, shape=(2, 2)), (2,), axis=1),
    case("scatter", M, ints(1, 1, shape=(1, 2)), (2, 2), axis=1, add=True),
    case("gather_nd", CUBE, ints(1, 2, -1, 2, 0, 0, shape=(3, 2))),
    case("gather_nd", CUBE, ints(2, 2, 0, -1, shape=(2, 2, 1)), batch_axes=1),
    *(
        case("scatter_nd", CUBE, ints(1, 2, 0, 1, -1, -1, shape=(3, 2)), (3, 4), reduction=how)
        for how in ["none", "add", "mul", "max", "min"]
    ),
    case("tril", CUBE, diagonal=1),
    case("triu", (3,)),
    *(
        case("matmul", a, b)
        for a, b in [
            (M, (3, 4)),
            (CUBE, (4, 2)),
            ((2, 1, 2, 3), (3, 3, 2)),
            ((3,), (3,)),
            ((3,), CUBE),
            (CUBE, (4,)),
            ((3,), (3, 2)),
        ]
    ),
    case("linear", CUBE, (2, 4), (2,)),
    case("linear", (3,), M),
    case("layer_norm", CUBE, (4,), (4,)),
    case("layer_norm", M, None, (3,), eps=0.1),
    case("rms_norm", CUBE, (4,)),
    case("rms_norm", M),
    case("batch_norm", CUBE, (3,), ((3,), 0.5, 2.0), (3,), (3,)),
    case("group_norm", (2, 4, 8), (4,), (4,), groups=2),
    case("resize", CUBE, size=[5, 3]),
    case("resize", CUBE, size=[7], interpolation="nearest"),
    case("resize", (2, 9), size=[4], interpolation="cubic", antialias=True),
    *(
        case("grid_sample", (2, 2, 3, 4), np.linspace(-1.43, 1.61, 12).reshape(2, 3, 2), **how)
        for how in [{}, {"interpolation": "cubic", "border": "reflect"}]
    ),
    case("grid_sample", (1, 2, 3), (1, 4, 1), interpolation="nearest", border="edge"),
    case("attention", (2, 4, 2, 3), (1, 2, 3, 3), (1, 2, 3, 2), (2, 3), scale=0.7),
    case("attention", (1, 2, 4, 2), (1, 2, 3, 2), (1, 2, 3, 2), causal=True),
    case("attention", *[(1, 1, 2, 2)] * 3, np.array([[True, False], [False, False]])),
    case("attention_up_to", (2, 4, 2, 3), *[(2, 2, 4, 3)] * 2, ints(3, 1), (2, 4), causal=True),
    case("attention_up_to", (2, 1, 2, 2), *[(1, 1, 3, 2)] * 2, ints(2), np.array([0, 1, 1], bool)),
    case("rope", CUBE, ints(5, 0, -70000)),
    case("rope", (2, 5), np.uint8([3, 200]), rotary_size=4, interleaved=True, base=7),
    case("dropout", CUBE, ints(9), probability=0.3),
    case("conv2d", IMAGE, (2, 4, 2, 3), (2,)),
    case("conv2d", IMAGE, (4, 2, 2, 2), stride=[2, 1], padding=[1, 2], dilation=[1, 2], groups=2),
    case("max_pool2d", IMAGE, kernel=2),
    case("max_pool2d", IMAGE, kernel=[2, 3], stride=1, padding=1, dilation=[2, 1]),
    case("avg_pool2d", IMAGE, kernel=3, stride=2, padding=1),
    case("conv", (2, 4, 7), (2, 2, 3), (2,), stride=2, padding=[0, 3], dilation=2, groups=2),
    case("conv", (1, 2, 4, 3, 3), (2, 2, 2, 2, 2), stride=[2, 1, 1], padding=[1, 0, 1, 0, 1, 1]),
    case("conv_transpose", (2, 2, 3), (2, 2, 4), (4,), stride=2, padding=[2, 0], groups=2),
    case("conv_transpose", (1, 2, 2, 2, 2), (2, 1, 3, 1, 2), stride=2, output_padding=[1, 0, 3]),
    case("max_pool", (2, 2, 8), kernel=3, stride=2, padding=[2, 0], ceil_mode=True),
    case("max_pool", (1, 2, 3, 4, 3), kernel=2, stride=[1, 2, 1], dilation=[2, 1, 1]),
    case("avg_pool", IMAGE, kernel=3, stride=2, padding=[0, 1, 2, 1], count_padding=False),
    case("avg_pool", (1, 2, 3, 4, 3), kernel=2, padding=1, dilation=[1, 2, 1], ceil_mode=True),
    case("conv2d_input_gradient", (2, 4, 3, 3), (4, 2, 2, 2), size=[6, 4], stride=[2, 1], groups=2),
    case(
        "conv2d_weight_gradient",
        (2, 2, 5, 2),
        IMAGE,
        kernel=[3, 2],
        padding=[1, 0],
        dilation=[1, 2],
    ),
    case("max_pool2d_gradient", (2, 4, 3, 2), IMAGE, kernel=3, stride=2, padding=1),
    case("avg_pool2d_gradient", (2, 4, 3, 2), size=[5, 4], kernel=3, stride=2, padding=1),
    case("attention_gradient", (2, 2, 2, 2), (2, 2, 2, 3), (1, 1, 3, 3), (1, 1, 3, 2), (2, 3)),
    case("cross_entropy", (3, 4), ints(0, 3, -2)),
    case("cross_entropy", (3, 4), ints(0, -100, -2)),
    case("concat", M, (2, 0), (2, 1), M, axis=-1),
    case("stack", *[(2,)] * 10, axis=1),
    case("pad", M, before=[1, 0], after=[0, 2], value=3),
    *(case("pad", M, before=[1, 4], after=[0, 2], border=b) for b in ["edge", "reflect", "wrap"]),
    case("reshape", CUBE, shape=[4, -1]),
    case("broadcast_to", (3, 1), shape=CUBE),
    case("permute", CUBE, axes=[-1, 0, 1]),
    case("transpose", CUBE, axis0=0, axis1=2),
    case("slice", CUBE, axis=2, start=-1, step=-2),
    case("flip", CUBE, axes=[0, 2]),
    case("squeeze", (2, 1, 3)),
    case("unsqueeze", M, axes=[0, 3]),
]

# Each is large enough to be cut into blocks, or to have its products summed as one.
TALL = (1031, 300)
LARGE_CASES = [
    case("resize", (5, 130, 130), size=[300, 200]),
    case("grid_sample", (2, 3, 5, 6), (2, 20000, 2), interpolation="cubic"),
    case("gelu", (7, 211, 197)),
    case("pow", ((5, 1, 300), 0.5, 2.0), ((701, 1), 0.5, 2.0)),
    case("atan2", (2, 300001), (2, 1)),
    case("maximum", TALL, ()),
    case("scalar_pow", TALL, value=1.3),
    case("layer_norm", (3, 401, 300), (300,), (300,)),
    case("rms_norm", TALL, (300,)),
    *(case(name, (7, 9, 5000), axis=axis) for name in ["softmax", "cumprod"] for axis in [0, -2]),
    case("log_softmax", TALL, axis=-1),
    *(case(name, (3, 100003, 2), axes=[0, -1]) for name in ["prod", "max", "var"]),
    case("conv2d", (7, 4, 100, 101), (6, 2, 3, 2), (6,), padding=1, stride=[1, 2], groups=2),
    case("conv2d", (5, 40, 3, 3), (30, 20, 2, 2), groups=2),
    case("conv2d", (2, 3, 2, 3), (2, 3, 3, 2), padding=[7, 5], stride=[2, 1], dilation=[3, 1]),
    case("max_pool2d", (2, 5, 200, 201), kernel=3, stride=2, padding=1),
    case("avg_pool2d", (2, 5, 200, 201), kernel=[2, 3], padding=1),
    case("matmul", (5, 1, 20, 30), (6, 30, 2)),
    case("matmul", (4, 3, 2, 20), (4, 1, 20, 30)),
    case("matmul", (1, 4, 1, 9, 10), (3, 1, 5, 10, 1)),
    case("gather", (1, 4, 5, 1), random_ints(5, 3, 1, 2, 6), axis=2),
    case("index_add", (3, 7, 400), random_ints(7, 50, 21), (21, 1), axis=1),
    case("index_add", (2, 3, 300000), random_ints(3, 2), (2, 1, 1), axis=1),
    case("scatter", (700, 900), random_ints(900, 1, 800), (800,), axis=1),
    case("scatter", (5, 600), random_ints(5, 1000, 1), (600,), axis=0, add=True),
    case("attention", *[(3, 5, 170, 4)] * 3, (3, 1, 1, 170)),
    case("attention", (2, 4, 600, 4), (1, 2, 700, 4), (1, 2, 700, 3), (600, 700), causal=True),
    case("attention", (1, 1, 1500, 48), *[(1, 1, 1100, 48)] * 2, (1500, 1), causal=True),
    case("attention", (2, 6, 250, 2), *[(2, 1, 260, 2)] * 2, np.tri(250, 260, -3, bool)),
    case("attention", (40, 2, 1, 8), *[(1, 2, 900, 8)] * 2, scale=0.5),
    case("attention_up_to", (2, 2, 500, 4), *[(2, 1, 700, 4)] * 2, ints(650, 300), causal=True),
]


def run(name, arrays, attributes, device):
    inputs = [a if a is None else tensor(a, device) for a in arrays]
    return as_tuple(op(name, *inputs, **attributes))[0].numpy()


def differences(name, arrays, attributes, weights, index, device):
    result = np.zeros_like(arrays[index])
    for place in np.ndindex(result.shape):
        for sign in (1, -1):
            moved = [*arrays[:index], arrays[index].copy(), *arrays[index + 1 :]]
            moved[index][place] += sign * STEP
            result[place] += sign * np.sum(run(name, moved, attributes, device) * weights)
    return result / (2 * STEP)


def prepare(name, specs, attributes, device):
    random = np.random.default_rng(1)
    arrays = [make_input(spec, random) for spec in specs]
    floats = [i for i, a in enumerate(arrays) if a is not None and a.dtype == np.float64]
    weights = random.uniform(0.5, 1.5, run(name, arrays, attributes, device).shape)
    return arrays, floats, np.asarray(weights)


@pytest.mark.parametrize(("name", "specs", "attributes"), CASES)
def test_it_agrees_with_finite_differences(cpu, name, specs, attributes):
    arrays, floats, weights = prepare(name, specs, attributes, cpu)
    together = gradients(name, arrays, attributes, weights, floats, cpu)
    for index, got in zip(floats, together, strict=True):
        expected = differences(name, arrays, attributes, weights, index, cpu)
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-6, strict=True)
        alone = gradients(name, arrays, attributes, weights, [index], cpu)
        np.testing.assert_array_equal(alone[0], got)


@pytest.mark.parametrize(("name", "specs", "attributes"), LARGE_CASES)
def test_a_large_one_agrees_with_finite_differences_in_a_random_direction(
    cpu, name, specs, attributes
):
    arrays, floats, weights = prepare(name, specs, attributes, cpu)
    together = gradients(name, arrays, attributes, weights, floats, cpu)
    for index, got in zip(floats, together, strict=True):
        move = np.random.default_rng(2).normal(0, 1e-8, got.shape)
        above, below = (
            run(name, [*arrays[:index], np.asarray(moved), *arrays[index + 1 :]], attributes, cpu)
            for moved in (arrays[index] + move, arrays[index] - move)
        )
        error = np.sum((above - below) * weights) / 2 - np.sum(got * move)
        assert abs(error) / 1e-8 < 1e-4 + 1e-5 * np.linalg.norm(got)
        alone = gradients(name, arrays, attributes, weights, [index], cpu)
        np.testing.assert_array_equal(alone[0], got)


@pytest.mark.parametrize(("name", "specs", "attributes"), CASES + LARGE_CASES)
def test_a_program_gives_the_eager_gradient(cpu, name, specs, attributes):
    arrays, floats, weights = prepare(name, specs, attributes, cpu)
    expected = gradients(name, arrays, attributes, weights, floats, cpu)
    got = replayed_gradients(name, arrays, attributes, weights, floats, cpu)
    for each, right in zip(got, expected, strict=True):
        atol = 1e-12 * np.abs(right).max(initial=1)
        np.testing.assert_allclose(each, right, rtol=1e-12, atol=atol, strict=True)


@pytest.mark.parametrize(("name", "specs", "attributes"), LARGE_CASES)
def test_a_large_one_in_bf16_is_the_f32_gradient_rounded(cpu, name, specs, attributes):
    arrays, floats, weights = prepare(name, specs, attributes, cpu)
    halves = [a.astype(DTYPES["bf16"]) if i in floats else a for i, a in enumerate(arrays)]
    exact = [a.astype(np.float32) if i in floats else a for i, a in enumerate(halves)]
    weights = weights.astype(DTYPES["bf16"])
    got = gradients(name, halves, attributes, weights, floats, cpu)
    expected = gradients(name, exact, attributes, weights.astype(np.float32), floats, cpu)
    # The softmaxes work from a rounded result, and matmul may sum a batch of rounded products.
    slack = 2e-2 if name in {"softmax", "log_softmax", "matmul"} else 1e-4
    for half, full in zip(got, expected, strict=True):
        assert half.dtype == DTYPES["bf16"]
        atol = slack * np.abs(full).max()
        np.testing.assert_allclose(half.astype(np.float32), full, rtol=2**-8, atol=atol)


@pytest.mark.parametrize(("name", "specs", "attributes"), CASES)
def test_in_f16_it_is_the_f64_gradient_rounded(cpu, name, specs, attributes):
    arrays, floats, weights = prepare(name, specs, attributes, cpu)
    halves = [a.astype(np.float16) if i in floats else a for i, a in enumerate(arrays)]
    exact = [a.astype(np.float64) if i in floats else a for i, a in enumerate(halves)]
    narrow_weights = weights if name == "cast" else weights.astype(np.float16)
    got = gradients(name, halves, attributes, narrow_weights, floats, cpu)
    for half, full in zip(
        got, gradients(name, exact, attributes, weights, floats, cpu), strict=True
    ):
        assert half.dtype == np.float16
        np.testing.assert_allclose(half, full, rtol=5e-3, atol=5e-3)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(
    ("name", "shapes", "quantized"),
    [
        ("matmul", [(3, 32), (32, 2)], 0),
        ("matmul", [(2, 3, 32), (32, 2)], 0),
        ("matmul", [(8, 32), (9, 32, 1)], 1),
        ("matmul", [(3, 32), (32,)], 1),
        ("linear", [(2, 3, 32), (4, 32)], 0),
        ("pow", [(3, 32), (3, 32)], 0),
        ("atan2", [(300032,), (300032,)], 1),
        ("attention", [(1, 1, 600, 32)] * 3, 1),
    ],
)
def test_a_quantized_operand_counts_as_its_values(cpu, name, shapes, quantized, dtype):
    random = np.random.default_rng(1)
    arrays = [random.integers(1, 8, shape).astype(dtype) / 4 for shape in shapes]
    arrays[quantized].flat[0] = 7 / 4  # so that the scale is a quarter, and the values are exact
    wanted = [i for i in range(len(arrays)) if i != quantized]
    inputs = [tracked_if(i in wanted, tensor(a, cpu)) for i, a in enumerate(arrays)]
    inputs[quantized] = op("quantize", inputs[quantized], scheme="q4", block=0)
    got = backward(op("sum", op(name, *inputs)), [inputs[i] for i in wanted])
    expected = gradients(name, arrays, {}, dtype(1), wanted, cpu)
    for each, plain in zip(got, expected, strict=True):
        np.testing.assert_allclose(each.numpy(), plain, rtol=2e-3, strict=True)


@pytest.mark.parametrize(("name", "specs", "attributes"), LARGE_CASES)
def test_a_large_one_that_runs_out_of_memory_says_so_and_keeps_nothing(name, specs, attributes):
    device = open_device("[backend.cpu]\nthreads = 2")
    arrays, floats, _ = prepare(name, specs, attributes, device)
    inputs = [tracked_if(i in floats, tensor(a, device)) for i, a in enumerate(arrays)]
    loss = op("sum", op(name, *inputs, **attributes))
    in_use = device.memory_stats()["in_use"]
    for room in (int(64 * 1.5**i) for i in range(40)):
        set_memory_limit(device, in_use + room)
        try:
            backward(loss, [])
            break
        except Error as error:
            status = error.status
        assert status == "TN_ERR_OUT_OF_MEMORY"
        assert device.memory_stats()["in_use"] == in_use
    else:
        pytest.fail("no limit was enough")


@pytest.mark.parametrize("causal", [False, True])
def test_what_lies_past_a_length_reaches_no_gradient(cpu, causal):
    q, k, v, weights = np.random.default_rng(1).normal(size=(4, 1, 2, 5, 3))
    k[:, :, 4:] = v[:, :, 4:] = np.nan
    common = {"causal": causal}, weights, [0, 1, 2], cpu
    got = gradients("attention_up_to", [q, k, v, ints(4)], *common)
    expected = gradients("attention", [q, k[:, :, :4], v[:, :, :4]], *common)
    for each, short in zip(got, expected, strict=True):
        after = [(0, 0), (0, 0), (0, 5 - short.shape[2]), (0, 0)]
        np.testing.assert_allclose(each, np.pad(short, after), rtol=1e-12, atol=1e-12)


def test_every_op_from_floats_to_floats_has_a_case():
    assert differentiable_ops() <= {each.values[0] for each in CASES}
