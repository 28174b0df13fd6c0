"""The models in libtenon-onnx."""

from collections.abc import Callable
from typing import Any

import tenon

from bench.models.rows import Row
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version
from tests.python.arrays import tensor

__all__ = ["opened", "version", "ways"]


def opened(row: Row, device: tenon.Device = DEVICE) -> Callable[[], Any]:
    model = tenon.onnx.load(row.path, device)
    return row.work(
        lambda inputs: [*model.run(inputs).values()], lambda array: tensor(array, device)
    )


def ways(row: Row) -> list[Way]:
    return [row.way(opened(row), tenon.Array.numpy)]
