"""The large f32 matmul as one call of the system's OpenBLAS, on its own threads."""

import ctypes
from ctypes import c_float, c_void_p

import numpy as np

from bench.ops.library import Way, python_way
from bench.ops.rows import LARGE_MATMUL, Array, Row

ROW_MAJOR, NO_TRANSPOSE = 101, 111
OPENBLAS = ctypes.CDLL("libopenblas.so.0")


def version() -> str:
    OPENBLAS.openblas_get_config.restype = OPENBLAS.openblas_get_corename.restype = ctypes.c_char_p
    release = " ".join(OPENBLAS.openblas_get_config().decode().split()[:2])
    return f"{release} ({OPENBLAS.openblas_get_corename().decode()} kernels)"


def ways(row: Row) -> list[Way]:
    if row != LARGE_MATMUL:
        return []
    a, b = row.arrays()
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), np.float32)

    def multiply() -> Array:
        left, right, out = (c_void_p(x.ctypes.data) for x in (a, b, c))
        form = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE)
        OPENBLAS.cblas_sgemm(*form, m, n, k, c_float(1), left, k, right, n, c_float(0), out, n)
        return c

    return [python_way(multiply, np.asarray)]
