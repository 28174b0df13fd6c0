"""Shapes on both sides of each point at which the host picks another kernel, grid or pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tenon import op

from arrays import DTYPES, tensor


def whole_numbers(shape, dtype="f32", most=4):
    """Their sums are exact in any order, and there are many ties."""
    return np.random.default_rng(5).integers(-most, most + 1, shape).astype(DTYPES[dtype])


LINES = [
    (1, 600_000, 1),
    (1, 40_001, 1),
    (3, 33_000, 2),
    (700, 1030, 1),
    (1, 300, 70),
    (70_000, 3, 1),
]


@pytest.mark.parametrize("shape", LINES, ids=str)
@pytest.mark.parametrize("dtype", ["f32", "i16"])
def test_reductions_and_scans_of_few_long_and_many_short_lines(device, shape, dtype):
    array = whole_numbers(shape, dtype)
    array[0, shape[1] * 2 // 3 :] += 1
    x = tensor(array, device)
    assert_array_equal(op("sum", x, axes=[1]).numpy(), array.sum(1))
    assert_array_equal(op("min", x, axes=[1]).numpy(), array.min(1))
    assert_array_equal(op("all", x, axes=[1]).numpy(), array.all(1))
    assert_array_equal(op("argmax", x, axis=1).numpy(), array.argmax(1))
    assert_array_equal(op("cumsum", x, axis=1).numpy(), array.cumsum(1))
    if dtype == "f32":
        assert_allclose(op("var", x, axes=[1]).numpy(), array.astype(float).var(1), rtol=1e-5)


@pytest.mark.parametrize("length", [8, 520, 4097, 8192, 8200, 20_001, 2**20 + 4])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f32", 2e-5), ("bf16", 8e-3), ("f64", 1e-12)])
def test_softmax_and_norms_of_lines_that_fit_the_registers_or_not(device, length, dtype, tolerance):
    array, weight = whole_numbers((2, length), dtype), whole_numbers(length, dtype, 2)
    x, exact = tensor(array, device), array.astype(float)
    got = op("softmax", x).numpy().astype(float)
    assert_allclose(got, np.exp(exact) / np.exp(exact).sum(1, keepdims=True), rtol=tolerance)
    got = op("layer_norm", x, tensor(weight, device), eps=0).numpy().astype(float)
    scaled = (exact - exact.mean(1, keepdims=True)) / exact.std(1, keepdims=True)
    assert_allclose(got, scaled * weight.astype(float), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("rows", [1, 300, 70_000])
@pytest.mark.parametrize("padding", [0, 0.6, 1])
def test_cross_entropy_counts_the_rows_that_are_not_padding(device, rows, padding):
    logits, rng = whole_numbers((rows, 3)), np.random.default_rng(2)
    classes = np.where(rng.random(rows) < padding, -100, rng.integers(0, 3, rows))
    kept, exact = classes >= 0, logits.astype(float)
    losses = np.log(np.exp(exact).sum(1))[kept] - exact[kept, classes[kept]]
    got = op("cross_entropy", tensor(logits, device), tensor(classes, device)).numpy()
    assert_allclose(got, losses.mean() if kept.any() else np.nan, rtol=1e-5)


@pytest.mark.parametrize(
    "shape", [(66_000, 2, 1), (5, 9, 3), (2, 2048, 1), (2, 2049, 2), (1, 21_000, 1)], ids=str
)
@pytest.mark.parametrize("dtype", ["f32", "i64", "i8"])
def test_sorts_within_a_tile_and_across_merges_are_stable(device, shape, dtype):
    array = whole_numbers(shape, dtype, 100)
    x = tensor(array, device)
    assert_array_equal(op("argsort", x, axis=1).numpy(), array.argsort(1, kind="stable"))
    for k in {1, min(shape[1], 2500)}:
        values, indices = op("topk", x, k=k, axis=1)
        assert_array_equal(indices.numpy(), (-array).argsort(1, kind="stable")[:, :k])
        assert_array_equal(values.numpy(), -np.sort(-array, 1)[:, :k])


@pytest.mark.parametrize("dtype", ["u8", "f16", "f32", "f64"])
def test_large_transposed_inputs_go_through_tiles(device, dtype):
    array = whole_numbers((3, 301, 299), dtype)
    flipped = op("transpose", tensor(array, device), axis0=1, axis1=2)
    expected = array.transpose(0, 2, 1)
    assert_array_equal(op("contiguous", flipped).numpy(), expected)
    assert_array_equal(op("add", flipped, flipped).numpy(), expected + expected)
    assert_array_equal(op("cast", flipped, dtype="i32").numpy(), expected)


def test_more_axes_than_one_launch_takes(device):
    array = whole_numbers((2, 3) * 4)
    axes = (7, 5, 3, 1, 6, 4, 2, 0)
    got = op("neg", op("permute", tensor(array, device), axes=axes)).numpy()
    assert_array_equal(got, -array.transpose(axes))


def test_more_elements_than_the_grid_has_threads(device):
    array = whole_numbers(5_000_003)
    assert_array_equal(op("relu", tensor(array, device)).numpy(), array.clip(0))


def test_more_than_65535_rows_or_batches(device):
    a, b = whole_numbers((70_000, 2, 3)), whole_numbers((70_000, 3, 2), most=3)
    x = tensor(a, device)
    assert_array_equal(op("matmul", x, tensor(b, device)).numpy(), a @ b)
    assert_array_equal(op("tril", x).numpy(), np.tril(a))
    exact = np.exp(a) / np.exp(a).sum(-1, keepdims=True)
    assert_allclose(op("softmax", x).numpy(), exact, rtol=1e-5)
    order = np.arange(70_000)[::-1]
    assert_array_equal(op("take", x, tensor(order, device)).numpy(), a[order])
    images = tensor(a[:, None], device)
    assert_array_equal(op("max_pool2d", images, kernel=[2, 3]).numpy().ravel(), a.max((1, 2)))


@pytest.mark.parametrize(("scheme", "most"), [("q8", 127), ("q4", 7)])
@pytest.mark.parametrize(
    ("rows", "length", "block"), [(1, 8, 0), (7, 1096, 8), (37, 2112, 96), (5, 1100, 20)]
)
def test_quantized_linear_on_whole_and_broken_groups(device, scheme, most, rows, length, block):
    size = block or length
    codes = whole_numbers((rows, length), most=most)
    codes[:, ::size] = most
    scales = 2.0 ** whole_numbers((rows, length // size), most=1)
    weight = (codes * scales.repeat(size, 1)).astype(np.float32)
    quantized = op("quantize", tensor(weight, device), scheme=scheme, block=block)
    wide, bias = whole_numbers((3, length + 4)), whole_numbers(rows)
    for start in (0, 1):  # the second is not aligned
        x = op("slice", tensor(wide, device), axis=1, start=start, stop=start + length)
        got = op("linear", x, quantized, tensor(bias, device)).numpy()
        assert_array_equal(got, wide[:, start : start + length] @ weight.T + bias)


def test_the_last_value_that_scatter_sends_to_a_place_wins(device):
    indices = np.arange(5000) % 7
    x, values = (
        tensor(np.zeros(7, np.int32), device),
        tensor(np.arange(5000, dtype=np.int32), device),
    )
    expected = np.zeros(7, np.int32)
    expected[indices] = np.arange(5000)
    assert_array_equal(op("scatter", x, tensor(indices, device), values).numpy(), expected)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_trigonometry_holds_for_every_exponent_and_beside_the_zeros(device, dtype):
    info = np.finfo(DTYPES[dtype])
    powers = np.ldexp(np.array([[1], [-1.37], [1.99]]), np.arange(info.minexp, info.maxexp)).ravel()
    array = np.concatenate([powers, np.arange(1, 2000) * np.pi / 2]).astype(DTYPES[dtype])
    for name in ("sin", "cos", "tan"):
        exact = getattr(np, name)(array.astype(np.longdouble))
        assert_allclose(op(name, tensor(array, device)).numpy(), exact, rtol=4 * info.eps)
