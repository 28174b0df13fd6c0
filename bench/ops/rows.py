"""What is timed. Each library's module knows how to run a row's task."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Row:
    name: str
    op: str
    inputs: tuple[Shape, ...]
    attributes: dict[str, Any] = field(default_factory=dict)
    dtype: str = "f32"
    bytes_moved: float = 0  # each input read once, and the output written once
    flops: float = 0
    counted: bool = True  # in the geometric mean

    def arrays(self) -> list[Array]:
        """The same f32 values in every process. take's second input holds indices."""
        values = [normal(math.prod(s), seed).reshape(s) for seed, s in enumerate(self.inputs)]
        if self.op == "take":
            values[1] = np.random.default_rng(1).integers(0, len(values[0]), self.inputs[1])
        return values


@functools.lru_cache(maxsize=6)
def normal(count: int, seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal(count, np.float32)


def label(shape: Shape) -> str:
    return "x".join(map(str, shape))


def bandwidth_rows(first: Shape, second: Shape) -> list[Row]:
    """The rows take the two shapes in turn, so that half of them are not powers of two."""
    # The name, the op, its attributes, its inputs (a matrix or one row), and the bytes per element.
    tasks: list[tuple[str, str, dict[str, Any], str, int]] = [
        ("add", "add", {}, "mm", 12),
        ("broadcast add", "add", {}, "mr", 8),
        ("exp", "exp", {}, "m", 8),
        ("tanh", "tanh", {}, "m", 8),
        ("gelu", "gelu", {}, "m", 8),
        ("sum all", "sum", {}, "m", 4),
        ("sum first axis", "sum", {"axes": 0}, "m", 4),
        ("sum last axis", "sum", {"axes": 1}, "m", 4),
        ("argmax", "argmax", {}, "m", 4),
        ("softmax", "softmax", {}, "m", 8),
        ("layer_norm", "layer_norm", {}, "mrr", 8),
        ("transposed copy", "contiguous", {}, "m", 8),
        ("cast to f16", "cast", {"dtype": "f16"}, "m", 6),
        ("cast to bf16", "cast", {"dtype": "bf16"}, "m", 6),
        ("cast to f8e4m3", "cast", {"dtype": "f8e4m3"}, "m", 5),
    ]
    rows = []
    for index, (name, op, attributes, operands, size) in enumerate(tasks):
        shape = second if index % 2 else first
        inputs = tuple(shape if operand == "m" else shape[1:] for operand in operands)
        moved = size * math.prod(shape)
        rows.append(Row(f"{name} {label(shape)}", op, inputs, attributes, bytes_moved=moved))
    return rows


def matmul(dtype: str, m: int, k: int, n: int, batch: Shape = (), counted: bool = True) -> Row:
    count = math.prod(batch)
    return Row(
        f"matmul {dtype} " + "".join(f"{size} of " for size in batch) + label((m, k, n)),
        "matmul",
        ((*batch, m, k), (*batch, k, n)),
        dtype=dtype,
        bytes_moved=count * (m * k + k * n + m * n) * (4 if dtype == "f32" else 2),
        flops=2 * count * m * k * n,
        counted=counted,
    )


def cheap_add(first: Shape, second: Shape) -> Row:
    """On 200,000 elements it takes so little time that waking and feeding the threads shows."""
    moved = 4 * (2 * math.prod(first) + math.prod(second))
    name = f"add {label(first)} and {label(second)}"
    return Row(name, "add", (first, second), bytes_moved=moved, counted=False)


LARGE_MATMUL = matmul("f32", 1024, 1024, 1024)
HALF_MATMULS = [matmul(dtype, 512, 512, 512) for dtype in ("f16", "bf16")]
HALF_MATMUL_BASE = matmul("f32", 512, 512, 512, counted=False)

ROWS = [
    *bandwidth_rows((250, 263), (256, 256)),
    *bandwidth_rows((4096, 4096), (4000, 4201)),
    *(cheap_add((500, 400), second) for second in ((500, 400), (400,), (500, 1))),
    *(cheap_add(first, (first[0], 1)) for first in ((50, 4000), (2000, 100), (20000, 10))),
    LARGE_MATMUL,
    matmul("f32", 64, 64, 64, batch=(64,)),
    matmul("f32", 1, 768, 3072),
    HALF_MATMUL_BASE,
    *HALF_MATMULS,
    Row(
        "conv2d 8x64x56x56 by 64x64x3x3",
        "conv2d",
        ((8, 64, 56, 56), (64, 64, 3, 3)),
        {"padding": 1},
        flops=2 * 8 * 64 * 56 * 56 * 64 * 9,
    ),
    Row("attention 1x12x512x64", "attention", ((1, 12, 512, 64),) * 3, flops=4 * 12 * 512**2 * 64),
    Row("sort 1000x1000", "sort", ((1000, 1000),), bytes_moved=8 * 1000 * 1000),
    Row("take 8192 of 50257x768", "take", ((50257, 768), (8192,)), bytes_moved=8 * 8192 * 768),
]
