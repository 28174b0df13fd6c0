"""The f32 layers in ONNX Runtime, which packs a model's weights when it opens a session."""

from typing import Any

from onnx import TensorProto, helper, numpy_helper

from bench.conv.rows import Layer, Step
from bench.ops.library import Way
from bench.weights.with_onnxruntime import version, way_of

__all__ = ["version", "ways"]


def ways(row: Layer | Step) -> list[Way]:
    if isinstance(row, Step) or row.mode != "f32":
        return []
    x, weight, bias = row.arrays()
    window: dict[str, Any] = {"strides": [row.stride] * 2, "pads": [row.kernel // 2] * 4}
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "weight", "bias"], ["y"], group=row.groups, **window)],
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weight, "weight"), numpy_helper.from_array(bias, "bias")],
    )
    return [way_of(graph, {"x": x})]
