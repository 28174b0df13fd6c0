"""The layers in ONNX Runtime, which packs a model's weights when it opens a session."""

import os
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from bench.ops.library import Way
from bench.weights.rows import Row

OPS = {"linear": "Gemm", "matmul": "MatMul", "conv2d": "Conv"}
INPUTS, CONSTANTS = ("x", "skip"), ("weight", "bias")


def version() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}"


def model_of(row: Row) -> bytes:
    inputs, constants = row.arrays()
    attributes: dict[str, Any] = {"transB": 1} if row.op == "linear" else {}
    attributes |= {"pads": [row.padding] * 4} if row.op == "conv2d" else {}
    operands = ["x", *CONSTANTS[: len(constants)]]
    nodes = [helper.make_node(OPS[row.op], operands, ["product"], **attributes)]
    if row.activation:
        nodes.append(helper.make_node(row.activation.capitalize(), ["product"], ["active"]))
        nodes.append(helper.make_node("Add", ["active", "skip"], ["sum"]))
    graph = helper.make_graph(
        nodes,
        "layer",
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape)
            for name, x in zip(INPUTS, inputs, strict=False)
        ],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, row.result)],
        [numpy_helper.from_array(x, name) for name, x in zip(CONSTANTS, constants, strict=False)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return bytes(model.SerializeToString())


def ways(row: Row) -> list[Way]:
    """Its inputs and its output are bound once, so a call converts and allocates nothing."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(model_of(row), options, ["CPUExecutionProvider"])
    bound, result = session.io_binding(), np.empty(row.result, np.float32)
    for name, x in zip(INPUTS, row.arrays()[0], strict=False):
        bound.bind_cpu_input(name, x)
    output = session.get_outputs()[0].name
    bound.bind_output(output, "cpu", 0, np.float32, row.result, result.ctypes.data)

    def repeat(calls: int) -> None:
        for _ in range(calls):
            session.run_with_iobinding(bound)

    return [Way(repeat, lambda: result)]
