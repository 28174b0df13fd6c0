"""Classifiers with the layers of well-known ones, written once for every library."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from bench.ops.rows import Array

CLASSES = 1000


class Ops(Protocol):
    """What a library must be able to record. The functions' names are those of Tenon's ops."""

    def apply(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        """An input is an earlier result or an array."""

    def normalized_conv(self, x: Any, weight: Array, norm: list[Array], **attributes: int) -> Any:
        """A conv2d and then a batch norm, whose arrays are scale, shift, mean and variance."""

    def plane_means(self, x: Any, channels: int, side: int) -> Any:
        """[batch, channels, side, side] to [batch, channels, 1, 1]."""


class Network:
    """Draws the same weights in every process, and follows the shape of the newest activation."""

    def __init__(self, ops: Ops, side: int) -> None:
        self.ops, self.channels, self.side = ops, 3, side
        self.random = np.random.default_rng(0)

    def weight(self, *shape: int) -> Array:
        scale = np.float32(np.sqrt(1 / np.prod(shape[1:])))
        return self.random.standard_normal(shape, np.float32) * scale

    def vector(self, size: int, middle: float = 0) -> Array:
        return self.random.uniform(middle - 0.3, middle + 0.3, size).astype(np.float32)

    def conv(self, x: Any, filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Any:
        weight = self.weight(filters, self.channels // groups, kernel, kernel)
        norm = [self.vector(filters, middle) for middle in (1.2, 0, 0, 1)]
        self.channels, self.side = filters, (self.side - 1) // stride + 1
        return self.ops.normalized_conv(
            x, weight, norm, stride=stride, padding=kernel // 2, groups=groups
        )

    def relu(self, x: Any) -> Any:
        return self.ops.apply("relu", x)

    def relu6(self, x: Any) -> Any:
        return self.ops.apply("clip", x, min=0, max=6)

    def silu(self, x: Any) -> Any:
        return self.ops.apply("mul", x, self.ops.apply("sigmoid", x))

    def residual_block(self, x: Any, layers: list[tuple[int, int, int]]) -> Any:
        """Each layer is its filters, its kernel and its stride."""
        before = self.channels, self.side
        y = self.conv(x, *layers[0])
        for layer in layers[1:]:
            y = self.conv(self.relu(y), *layer)
        if before != (self.channels, self.side):
            self.channels, self.side = before
            x = self.conv(x, layers[-1][0], 1, max(stride for _, _, stride in layers))
        return self.relu(self.ops.apply("add", y, x))

    def gated(self, x: Any, narrow: int) -> Any:
        """Scales each channel by a function of all the channels' means."""
        gate = self.ops.plane_means(x, self.channels, self.side)
        weight = self.weight(narrow, self.channels, 1, 1)
        gate = self.silu(self.ops.apply("conv2d", gate, weight, self.vector(narrow)))
        weight = self.weight(self.channels, narrow, 1, 1)
        gate = self.ops.apply("conv2d", gate, weight, self.vector(self.channels))
        return self.ops.apply("mul", x, self.ops.apply("sigmoid", gate))

    def classify(self, x: Any) -> Any:
        means = self.ops.plane_means(x, self.channels, self.side)
        features = self.ops.apply("reshape", means, shape=(-1, self.channels))
        weight = self.weight(CLASSES, self.channels)
        return self.ops.apply("linear", features, weight, self.vector(CLASSES))


def resnet(net: Network, x: Any, depths: tuple[int, ...], bottleneck: bool) -> Any:
    x = net.ops.apply("max_pool2d", net.relu(net.conv(x, 64, 7, 2)), kernel=3, stride=2, padding=1)
    net.side = (net.side + 1) // 2
    for stage, depth in enumerate(depths):
        for block in range(depth):
            width, stride = 64 << stage, 2 if stage > 0 and block == 0 else 1
            layers = [(width, 3, stride), (width, 3, 1)]
            if bottleneck:
                layers = [(width, 1, 1), layers[0], (4 * width, 1, 1)]
            x = net.residual_block(x, layers)
    return net.classify(x)


def inverted(net: Network, x: Any, stages: list[tuple[int, int, int, int]], gated: bool) -> Any:
    """Each stage is its filters, its count of blocks, its first stride and its kernel."""
    activate = net.silu if gated else net.relu6
    x = activate(net.conv(x, 32, 3, 2))
    for stage, (filters, depth, first_stride, kernel) in enumerate(stages):
        for stride in [first_stride, *[1] * (depth - 1)]:
            narrow = net.channels
            y = activate(net.conv(x, 6 * narrow, 1)) if stage > 0 else x
            y = activate(net.conv(y, net.channels, kernel, stride, groups=net.channels))
            y = net.conv(net.gated(y, narrow // 4) if gated else y, filters, 1)
            x = net.ops.apply("add", x, y) if stride == 1 and narrow == filters else y
    return net.classify(activate(net.conv(x, 1280, 1)))


MOBILE = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
EFFICIENT = [(16, 1, 1, 3), (24, 2, 2, 3), (40, 2, 2, 5), (80, 3, 2, 3), (112, 3, 1, 5)]
EFFICIENT += [(192, 4, 2, 5), (320, 1, 1, 3)]

NETWORKS: dict[str, Callable[[Network, Any], Any]] = {
    "ResNet-18": lambda net, x: resnet(net, x, (2, 2, 2, 2), bottleneck=False),
    "ResNet-50": lambda net, x: resnet(net, x, (3, 4, 6, 3), bottleneck=True),
    "MobileNetV2": lambda net, x: inverted(net, x, [(*s, 3) for s in MOBILE], gated=False),
    "EfficientNet-B0": lambda net, x: inverted(net, x, EFFICIENT, gated=True),
}
