"""The rows in eager PyTorch, with autograd off."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from bench.ops.library import Way, python_way
from bench.ops.rows import Row

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8e4m3": torch.float8_e4m3fn,
}

torch.set_grad_enabled(False)


def version() -> str:
    blas = "MKL" if torch.backends.mkl.is_available() else "no MKL"
    return f"PyTorch {torch.__version__} ({blas})"


def functions(row: Row, x: Any, *more: Any) -> list[Callable[[], Any]]:
    if row.op == "matmul" and row.dtype != "f32":
        return [lambda: x @ more[0], lambda: (x.float() @ more[0].float()).to(x.dtype)]
    axis, dtype = row.attributes.get("axes"), DTYPES[row.attributes.get("dtype", "f32")]
    transposed, width = x.mT, x.shape[-1:]
    known: dict[str, list[Callable[[], Any]]] = {
        "add": [lambda: x + more[0]],
        "exp": [x.exp],
        "tanh": [x.tanh],
        "gelu": [lambda: functional.gelu(x)],
        "sum": [x.sum if axis is None else lambda: x.sum(axis)],
        "argmax": [lambda: x.argmax(-1)],
        "softmax": [lambda: x.softmax(-1)],
        "layer_norm": [lambda: torch.layer_norm(x, width, *more)],
        "contiguous": [transposed.contiguous],
        "cast": [lambda: x.to(dtype)],
        "matmul": [lambda: x @ more[0]],
        "conv2d": [lambda: functional.conv2d(x, *more, **row.attributes)],
        "attention": [lambda: functional.scaled_dot_product_attention(x, *more)],
        "sort": [lambda: x.sort().values],
        "take": [lambda: x.index_select(0, *more)],
    }
    return known[row.op]


def ways(row: Row) -> list[Way]:
    inputs = [torch.tensor(array) for array in row.arrays()]
    inputs = [x.to(DTYPES[row.dtype]) if x.is_floating_point() else x for x in inputs]
    return [python_way(each, lambda y: y.float().numpy()) for each in functions(row, *inputs)]
