"""The products that are timed. x is u8, and the weight never changes."""

from dataclasses import dataclass

import numpy as np

from bench.ops.rows import Array, Shape, label


@dataclass(frozen=True)
class Row:
    op: str  # matmul takes a weight of [in, out]
    x: Shape
    weight: Shape
    weight_dtype: str = "i8"
    stride: int = 1

    @property
    def name(self) -> str:
        ending = f", stride {self.stride}" if self.stride > 1 else ""
        return f"{self.op} {label(self.x)} by {self.weight_dtype} {label(self.weight)}{ending}"

    @property
    def attributes(self) -> dict[str, int]:
        if self.op == "matmul":
            return {}
        groups = self.x[1] // self.weight[1]
        return {"stride": self.stride, "padding": self.weight[-1] // 2, "groups": groups}

    def arrays(self) -> list[Array]:
        """The same values in every process: x, the weight, and a zero point for each.

        An i8 weight has seven bits, since with eight the peer's sums saturate on AVX2.
        """
        rng = np.random.default_rng(0)
        low, high, dtype = (-64, 64, np.int8) if self.weight_dtype == "i8" else (0, 256, np.uint8)
        x = rng.integers(0, 256, self.x).astype(np.uint8)
        weight = rng.integers(low, high, self.weight).astype(dtype)
        return [x, weight, np.array(100, np.uint8), np.array((low + high) // 2, dtype)]


ROWS = [
    Row("matmul", (1024, 1024), (1024, 1024)),
    Row("matmul", (1024, 1024), (1024, 1024), "u8"),
    *(Row("matmul", (rows, 768), (768, 3072)) for rows in (1, 8, 128)),
    Row("matmul", (13, 1000), (1000, 1001)),
    Row("matmul", (12, 128, 64), (12, 64, 128)),
    Row("conv2d", (1, 3, 224, 224), (64, 3, 7, 7), "u8", stride=2),
    Row("conv2d", (1, 64, 56, 56), (64, 64, 3, 3), "u8"),
    Row("conv2d", (1, 512, 7, 7), (512, 512, 3, 3), "u8"),
    Row("conv2d", (1, 64, 56, 56), (256, 64, 1, 1), "u8"),
    Row("conv2d", (1, 144, 56, 56), (144, 1, 3, 3), "u8"),
]
