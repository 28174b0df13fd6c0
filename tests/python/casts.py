"""What `cast` must give, from the values that ml_dtypes gives each code."""

import functools

import numpy as np

from arrays import DTYPES, PACKED_BITS

SMALL_FLOATS = [name for name in DTYPES if "f" in name and DTYPES[name].itemsize <= 2]


def every_code(dtype):
    """Each value of a float of 16 bits or fewer, in the order of the codes."""
    size = DTYPES[dtype].itemsize
    return np.arange(2 ** PACKED_BITS.get(dtype, 8 * size), dtype=f"u{size}").view(DTYPES[dtype])


@functools.cache
def ladder(dtype):
    """The magnitudes in the order of their codes, and the one that would follow the largest."""
    values = every_code(dtype).astype(np.float64)
    values = values[np.isfinite(values) & ~np.signbit(values)]
    return np.append(values, 2 * values[-1] - values[-2])


def boundaries(dtype):
    rungs = ladder(dtype)
    return (rungs[:-1] + rungs[1:]) / 2


def to_small_float(exact, dtype, saturate):
    rungs, magnitude = ladder(dtype), np.abs(exact)
    midpoints = boundaries(dtype).astype(exact.dtype)
    down, up = (np.searchsorted(midpoints, magnitude, side) for side in ("left", "right"))
    code = up if dtype == "f8e8m0" else np.where(down % 2 == 0, down, up)

    if dtype in ("f16", "bf16") or (dtype == "f8e5m2" and not saturate):
        overflow = np.inf
    else:
        overflow = np.nan if dtype == "f8e4m3" and not saturate else rungs[-2]
    value = np.append(rungs[:-1], overflow)[code]
    if dtype == "f8e8m0":
        value = np.where(exact < 0, np.nan, value)
    else:
        value = np.where(np.signbit(exact), -value, value)
    return np.where(np.isnan(exact), 0.0 if dtype in PACKED_BITS else np.nan, value)


def cast(array, dtype, saturate=True):
    target, is_float = DTYPES[dtype], array.dtype.kind not in "iub"
    # A long double holds every 64-bit int, so that nothing is rounded twice.
    exact = array.astype(np.float64) if is_float else array.astype(np.longdouble)
    if dtype == "bool":
        return np.asarray(exact != 0)
    if dtype in SMALL_FLOATS:
        return to_small_float(exact, dtype, saturate).astype(target)
    if target.kind == "f":
        return exact.astype(target)
    if not is_float:
        return array.astype(target)
    limits = np.iinfo(target)
    whole = np.where(np.isnan(exact), 0, np.trunc(exact)).astype(np.longdouble)
    return np.asarray(np.clip(whole, limits.min, limits.max)).astype(target)
