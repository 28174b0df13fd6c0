"""Every code and every rounding boundary of the floats of 16 bits or fewer, against ml_dtypes."""

import ctypes

import numpy as np
import pytest
import tenon

import c_abi
import casts
from arrays import DTYPES, PACKED_BITS, tensor
from comparing import assert_same

pytestmark = [
    pytest.mark.parametrize("dtype", casts.SMALL_FLOATS),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def probes(dtype, source):
    """Each value, each boundary, the values of `source` next to both, and the extremes."""
    info = np.finfo(source)
    extremes = [0, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan]
    points = np.concat([casts.ladder(dtype), casts.boundaries(dtype), extremes]).astype(source)
    points = np.concat([points, np.nextafter(points, -np.inf), np.nextafter(points, np.inf)])
    return np.concat([points, -points])


def as_ml_dtypes_says(values, dtype, saturate):
    """ml_dtypes' own encoding of f32 values, with the cases where Tenon's rules differ."""
    largest = np.float32(casts.ladder(dtype)[-2])
    if dtype == "f8e8m0":
        # ml_dtypes has no code for zero, and takes every subnormal above 2^-127 up to 2^-126.
        values = np.where((values >= 0) & (values < 1.5 * 2.0**-127), np.float32(2.0**-127), values)
    if dtype in PACKED_BITS:
        values = np.where(np.isnan(values), np.float32(0), values)
    if dtype == "f8e8m0" or (saturate and DTYPES[dtype].itemsize == 1):
        values = np.clip(values, -largest, largest)
    return values.astype(DTYPES[dtype])


@pytest.mark.parametrize("target", ["f32", "f64"])
def test_cast_decodes_every_code(dtype, target, device):
    codes = casts.every_code(dtype)
    got = tenon.op("cast", tensor(codes, device), dtype=target)
    assert_same(got.numpy(), codes.astype(DTYPES[target]))


@pytest.mark.parametrize("saturate", [True, False])
def test_cast_from_f32_agrees_around_every_boundary(dtype, saturate, device):
    values = probes(dtype, np.float32)
    got = tenon.op("cast", tensor(values, device), dtype=dtype, saturate=saturate)
    assert_same(got.numpy(), as_ml_dtypes_says(values, dtype, saturate))


@pytest.mark.parametrize("saturate", [True, False])
def test_cast_from_f64_rounds_once(dtype, saturate, device):
    values = probes(dtype, np.float64)
    got = tenon.op("cast", tensor(values, device), dtype=dtype, saturate=saturate)
    assert_same(got.numpy(), casts.cast(values, dtype, saturate))


@pytest.mark.parametrize("source", ["i32", "i64", "u64"])
def test_cast_from_ints_rounds_once(dtype, source, device):
    limits = np.iinfo(DTYPES[source])
    whole = {int(each) for each in casts.boundaries(dtype) if 1 <= each <= limits.max}
    near = [sign * (each + step) for each in whole for step in (-1, 0, 1) for sign in (1, -1)]
    values = np.array([n for n in near if limits.min <= n <= limits.max], limits.dtype)
    got = tenon.op("cast", tensor(values, device), dtype=dtype)
    assert_same(got.numpy(), casts.cast(values, dtype))


def test_cast_between_small_floats(dtype, device):
    codes = casts.every_code(dtype)
    x = tensor(codes, device)
    for target in casts.SMALL_FLOATS:
        expected = as_ml_dtypes_says(codes.astype(np.float32), target, saturate=True)
        assert_same(tenon.op("cast", x, dtype=target).numpy(), expected)


def test_to_scalar_decodes_every_code(dtype, cpu):
    pointer = ctypes.c_void_p
    create = c_abi.function(
        "tn_from_bytes", pointer, pointer, ctypes.c_size_t, c_abi.Shape, pointer
    )
    read = c_abi.function("tn_to_scalar", ctypes.c_int32, c_abi.Handle, pointer)
    codes, where, shape, out = (
        casts.every_code(dtype),
        c_abi.options(cpu, dtype),
        c_abi.Shape(),
        c_abi.Scalar(),
    )
    got, first = np.empty(len(codes)), codes.ctypes.data
    for index in range(len(codes)):
        x = create(first + index * codes.itemsize, codes.itemsize, shape, ctypes.byref(where))
        c_abi.check(read(c_abi.adopt(x), ctypes.byref(out)))
        got[index] = out.real
    assert_same(got, codes.astype(np.float64))


def test_full_agrees_around_every_boundary(dtype, cpu):
    pointer = ctypes.c_void_p
    full = c_abi.function("tn_full", pointer, c_abi.Shape, c_abi.Scalar, pointer)
    read = c_abi.function("tn_to_bytes", ctypes.c_int32, pointer, pointer, ctypes.c_size_t)
    release = c_abi.function("tn_release", None, pointer)
    values, where, shape = probes(dtype, np.float64), c_abi.options(cpu, dtype), c_abi.Shape()
    got = np.zeros(len(values), DTYPES[dtype])
    first, size, options = got.ctypes.data, got.itemsize, ctypes.addressof(where)
    for index, value in enumerate(values.tolist()):
        x = full(shape, c_abi.Scalar(1, value), options)
        c_abi.check(read(x, first + index * size, size))
        release(x)
    assert_same(got, casts.cast(values, dtype))
