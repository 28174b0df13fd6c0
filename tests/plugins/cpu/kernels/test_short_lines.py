"""Ops on many short lines, rows or matrices, which their kernels take several at a time."""

import numpy as np
import pytest
from tenon import OutOfRangeError, op

from arrays import DTYPES, tensor
from properties.networks import log_softmax

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", ["f64", "f32", "bf16"])
@pytest.mark.parametrize(
    "shape", [(2, 3, 1500), (3, 21, 37), (1, 128, 50), (5000, 2, 1), (301, 4, 1)]
)
def test_softmax_across_lines(device, shape, dtype):
    x = (3 * RNG.standard_normal(shape)).astype(DTYPES[dtype])
    x.flat[::97], x.flat[5] = -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        exact = log_softmax(x.astype(np.float64), 1)
    tolerance = {"f64": 1e-13, "f32": 4e-6, "bf16": 2**-8}[dtype]
    for name, expected in (("log_softmax", exact), ("softmax", np.exp(exact))):
        got = op(name, tensor(x, device), axis=1).numpy().astype(np.float64)
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance / 8)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("length", [2, 3, 7, 16])
def test_a_short_line_has_the_same_bits_in_any_batch(device, name, length):
    x = RNG.standard_normal((999, length), np.float32)
    many, few = (op(name, tensor(rows, device)).numpy() for rows in (x, x[:9]))
    assert many[:9].tobytes() == few.tobytes()


def test_cross_entropy_of_few_classes(device):
    logits, classes = RNG.standard_normal((3001, 3), np.float32), RNG.integers(-3, 3, 3001)
    classes[::7] = -100
    counted = classes != -100
    exact = -log_softmax(logits.astype(np.float64), 1)[counted, classes[counted]].mean()
    loss = op("cross_entropy", tensor(logits, device), tensor(classes, device))
    assert loss.numpy() == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("diagonal", [-700, -1, 0, 2])
@pytest.mark.parametrize("shape", [(9001, 3, 3), (70, 31, 33), (2, 2000, 3), (2, 3, 2000)])
def test_triangles(device, shape, diagonal):
    x = RNG.integers(1, 100, shape, np.int32)
    for name in ("tril", "triu"):
        got = op(name, tensor(x, device), diagonal=diagonal).numpy()
        np.testing.assert_array_equal(got, getattr(np, name)(x, diagonal))


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("inner", [1, 2])
def test_adding_to_small_matrices(device, inner, dtype):
    x, values = (RNG.integers(-9, 9, (4001, n, inner)).astype(DTYPES[dtype]) for n in (3, 5))
    indices, exact = RNG.integers(-3, 3, values.shape), x.astype(np.float32)
    np.add.at(exact, (np.arange(4001)[:, None, None], indices, np.arange(inner)), values)

    def scatter():
        return op("scatter", *(tensor(a, device) for a in (x, indices, values)), axis=1, add=True)

    np.testing.assert_array_equal(scatter().numpy().astype(np.float32), exact)
    indices[3000, 4, 0] = 3
    with pytest.raises(OutOfRangeError):
        scatter()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(700, 3), (300, 37), (3, 16390)])
def test_arithmetic_with_a_column(device, shape, dtype):
    x, column = (RNG.standard_normal(each, dtype) for each in (shape, (shape[0], 1)))
    for name, exact in (
        ("add", np.add),
        ("sub", np.subtract),
        ("mul", np.multiply),
        ("div", np.divide),
    ):
        for a, b in ((x, column), (column, x)):
            got = op(name, tensor(a, device), tensor(b, device)).numpy()
            np.testing.assert_array_equal(got, exact(a, b))


@pytest.mark.parametrize("power", [-3, 0, 4, 5, 0.5, 2.0**53 - 1, 2.0**60])
def test_powers_of_negative_f64(device, power):
    x = np.concat([-RNG.uniform(0.5, 2, 40), [-0.0, -1, -np.inf, np.nan]])
    with np.errstate(all="ignore"):
        exact = np.power(x, np.full(x.shape, power))
    got = op("pow_scalar", tensor(x, device), value=power).numpy()
    np.testing.assert_allclose(got, exact, rtol=2**-50)
    assert np.array_equal(*(np.signbit(each[~np.isnan(exact)]) for each in (got, exact)))
