"""`tenon inspect` on ONNX models."""

import numpy as np
from safetensors.numpy import save_file

from command import is_printable, tenon, tenon_json
from onnx_files import parse, write

MODEL = """g (float[batch, 2] x, float[2] scale) => (float[batch, ?] y, z)
    <float[2] scale = {1, 2}> {
    t = Mul(x, scale)
    y = acme.Smooth(t)
    z = acme.Smooth(y)
}"""


def example():
    model = parse(MODEL, '"": 21, "acme": 1')
    model.producer_name, model.producer_version = "example", "1.0"
    model.metadata_props.add(key="author", value="nobody")
    return model


def test_the_text_lists_ports_ops_and_what_is_lacking(tmp_path):
    assert tenon("inspect", write(tmp_path / "a.onnx", example())).stdout == (
        "onnx, opset 21, 8 B of weights, from example 1.0\n\n"
        "INPUT  DTYPE  SHAPE\n"
        "x      f32    [batch, 2]\n"
        "scale  f32    [2]         (optional)\n\n"
        "OUTPUT  DTYPE  SHAPE\n"
        "y       f32    [batch, ?]\n"
        "z       -      any\n\n"
        "OP           NODES\n"
        "Mul          1\n"
        "acme.Smooth  2      (unsupported)\n\n"
        "METADATA\n  author = nobody\n\n"
        "This model is unsupported. Tenon lacks:\n  op acme.Smooth\n"
    )


def test_the_json_has_the_same_and_needs_no_device(tmp_path):
    path = write(tmp_path / "a.onnx", example())
    assert tenon_json("--device", "nothing", "inspect", path) == {
        "format": "onnx",
        "ir_version": 10,
        "opset": 21,
        "producer": "example",
        "producer_version": "1.0",
        "weight_bytes": 8,
        "inputs": [
            {"name": "x", "dtype": "f32", "shape": ["batch", 2], "has_default": False},
            {"name": "scale", "dtype": "f32", "shape": [2], "has_default": True},
        ],
        "outputs": [
            {"name": "y", "dtype": "f32", "shape": ["batch", None]},
            {"name": "z", "dtype": "", "shape": None},
        ],
        "ops": [
            {"name": "Mul", "nodes": 1, "supported": True},
            {"name": "acme.Smooth", "nodes": 2, "supported": False},
        ],
        "supported": False,
        "lacks": ["op acme.Smooth"],
        "metadata": {"author": "nobody"},
    }


def test_the_contents_decide_the_format(tmp_path):
    path = write(tmp_path / "a.bin", "g (float x) => (y) { y = Neg(x) }")
    assert tenon("inspect", path).stdout.endswith("Tenon has all that this model uses.\n")
    write(path, path.read_bytes()[:20])
    assert "cut short" in tenon("inspect", path, status=1).stderr
    save_file({"a": np.zeros(1)}, tmp_path / "a.onnx")
    assert tenon_json("inspect", tmp_path / "a.onnx")["format"] == "safetensors"


def test_text_from_the_file_is_escaped(tmp_path):
    contents = example().SerializeToString()
    for word in (b"batch", b"scale", b"Smooth", b"example", b"author", b"nobody"):
        contents = contents.replace(word, b"\x1b\t\xff\n" + word[4:])
    path = write(tmp_path / "a.onnx", contents)
    text = tenon("inspect", path).stdout
    assert is_printable(text)
    assert r"[\x1b\t\xff\nh, 2]" in text
    assert tenon_json("inspect", path)["producer"] == "\x1b\t\ufffd\nple"
