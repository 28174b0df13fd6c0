"""Every gradient agrees with f64 finite differences."""

import re
from ctypes import c_void_p

import numpy as np
import pytest

from binding import SOURCE_DIR, Tensor, function, made, op, tensor

STEP = 1e-6


def case(name, *inputs, **attributes):
    """An input is a shape for random floats, (shape, low, high), an array, or None."""
    label = "-".join([name, *(f"{key}={value}" for key, value in attributes.items())])
    return pytest.param(name, inputs, attributes, id=label)


def ints(*values, shape=-1):
    return np.array(values, np.int32).reshape(shape)


M = (2, 3)
CUBE = (2, 3, 4)
IMAGE = (2, 4, 5, 4)
POSITIVE = (M, 0.5, 2.0)
WITH_ZEROS = np.array([[1.5, 0, 2, -1], [0, 3, 0, 2], [1, 2, 3, 0.5]])
SMOOTH = "exp expm1 sin cos atan sinh cosh tanh asinh erf floor ceil round trunc abs neg sign"
SMOOTH += " square relu sigmoid silu softplus contiguous"
BINARY = ["add", "sub", "mul", "div", "floor_div", "rem", "pow", "maximum", "minimum", "atan2"]

CASES = [
    *(case(name, M) for name in SMOOTH.split()),
    *(case(name, POSITIVE) for name in ["log", "log1p", "log2", "sqrt", "rsqrt", "recip"]),
    *(case(name, (M, -0.8, 0.8)) for name in ["tan", "asin", "acos", "atanh"]),
    case("acosh", (M, 1.5, 3.0)),
    case("leaky_relu", M, alpha=0.2),
    case("gelu", M),
    case("gelu", M, approximate=True),
    *(case(name, ((2, 1, 3), 0.5, 3.0), ((4, 1), 0.5, 2.0)) for name in BINARY),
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
    case("attention", (2, 4, 2, 3), (1, 2, 3, 3), (1, 2, 3, 2), (2, 3), scale=0.7),
    case("attention", (1, 2, 4, 2), (1, 2, 3, 2), (1, 2, 3, 2), causal=True),
    case("attention", *[(1, 1, 2, 2)] * 3, np.array([[True, False], [False, False]])),
    case("conv2d", IMAGE, (2, 4, 2, 3), (2,)),
    case("conv2d", IMAGE, (4, 2, 2, 2), stride=[2, 1], padding=[1, 2], dilation=[1, 2], groups=2),
    case("max_pool2d", IMAGE, kernel=2),
    case("max_pool2d", IMAGE, kernel=[2, 3], stride=1, padding=1, dilation=[2, 1]),
    case("avg_pool2d", IMAGE, kernel=3, stride=2, padding=1),
    case("cross_entropy", (3, 4), ints(0, 3, -2)),
    case("concat", M, (2, 0), (2, 1), M, axis=-1),
    case("stack", *[(2,)] * 10, axis=1),
    case("pad", M, before=[1, 0], after=[0, 2], value=3),
    case("reshape", CUBE, shape=[4, -1]),
    case("broadcast_to", (3, 1), shape=CUBE),
    case("permute", CUBE, axes=[-1, 0, 1]),
    case("transpose", CUBE, axis0=0, axis1=2),
    case("slice", CUBE, axis=2, start=-1, step=-2),
    case("flip", CUBE, axes=[0, 2]),
    case("squeeze", (2, 1, 3)),
    case("unsqueeze", M, axes=[0, 3]),
]


def make_input(spec, random):
    if spec is None or isinstance(spec, np.ndarray):
        return spec
    shape, low, high = spec if spec and isinstance(spec[0], tuple) else (spec, -2.0, 2.0)
    return np.asarray(random.uniform(low, high, shape))


def on_twin(array, device, tracked):
    twin = function("tn_device_autodiff", c_void_p, c_void_p)(device)
    move = function("tn_to_device", c_void_p, c_void_p, c_void_p)
    there = Tensor(move(tensor(array, device), twin))
    return Tensor(function("tn_require_grad", c_void_p, c_void_p)(there)) if tracked else there


def gradients(name, arrays, attributes, weights, wanted, device):
    inputs = [a if a is None else on_twin(a, device, i in wanted) for i, a in enumerate(arrays)]
    loss = op("sum", op("mul", op(name, *inputs, **attributes), on_twin(weights, device, False)))
    found = made(function("tn_backward", c_void_p, c_void_p)(loss))
    grad = function("tn_grad", c_void_p, c_void_p, c_void_p)
    results = [Tensor(grad(found, inputs[i])).numpy() for i in wanted]
    function("tn_gradients_release", None, c_void_p)(found)
    return results


def run(name, arrays, attributes, device):
    inputs = [a if a is None else tensor(a, device) for a in arrays]
    return op(name, *inputs, **attributes).numpy()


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


def test_every_op_from_floats_to_floats_has_a_case():
    table = (SOURCE_DIR / "include/tenon/op.h").read_text()
    rows = re.findall(r'X\(\w+, "(\w+)", \d+, (\w+), (\w+),', table)
    assert len(rows) + 1 == int(re.search(r"TN_OP_COUNT (\d+)", table)[1])
    no_float_result = {"TEST", "ARG_REDUCE", "NONZERO"}
    no_float_input = {"RANDOM", "CREATE"}
    names = {
        name
        for name, family, dtypes in rows
        if family not in no_float_result | no_float_input and dtypes not in {"BITWISE", "INT"}
    }
    names -= {"any", "all", "argsort", "assign", "quantize", "dequantize"}
    assert names <= {each.values[0] for each in CASES}
