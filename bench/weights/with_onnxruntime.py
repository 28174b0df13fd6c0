"""The layers in ONNX Runtime, which packs a model's weights when it opens a session."""

import os
from typing import Any

import onnxruntime
from onnx import GraphProto, TensorProto, helper, numpy_helper

from bench.ops.library import Way
from bench.ops.rows import Array
from bench.weights.rows import Row

OPS = {"linear": "Gemm", "matmul": "MatMul", "conv2d": "Conv"}
INPUTS, CONSTANTS = ("x", "skip"), ("weight", "bias")


def version() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}"


def graph_of(row: Row) -> GraphProto:
    inputs, constants = row.arrays()
    attributes: dict[str, Any] = {"transB": 1} if row.op == "linear" else {}
    attributes |= {"pads": [row.padding] * 4} if row.op == "conv2d" else {}
    operands = ["x", *CONSTANTS[: len(constants)]]
    nodes = [helper.make_node(OPS[row.op], operands, ["product"], **attributes)]
    if row.activation:
        nodes.append(helper.make_node(row.activation.capitalize(), ["product"], ["active"]))
        nodes.append(helper.make_node("Add", ["active", "skip"], ["sum"]))
    return helper.make_graph(
        nodes,
        "layer",
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape)
            for name, x in zip(INPUTS, inputs, strict=False)
        ],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, row.result)],
        [numpy_helper.from_array(x, name) for name, x in zip(CONSTANTS, constants, strict=False)],
    )


def way_of(graph: GraphProto, inputs: dict[str, Array]) -> Way:
    """Its inputs and its output are bound once, so a call converts and allocates nothing."""
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    bound, result = session.io_binding(), session.run(None, inputs)[0].copy()
    for name, x in inputs.items():
        bound.bind_cpu_input(name, x)
    output = session.get_outputs()[0].name
    bound.bind_output(output, "cpu", 0, result.dtype, result.shape, result.ctypes.data)

    def repeat(calls: int) -> None:
        for _ in range(calls):
            session.run_with_iobinding(bound)

    return Way(repeat, lambda: result)


def ways(row: Row) -> list[Way]:
    return [way_of(graph_of(row), dict(zip(INPUTS, row.arrays()[0], strict=False)))]
