"""The networks in ONNX Runtime, with ONNX's own ops for the batch norm and the last pool."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bench.onednn.networks import CLASSES
from bench.onednn.rows import Row
from bench.ops.library import Way
from bench.ops.rows import Array
from bench.weights.with_onnxruntime import version, way_of

__all__ = ["version", "ways"]


class OnnxOps:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def name_of(self, x: str | Array) -> str:
        if isinstance(x, str):
            return x
        self.constants.append(numpy_helper.from_array(x, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, op: str, *inputs: str | Array, **attributes: Any) -> str:
        result = f"result{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(op, [*map(self.name_of, inputs)], [result], **attributes)
        )
        return result

    def apply(self, op: str, *inputs: Any, **given: Any) -> str:
        window = {"strides": [given.get("stride", 1)] * 2, "pads": [given.get("padding", 0)] * 4}
        if op == "conv2d":
            return self.node("Conv", *inputs, group=given.get("groups", 1), **window)
        if op == "max_pool2d":
            return self.node("MaxPool", *inputs, kernel_shape=[given["kernel"]] * 2, **window)
        if op == "linear":
            return self.node("Gemm", *inputs, transB=1)
        dtype = np.int64 if op == "reshape" else np.float32
        return self.node(op.capitalize(), *inputs, *(np.array(x, dtype) for x in given.values()))

    def normalized_conv(self, x: str, weight: Array, norm: list[Array], **attributes: int) -> str:
        return self.node("BatchNormalization", self.apply("conv2d", x, weight, **attributes), *norm)

    def plane_means(self, x: str, channels: int, side: int) -> str:
        return self.node("GlobalAveragePool", x)


def ways(row: Row) -> list[Way]:
    ops, shape = OnnxOps(), (row.batch, CLASSES)
    output = helper.make_tensor_value_info(row.record(ops, "images"), TensorProto.FLOAT, shape)
    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, row.shape)
    graph = helper.make_graph(ops.nodes, row.network, [images], [output], ops.constants)
    return [way_of(graph, {"images": row.images()})]
