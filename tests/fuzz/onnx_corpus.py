"""Writes small models of every op to a folder, for the fuzzer to start from.

They are ONNX's own node tests, from the `onnx` package. The target makes up the inputs of a run, so
those that give shapes, axes and the like become initializers.
"""

import collections
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case import node

MOST_BYTES, MOST_ELEMENTS, MOST_FOR_AN_OP = 2000, 1000, 5


def small_model(model, arrays):
    """The model's bytes, or None if it is too large. `arrays` are its inputs."""
    small = onnx.ModelProto()
    small.CopyFrom(model)
    graph = small.graph
    for port, array in reversed(list(zip(graph.input, arrays, strict=False))):
        if isinstance(array, onnx.TensorProto):
            array = onnx.numpy_helper.to_array(array)
        if not isinstance(array, np.ndarray | np.generic) or array.size > MOST_ELEMENTS:
            return None
        if port != graph.input[0] and (array.dtype.kind in "iu" or array.size <= 8):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), port.name))
            graph.input.remove(port)
    for port in graph.output:
        port.ClearField("type")
    graph.name = small.producer_name = ""
    return small.SerializeToString() if small.ByteSize() <= MOST_BYTES else None


def main(folder):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)
    by_op = collections.defaultdict(list)
    for case in cases:
        if data := "expanded" not in case.name and small_model(case.model, case.data_sets[0][0]):
            by_op[case.model.graph.node[-1].op_type].append((case.name, data))
    folder.mkdir(parents=True, exist_ok=True)
    for models in by_op.values():
        for name, data in models[:: 1 + (len(models) - 1) // MOST_FOR_AN_OP]:
            (folder / name).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
