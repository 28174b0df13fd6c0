"""The layers that are timed, each with a bias and a weight that never changes, and the CNN."""

import math
from dataclasses import dataclass

import numpy as np

from bench.ops.rows import Array, Shape, label, normal


def draw(shape: Shape, seed: int) -> Array:
    return normal(math.prod(shape), seed).reshape(shape)


@dataclass(frozen=True)
class Layer:
    x: Shape
    filters: int
    kernel: int
    stride: int = 1
    groups: int = 1
    mode: str = "f32"  # or bf16, or reduced: f32 operands, with the products in bf16

    @property
    def weight(self) -> Shape:
        return (self.filters, self.x[1] // self.groups, self.kernel, self.kernel)

    @property
    def name(self) -> str:
        notes = [f"stride {self.stride}"] * (self.stride > 1) + [self.mode] * (self.mode != "f32")
        return ", ".join([f"{label(self.x)} by {label(self.weight)}", *notes])

    @property
    def attributes(self) -> dict[str, int]:
        return {"stride": self.stride, "padding": self.kernel // 2, "groups": self.groups}

    def arrays(self) -> list[Array]:
        """x, the weight and the bias, which are the same in every process."""
        return [draw(self.x, 0), draw(self.weight, 1), draw(self.weight[:1], 2)]


@dataclass(frozen=True)
class Step:
    """3x3 convolutions, each with relu and a 2x2 max pool, then a linear head and cross entropy.

    The optimiser is SGD with momentum. The result is the first step's gradient of the last bias.
    """

    x: Shape = (32, 3, 32, 32)
    filters: Shape = (64, 128, 256)
    classes: int = 10
    rate: float = 0.001
    momentum: float = 0.9
    mode: str = "f32"

    @property
    def name(self) -> str:
        return f"training step, {label(self.x)}"

    def batch(self) -> tuple[Array, Array]:
        return draw(self.x, 0), np.arange(self.x[0]) % self.classes

    def parameters(self) -> list[Array]:
        """The weight and the bias of each layer."""
        channels = (self.x[1], *self.filters)
        shapes: list[Shape] = [(f, c, 3, 3) for c, f in zip(channels, self.filters, strict=False)]
        shapes.append((self.classes, channels[-1] * math.prod(self.x[2:]) // 4 ** len(shapes)))
        weights = [draw(shape, 1) / np.float32(math.prod(shape[1:]) ** 0.5) for shape in shapes]
        return [x for weight in weights for x in (weight, np.zeros(len(weight), np.float32))]


def depthwise(x: Shape, kernel: int, stride: int = 1) -> Layer:
    return Layer(x, x[1], kernel, stride, groups=x[1])


ROWS: list[Layer | Step] = [
    Layer((1, 3, 224, 224), 64, 7, 2),
    Layer((1, 3, 224, 224), 32, 3, 2),
    Layer((1, 64, 56, 56), 64, 3),
    Layer((1, 128, 28, 28), 128, 3),
    Layer((1, 256, 14, 14), 256, 3),
    Layer((8, 256, 14, 14), 256, 3),
    Layer((1, 512, 7, 7), 512, 3),
    Layer((8, 512, 7, 7), 512, 3),
    Layer((1, 64, 56, 56), 128, 3, 2),
    Layer((8, 128, 28, 28), 256, 3, 2),
    Layer((1, 256, 28, 28), 256, 3, 2),
    Layer((1, 512, 14, 14), 512, 3, 2),
    Layer((1, 16, 112, 112), 96, 1),
    Layer((1, 144, 56, 56), 24, 1),
    Layer((1, 64, 56, 56), 256, 1),
    Layer((8, 512, 28, 28), 128, 1),
    Layer((1, 1024, 14, 14), 256, 1),
    Layer((1, 96, 14, 14), 576, 1),
    Layer((1, 512, 7, 7), 2048, 1),
    Layer((8, 960, 7, 7), 160, 1),
    Layer((1, 256, 56, 56), 512, 1, 2),
    Layer((1, 1024, 14, 14), 2048, 1, 2),
    depthwise((1, 32, 112, 112), 3),
    depthwise((1, 96, 112, 112), 3, 2),
    depthwise((8, 144, 56, 56), 3),
    depthwise((1, 384, 14, 14), 3),
    depthwise((1, 576, 14, 14), 3, 2),
    depthwise((1, 960, 7, 7), 3),
    depthwise((8, 960, 7, 7), 3),
    depthwise((1, 144, 56, 56), 5, 2),
    depthwise((1, 240, 28, 28), 5),
    depthwise((1, 672, 14, 14), 5, 2),
    depthwise((1, 1152, 7, 7), 5),
    *(
        Layer(x, filters, kernel, stride, mode=mode)
        for mode in ("bf16", "reduced")
        for x, filters, kernel, stride in [
            ((8, 64, 56, 56), 64, 3, 1),
            ((1, 256, 14, 14), 256, 3, 1),
            ((1, 256, 28, 28), 256, 3, 2),
            ((1, 1024, 14, 14), 256, 1, 1),
        ]
    ),
    Step(),
]
