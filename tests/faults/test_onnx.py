"""Writes small models, in which onnx.c then fails each allocation and each call of a plugin."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from safetensors.numpy import save_file

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'

# Shapes that are computed on the host, a constant that is folded, and an output that is an input.
TEXT = """
text (int64[b, 3] ids) => (float[b, 3] y, int64[b, 3] same)
    <float[2, 2] w = {1, 2, 3, 4}, int64[1] zero = {0}, int64[1] two = {2}, int64[1] rest = {-1}> {
    turned = Transpose(w)
    rows = Gather(w, ids)
    scores = MatMul(rows, turned)
    shares = Softmax(scores)
    dims = Shape(shares)
    front = Slice(dims, zero, two)
    shape = Concat<axis = 0>(front, rest)
    again = Reshape(shares, shape)
    y = ReduceMax<keepdims = 0>(again, two)
    same = Identity(ids)
}"""

CONTROL = """
control (int64 n, float[2] x) => (float[2] y, float[?] steps) {
    y, steps = Loop(n, "", x) <body = each (int64 i, bool go, float[2] s) => (on, t, u) {
        on = Identity(go)
        t = If(go) <then_branch = yes () => (v) { v = local.leak<slope = 0.5>(s) },
                    else_branch = no () => (w) { w = Constant<value = float[2] {1, 2}>() }>
        u = Cast<to = 1>(i)
    }>
}
<domain: "local", opset_import: ["" : 21]>
leak <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"""

# A shape follows from computed values, so the recording is given up.
DYNAMIC = """
dynamic (float[4] x) => (int64[1, ?] y, float[4] z) {
    positive = Relu(x)
    y = NonZero(positive)
    parts = SequenceConstruct(x, positive)
    last = Constant<value = int64 {1}>()
    z = SequenceAt(parts, last)
}"""

EXTERNAL = """
external (float[1, 16] x) => (float[1, 16] y) {
    product = Gemm<transB = 1>(x, w)
    y = Tanh(product)
}"""

IDS = {"ids": np.array([[0, 1, 1]])}
ROW = {"x": np.linspace(-1, 1, 16, dtype=np.float32)[None]}
LOOPED = {"n": np.array(2), "x": np.array([-1, 2], np.float32)}
CASES = {
    "text": (TEXT, IDS),
    "text_eager_npu": (TEXT, IDS),
    "control": (CONTROL, LOOPED),
    "control_eager": (CONTROL, LOOPED),
    "dynamic": (DYNAMIC, {"x": np.array([1, -1, 0, 2], np.float32)}),
    "external_npu": (EXTERNAL, ROW),
}


@pytest.mark.parametrize("name", CASES)
def test_each_failure_is_an_error_or_harmless(name, tmp_path):
    text, inputs = CASES[name]
    model = parser.parse_model(HEADER + text)
    if text is EXTERNAL:
        model.graph.initializer.append(numpy_helper.from_array(ROW["x"].T * ROW["x"], "w"))
    onnx.save(model, tmp_path / name, "protobuf", save_as_external_data=True, size_threshold=256)
    save_file(inputs, tmp_path / f"{name}.inputs")
    # Under the sanitizer, these two would keep it from looking for leaks.
    variables = {k: v for k, v in os.environ.items() if k not in ("LD_PRELOAD", "ASAN_OPTIONS")}
    program = Path(os.environ["TENON_BUILD_DIR"], "tests", "onnx_faults")
    run = subprocess.run([program, name], cwd=tmp_path, env=variables, check=False)
    assert run.returncode == 0
