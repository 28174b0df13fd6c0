"""The paths that only some sizes reach: tiles, pieces, transposed blocks and streamed outputs."""

import numpy as np
import pytest
from tenon import op

from arrays import DTYPES, tensor

# Around a vector, a tile, a strip of lanes and a piece; and far longer on one side than the other.
SHAPES = [(3, 5), (17, 33), (65, 129), (1030, 70), (70, 1030), (3, 40000), (40000, 3), (9, 4100)]
# Odd on both sides, so that no row is aligned, and large enough to be written around the cache.
STREAMED = (2049, 2051)


def values(shape, dtype, seed=0):
    """Small whole numbers, whose sums every dtype's accumulator holds exactly."""
    return np.random.default_rng(seed).integers(0, 100, shape, np.int8).astype(DTYPES[dtype])


def views(array, device):
    """The same values as a dense, a transposed, a flipped and a stepped view."""
    yield tensor(array, device)
    yield op("transpose", tensor(array.swapaxes(0, -1), device), axis0=0, axis1=-1)
    yield op("flip", tensor(np.flip(array), device))
    yield op("slice", tensor(array.repeat(2, -1), device), axis=-1, start=1, step=2)


def assert_equal(got, expected):
    assert np.array_equal(got.numpy(), expected)


@pytest.mark.parametrize("dtype", ["u8", "f16", "f32", "i64"])
@pytest.mark.parametrize("shape", [*SHAPES, (20, 3, 70)])
def test_copies_and_elementwise_ops_on_every_view(device, dtype, shape):
    a, b = values(shape, dtype), values(shape, dtype, 1)
    row, column = b[:1], b[..., :1]
    for x, y in zip(views(a, device), reversed(list(views(b, device))), strict=True):
        assert_equal(op("contiguous", x), a)
        assert_equal(op("cast", x, dtype="f64"), a)
        assert_equal(op("sub", x, y), a - b)
        assert_equal(op("sub", tensor(row, device), x), row - a)
        assert_equal(op("sub", x, tensor(column, device)), a - column)
        assert_equal(op("where", op("gt_scalar", x, value=50), x, y), np.where(a > 50, a, b))
        assert_equal(op("assign", x, y), b)


@pytest.mark.parametrize("dtype", ["u8", "i16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("shape", [*SHAPES, (5, 3000, 9)])
def test_reductions_and_scans_on_every_view(device, dtype, shape):
    a = values(shape, dtype)
    exact = a.astype(np.float64)
    wide = a.dtype if "f" in dtype else np.int64
    for axis in range(a.ndim):
        sums, running = exact.sum(axis).astype(wide), exact.cumsum(axis).astype(wide)
        for x in views(a, device):
            assert_equal(op("sum", x, axes=axis), sums)
            assert_equal(op("cumsum", x, axis=axis), running)
            assert_equal(op("min", x, axes=axis), exact.min(axis))
            assert_equal(op("argmax", x, axis=axis), exact.argmax(axis))
            assert_equal(op("all", x, axes=axis), exact.all(axis))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_mean_costs_the_variance_nothing(device, shape):
    a = values(shape, "f32") + np.float32(1e6)
    exact = a.astype(np.float64)
    for x in views(a, device):
        for axis in (0, 1):
            np.testing.assert_allclose(op("var", x, axes=axis).numpy(), exact.var(axis), rtol=1e-5)
        np.testing.assert_allclose(op("layer_norm", x).numpy(), normalised(exact), atol=1e-5)


def normalised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def softmax(x, axis):
    terms = np.exp(x - x.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


@pytest.mark.parametrize(("dtype", "error"), [("f16", 1e-3), ("f32", 2e-6), ("f64", 1e-12)])
@pytest.mark.parametrize("shape", SHAPES)
def test_softmax_along_either_axis_of_every_view(device, dtype, error, shape):
    a = values(shape, dtype) / 16
    for axis in (0, 1):
        expected = softmax(a.astype(np.float64), axis)
        floor = np.finfo(a.dtype).smallest_subnormal
        for x in views(a, device):
            got = op("softmax", x, axis=axis).numpy()
            assert np.all(np.abs(got - expected) <= error * expected + floor)


def test_streamed_elementwise_outputs(device):
    a = values(STREAMED, "f32")
    x = tensor(a, device)
    turned = op("transpose", x, axis0=0, axis1=1)
    assert_equal(op("add", x, tensor(a[0], device)), a + a[0])
    assert_equal(op("lt", x, op("flip", x, axes=0)), a < a[::-1])
    assert_equal(op("contiguous", turned), a.T)
    assert_equal(op("neg", turned), -a.T)
    twice = op("concat", x, x, axis=1)
    assert_equal(twice, np.hstack([a, a]))
    half = op("cast", twice, dtype="bf16")
    assert_equal(op("cast", op("add", half, half), dtype="i16"), np.hstack([a, a]) * 2)


def test_streamed_lines_equal_cached_ones(device):
    x = tensor(values(STREAMED, "f32") / 16, device)
    for name in ("softmax", "log_softmax", "layer_norm", "rms_norm"):
        halves = [op(name, op("slice", x, start=at, stop=at + 1025)).numpy() for at in (0, 1025)]
        assert_equal(op(name, x), np.vstack(halves))


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_extremes_of_values_whose_sum_is_nan(device, dtype):
    """The vector loop looks for NaN by adding, and must not be misled."""
    a = values((40, 2100), dtype)
    a[:, ::7] = -np.inf
    a[np.arange(40), np.arange(40) * 53] = np.inf
    x = tensor(a, device)
    assert_equal(op("argmax", x), a.argmax(-1))
    assert_equal(op("argmin", x), a.argmin(-1))
    assert_equal(op("max", x, axes=1), a.max(-1))


def test_f32_remainders_are_exact_for_every_size_of_quotient(device):
    rng = np.random.default_rng(0)
    b = rng.standard_normal(20000, np.float32)
    a = b * np.rint(2 ** rng.uniform(0, 34, b.size) * rng.choice([-1, 1], b.size)).astype(b.dtype)
    assert_equal(op("rem", tensor(a, device), tensor(b, device)), a % b)
