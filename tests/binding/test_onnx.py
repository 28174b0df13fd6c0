"""tenon.onnx."""

import gc
import signal
import threading

import numpy as np
import pytest
import tenon
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
port = helper.make_tensor_value_info


def serialized(nodes, inputs, outputs, **constants):
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    helper.set_model_props(model, {"author": "nobody"})
    return model.SerializeToString()


SHIFT = serialized(
    [helper.make_node("Add", ["x", "b"], ["y"]), helper.make_node("Neg", ["y"], ["minus"])],
    [port("x", FLOAT, ["batch", 2]), port("b", FLOAT, [2])],
    [port("y", FLOAT, [None, 2]), port("minus", FLOAT, None)],
    b=np.float32([10, 20]),
)

BODY = helper.make_graph(
    [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Neg", ["a"], ["b"])],
    "body",
    [port("i", INT64, []), port("go", BOOL, []), port("a", FLOAT, [1])],
    [port("again", BOOL, []), port("b", FLOAT, [1])],
)
LOOP = serialized(
    [helper.make_node("Loop", ["turns", "", "x"], ["y"], body=BODY)],
    [port("turns", INT64, []), port("x", FLOAT, [1])],
    [port("y", FLOAT, [1])],
)


def test_a_model_runs_from_a_path_or_from_bytes_on_any_kind_of_input(tmp_path):
    (tmp_path / "m.onnx").write_bytes(SHIFT)
    data = bytearray(SHIFT)
    models = [tenon.onnx.load(source) for source in (tmp_path / "m.onnx", data)]
    data[:] = bytes(len(data))
    x = np.float32([[1, 2]])
    for model in models:
        for given in (x, tenon.asarray(x), [[1, 2]], np.float32([[2, 1]])[:, ::-1]):
            outputs = model.run({"x": given})
            assert [(name, y.tolist()) for name, y in outputs.items()] == [
                ("y", [[11, 22]]),
                ("minus", [[-11, -22]]),
            ]
        assert (model.info["programs_compiled"], model.info["program_runs"]) == (1, 4)
        assert model.run({"b": [0, 0], "x": x})["y"].tolist() == [[1, 2]]


def test_a_model_describes_itself():
    model = tenon.onnx.load(SHIFT, "cpu", max_programs=0)
    assert model.inputs == (
        ("x", tenon.float32, "f32", ("batch", 2), False),
        ("b", tenon.float32, "f32", (2,), True),
    )
    assert [port.shape for port in model.outputs] == [(None, 2), None]
    assert (model.metadata, model.ops, model.lacks) == (
        {"author": "nobody"},
        {"Add": 1, "Neg": 1},
        (),
    )
    model.run({"x": [[1, 2]]})
    assert (model.info["opset"], model.info["eager_runs"], model.device.name) == (21, 1, "cpu:0")


def test_a_model_that_cannot_run_can_be_inspected(tmp_path):
    node = helper.make_node("Unheard", ["x"], ["y"])
    path = tmp_path / "m.onnx"
    path.write_bytes(serialized([node], [port("x", FLOAT, [1])], [port("y", FLOAT, [1])]))
    with pytest.raises(tenon.UnsupportedOpError, match="Unheard"):
        tenon.onnx.load(path)
    model = tenon.onnx.inspect(path)
    assert model.lacks == ("op Unheard",)
    with pytest.raises(tenon.Error):
        model.run({"x": [1]})


@pytest.mark.parametrize(
    ("inputs", "error", "text"),
    [
        ({}, tenon.InvalidArgumentError, "'x'"),
        ({"x": [[1, 2]], "z": [1]}, tenon.InvalidArgumentError, "'z'"),
        ({"x": np.zeros((1, 2))}, tenon.DTypeMismatchError, "f64"),
        ({"x": [[1, 2, 3]]}, tenon.ShapeError, "'x'"),
        ({"x\0": [[1.0, 2.0]]}, ValueError, "null"),
        ({0: [[1, 2]]}, TypeError, "str"),
        ({"x": None}, TypeError, "'x'"),
        ([np.zeros((1, 2))], TypeError, "dict of the inputs 'x', 'b'"),
    ],
)
def test_bad_inputs_are_refused(inputs, error, text):
    with pytest.raises(error, match=text):
        tenon.onnx.load(SHIFT).run(inputs)


def test_a_model_does_not_run_inside_a_trace_or_a_gradient():
    model = tenon.onnx.load(SHIFT)
    for wrap in (tenon.compile, tenon.grad):
        with pytest.raises(tenon.InvalidArgumentError, match=r"model"):
            wrap(lambda x: model.run({"x": x}))(np.float32([[1, 2]]))


def test_a_run_is_bounded_and_reports_progress():
    model, seen = tenon.onnx.load(LOOP, max_programs=0), []
    outputs = model.run({"turns": 3, "x": [1]}, progress=lambda *counts: seen.append(counts))
    assert (outputs["y"].tolist(), seen[0], seen[-1]) == ([-1], (0, 1), (1, 1))
    with pytest.raises(tenon.InvalidArgumentError):
        model.run({"turns": 3, "x": [1]}, max_iterations=2)
    with pytest.raises(ZeroDivisionError):
        model.run({"turns": 3, "x": [1]}, progress=lambda done, _: 1 / done)


def test_ctrl_c_stops_an_endless_run():
    model = tenon.onnx.load(LOOP)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.run({"turns": 2**62, "x": [1]})
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert model.run({"turns": 1, "x": [1]})["y"].tolist() == [-1]


def test_a_model_may_be_closed_while_threads_run_it():
    model, results = tenon.onnx.load(bytearray(LOOP), max_programs=0), []
    running, closed = threading.Semaphore(0), threading.Event()

    def pause(done, _):
        running.release()
        closed.wait()

    def work(x):
        results.append(float(model.run({"turns": 1000, "x": [x]}, progress=pause)["y"]))

    threads = [threading.Thread(target=work, args=(x,)) for x in range(3)]
    for thread in threads:
        thread.start()
        running.acquire()
    model.close()
    gc.collect()
    closed.set()
    for thread in threads:
        thread.join()
    assert sorted(results) == [0, 1, 2]
    with pytest.raises(ValueError, match="model is closed"):
        model.run({})


def test_an_input_of_another_runtime_is_named_as_such():
    model = tenon.onnx.load(SHIFT, tenon.Runtime().device("cpu"))
    with pytest.raises(tenon.DeviceMismatchError, match="got one on cpu:0 of another runtime"):
        model.run({"x": tenon.ones((1, 2), device="cpu")})
