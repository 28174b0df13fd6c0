"""The rows of plain dtypes in eager PyTorch. At `reduced` it may round to bf16 too."""

from typing import Any

import torch
from torch.nn import functional

from bench.ops.library import Way, python_way
from bench.ops.with_torch import DTYPES, version
from bench.products.rows import Row

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    if row.form not in DTYPES:
        return []
    inputs = [torch.tensor(array).to(DTYPES[row.form]) for array in row.arrays()]
    op: Any = torch.matmul if row.op == "matmul" else functional.linear
    functions = [lambda: op(*inputs)]
    if row.precision == "reduced":
        functions.append(lambda: op(*(x.bfloat16() for x in inputs)).float())
    return [python_way(each, lambda y: y.float().numpy()) for each in functions]
