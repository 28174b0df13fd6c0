"""The models in libtenon-onnx."""

from collections.abc import Callable
from typing import Any

from bench.models.rows import Row
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version
from tests.python import binding

__all__ = ["opened", "version", "ways"]


def opened(row: Row, device: binding.Device = DEVICE) -> Callable[[], Any]:
    model = binding.Model(row.path, device)
    return row.work(model.run_tensors, lambda array: binding.tensor(array, device))


def ways(row: Row) -> list[Way]:
    return [row.way(opened(row), binding.Tensor.numpy)]
