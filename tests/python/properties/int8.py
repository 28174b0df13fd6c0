"""The products of 8-bit ints, by their definitions in 64-bit NumPy ints."""

import numpy as np

from properties.networks import convolve, draw_convolution, product_sizes
from properties.trial import rule

BYTES = ("i8", "u8")


def byte_array(t, shape, dtype):
    """Any values, or only the two limits, on which a pair of products saturates 16 bits."""
    array = t.array(shape, dtype)
    if t.chance(0.7):
        return array
    limits = np.iinfo(array.dtype)
    return np.where(t.rng.random(shape) < t.pick(0, 0.5, 1), limits.min, limits.max).astype(
        array.dtype
    )


def draw_dtypes(t):
    return t.dtype if t.dtype in BYTES else t.pick(*BYTES), t.pick(*BYTES)


def zero_points(t, dtype, *shapes):
    return byte_array(t, t.pick((), (1,), *shapes), dtype) if t.chance(0.7) else None


def centred(array, zeros, shape=None):
    if zeros is None:
        return array.astype(np.int64)
    return array.astype(np.int64) - zeros.reshape(shape or zeros.shape)


@rule("matmul_int8")
def matmul_int8(t):
    m, k, n = product_sizes(t)
    k = t.pick(1023, 1025, 2051) if t.chance(0.15) else k  # around the kernels' blocks
    batch = () if t.large else tuple(t.size(3) for _ in range(t.pick(0, 0, 1, 2)))
    left = (k,) if t.chance(0.12) else (*t.narrowed(batch), m, k)
    right = (k,) if t.chance(0.12) else (*t.narrowed(batch), k, n)
    dtypes = draw_dtypes(t)
    a, b = byte_array(t, left, dtypes[0]), byte_array(t, right, dtypes[1])
    rows = [(m,), (*t.narrowed(left[:-2]), t.pick(m, m, 1), 1)] if a.ndim > 1 else []
    columns = [(n,), (*t.narrowed(right[:-2]), 1, t.pick(n, n, 1))] if b.ndim > 1 else []
    a_zero, b_zero = zero_points(t, dtypes[0], *rows), zero_points(t, dtypes[1], *columns)
    is_vector = a_zero is not None and a_zero.ndim == 1 and a.ndim > 1
    sums = centred(a, a_zero, (a_zero.size, 1) if is_vector else None) @ centred(b, b_zero)
    t.expect([a, b, a_zero, b_zero], {}, np.asarray(sums).astype(np.int32))


@rule("conv2d_int8")
def conv2d_int8(t):
    dtypes = draw_dtypes(t)
    x_shape, weight_shape, attributes, geometry = draw_convolution(t, depthwise=t.chance(0.3))
    x, weight = byte_array(t, x_shape, dtypes[0]), byte_array(t, weight_shape, dtypes[1])
    filters = weight_shape[:1]
    bias = t.array(filters, "i32") if t.chance(0.6) else None
    x_zero, weight_zero = zero_points(t, dtypes[0]), zero_points(t, dtypes[1], filters, filters)
    sums = convolve(
        centred(x, x_zero), centred(weight, weight_zero, (-1, 1, 1, 1)), bias, **geometry
    )
    t.expect([x, weight, bias, x_zero, weight_zero], attributes, sums.astype(np.int32))
