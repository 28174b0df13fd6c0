"""tenon.Graph and tenon.Program."""

import copy

import pytest
import tenon
from tenon import asarray, float32


def floats(*values):
    return asarray(values, dtype=float32)


def test_a_program_keeps_state_and_outlives_its_graph():
    total = floats(0, 0)
    with tenon.Graph() as graph:
        x, state = graph.input((2,), float32), graph.state(total)
        scratch = graph.local(floats(1, 1))
        scratch += x
        graph.output(state)
        state += scratch
        program = graph.compile(-state)
    assert [y.tolist() for y in program.run(floats(1, 2))] == [[0, 0], [-2, -3]]
    outputs = [floats(0, 0), floats(0, 0)]
    program.run_into([floats(0, 0)], outputs)
    assert [y.tolist() for y in (*outputs, total)] == [[2, 3], [-3, -4], [3, 4]]
    assert (program.info["input_count"], program.info["output_count"]) == (1, 2)
    assert str(program).startswith("program on cpu:0")
    assert program.to_dot().startswith("digraph")


def test_many_inputs_and_outputs():
    with tenon.Graph() as graph:
        program = graph.compile(*(graph.input(1, float32) + i for i in range(40)))
    assert [float(y) for y in program.run(*[floats(1)] * 40)] == list(range(1, 41))


def test_a_part_of_compiling_can_be_turned_off():
    with tenon.Graph() as graph:
        x = graph.input((4096,), float32)
        graph.output(x * tenon.nn.sigmoid(x) + x)
        assert "silu" in str(graph.compile())
        assert "silu" not in str(graph.compile(rewrites=False))
        assert [graph.compile(groups=on).info["groups"] for on in (True, False)] == [1, 0]


def test_mistakes_are_refused():
    with tenon.Graph() as graph:
        x = graph.input((2,), float32)
        with pytest.raises(tenon.ShapeError):
            graph.input((2**40, 2**40), float32)
        with pytest.raises(TypeError, match="Array"):
            graph.state([1.0])
        program = graph.compile(x + 1)
    with pytest.raises(ValueError, match="graph is closed"):
        graph.input((2,), float32)
    with pytest.raises(tenon.InvalidArgumentError, match="expected 1 inputs"):
        program.run()
    with pytest.raises(tenon.ShapeError, match="as recorded"):
        program.run(floats(1))
    with pytest.raises(TypeError, match="Array"):
        program.run(None)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(program)
    with pytest.raises(ValueError, match="PyCapsule"):
        tenon._core.program_run(object(), ())


def test_a_result_has_a_runtime_after_its_object_has_gone():
    device = tenon.Runtime(overrides={"backend.cpu": {"threads": 1}}).device("cpu")
    with tenon.Graph(device) as graph:
        program = graph.compile(graph.local(tenon.ones(2, device=device)) + 1)
    del device, graph
    (result,) = program.run()
    assert result.device.runtime.config()["backend.cpu", "threads"] == "1"
    assert result.device.runtime.device("cpu") is result.device
