"""Writes the seeds that are not text. Run it with tests/python on PYTHONPATH."""

import io
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gguf_files as g
import onnx_files

SEEDS = Path(__file__).parent / "seeds"


def metadata():
    words = g.array(g.STRING, 2, g.string("a") + g.string("bc"))
    pairs = [
        g.pair("general.alignment", g.U32, b"\4\0\0\0"),
        g.pair("split.count", g.U16, b"\1\0"),
        g.pair("f", g.F32, b"\1\2\3\4"),
        g.pair("s", g.STRING, g.string("text")),
        g.pair("w", g.ARRAY, words),
        g.pair("n", g.ARRAY, g.array(g.I16, 2, b"abcd")),
        g.pair("a", g.ARRAY, g.array(g.ARRAY, 1, words)),
    ]
    return g.gguf_bytes(pairs, [g.description("x", [1, 2])], bytes(8), alignment=4)


def blocks():
    """Q5_1, MXFP4 and Q3_K. With this alignment, the last has room to be any block type."""
    tensors = [
        g.description("a", [1, 32], 7),
        g.description("b", [32], 39, 256),
        g.description("c", [1, 256], 11, 512),
    ]
    pairs = [g.pair("general.alignment", g.U32, b"\0\1\0\0")]
    return g.gguf_bytes(pairs, tensors, bytes(range(256)) * 3, alignment=256)


def split():
    def part(number, name):
        pairs = [
            g.pair("split.no", g.U16, bytes([number, 0])),
            g.pair("split.count", g.U16, b"\2\0"),
            g.pair("split.tensors.count", g.U32, b"\2\0\0\0"),
        ]
        return g.gguf_bytes(pairs, [g.description(name, [2])], bytes(8))

    return part(0, "x") + b"|" + part(1, "y")


def archive(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, array in {"x": np.arange(6, dtype=">i2"), "s": np.zeros(1, "i1,i1")}.items():
            member = io.BytesIO()
            np.save(member, array)
            file.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), method)
    return buffer.getvalue()


MODELS = {
    "text": """g (int64[b, 3] i) => (y)
        <float[2, 2] w = {1, 2, 3, 4}, int64[1] a = {0}, int64[1] e = {2}, int64[1] m = {-1}> {
        x = Gather(w, i)
        n = MatMul(x, w)
        p = Softmax <axis = -1> (n)
        t = Transpose <perm = [0, 2, 1]> (p)
        s = Shape(t)
        h = Slice(s, a, e)
        c = Concat <axis = 0> (h, m)
        r = Reshape(t, c)
        y = ReduceMean <keepdims = 0> (r, e)
    }""",
    "image": """g (float[1, 1, h, 4] x) => (y)
        <float[1, 1, 2, 2] w = {1, 2, 3, 4}, float[4] s = {1, 1, 2, 2}> {
        r = Resize <mode = "linear"> (x, "", s)
        c = Conv <pads = [1, 0, 1, 0], strides = [1, 2]> (r, w)
        p = MaxPool <kernel_shape = [2, 2], ceil_mode = 1> (c)
        y = ConvTranspose(p, w)
    }""",
    "control": """g (int64 n, float[2] x) => (y, z) {
        y, z = Loop(n, "", x) <body = b (int64 i, bool c, float[2] s) => (d, t, u) {
            d = Identity(c)
            t = If(c) <then_branch = p () => (v) { v = l.f(s) },
                       else_branch = q () => (w) { w = Constant <value = float[2] {1, 2}> () }>
            u = Cast <to = 10> (i)
        }>
    }
    <domain: "l", opset_import: ["": 21]>
    f <k: float = 0.5> (a) => (b) { b = LeakyRelu <alpha: float = @k> (a) }""",
    "quantized": """g (float[2, 2] x) => (y) <float s = {0.5}, uint8[2, 2] w = {1, 2, 3, 4}> {
        q = QuantizeLinear(x, s)
        m = MatMulInteger(q, w)
        y = DequantizeLinear(m, s)
    }""",
}


if __name__ == "__main__":
    (SEEDS / "gguf/metadata").write_bytes(metadata())
    (SEEDS / "gguf/blocks").write_bytes(blocks())
    (SEEDS / "gguf/split").write_bytes(split())
    (SEEDS / "npz/stored").write_bytes(archive(zipfile.ZIP_STORED))
    with patch("zipfile.ZIP64_LIMIT", 10):
        (SEEDS / "npz/deflated64").write_bytes(archive(zipfile.ZIP_DEFLATED))
    outside = onnx_files.external(location="weights", offset=16, length=24)
    (SEEDS / "onnx_model/external").write_bytes(
        onnx_files.model_of_weight(onnx_files.tensor([2, 3], outside))
    )
    for name, text in MODELS.items():
        onnx_files.write(SEEDS / "onnx_model" / name, onnx_files.parse(text, '"": 21, "l": 1'))
