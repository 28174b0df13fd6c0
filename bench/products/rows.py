"""The products that are timed. A linear has a constant weight and a bias."""

import math
from dataclasses import dataclass

import numpy as np

from bench.ops.rows import Array, Shape, label, normal

BLOCK = 32
BITS = {"q8": 8, "q4": 4}


@dataclass(frozen=True)
class Row:
    op: str
    x: Shape
    weight: Shape
    form: str = "f32"  # a dtype of both, a scheme of the weight, or "f16 weight"
    precision: str = "strict"
    marked: bool = True

    @property
    def name(self) -> str:
        level = "" if self.precision == "strict" else f", {self.precision}"
        return f"{self.op} {label(self.x)} by {label(self.weight)}, {self.form}{level}"

    def quantized(self) -> tuple[Array, Array]:
        """Levels of [out, blocks, BLOCK], each block with the largest one, and their scales."""
        rng, limit = np.random.default_rng(2), 2 ** (BITS[self.form] - 1) - 1
        levels = rng.integers(-limit, limit + 1, (self.weight[0], self.weight[1] // BLOCK, BLOCK))
        levels[..., 0] = limit
        return levels, rng.uniform(0.5, 1, levels.shape[:2]).astype(np.float32) / limit

    def arrays(self) -> list[Array]:
        """The same f32 values in every process: x, the weight and any bias."""
        x = normal(math.prod(self.x), 0).reshape(self.x)
        if self.form in BITS:
            levels, scales = self.quantized()
            weight = (levels * scales[..., None]).astype(np.float32).reshape(self.weight)
        else:
            weight = normal(math.prod(self.weight), 2).reshape(self.weight)
        return [x, weight, *([normal(self.weight[0], 3)] if self.op == "linear" else [])]


def layers(form: str, precision: str, counts: tuple[int, ...], *, marked: bool) -> list[Row]:
    return [Row("linear", (rows, 768), (3072, 768), form, precision, marked) for rows in counts]


SQUARE = (1024, 1024)
USUAL = (1, 8, 32, 128)
ROWS = [
    Row("matmul", SQUARE, SQUARE),
    Row("matmul", SQUARE, SQUARE, "bf16"),
    Row("matmul", SQUARE, SQUARE, precision="reduced", marked=False),
    *layers("f32", "strict", USUAL, marked=True),
    *(row for scheme in BITS for row in layers(scheme, "relaxed", USUAL, marked=True)),
    *layers("q4", "relaxed", (2, 4, 5, 13, 512), marked=False),
    *(Row("linear", (rows, 4096), (4096, 4096), "q4", "relaxed", marked=False) for rows in (1, 8)),
    Row("linear", (13, 1056), (1001, 1056), "q8", "relaxed", marked=False),
    *(row for scheme in BITS for row in layers(scheme, "strict", (1, 8, 128), marked=False)),
    *layers("bf16", "strict", (1, 8, 128), marked=False),
    *layers("f16 weight", "strict", (1, 8, 128), marked=False),
]
