"""The models in libtenon-onnx at `precision = reduced`."""

import tenon

from bench.models.rows import Row
from bench.models.with_tenon import opened, version
from bench.ops.library import Way
from bench.ops.with_tenon import device_at

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    if not row.marked:
        return []
    return [row.way(opened(row, device_at("reduced")), tenon.Array.numpy)]
