"""The chains that are timed. Each is written once, with the methods of PyTorch's tensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.ops.rows import Array, Shape, label, normal

MARKED_COUNT = 4 << 20


def gelu(x: Any) -> Any:
    return x * 0.5 * (((x + x**3 * 0.044715) * math.sqrt(2 / math.pi)).tanh() + 1)


def adam(p: Any, m: Any, v: Any, g: Any) -> None:
    m.copy_(m * 0.9 + g * 0.1)
    v.copy_(v * 0.999 + g * g * 0.001)
    p.copy_(p - m * 0.001 / (v.sqrt() + 1e-8))


def adam_by_differences(p: Any, m: Any, v: Any, g: Any) -> None:
    m.copy_(m + (g - m) * 0.1)
    v.copy_(v + (g * g - v) * 0.001)
    p.copy_(p - m * 0.001 / (v.sqrt() + 1e-8))


def residual(x: Any, bias: Any, skip: Any) -> Any:
    return (x + bias).relu() + skip


def gate(x: Any, up: Any) -> Any:
    return x * x.sigmoid() * up


def turned(x: Any, y: Any) -> Any:
    return (x.transpose(0, 1) * 2 + y).relu()


def distances(x: Any, row: Any) -> Any:
    return ((x - row) ** 2).sum(1)


def bias_gradient(g: Any, y: Any) -> Any:
    return (g * y.relu().sign()).sum(0)


@dataclass(frozen=True)
class Row:
    function: Callable[..., Any]
    inputs: tuple[Shape, ...]
    dtype: str = "f32"
    states: int = 0  # the first inputs, which it updates in place instead of giving a result
    rewrites: bool = True  # whether the core may raise the chain to an op

    @property
    def name(self) -> str:
        words = [self.function.__name__.replace("_", " "), label(self.inputs[0])]
        notes = ([] if self.dtype == "f32" else [self.dtype]) + ["no rewrites"] * (
            not self.rewrites
        )
        return ", ".join([" ".join(words), *notes])

    @property
    def marked(self) -> bool:
        return self.inputs[0] == (MARKED_COUNT,)

    def arrays(self) -> list[Array]:
        """The same f32 values in every process. State is positive."""
        values = [normal(math.prod(s), seed).reshape(s) for seed, s in enumerate(self.inputs)]
        return [np.abs(x) if i < self.states else x for i, x in enumerate(values)]


COUNTS = (1 << 10, 64 << 10, 1 << 20, MARKED_COUNT, 16 << 20)
WIDE, NARROW = (2048, 1536), (30000, 100)
ROWS = [
    Row(gelu, ((MARKED_COUNT,),)),
    *(Row(gelu, ((count,),), rewrites=False) for count in COUNTS),
    *(Row(adam, ((count,),) * 4, states=3) for count in COUNTS),
    Row(adam_by_differences, ((MARKED_COUNT,),) * 4, states=3),
    *(Row(residual, (shape, shape[1:], shape)) for shape in (WIDE, NARROW)),
    Row(gate, (WIDE, WIDE), "bf16", rewrites=False),
    Row(turned, (WIDE, WIDE[::-1])),
    *(Row(distances, (shape, shape[1:])) for shape in (WIDE, NARROW)),
    *(Row(bias_gradient, (shape, shape)) for shape in (WIDE, NARROW)),
]
