"""The config alone turns these layers on, for a program that knows nothing of them."""

import itertools
import json
import shlex

import numpy as np
import pytest
from safetensors.numpy import load_file
from tenon import Error, op

from arrays import DTYPES, open_device, tensor
from command import tenon
from tree import BUILD_DIR

REMOTE = f"[backend.remote]\nlibrary = {BUILD_DIR}/tests/libremote.so\nkernels = true\n"


def remote(settings, more=""):
    return open_device(f"[tenon]\nfallback = allow\n{settings}\n{REMOTE}{more}", "remote")


def work(device):
    x = tensor(np.ones((2, 8), np.float32), device)
    for name in ["softmax", "cos", "cos"]:
        op(name, x)
    op("transpose", x, axis0=0, axis1=1)
    with pytest.raises(Error):
        op("matmul", x, x)


def test_a_trace_has_each_op_and_a_summary(tmp_path, capfd):
    path = tmp_path / "trace.json"
    for _ in range(2):  # two runtimes in turn share the file
        work(remote(f"layers = trace\ntrace_file = {path}"))
    trace = json.loads(path.read_text())
    events = {event["name"]: event for event in trace["traceEvents"]}
    outer, inner = events["softmax"], events["exp"]
    assert outer["ph"] == "X"
    assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]
    assert outer["args"]["inputs"] == "f32 [2, 8]"
    assert events["matmul"]["args"]["status"] == "TN_ERR_SHAPE"
    totals = {row["op"]: (row["calls"], row["bytes"], row["fallbacks"]) for row in trace["summary"]}
    assert totals == {
        "softmax": (2, 256, 0),
        "cos": (4, 512, 4),
        "transpose": (2, 0, 0),
        "matmul": (2, 256, 0),
    }
    assert "fallbacks" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("rank", "named", "written"),
    [
        ("0", "run.json", "run.json"),
        ("2", "my.run.json", "my.run.rank2.json"),
        ("1", "run", "run.rank1"),
        ("no number", "run.json", "run.json"),
    ],
)
def test_each_rank_of_a_launch_has_its_own_trace(tmp_path, monkeypatch, rank, named, written):
    monkeypatch.setenv("PMI_RANK", rank)
    monkeypatch.setenv("PMI_SIZE", "3")
    folder = tmp_path / "out.d"
    folder.mkdir()
    work(remote(f"layers = trace\ntrace_file = {folder / named}"))
    assert [path.name for path in folder.iterdir()] == [written]


def test_a_long_trace_is_valid_while_it_is_being_written(tmp_path):
    path = tmp_path / "trace.json"
    x = tensor(np.ones(1), remote(f"layers = trace\ntrace_file = {path}"))
    for _ in range(1000):
        op("neg", x)
    assert len(json.loads(path.read_text())["traceEvents"]) > 500
    del x
    assert len(json.loads(path.read_text())["traceEvents"]) == 1000


def test_a_trace_that_cannot_be_written_stops_nothing(tmp_path, capfd):
    work(remote(f"layers = trace\ntrace_file = {tmp_path}/absent/trace.json"))
    assert capfd.readouterr().err.count("cannot write the trace") == 1


def test_verify_is_silent_on_a_right_backend(tmp_path, capfd):
    device = remote(f"layers = verify\nverify_folder = {tmp_path}")
    random = np.random.default_rng(0)
    x = tensor(random.normal(0, 1000, (1, 2, 40, 300)).astype(np.float32), device)
    y = op("cast", op("div_scalar", x, value=1000), dtype="bf16")
    for each in (x, y):
        for name in ["sum", "mean", "var", "softmax", "layer_norm", "gelu", "cumsum", "argmax"]:
            op(name, each)
        op("matmul", each, op("transpose", each, axis0=2, axis1=3))
        op("conv2d", each, each)
        op("quantize", each, scheme="q4")
    op("attention", y, y, y)
    op("assign", x, op("flip", x))
    op("uniform", device=device, shape=[5])
    assert capfd.readouterr().err == ""
    assert not list(tmp_path.iterdir())


SECOND_CPU = f"""[backend.cpu]
isa = baseline
[backend.second]
library = {BUILD_DIR}/lib/tenon/libtenon-cpu.so
"""


@pytest.mark.parametrize("backend", ["remote", "second"])
@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
def test_verify_is_silent_on_data_of_any_magnitude(tmp_path, capfd, backend, dtype):
    settings = f"[tenon]\nfallback = allow\nlayers = verify\nverify_folder = {tmp_path}\n"
    device = open_device(settings + REMOTE + SECOND_CPU, backend)
    random = np.random.default_rng(0)
    classes = tensor(random.integers(0, 3, 48), device)
    for magnitude, offset in itertools.product([1e-15, 1e-3, 1, 1e3, 1e12], [0, 1000]):
        values = random.normal(offset, 1, (1, 8, 6, 200)) * magnitude
        x = tensor(values.astype(DTYPES[dtype]), device)
        rows = op("reshape", x, shape=[48, 200])
        for name in ["sum", "mean", "var"]:
            op(name, x, axes=[1, 3])
        for name in ["cumsum", "softmax", "log_softmax", "layer_norm", "rms_norm"]:
            op(name, x)
        for name in ["sigmoid", "silu", "softplus", "gelu", "tanh", "sin", "exp", "rsqrt"]:
            op(name, x)
        op("linear", x, rows)
        op("attention", x, x, x)
        op("conv2d", x, op("slice", x, axis=3, stop=3))
        op("avg_pool2d", x, kernel=3)
        op("cross_entropy", rows, classes)
        op("index_add", rows, classes, rows)
    assert "disagrees" not in capfd.readouterr().err
    assert not list(tmp_path.iterdir())


def test_verify_reports_the_first_wrong_op_with_a_command_that_repeats_it(tmp_path, capfd):
    folder = tmp_path / "evidence here"
    device = remote(f"layers = verify\nverify_folder = {folder}", "wrong_add = true")
    values = np.array([1, 20, 3], np.float32)
    small = tensor(values, device)
    large = op("square", op("add", small, small))
    assert op("add_scalar", large, value=0.5).numpy().tolist() == [4.5, 1601.5, 36.5]
    op("add", large, large)

    (report,) = capfd.readouterr().err.splitlines()
    assert "verify: add_scalar(f32 [3]) on remote:0 disagrees with cpu:0" in report
    assert "1 of 3 elements differ; element 1 is 1601.5, expected 1600.5" in report
    words = shlex.split(report.split("repeat it with: tenon ")[1])
    assert load_file(words[4])["input"].tolist() == [4, 1600, 36]
    config = tmp_path / "tenon.ini"
    config.write_text(REMOTE + "wrong_add = true")
    tenon("--config", config, *words)
    assert load_file(words[-1])["out"].tolist() == [4.5, 1601.5, 36.5]


def test_verify_says_once_that_the_host_has_nothing_to_compare_with(capfd):
    work(open_device("[tenon]\nlayers = verify"))
    assert capfd.readouterr().err.count("the host backend itself") == 1
