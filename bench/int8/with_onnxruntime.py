"""The rows as ONNX Runtime's MatMulInteger and ConvInteger."""

from typing import Any

from onnx import TensorProto, helper, numpy_helper

from bench.int8.rows import Row
from bench.ops.library import Way
from bench.weights.with_onnxruntime import version, way_of

__all__ = ["version", "ways"]

CONSTANTS = ("weight", "x_zero", "weight_zero")


def ways(row: Row) -> list[Way]:
    x, *constants = row.arrays()
    attributes: dict[str, Any] = {}
    if given := row.attributes:
        attributes["pads"], attributes["strides"] = [given["padding"]] * 4, [given["stride"]] * 2
        attributes["group"] = given["groups"]
    op = "ConvInteger" if row.op == "conv2d" else "MatMulInteger"
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *CONSTANTS], ["sums"], **attributes)],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, x.shape)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, None)],
        [
            numpy_helper.from_array(each, name)
            for name, each in zip(CONSTANTS, constants, strict=True)
        ],
    )
    return [way_of(graph, {"x": x})]
