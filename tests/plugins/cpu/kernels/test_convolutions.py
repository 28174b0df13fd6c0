"""Each method of conv2d and of its gradients, on whole numbers, whose sums are exact."""

from pathlib import Path

import numpy as np
import pytest
from tenon import Graph, float32, op

from arrays import DTYPES, open_device, tensor
from properties.gradients import input_gradient, weight_gradient
from properties.networks import convolve

# x, the weight, the stride and the padding. The channels give the groups.
LAYERS = {
    "winograd, one small image": ((1, 33, 7, 7), (40, 33, 3, 3), 1, 1),
    "winograd, images together": ((9, 32, 6, 5), (34, 16, 3, 3), 1, 1),
    "winograd, parts of rows": ((1, 16, 5, 141), (17, 16, 3, 3), 1, 1),
    "winograd, sections": ((3, 150, 9, 9), (70, 150, 3, 3), 1, 1),
    "channels last, a stem": ((1, 3, 45, 50), (64, 3, 7, 7), 2, 3),
    "channels last, taps row by row": ((2, 130, 13, 14), (46, 130, 3, 3), 2, 1),
    "channels last, groups": ((1, 10, 11, 21), (64, 5, 2, 4), (1, 3), (1, 0)),
    "direct, loose columns": ((1, 700, 7, 7), (27, 700, 1, 1), 1, 0),
    "direct, images together": ((7, 650, 3, 3), (21, 650, 1, 1), 1, 0),
    "direct, many columns": ((2, 9, 33, 47), (13, 9, 1, 1), 1, 0),
    "direct, strided": ((3, 40, 14, 14), (24, 40, 1, 1), 2, 0),
    "direct, the whole image": ((19, 5, 7, 7), (9, 5, 7, 7), 1, 0),
    "direct, a line in blocks": ((2, 260, 1, 450), (6, 130, 1, 5), 1, (0, 3)),
    "direct, a line with many taps": ((1, 2, 1, 900), (3, 2, 1, 601), 1, 0),
    "strips 3, small planes": ((2, 70, 7, 7), (70, 1, 3, 3), 1, 1),
    "strips 3, bands": ((1, 2, 300, 131), (4, 1, 3, 3), 2, 1),
    "strips 5": ((1, 9, 19, 35), (9, 1, 5, 5), 1, 2),
    "strips 5, strided": ((2, 9, 14, 14), (9, 1, 5, 5), 2, 2),
    "strips 7": ((1, 3, 9, 18), (3, 1, 7, 7), 1, 3),
}
EACH_LAYER = pytest.mark.parametrize("layer", LAYERS)
EACH_DTYPE = pytest.mark.parametrize("dtype", ["f32", "bf16", "f16", "f64"])
HAS_BF16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text(encoding="utf-8")


def draw(shape, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float64)


def operands(layer):
    x, weight, *pairs = LAYERS[layer]
    stride, padding = (tuple(np.broadcast_to(each, 2).tolist()) for each in pairs)
    window = {"stride": stride, "padding": padding, "dilation": (1, 1), "groups": x[1] // weight[1]}
    return draw(x), draw(weight, 1), draw(weight[0], 2), window


def run(name, arrays, dtype, device, **attributes):
    return op(
        name, *(tensor(a.astype(DTYPES[dtype]), device) for a in arrays), **attributes
    ).numpy()


@EACH_DTYPE
@EACH_LAYER
def test_a_convolution_and_its_gradients_are_exact(device, layer, dtype):
    x, weight, bias, window = operands(layer)
    y = convolve(x, weight, bias, **window)
    g, kernel = draw(y.shape, 3), weight.shape[2:]
    calls = [
        ("conv2d", [x, weight, bias], {}, y),
        (
            "conv2d_input_gradient",
            [g, weight],
            {"size": x.shape[2:]},
            input_gradient(g, weight, x.shape, **window),
        ),
        (
            "conv2d_weight_gradient",
            [g, x],
            {"kernel": kernel},
            weight_gradient(g, x, kernel, **window),
        ),
    ]
    for name, arrays, own, exact in calls:
        got = run(name, arrays, dtype, device, **own, **window)
        np.testing.assert_array_equal(got, exact.astype(DTYPES[dtype]), name, strict=True)


@pytest.mark.parametrize("operand", [0, 1])
@EACH_LAYER
def test_an_infinity_spoils_what_it_meets_and_no_more(device, layer, operand):
    *arrays, window = operands(layer)
    arrays[operand].flat[[0, -1]] = np.inf
    with np.errstate(invalid="ignore"):
        exact = convolve(*arrays, **window)
    np.testing.assert_array_equal(run("conv2d", arrays, "f32", device, **window), exact)


def test_an_infinite_gradient_reaches_one_filter_as_it_is(device):
    x, weight, bias, window = operands("winograd, sections")
    g = draw(convolve(x, weight, bias, **window).shape, 3)
    g[1, 5, 4, 4] = np.inf
    with np.errstate(invalid="ignore"):
        exact = weight_gradient(g, x, (3, 3), **window)
    got = run("conv2d_weight_gradient", [g, x], "f32", device, kernel=3, **window)
    np.testing.assert_array_equal(got, exact)


ENDINGS = {
    "relu": lambda y, _: op("relu", y),
    "clip": lambda y, _: op("clip", y, min=-0.0, max=6),
    "add": lambda y, skip: op("add", skip, y),
    "add, relu": lambda y, skip: op("relu", op("add", y, skip)),
    "relu, add": lambda y, skip: op("add", op("relu", y), skip),
}


@pytest.mark.parametrize("ending", ENDINGS)
@EACH_LAYER
def test_a_program_gives_eagers_bits_with_its_epilogue_and_its_panels(device, layer, ending):
    *arrays, window = operands(layer)
    x, weight, bias = (tensor(np.float32(a / 7), device) for a in arrays)
    y = op("conv2d", x, weight, bias, **window)
    skip = draw(y.shape, 4).astype(np.float32)
    skip.flat[::11] = np.nan
    skip = tensor(skip, device)
    with Graph(device) as graph:
        traced = op("conv2d", graph.input(x.shape, float32), weight, bias, **window)
        program = graph.compile(ENDINGS[ending](traced, graph.input(y.shape, float32)))
    assert program.run(x, skip)[0].numpy().tobytes() == ENDINGS[ending](y, skip).numpy().tobytes()


@pytest.mark.parametrize("layer", [name for name in LAYERS if name.startswith(("win", "chan"))])
def test_filters_are_kept_from_their_second_use(layer):
    device = open_device("[backend.cpu]\nthreads = 2")
    *arrays, window = operands(layer)
    inputs = [tensor(np.float32(a), device) for a in arrays]
    kept = []
    for _ in range(2):
        op("conv2d", *inputs, **window)
        kept.append(device.memory_stats()["attached"])
    assert kept[0] == 0
    assert kept[1] >= arrays[1].size * 4


@pytest.mark.parametrize("layer", [name for name in LAYERS if LAYERS[name][1][0] > 16])
def test_only_reduced_may_round_f32_to_bf16(layer):
    """Whole numbers of up to 3 survive that rounding, and so do their transforms."""
    x, weight, bias, window = operands(layer)
    exact = convolve(x, weight, bias, **window)
    rounds = HAS_BF16 and weight.shape[1] > 1
    for precision in ("relaxed", "reduced"):
        device = open_device(f"[backend.cpu]\nthreads = 2\n[device.cpu]\nprecision = {precision}")
        np.testing.assert_array_equal(
            run("conv2d", [x, weight, bias], "f32", device, **window), exact
        )
        finer = run("conv2d", [x * (1 + 2**-11), weight, bias], "f32", device, **window)
        assert np.array_equal(finer, exact) == (rounds and precision == "reduced")
        assert np.abs(finer - exact).max() <= 2**-7 * np.abs(exact).max()
