"""Compares a result with what it must be."""

import numpy as np

from arrays import NAMES


def is_float(array):
    return array.dtype.kind not in "iub"


def assert_where(right, got, expected):
    if not np.all(right):
        wrong = np.argwhere(~np.asarray(right))
        at = tuple(wrong[0].tolist())
        raise AssertionError(
            f"{len(wrong)} of {got.size} are wrong; at {at} expected {expected[at]!r}, "
            f"got {got[at]!r}"
        )


def assert_same(got, expected, signed_zeros=True):
    """The same dtype, shape and values, where any NaN is as good as another."""
    expected = np.asarray(expected)
    assert (NAMES[got.dtype], got.shape) == (NAMES[expected.dtype], expected.shape)
    if not is_float(got):
        assert_where(
            got.view(np.uint8) == expected if got.dtype == bool else got == expected, got, expected
        )
        return
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    same = got == expected
    if signed_zeros:
        same &= np.signbit(got) == np.signbit(expected)
    assert_where(same | (np.isnan(got) & np.isnan(expected)), got, expected)


def assert_rounded_once(got, exact, error):
    """`got` is what rounding gives for some value within `error` of `exact`.

    For f16 and bf16 that is far tighter than a tolerance of their own precision.
    """
    exact = np.asarray(exact, np.float64)
    assert got.shape == exact.shape
    error = np.where(np.isfinite(exact), np.nan_to_num(error, nan=0.0), 0)
    computed = np.float64 if got.dtype == np.float64 else np.float32
    low, high = (
        np.asarray(bound).astype(computed).astype(got.dtype).astype(np.float64)
        for bound in (exact - error, exact + error)
    )
    got = got.astype(np.float64)
    assert_where(((low <= got) & (got <= high)) | (np.isnan(got) & np.isnan(exact)), got, exact)
