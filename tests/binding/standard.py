"""Runs one call on Tenon and on array-api-strict, and compares the results.

A call's arrays and dtypes are given as NumPy's, and each side gets its own kind.
"""

import array_api_strict as strict
import hypothesis
import numpy as np
import tenon
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

SIGNED = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype("float32"), np.dtype("float64")]
BOOL = [np.dtype("bool")]
INTS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTS
ALL = NUMBERS + BOOL

# Within each of these the standard promotes every pair.
FAMILIES = [FLOATS, SIGNED + UNSIGNED[:3], UNSIGNED, BOOL]

# Sums of these are exact in any order.
PLAIN_FLOATS = [0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 1.25, -0.0]
SPECIAL_FLOATS = [np.nan, np.inf, -np.inf]


def for_examples(pytestconfig, strategy, check, count=20):
    """Checks the same examples on every run, unless --seed or --rounds asks for others."""
    test = hypothesis.given(strategy)(check)
    test = hypothesis.seed(pytestconfig.getoption("seed"))(test)
    hypothesis.settings(
        max_examples=count * pytestconfig.getoption("rounds"),
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )(test)()


def shapes(min_dims=0, max_dims=3, min_side=0):
    sizes = st.sampled_from([size for size in (2, 3, 1, 4, 5, 0) if size >= min_side])
    return st.lists(sizes, min_size=min_dims, max_size=max_dims).map(tuple)


def values(dtype, special=True):
    """A few values of a dtype, so that there are ties, with its extremes if they are `special`."""
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind == "f":
        return PLAIN_FLOATS + SPECIAL_FLOATS * special
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return [0, 1, 2, 3, -1 if low else 7] + [low, low + 1, high - 1, high] * special


@st.composite
def arrays(draw, dtypes=ALL, shape=None, choices=None, **limits):
    dtype = draw(st.sampled_from(dtypes))
    shape = draw(shapes(**limits)) if shape is None else shape
    choices = np.array(choices or values(dtype, draw(st.booleans())), dtype)
    count = int(np.prod(shape))
    picks = np.frombuffer(draw(st.binary(min_size=count, max_size=count)), np.uint8)
    return choices[picks % len(choices)].reshape(shape)


def broadcastable(count, **limits):
    found = hnp.mutually_broadcastable_shapes(num_shapes=count, min_side=0, max_side=3, **limits)
    return found.map(lambda each: each.input_shapes)


def converted(value, namespace, make):
    """The value with each of NumPy's arrays and dtypes in it replaced."""
    if isinstance(value, np.ndarray):
        return make(value)
    if isinstance(value, np.dtype):
        return getattr(namespace, value.name)
    if isinstance(value, (tuple, list)):
        return type(value)(converted(each, namespace, make) for each in value)
    if isinstance(value, dict):
        return {key: converted(each, namespace, make) for key, each in value.items()}
    return value


def for_strict(value):
    return converted(value, strict, lambda array: strict.asarray(array, copy=True))


def for_tenon(value, device=None, strided=False):
    """With `strided`, each array is a view whose axes are reversed in order and in direction."""

    def make(array):
        if not strided:
            return tenon.asarray(array, device=device, copy=True)
        stored = tenon.asarray(np.array(np.flip(array).T, order="C"), device=device)
        return tenon.flip(tenon.permute_dims(stored, tuple(reversed(range(array.ndim)))))

    return converted(value, tenon, make)


def assert_same(actual, expected, exact=True):
    """Exact floats also have the same sign at zero."""
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, exact)
    elif isinstance(expected, type(strict.bool)):
        assert getattr(strict, actual.name) == expected
    elif not hasattr(expected, "__dlpack__"):
        assert (type(actual), actual) == (type(expected), expected)
    else:
        ours, theirs = actual.numpy(), np.from_dlpack(expected)
        if theirs.dtype.kind == "f" and not exact:
            tolerance = 16 * np.finfo(theirs.dtype).eps
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
            assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[theirs == 0]))
