"""`tenon run`."""

import os
import pty
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

from command import TENON, is_printable, tenon, tenon_json
from onnx_files import parse, write

A = np.array([[3, 1, 2], [4, 6, 5]], np.float32)
B = np.array([10, 20, 30], np.float32)
TWO = (
    "g (float[n, 3] a, float[3] b) => (sum, difference) { sum = Add(a, b) difference = Sub(a, b) }"
)
ONE = "g (float[n, 3] x, float[1] k) => (y) <float[1] k = {2}> { y = Mul(x, k) }"
LOOP = """g (int64 turns) => (total) <float zero = {0}, float one = {1}> {
    total = Loop(turns, "", zero) <body = body (int64 i, bool go, float sum) => (on, next) {
        on = Identity(go)
        next = Add(sum, one)
    }>
}"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_DEVICE", "cpu")
    for name, text in {"two": TWO, "one": ONE, "loop": LOOP}.items():
        write(f"{name}.onnx", text)
    np.save("a.npy", A)
    np.save("b.npy", B)
    save_file({"a": A, "b": B}, "in.safetensors")


def run(line, **options):
    return tenon("run", *line.split(), **options)


@pytest.mark.parametrize("inputs", ["-i in.safetensors", "-i b=b.npy --input=a=a.npy"])
def test_inputs_and_outputs_go_by_name(inputs):
    result = run(f"two.onnx {inputs} -o out.safetensors")
    lines = result.stdout.splitlines()
    assert lines[:2] == ["sum         f32  [2, 3]", "difference  f32  [2, 3]"]
    assert lines[2].startswith("cpu:0: loaded in ")
    assert result.stderr == ""
    outputs = load_file("out.safetensors")
    assert set(outputs) == {"sum", "difference"}
    assert_array_equal(outputs["sum"], A + B, strict=True)
    assert_array_equal(outputs["difference"], A - B, strict=True)


@pytest.mark.parametrize("inputs", ["-i in.safetensors -i b=c.npy", "-i b=c.npy -i in.safetensors"])
def test_a_named_file_replaces_a_tensor_of_another(inputs):
    np.save("c.npy", -B)
    run(f"two.onnx {inputs} -o in.safetensors")
    assert_array_equal(load_file("in.safetensors")["sum"], A - B)


def test_an_only_input_or_output_needs_no_name_and_a_default_may_be_replaced():
    run("one.onnx -i a.npy -o y.npy")
    assert_array_equal(np.load("y.npy"), 2 * A, strict=True)
    np.save("k.npy", np.float32([5]))
    run("one.onnx -i a.npy -i k=k.npy -o y.npy")
    assert_array_equal(np.load("y.npy"), 5 * A)


def test_names_and_paths_may_hold_any_character():
    model = parse(TWO)
    names = {"a": "in/x:0", "b": "in/x:0=b", "sum": "é /:=\x1b[2J", "difference": "-o"}
    for port in [*model.graph.input, *model.graph.output]:
        port.name = names[port.name]
    for node in model.graph.node:
        node.input[:] = map(names.get, list(node.input))
        node.output[:] = map(names.get, list(node.output))
    write("odd.onnx", model)
    os.mkdir("b=1")
    np.save("b=1/a.npy", A)
    save_file({names["b"]: B}, "b=1/b.safetensors")
    for second in ("in/x:0=b=b.npy", "b=1/b.safetensors"):
        assert is_printable(
            run(f"odd.onnx -i in/x:0=b=1/a.npy -i {second} -o o.safetensors").stdout
        )
        assert_array_equal(load_file("o.safetensors")[names["sum"]], A + B)


def test_an_output_that_is_listed_twice_is_saved_once():
    write("twice.onnx", "g (float[n, 3] x) => (y, y, x) { y = Neg(x) }")
    run("twice.onnx -i a.npy -o out.safetensors")
    assert {name: value[0, 0] for name, value in load_file("out.safetensors").items()} == {
        "y": -3,
        "x": 3,
    }


def test_the_json_has_the_times_and_a_median_only_after_repeats():
    words = ["run", "one.onnx", "-i", "a.npy", "-o", "y.npy"]
    once = tenon_json(*words)
    assert once["outputs"] == [{"name": "y", "dtype": "f32", "shape": [2, 3]}]
    assert (once["model"], once["device"], once["file"]) == ("one.onnx", "cpu:0", "y.npy")
    assert min(once["load_ms"], once["first_ms"]) > 0
    assert "median_ms" not in once
    repeated = tenon_json(*words, "--repeat", "4")
    assert repeated["median_ms"] > 0
    assert repeated["program_runs"] + repeated["eager_runs"] == 5
    assert repeated["program_runs"] > 0
    assert_array_equal(np.load("y.npy"), 2 * A)
    assert tenon_json(*words, "--repeat", "4", "--eager")["eager_runs"] == 5


def test_loops_can_be_bounded():
    np.save("five.npy", np.int64(5))
    run("loop.onnx -i five.npy -o y.npy --max-iterations 5")
    assert np.load("y.npy") == 5
    assert "4" in run("loop.onnx -i five.npy -o y.npy --max-iterations 4", status=1).stderr


def test_long_work_shows_progress():
    np.save("forever.npy", np.int64(2**62))
    ours, theirs = pty.openpty()
    words = [TENON, "run", "loop.onnx", "-i", "forever.npy", "-o", "y.npy"]
    with subprocess.Popen(words, stderr=theirs) as process:
        shown = b""
        while b"% running" not in shown and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 1000)
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert b"% running" in shown


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("two.onnx -i a=a.npy", 1, ["'b'", "f32", "[3]"]),
        ("two.onnx -i a=a.npy -i b=a.npy", 1, ["'b'", "[3]", "[2, 3]"]),
        ("two.onnx -i a=a.npy -i b=ints.npy", 1, ["'b'", "f32", "i64"]),
        ("two.onnx -i c=a.npy", 1, ["no input 'c'; it takes 'a', 'b'"]),
        ("one.onnx -i in.safetensors", 1, ["in.safetensors: the model has no input 'a'"]),
        ("two.onnx -i a=absent.npy", 1, ["input 'a': absent.npy: cannot open"]),
        ("two.onnx -i one.onnx", 1, ["got an ONNX model"]),
        ("absent.onnx", 1, ["absent.onnx: cannot open"]),
        ("lacking.onnx", 1, ["unsupported", "Smooth", "Sharpen"]),
        ("failing.onnx -i a.npy", 1, ["Reshape"]),
        ("one.onnx -i a.npy --device nothing", 1, ["nothing"]),
        ("two.onnx -i a.npy", 2, ["-i NAME=a.npy"]),
        ("two.onnx -i a=a.npy -i a=a.npy", 2, ["'a' is given twice"]),
        ("two.onnx -i in.safetensors -i in.safetensors", 2, ["is given twice"]),
        ("one.onnx a.npy", 2, ["unexpected argument 'a.npy'", "[-i NAME=FILE.npy]"]),
        ("one.onnx -i a.npy --repeat 0", 2, ["--repeat: expected a whole number"]),
        ("one.onnx -i a.npy --repeat 1000001", 2, ["--repeat", "1000000"]),
        ("one.onnx -i a.npy -o other.npy", 2, ["one file for the outputs after -o, got 2"]),
    ],
)
def test_a_failure_is_named_and_leaves_the_output_alone(line, status, words):
    np.save("ints.npy", np.arange(3))
    write("lacking.onnx", "g (float x) => (y) { t = Smooth(x) y = Sharpen(t) }")
    write("failing.onnx", "g (float[n, m] x) => (y) <int64[1] s = {7}> { y = Reshape(x, s) }")
    Path("out.safetensors").write_text("old")
    result = run(f"{line} -o out.safetensors", status=status)
    assert result.stdout == ""
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert Path("out.safetensors").read_text() == "old"


@pytest.mark.parametrize(
    ("output", "status", "message"),
    [
        ("", 2, "as in -o out.safetensors"),
        ("-o out.txt", 2, "out.txt"),
        ("-o out.npy", 2, "2 outputs"),
        ("-o absent/out.safetensors", 1, "absent/out.safetensors"),
    ],
)
def test_an_output_that_cannot_be_written(output, status, message):
    assert message in run(f"two.onnx -i in.safetensors {output}", status=status).stderr
