"""The rows in NumPy. Where it has no such op, a short composition works in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.ops.library import Way, python_way
from bench.ops.rows import Array, Row
from tests.python.arrays import DTYPES


def version() -> str:
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return f"NumPy {np.__version__} ({blas['name']} {blas['version']})"


def softmax(x: Array) -> Array:
    y: Array = x - x.max(axis=-1, keepdims=True)
    np.exp(y, out=y)
    y *= 1 / y.sum(axis=-1, keepdims=True)
    return y


def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
    y: Array = x - x.mean(axis=-1, keepdims=True)
    y *= (1 / np.sqrt(np.vecdot(y, y) / x.shape[-1] + 1e-5))[:, None]
    y *= weight
    y += bias
    return y


def conv2d(x: Array, weight: Array, padding: int) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = sliding_window_view(padded, weight.shape[2:], axis=(2, 3))
    batch, _, height, width = windows.shape[:4]
    columns = windows.transpose(0, 1, 4, 5, 2, 3).reshape(batch, -1, height * width)
    product: Array = weight.reshape(len(weight), -1) @ columns
    return product.reshape(batch, -1, height, width)


def functions(row: Row, x: Array, *more: Array) -> list[Callable[[], Any]]:
    if row.op == "matmul" and row.dtype != "f32":
        return [lambda: (x.astype(np.float32) @ more[0].astype(np.float32)).astype(x.dtype)]
    axis, dtype = row.attributes.get("axes"), DTYPES[row.attributes.get("dtype", "f32")]
    known: dict[str, list[Callable[[], Any]]] = {
        "add": [lambda: x + more[0]],
        "exp": [lambda: np.exp(x)],
        "tanh": [lambda: np.tanh(x)],
        "gelu": [],  # NumPy has no erf
        "sum": [lambda: x.sum(axis)],
        "argmax": [lambda: x.argmax(-1)],
        "softmax": [lambda: softmax(x)],
        "layer_norm": [lambda: layer_norm(x, *more)],
        "contiguous": [x.T.copy],
        "cast": [lambda: x.astype(dtype)],
        "matmul": [lambda: x @ more[0]],
        "conv2d": [lambda: conv2d(x, more[0], **row.attributes)],
        "attention": [lambda: softmax(x * x.shape[-1] ** -0.5 @ more[0].mT) @ more[1]],
        "sort": [lambda: np.sort(x)],
        "take": [lambda: x.take(more[0], axis=0), lambda: x[more[0]]],
    }
    return known[row.op]


def ways(row: Row) -> list[Way]:
    inputs = [x.astype(DTYPES[row.dtype]) if x.dtype.kind == "f" else x for x in row.arrays()]
    return [python_way(function, np.asarray) for function in functions(row, *inputs)]
