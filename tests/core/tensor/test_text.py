"""A tensor's text form is NumPy's."""

import ctypes

import ml_dtypes
import numpy as np
import pytest
import tenon

import c_abi
from arrays import tensor


def text_of(x):
    pointer = c_abi.made(c_abi.function("tn_to_string", ctypes.c_void_p, c_abi.Handle)(x))
    text = ctypes.string_at(pointer).decode()
    ctypes.CDLL(None).free(ctypes.c_void_p(pointer))
    return text


RANDOM = np.random.default_rng(0)
ARRAYS = [
    np.array([[1, 2.5], [-30, 0.125]]),
    np.array([1e-5, 1, np.nan, -np.inf], np.float32),
    np.array([1e100, -1e-7, 3]),
    np.array([0.1, np.nan, np.inf, -0.0], np.float32),
    np.array([0.1, 0.2, 999], np.float16),
    np.array([[True, False]]),
    np.array([-(2**63), 7]),
    np.array([2**64 - 1], np.uint64),
    np.zeros((2, 0)),
    np.arange(100, dtype=np.int16),
    np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2),
    np.arange(7000).reshape(7, 10, 100),
    RANDOM.uniform(1, 9, (3, 13)),
    RANDOM.normal(size=2000).astype(np.float32),
    *(np.array(x) for x in (1.0, 0.1, 1e20, 1.5e-7, np.nan, -3, True, np.float32(0.1))),
]


@pytest.mark.parametrize("array", ARRAYS, ids=range(len(ARRAYS)))
def test_it_reads_as_numpy_prints_it(cpu, array):
    assert text_of(tensor(array, cpu)) == str(array)


def test_a_packed_dtype_shows_its_values(cpu):
    array = np.array([0.5, -6, 3, 1.5, 0], ml_dtypes.float6_e2m3fn)
    assert text_of(tensor(array, cpu)) == str(array.astype(np.float32))


def test_a_huge_view_is_elided_without_being_read_whole(cpu):
    one = tensor(np.int8(1), cpu)
    assert text_of(tenon.op("broadcast_to", one, shape=[2**60])) == "[1 1 1 ... 1 1 1]"
    assert text_of(tenon.op("broadcast_to", one, shape=[9] * 12)).count("1") == 2**12
