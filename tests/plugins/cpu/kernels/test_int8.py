"""The int8 kernels across their blocks, and with packed weights."""

import numpy as np
import pytest
import tenon

from arrays import tensor
from properties.networks import convolve

CPU_KEYS = ["vnni = true", "vnni = false"]


def draw(rng, shape, dtype):
    return rng.integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("k", "n", "dtype"), [(2051, 531, np.int8), (129, 1000, np.uint8)])
def test_one_packed_weight_serves_any_rows_and_zero_points(k, n, dtype, transposed, device):
    rng = np.random.default_rng(k)
    stored = draw(rng, (n, k) if transposed else (k, n), dtype)
    values, weight = stored, tensor(stored, device)
    if transposed:
        values, weight = stored.T, tenon.op("transpose", weight, axis0=0, axis1=1)
    before, attached = device.memory_stats()["attached"], []
    for rows in (3, 3, 1, 2, 4, 5, 6, 7, 13, 270):
        a, b_zero = draw(rng, (rows, k), np.uint8), draw(rng, n, dtype)
        left, zeros = tensor(a, device), tensor(b_zero, device)
        got = tenon.op("matmul_int8", left, weight, None, zeros).numpy()
        assert np.array_equal(got, a @ (values.astype(float) - b_zero))
        attached.append(device.memory_stats()["attached"] - before)
    assert attached[0] == 0
    assert set(attached[1:]) == {attached[1]}
    assert k * n <= attached[1] <= 1.25 * k * n


@pytest.mark.parametrize("b_dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("a_dtype", [np.int8, np.uint8])
def test_any_sizes_layouts_and_zero_points(a_dtype, b_dtype, device):
    rng = np.random.default_rng(1)

    def on_device(values):
        if rng.integers(2):
            return tensor(values, device)
        return tenon.op("transpose", tensor(values.T.copy(), device), axis0=0, axis1=1)

    for k in (1, 2, 3, 5, 63, 64, 65, 130, 1023, 1024, 1025, 2050):
        m, n = rng.integers(1, 20), rng.integers(1, 330)
        a, b = draw(rng, (m, k), a_dtype), draw(rng, (k, n), b_dtype)
        a_zero = draw(rng, (rng.choice([1, m]), 1), a_dtype)
        b_zero = draw(rng, (1, rng.choice([1, n])), b_dtype)
        got = tenon.op("matmul_int8", *map(on_device, (a, b, a_zero, b_zero))).numpy()
        assert np.array_equal(got, (a.astype(float) - a_zero) @ (b.astype(float) - b_zero))


@pytest.mark.parametrize(
    ("x", "weight", "stride", "padding", "dilation"),
    [
        ((1, 120, 19, 21), (7, 120, 3, 3), 1, 1, 1),  # more terms and places than a block has
        ((2, 3, 61, 70), (8, 3, 7, 7), 2, 3, 1),
        ((1, 2, 3, 700), (5, 2, 2, 3), 1, 2, 2),  # a row that is longer than a block
        ((1, 2, 20, 50), (3, 2, 9, 9), 3, 4, 1),  # more taps than are gathered at once
        ((2, 70, 17, 18), (9, 70, 1, 1), 1, 0, 1),
        ((2, 40, 13, 37), (40, 1, 3, 3), 1, 1, 1),
        ((2, 40, 14, 37), (80, 1, 5, 5), 2, 2, 1),
        ((1, 9, 12, 33), (9, 1, 3, 4), 1, 3, 3),
        ((1, 2, 900, 900), (2, 1, 3, 3), 1, 1, 1),  # too large a plane to pad
    ],
)
def test_convolutions_by_each_method(x, weight, stride, padding, dilation, device):
    rng = np.random.default_rng(0)
    images, filters = draw(rng, x, np.uint8), draw(rng, weight, np.int8)
    bias, zeros = rng.integers(-9999, 9999, weight[0], np.int32), draw(rng, weight[0], np.int8)
    geometry = {"stride": (stride,) * 2, "padding": (padding,) * 2, "dilation": (dilation,) * 2}
    geometry["groups"] = x[1] // weight[1]
    inputs = [tensor(each, device) for each in (images, filters, bias, np.uint8(77), zeros)]
    centred = filters.astype(float) - zeros.reshape(-1, 1, 1, 1)
    expected = convolve(images - 77.0, centred, bias, **geometry)
    assert np.array_equal(tenon.op("conv2d_int8", *inputs, **geometry).numpy(), expected)
