"""trace and verify on programs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tenon import Error, Graph, _core, float32, float64, op

import faulty
from arrays import open_device, tensor
from backward import backward
from tree import BUILD_DIR

X = np.float32([[1, -2, 3], [-4, 5, -6]])


def interpreter(settings, fault="none"):
    section = faulty.section(fault, faulty.GRAPH_LIBRARY)
    return open_device(f"[tenon]\nfallback = allow\n{settings}\n{section}", "faulty")


def traced(folder, work):
    """The events and the summary of what `work` does on the device."""
    path = folder / "trace.json"
    work(interpreter(f"layers = trace, verify\ntrace_file = {path}\nverify_folder = {folder}"))
    trace = json.loads(path.read_text())
    rows = {row["op"]: (row["calls"], row["bytes"], row["fallbacks"]) for row in trace["summary"]}
    return trace["traceEvents"], rows


def two_runs(device, groups=True):
    with Graph(device) as graph:
        x = graph.input(X.shape, float32)
        y = op("sin", op("cos", op("tanh", op("add", op("mul", x, x), x))))
        program = graph.compile(op("neg", y), groups=groups)
    for _ in range(2):
        program.run(tensor(X, device))


def test_a_trace_has_each_run_and_each_group_with_its_ops(tmp_path, capfd):
    events, rows = traced(tmp_path, two_runs)
    assert [event["name"] for event in events] == ["mul+add+tanh", "cos+sin", "neg", "program"] * 2
    group, run = events[0], events[3]
    assert (group["args"]["step"], group["args"]["ops"]) == (1, ["mul", "add", "tanh"])
    assert run["args"]["steps"] == 3
    assert run["ts"] <= group["ts"] <= group["ts"] + group["dur"] <= run["ts"] + run["dur"]
    assert rows == {"mul+add+tanh": (2, 96, 0), "cos+sin": (2, 96, 4), "neg": (2, 96, 0)}
    assert "verify" not in capfd.readouterr().err


def test_a_node_in_no_group_is_traced_as_an_op(tmp_path):
    events, rows = traced(tmp_path, lambda device: two_runs(device, groups=False))
    assert {"mul", "add", "tanh", "neg"} < rows.keys()
    assert events[0]["args"]["inputs"] == "f32 [2, 3], f32 [2, 3]"


def test_a_long_group_has_a_short_name_and_all_its_ops(tmp_path):
    def work(_):
        npu = f"[backend.npu]\nlibrary = {BUILD_DIR}/tests/libtenon-npu.so\ndtypes = all"
        settings = f"layers = trace\ntrace_file = {tmp_path}/trace.json\ncompile_cache = none"
        device = open_device(f"[tenon]\n{settings}\n{npu}", "npu")
        with Graph(device) as graph:
            x = graph.input(X.shape, float32)
            for _ in range(10000):
                x = op("tanh", op("neg", x))
            graph.compile(x).run(tensor(X, device))

    (group, _), _ = traced(tmp_path, work)
    assert group["name"] == "neg+tanh+...+tanh (20000 ops)"
    assert group["args"]["ops"] == ["neg", "tanh"] * 10000


def test_recording_and_compiling_leave_no_event_and_no_report(tmp_path, capfd):
    def work(device):
        w = tensor(X, device)
        with Graph(device) as graph:
            state = graph.state(w)
            leaf = _core.track(state)
            x = graph.input(X.shape, float32)
            loss = op("mean", op("softmax", op("gelu", op("linear", op("flip", x), leaf))))
            op("assign", state, op("sub", state, *backward(loss, [leaf])))
            with pytest.raises(Error):
                op("matmul", x, x)
            graph.compile(state)
        op("abs", w)

    events, _ = traced(tmp_path, work)
    # The backward pass starts from a constant 1, which is made at once.
    assert [event["name"] for event in events] == ["full", "abs"]
    assert "verify" not in capfd.readouterr().err


def update(device):
    """A program that adds to its state, and that state."""
    state = tensor(X, device)
    with Graph(device) as graph:
        old = graph.state(state)
        op("assign", old, op("add", op("abs", old), graph.input(X.shape, float32)))
        return graph.compile(), state


def test_verify_names_a_wrong_group_once_and_saves_its_values(tmp_path, capfd):
    device = interpreter(f"layers = verify\nverify_folder = {tmp_path}", "stale_input")
    program, state = update(device)
    program.run(tensor(X, device))
    assert capfd.readouterr().err == ""
    for _ in range(2):
        program.run(tensor(X * np.float32([1, 1, 2]), device))
    assert state.numpy().tolist() == [[4, 0, 12], [0, 20, 0]]  # the device's own results

    (report,) = capfd.readouterr().err.splitlines()
    assert re.search(r"the group abs\+add\S*, step 1 of a program on faulty:0, disagrees", report)
    assert "2 of 6 elements differ; element 2 is 9, expected 12" in report
    folder = Path(report.split(" are in ")[1])
    assert (folder / "program.txt").read_text() == str(program)
    saved = {path.stem: load_file(path)["input"].tolist() for path in folder.glob("v*")}
    assert saved == {
        "v0": [[2, 0, 6], [0, 10, 0]],
        "v0-wrong": [[3, -2, 9], [-4, 15, -6]],
        re.search(r"(v\d+): .*input", str(program))[1]: [[1, -2, 6], [-4, 5, -12]],
    }


@pytest.mark.parametrize("fault", ["none", "drops_write", "donates_input", "short_fraction"])
def test_verify_sees_each_operand_of_a_group_closely(tmp_path, capfd, fault):
    device = interpreter(f"layers = verify\nverify_folder = {tmp_path}", fault)
    update(device)[0].run(tensor(X / 3, device))
    assert ("disagrees" in capfd.readouterr().err) == (fault != "none")


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("magnitude", [1e-3, 1, 1e3])
def test_verify_is_silent_on_the_hosts_own_groups(tmp_path, capfd, dtype, magnitude):
    device = open_device(f"[tenon]\nlayers = verify\nverify_folder = {tmp_path}")
    values = np.random.default_rng(0).normal(0, magnitude, (64, 300))
    with Graph(device) as graph:
        x = op("cast", graph.input(values.shape, float64), dtype=dtype)
        back = op("sub", op("add_scalar", op("square", x), value=100), op("mul", x, x))
        flags = op("cast", op("gt_scalar", back, value=100), dtype=dtype)
        program = graph.compile(back, op("sum", op("mul", flags, op("tanh", x)), axes=1))
    assert program.info["groups"] > 0
    program.run(tensor(values, device))
    assert "disagrees" not in capfd.readouterr().err
    assert not list(tmp_path.iterdir())
