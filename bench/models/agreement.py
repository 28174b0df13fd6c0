"""How far Tenon's results lie from ONNX Runtime's, beside how far those lie from its own."""

import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tenon

from bench.models import with_onnxruntime, with_tenon
from bench.models.rows import ROWS, Row
from bench.ops.rows import Array
from bench.ops.with_tenon import DEVICE


def distance(result: Array, expected: Array) -> float:
    if result.shape != expected.shape:
        return float("inf")
    return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


def without_optimizations() -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def distance_beside_spectrum(row: Row) -> float | None:
    """For a model with an STFT, when Tenon is given the peer's result of that node."""
    model = onnx.load(row.path)
    node = next((node for node in model.graph.node if node.op_type == "STFT"), None)
    if node is None:
        return None
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(node.output[0]))
    peer = onnxruntime.InferenceSession(model.SerializeToString(), without_optimizations())
    expected, *_, spectrum = peer.run(None, row.inputs())
    model.graph.initializer.append(onnx.numpy_helper.from_array(spectrum, node.output[0]))
    model.graph.node.remove(node)
    ours = tenon.onnx.load(model.SerializeToString(), DEVICE)
    first, *_ = ours.run(row.inputs()).values()
    return distance(first.numpy(), expected)


def main(row: Row) -> None:
    expected = with_onnxruntime.opened(row)()
    results = (
        with_tenon.opened(row)().numpy(),
        with_onnxruntime.opened(row, without_optimizations())(),
    )
    print(*(distance(result, expected) for result in results), distance_beside_spectrum(row) or "")


if __name__ == "__main__":
    main(ROWS[int(sys.argv[1])])
