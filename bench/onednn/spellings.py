"""The ways in which a user might write a network's batch norms and its last pool with Tenon."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.ops.rows import Array

EPS = np.float32(1e-5)
SPELLINGS = ("folded", "scale and shift", "statistics")


class TenonOps:
    """`op` runs an op by name, and `tensor` puts an array on the device."""

    def __init__(self, spelling: str, op: Callable[..., Any], tensor: Callable[..., Any]) -> None:
        self.spelling, self.op, self.tensor = spelling, op, tensor

    def apply(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        tensors = (self.tensor(x) if isinstance(x, np.ndarray | np.generic) else x for x in inputs)
        return self.op(op, *tensors, **attributes)

    def normalized_conv(self, x: Any, weight: Array, norm: list[Array], **attributes: int) -> Any:
        scale, shift, mean, variance = (each.reshape(-1, 1, 1) for each in norm)
        factor = scale / np.sqrt(variance + EPS)
        if self.spelling == "folded":
            bias = (shift - mean * factor).reshape(-1)
            return self.apply("conv2d", x, weight * factor[:, None], bias, **attributes)
        x = self.apply("conv2d", x, weight, **attributes)
        if self.spelling == "scale and shift":
            return self.apply("add", self.apply("mul", x, factor), shift - mean * factor)
        deviation = self.apply("sqrt", self.apply("add", variance, EPS))
        x = self.apply("div", self.apply("sub", x, mean), deviation)
        return self.apply("add", self.apply("mul", scale, x), shift)

    def plane_means(self, x: Any, channels: int, side: int) -> Any:
        if self.spelling == "folded":
            return self.apply("mean", x, axes=(2, 3), keepdims=True)
        if self.spelling == "scale and shift":
            return self.apply("avg_pool2d", x, kernel=side)
        means = self.apply("mean", self.apply("reshape", x, shape=(-1, side * side)), axes=1)
        return self.apply("reshape", means, shape=(-1, channels, 1, 1))
