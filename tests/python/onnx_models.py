"""Small ONNX models, and comparing what Tenon makes of them with ONNX Runtime."""

import functools

import numpy as np
import onnxruntime
import tenon
from onnx import helper, numpy_helper

from arrays import open_device, tensor

# Values of max_programs.
EAGER, COMPILED = 0, 16


@functools.cache
def cpu():
    return open_device()


def floats(*shape):
    """Normal f32 values, which are seeded by the shape."""
    return np.float32(np.random.default_rng(shape).normal(size=shape))


def port(name, array):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def graph_model(nodes, inputs, outputs, constants=None, opset=21):
    """`inputs` and `constants` are arrays by name, and `outputs` are names without types."""
    graph = helper.make_graph(
        nodes,
        "test",
        [port(name, np.asarray(array)) for name, array in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(a), name) for name, a in (constants or {}).items()],
    )
    domains = {node.domain for node in nodes} - {""}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(d, 1) for d in domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


class Constant:
    """Marks an operand of `node_model` as an initializer."""

    def __init__(self, array):
        self.array = np.asarray(array)


def node_model(op, *operands, outputs=1, opset=21, **attributes):
    """A model of one node, and its inputs. An operand is an array, a Constant or None."""
    domain, _, op = op.rpartition(".")
    names = ["" if each is None else f"x{i}" for i, each in enumerate(operands)]
    given = {name: each for name, each in zip(names, operands, strict=True) if name}
    constants = {name: each.array for name, each in given.items() if isinstance(each, Constant)}
    inputs = {name: np.asarray(each) for name, each in given.items() if name not in constants}
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain=domain, **attributes)
    return graph_model([node], inputs, results, constants, opset), inputs


def open_model(model, device=None, max_programs=COMPILED):
    return tenon.onnx.load(model.SerializeToString(), device or cpu(), max_programs=max_programs)


def results_of(opened, inputs=None, **options):
    """The outputs of one run in their order, as NumPy arrays. The model gets dense copies."""
    tensors = {name: tensor(array, opened.device) for name, array in (inputs or {}).items()}
    return [result.numpy() for result in opened.run(tensors, **options).values()]


def run_model(model, inputs=None, device=None, max_programs=COMPILED):
    return results_of(open_model(model, device, max_programs), inputs)


def run_peer(model, inputs=None):
    """ONNX Runtime's results, for the graph as it is written."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs or {})


def assert_same(results, expected, rtol=1e-4, atol=1e-5):
    """Dtypes, shapes, ints and bools must be equal."""
    assert len(results) == len(expected)
    for index, (got, wanted) in enumerate(zip(results, map(np.asarray, expected), strict=True)):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"output {index}"
        if got.dtype.kind in "iub":
            np.testing.assert_array_equal(got, wanted, f"output {index}")
        else:
            wide = got.astype(np.float64), wanted.astype(np.float64)
            np.testing.assert_allclose(*wide, rtol, atol, err_msg=f"output {index}")


def check_model(model, inputs=None, expected=None, device=None, **tolerances):
    """Eagerly and as a program, it gives `expected`, or else what ONNX Runtime gives."""
    expected = run_peer(model, inputs) if expected is None else expected
    for max_programs in (EAGER, COMPILED):
        assert_same(run_model(model, inputs, device, max_programs), expected, **tolerances)


def check_node(op, *operands, expected=None, rtol=1e-4, atol=1e-5, **attributes):
    check_model(*node_model(op, *operands, **attributes), expected, rtol=rtol, atol=atol)
