"""The networks, batches and spellings that are timed."""

import math
from dataclasses import dataclass
from typing import Any

from bench.onednn.networks import NETWORKS, Network, Ops
from bench.onednn.spellings import SPELLINGS
from bench.ops.rows import Array, Shape, normal


@dataclass(frozen=True)
class Row:
    network: str
    batch: int = 1
    spelling: str = SPELLINGS[0]
    side: int = 224

    @property
    def name(self) -> str:
        return f"{self.network}, batch {self.batch}, {self.spelling}"

    @property
    def shape(self) -> Shape:
        return (self.batch, 3, self.side, self.side)

    def images(self) -> Array:
        return normal(math.prod(self.shape), 0).reshape(self.shape)

    def record(self, ops: Ops, images: Any) -> Any:
        return NETWORKS[self.network](Network(ops, self.side), images)


ROWS = [
    *(Row("ResNet-18", spelling=spelling) for spelling in SPELLINGS),
    Row("ResNet-18", 8),
    Row("ResNet-50"),
    Row("ResNet-50", 4),
    Row("MobileNetV2"),
    Row("MobileNetV2", 8),
    Row("EfficientNet-B0"),
]
