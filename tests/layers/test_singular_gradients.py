"""Gradients at zeros, ties, infinities, NaN and the edges of domains, as in PyTorch 2.10."""

from math import inf, log, nan

import numpy as np
import pytest

from backward import gradients, replayed_gradients


def point(name, inputs, expected, g=1, **attributes):
    """`expected` has the gradient of each float input, when the result's gradient is `g`."""
    return pytest.param(name, inputs, attributes, g, expected, id=name)


def unary(name, slopes, **more):
    """`slopes` pairs each input with its gradient."""
    return point(name, [[x for x, _ in slopes]], [[slope for _, slope in slopes]], **more)


def image(*rows):
    return [[list(rows)]]


TINY = 1e-40  # its reciprocal overflows in f32
ONES = [[[[1], [1]]]]

AS_IN_PYTORCH = [
    unary("exp", [(-inf, 0), (inf, inf), (nan, nan)]),
    unary("log", [(0, inf), (-0.0, -inf), (-2, -0.5), (inf, 0)]),
    *(unary(name, [(TINY, 0), (0, nan)], g=0) for name in ["log", "log2", "log10"]),
    unary("log1p", [(-1, inf), (-3, -0.5), (inf, 0)]),
    unary("sqrt", [(0, inf), (-1, nan), (inf, 0)]),
    unary("rsqrt", [(0, -inf), (-1, nan), (inf, 0)]),
    unary("recip", [(0, -inf), (inf, 0)]),
    unary("asin", [(1, inf), (-1, inf), (2, nan)]),
    unary("acos", [(1, -inf), (-1, -inf), (2, nan)]),
    unary("acosh", [(1, inf), (0, nan), (inf, 0)]),
    unary("atanh", [(1, inf), (-1, inf), (3, -0.125), (inf, 0)]),
    *(
        unary(name, [(inf, 0), (-inf, 0), (1e30, 0), (nan, nan)])
        for name in ["atan", "asinh", "tanh", "erf", "sigmoid"]
    ),
    unary("abs", [(0, 0), (-inf, -1), (nan, 0)]),
    unary("sign", [(0, 0), (nan, 0)], g=inf),
    unary("relu", [(0, 0), (-1, 0), (1, inf), (nan, inf)], g=inf),
    unary("leaky_relu", [(0, 0.25), (-inf, 0.25), (inf, 1), (nan, 0.25)], alpha=0.25),
    unary("softplus", [(-inf, 0), (inf, 1), (1e30, 1), (nan, nan)]),
    *(unary(name, [(-1e30, 0), (1e30, 1), (inf, nan), (-inf, nan)]) for name in ["silu", "gelu"]),
    unary("gelu", [(-1e10, 0), (1e10, 1), (inf, nan)], approximate=True),
    unary("clip", [(0, 1), (1, 1), (inf, 0), (nan, 0)], min=0, max=1),
    unary("clip", [(1, 0), (1.5, 0), (2, 0)], min=2, max=1),
    point("div", [[0, 1, 1], [0, 0, inf]], [[inf, inf, 0], [nan, -inf, 0]]),
    point("div", [[0], [TINY]], [[0], [0]], g=0),
    point("rem", [[4, -1, 1, 1], [2, inf, inf, 0]], [[1, 1, 1, 1], [-2, 1, 0, -inf]]),
    point(
        "pow",
        [[0, 0, 0, 0, 0, -2, 2], [0, 0.5, 1, 2, -1, 2, 0]],
        [[0, inf, 1, 0, -inf, -4, 0], [0, 0, 0, 0, -inf, nan, log(2)]],
    ),
    unary("pow_scalar", [(0, 0), (inf, 0), (nan, 0)], value=0),
    unary("scalar_pow", [(0, 0), (2, 0), (-1, -inf)], value=0),
    *(
        point(name, [[1, inf, nan, 1], [1, inf, 1, nan]], [[0.5, 0.5, 1, 1]] * 2)
        for name in ["maximum", "minimum"]
    ),
    point(
        "atan2",
        [[0, -0.0, 0, 2, 0], [0, -0.0, 2, 0, 1e-200]],
        [[0, 0, 0.5, 0, 0], [0, 0, 0, -0.5, 0]],
    ),
    point("hypot", [[0, 0, inf, 3e30], [0, -2, 1, 4e30]], [[nan, 0, nan, 0.6], [nan, -1, 0, 0.8]]),
    point("logaddexp", [[0, -inf, inf, inf], [0, 1, 1, inf]], [[0.5, 0, 1, nan], [0.5, 1, 0, nan]]),
    point("copysign", [[0, 2, -2, -2], [-1, -0.0, -0.0, 0]], [[0, -1, 1, -1], [0, 0, 0, 0]]),
    point("nextafter", [[0, 1], [1, -inf]], [[1, 1], [0, 0]]),
    unary("atan2_scalar", [(0, 0), (1, 0)], value=0),
    point("where", [np.array([True, False]), [nan, nan], [1, 1]], [[inf, 0], [0, inf]], g=inf),
    point("max", [[[-inf, -inf], [inf, 1]]], [[[0.5, 0.5], [1, 0]]], axes=1),
    point("min", [[nan, 1, nan]], [[0.5, 0, 0.5]]),
    point("prod", [[[0, 2, 3], [0, 0, 3]]], [[[6, 0, 0], [0, 0, 0]]], axes=1),
    point("var", [[3, 3]], [[0, 0]]),
    point("var", [[3]], [[nan]], correction=1),
    point("var", [[[1, 3]]], [[[-inf, inf]]], axes=1, correction=2),
    point("cumprod", [[2, 0, 3, 0, 5]], [[1, 8, 0, 0, 0]]),
    point("cumprod", [[0, 0, inf]], [[1, 0, 0]]),
    point("cumprod", [[inf, 0, -2]], [[nan, -inf, 0]]),
    point("sort", [[nan, 1, 1, -inf]], [[4, 2, 3, 1]], g=[1, 2, 3, 4]),
    point("softmax", [[0, 0, -inf]], [[-0.25, 0.25, 0]], g=[1, 2, 3]),
    point("softmax", [[-inf, -inf]], [[nan, nan]]),
    point("log_softmax", [[0, 0, -inf]], [[-2, -1, 3]], g=[1, 2, 3]),
    point("cross_entropy", [[[0, 0, -inf]], np.array([2])], [[[0.5, 0.5, -1]]]),
    point("layer_norm", [[3, 3]], [[nan, nan]], g=[1, 2], eps=0),
    point("layer_norm", [[3, 3]], [[-1, 1]], g=[1, 2], eps=0.25),
    point("rms_norm", [[0, 0]], [[nan, nan]], eps=0),
    point("rms_norm", [[0, 0]], [[2, 2]], eps=0.25),
    point(
        "attention",
        [ONES, ONES, [[[[1], [3]]]], [[-inf, -inf], [0, 0]]],
        [[[[[0], [0]]]], [[[[-0.5], [0.5]]]], [[[[0.5], [0.5]]]], [[0, 0], [-0.5, 0.5]]],
    ),
    point(
        "attention",
        [ONES, ONES, ONES, np.array([[False, False], [False, True]])],
        [[[[[0], [0]]]], [[[[0], [0]]]], [[[[0], [1]]]]],
    ),
    # The padding never takes a window's gradient, although it ties with these pixels.
    point(
        "max_pool2d",
        [image([-inf, -inf], [-inf, -inf])],
        [image([4, 2], [2, 1])],
        kernel=2,
        stride=1,
        padding=1,
    ),
    point("max_pool2d", [image([1, nan], [nan, inf])], [image([0, 0], [1, 0])], kernel=2),
    point("max_pool2d", [image([1, inf], [inf, 1])], [image([0, inf], [0, 0])], g=inf, kernel=2),
]

# Here PyTorch gives NaN, and Tenon the limit or a share.
BETTER_THAN_NAN = [
    point("max", [[[nan, 1, nan]]], [[[0.5, 0, 0.5]]], axes=1),
    point("prod", [[0, inf, 2]], [[inf, 0, 0]]),
    unary("pow_scalar", [(-inf, 0)], value=0.5),
]


@pytest.mark.parametrize("find", [gradients, replayed_gradients])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "g", "expected"), AS_IN_PYTORCH + BETTER_THAN_NAN
)
def test_its_value(cpu, name, inputs, attributes, g, expected, dtype, find):
    arrays = [each if isinstance(each, np.ndarray) else np.array(each, dtype) for each in inputs]
    floats = [i for i, each in enumerate(arrays) if each.dtype == dtype]
    got = find(name, arrays, attributes, np.array(g, dtype), floats, cpu)
    for each, right in zip(got, expected, strict=True):
        np.testing.assert_allclose(each, np.array(right, dtype), 1e-6, 1e-20, strict=True)
