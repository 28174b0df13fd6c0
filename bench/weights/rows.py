"""The layers that are timed. Each has a bias, and its weight never changes."""

import math
from dataclasses import dataclass

from bench.ops.rows import Array, Shape, label, normal


@dataclass(frozen=True)
class Row:
    op: str  # matmul takes a weight of [in, out], and has no bias
    x: Shape
    weight: Shape
    activation: str = ""  # with one, a residual is added after it

    @property
    def name(self) -> str:
        ending = f", {self.activation}, add" if self.activation else ""
        return f"{self.op} {label(self.x)} by {label(self.weight)}{ending}"

    @property
    def padding(self) -> int:
        return self.weight[-1] // 2

    @property
    def result(self) -> Shape:
        return (self.x[0], self.weight[self.op == "matmul"], *self.x[2:])

    def arrays(self) -> tuple[list[Array], list[Array]]:
        """The same values in every process: x and any residual, then the weight and any bias."""

        def draw(shape: Shape, seed: int) -> Array:
            return normal(math.prod(shape), seed).reshape(shape)

        inputs = [draw(self.x, 0), *([draw(self.result, 1)] if self.activation else [])]
        bias = [] if self.op == "matmul" else [draw(self.weight[:1], 3)]
        return inputs, [draw(self.weight, 2), *bias]


MARKED = Row("linear", (8, 768), (3072, 768))
ROWS = [
    *(Row("linear", (rows, 768), (3072, 768)) for rows in (2, 4, 8, 16, 32, 128)),
    Row("matmul", (8, 768), (768, 3072)),
    Row("linear", (8, 3072), (768, 3072)),
    Row("linear", (13, 1000), (1001, 1000)),
    Row("linear", (8, 4096), (4096, 4096)),
    Row("linear", (8, 768), (3072, 768), "gelu"),
    Row("linear", (4096, 64), (256, 64), "relu"),
    Row("conv2d", (2, 256, 14, 14), (256, 256, 3, 3)),
    Row("conv2d", (1, 256, 14, 14), (256, 256, 3, 3)),
    Row("conv2d", (8, 64, 56, 56), (64, 64, 3, 3), "relu"),
    Row("conv2d", (8, 64, 56, 56), (256, 64, 1, 1), "relu"),
]
