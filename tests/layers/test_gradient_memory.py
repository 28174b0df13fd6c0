"""No gradient needs much more memory than its op's operands and result."""

import math

import numpy as np
import pytest
from tenon import _core, op

from arrays import DTYPES, as_tuple, open_device, tensor
from backward import (
    backward,
    case,
    differentiable_ops,
    random_ints,
    set_memory_limit,
)

# docs/autodiff.md states these.
USUAL_MULTIPLE = 3
LARGEST_MULTIPLE = 6
ALLOWANCE = 16 << 20

WIDE = (2048, 2048)
LINE = (1 << 22,)
UNARY = "exp expm1 log log1p log2 sqrt rsqrt recip sin cos tan asin acos atan sinh cosh tanh asinh"
UNARY += " acosh atanh erf floor ceil round trunc abs neg sign square relu sigmoid silu softplus"
UNARY += " mish log10"
UNARY += " leaky_relu gelu contiguous tril triu flip squeeze"
BINARY = ["add", "sub", "mul", "div", "floor_div", "rem", "pow", "maximum", "minimum", "atan2"]
BINARY += ["hypot", "logaddexp", "copysign", "nextafter"]
REDUCTIONS = ["sum", "prod", "mean", "max", "min", "var"]
ALONG_LINES = ["cumsum", "cumprod", "sort", "softmax", "log_softmax", "layer_norm", "rms_norm"]

CASES = [
    *(case(name, WIDE) for name in UNARY.split()),
    case("gelu", WIDE, approximate=True),
    case("clip", WIDE, min=0.2, max=0.7),
    case("cast", WIDE, dtype="f64"),
    *(case(name, (2048, 1), (2048,)) for name in BINARY),
    case("pow", WIDE, WIDE),
    case("scalar_pow", WIDE, value=2),
    case("where", np.arange(2048) % 2 == 0, (2048, 1), ()),
    *(case(name, (64, 64, 1024), axes=[0, 2]) for name in REDUCTIONS),
    *(case(name, WIDE) for name in ALONG_LINES),
    case("layer_norm", WIDE, (2048,), (2048,)),
    case("topk", WIDE, k=3),
    case("take", WIDE, random_ints(1024, 5)),
    case("take", (4, 2048), random_ints(4, 1024)),
    case("gather", (1, 8192), random_ints(8192, 4096, 1), axis=1),
    case("gather", (1, 512, 64), random_ints(512, 512, 2, 1), axis=1),
    case("index_add", (8, 2048), random_ints(8, 8192), (2048,)),
    case("scatter", (2048, 8), random_ints(8, 1, 4096), (), axis=1),
    case("scatter", WIDE, random_ints(2048, 2048, 1), (2048, 1), axis=1),
    case("matmul", (512, 512), (128, 512, 1)),
    case("matmul", (128, 1, 512), (1, 512, 512)),
    case("matmul", (64, 2, 1, 384), (2, 384, 384)),
    case("matmul", (2, 1, 384, 384), (2, 64, 384, 2)),
    case("linear", (128, 2, 512), (512, 512), (512,)),
    case("conv2d", (256, 256, 2, 2), (256, 256, 2, 2), (256,)),
    case("conv2d", (256, 512, 1, 1), (512, 256, 1, 1), groups=2),
    case("conv2d", (8, 8, 128, 128), (8, 8, 3, 3), padding=1),
    case("conv2d", (2, 8, 2, 2), (2, 8, 1, 1), padding=400, stride=400),
    case("conv2d", (1, 256, 2, 2), (1, 256, 1, 1), padding=100),
    case("max_pool2d", (4, 8, 256, 256), kernel=2),
    case("avg_pool2d", (512, 64, 6, 6), kernel=5, stride=1, padding=2),
    case("conv2d", (4, 64, 128, 128), (64, 64, 3, 3), padding=1, stride=2),
    case("conv", (2, 16, 32768), (16, 16, 7), (16,), padding=[12, 0], dilation=2),
    case("conv", (1, 8, 16, 64, 64), (8, 8, 3, 3, 3), padding=1),
    case("conv_transpose", (2, 16, 8192), (16, 16, 8), (16,), stride=4, padding=2),
    case("max_pool", (2, 8, 16, 64, 64), kernel=3, stride=2, ceil_mode=True),
    case("avg_pool", (4, 8, 256, 256), kernel=3, stride=2, padding=1, count_padding=False),
    case("conv2d_input_gradient", (8, 8, 128, 128), (8, 8, 3, 3), size=128, padding=1),
    case("conv2d_weight_gradient", *[(8, 8, 128, 128)] * 2, kernel=3, padding=1),
    case("max_pool2d_gradient", (4, 8, 128, 128), (4, 8, 256, 256), kernel=2),
    case("avg_pool2d_gradient", (4, 8, 128, 128), size=256, kernel=2),
    case("attention_gradient", *[(32, 8, 32, 64)] * 4),
    case("attention", *[(1, 2, 2048, 8)] * 3),
    case("attention", *[(1, 1, 3072, 64)] * 3, causal=True),
    case("attention", *[(16, 16, 128, 4)] * 3, np.arange(128) < 100),
    case("attention", *[(2, 8, 512, 4)] * 3, (512, 512)),
    case("attention", (1, 512, 1, 2), *[(1, 1, 8192, 2)] * 2),
    case("attention", (64, 1, 1, 64), *[(1, 1, 4096, 64)] * 2),
    case("attention_up_to", *[(1, 2, 2048, 8)] * 3, np.array(2000), causal=True),
    case("attention_up_to", (64, 1, 1, 64), *[(64, 1, 1024, 64)] * 2, random_ints(1024, 64)),
    case("batch_norm", (16, 256, 1024), *[(256,)] * 4),
    case("group_norm", (16, 256, 1024), (256,), (256,), groups=32),
    case("resize", (16, 256, 256), size=[512, 512], interpolation="cubic"),
    case("resize", (16, 512, 512), size=[64, 64], interpolation="cubic", antialias=True),
    case("grid_sample", (1, 64, 256, 256), (1, 256, 256, 2)),
    case("gather_nd", (64, 64, 1024), random_ints(64, 4096, 2)),
    case("scatter_nd", (64, 64, 1024), random_ints(64, 4096, 2), (4096, 1024)),
    case("pad", WIDE, before=[1, 1], after=[1, 1], border="reflect"),
    case("rope", WIDE, random_ints(4096, 2048)),
    case("dropout", WIDE, np.array(1)),
    case("concat", WIDE, WIDE, axis=1),
    case("stack", WIDE, WIDE, axis=1),
    case("pad", WIDE, before=[1, 0], after=[0, 2]),
    case("reshape", WIDE, shape=[-1]),
    case("broadcast_to", (2048,), shape=WIDE),
    case("permute", WIDE, axes=[1, 0]),
    case("transpose", WIDE, axis0=0, axis1=1),
    case("slice", WIDE, stop=1),
    case("unsqueeze", WIDE, axes=0),
]

# No block can cut these.
UNCUT_CASES = [
    *(case(name, LINE) for name in REDUCTIONS + ALONG_LINES),
    case("conv2d", (1, 4, 1024, 1024), (4, 1, 3, 3), padding=1, groups=4),
    case("max_pool2d", (1, 1, *WIDE), kernel=3, stride=1, padding=1),
    case("resize", (1024, 1024), size=[2048, 2048], interpolation="cubic"),
    case("cross_entropy", WIDE, random_ints(2048, 2048)),
]


@pytest.fixture
def fresh():
    """A device whose peak is still 0."""
    return open_device("[backend.cpu]\nthreads = 2")


def counted_bytes(x):
    """An element counts as 4 bytes at least, which is what f16 and bf16 compute in."""
    return math.prod(x.shape) * max(x.dtype.bits // 8, 4)


def leaf(device, shape, dtype="f32"):
    return _core.track(op("uniform", shape=shape, dtype=dtype, device=device))


def weighted_sum(result, device):
    """A loss that gives `result` a dense gradient, as the next op of a model would."""
    weight = op("full", shape=[], value=0.5, dtype=result.dtype, device=device)
    return op("sum", op("mul", result, weight))


def assert_backward_fits(device, loss, leaves, job_bytes, multiple=USUAL_MULTIPLE):
    device.trim()
    before = device.memory_stats()
    bound = before["in_use"] + multiple * job_bytes + ALLOWANCE
    if before["peak"] > bound:  # the way forward hides the peak of the way back
        set_memory_limit(device, bound)
    backward(loss, leaves)
    assert device.memory_stats()["peak"] <= max(bound, before["peak"])


def constant(device, array, dtype):
    values = array.astype(DTYPES[dtype]) if array.dtype.kind == "f" else array
    return tensor(values, device)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize(
    ("name", "specs", "attributes", "multiple"),
    [
        pytest.param(*each.values, multiple, id=each.id)
        for cases, multiple in [(CASES, USUAL_MULTIPLE), (UNCUT_CASES, LARGEST_MULTIPLE)]
        for each in cases
    ],
)
def test_it_stays_within_the_bound(fresh, name, specs, attributes, multiple, dtype):
    inputs = [(leaf if isinstance(spec, tuple) else constant)(fresh, spec, dtype) for spec in specs]
    leaves = [x for x, spec in zip(inputs, specs, strict=True) if isinstance(spec, tuple)]
    result = as_tuple(op(name, *inputs, **attributes))[0]
    job_bytes = sum(map(counted_bytes, [*inputs, result]))
    assert_backward_fits(fresh, weighted_sum(result, fresh), leaves, job_bytes, multiple)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("form", ["linear", "matmul", "matmul from the left"])
def test_a_quantized_weight_is_never_expanded_whole(fresh, form, dtype):
    size = 4096
    weight = op("quantize", op("uniform", shape=[size, size], device=fresh), scheme="q4")
    if form == "matmul from the left":
        x = leaf(fresh, (size, 2), dtype)
        result = op("matmul", weight, x)
    else:
        x = leaf(fresh, (2, size), dtype)
        result = op(form, x, weight)
    job_bytes = size * size * 5 // 8 + 2 * counted_bytes(x)
    assert_backward_fits(fresh, weighted_sum(result, fresh), [x], job_bytes)


def test_the_gradients_of_a_weight_that_a_loop_transposes_do_not_pile_up(fresh):
    weight = leaf(fresh, (1024, 1024))
    state = leaf(fresh, (1, 1024))
    for _ in range(20):
        state = op("tanh", op("matmul", state, op("transpose", weight, axis0=0, axis1=1)))
    assert_backward_fits(fresh, op("sum", state), [weight], counted_bytes(weight))


def test_every_op_from_floats_to_floats_has_a_case():
    assert differentiable_ops() <= {each.values[0] for each in CASES + UNCUT_CASES}
