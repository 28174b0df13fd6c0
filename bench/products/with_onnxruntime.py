"""The rows in ONNX Runtime. It has no bf16 on the CPU, and widens an f16 weight as it loads."""

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bench.ops.library import Way
from bench.ops.rows import Array
from bench.products.rows import BITS, BLOCK, Row
from bench.weights.with_onnxruntime import version, way_of

__all__ = ["version", "ways"]

# MatMulNBits' accuracy levels: x stays f32, or is rounded to int8.
LEVELS = {"strict": (1,), "relaxed": (1, 4)}


def way_with(node: NodeProto, inputs: dict[str, Array], constants: dict[str, Array]) -> Way:
    graph = helper.make_graph(
        [node],
        "product",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, x.shape) for n, x in inputs.items()],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(x, name) for name, x in constants.items()],
    )
    return way_of(graph, inputs)


def quantized_way(row: Row, level: int) -> Way:
    x, _, bias = row.arrays()
    levels, scales = row.quantized()
    bits = BITS[row.form]
    codes = (levels + 2 ** (bits - 1)).astype(np.uint8)
    codes = codes[..., 0::2] | codes[..., 1::2] << 4 if bits == 4 else codes
    node = helper.make_node(
        "MatMulNBits",
        ["x", "codes", "scales", "", "", "bias"],
        ["y"],
        domain="com.microsoft",
        N=row.weight[0],
        K=row.weight[1],
        bits=bits,
        block_size=BLOCK,
        accuracy_level=level,
    )
    return way_with(node, {"x": x}, {"codes": codes, "scales": scales, "bias": bias})


def ways(row: Row) -> list[Way]:
    if row.form == "bf16":
        return []
    if row.form in BITS:
        return [quantized_way(row, level) for level in LEVELS[row.precision]]
    x, weight, *bias = row.arrays()
    if row.op == "matmul":
        return [way_with(helper.make_node("MatMul", ["x", "w"], ["y"]), {"x": x, "w": weight}, {})]
    node = helper.make_node("Gemm", ["x", "w", "bias"], ["y"], transB=1)
    return [way_with(node, {"x": x}, {"w": weight, "bias": bias[0]})]
