"""A file that is no valid model is refused with its cause, at once and in little memory."""

import io
import os
import struct

import numpy as np
import pytest
import safetensors.numpy
from tenon import Error
from tenon.onnx import load

import onnx_files as f
from command import tenon
from onnx_models import cpu
from onnx_refusals import cap, refusal

GOOD = f.model_of_weight(f.tensor([2], f.field(9, bytes(8))))


def npy_file():
    buffer = io.BytesIO()
    np.save(buffer, np.zeros(3))
    return buffer.getvalue()


def with_weight(dims, data, element_type=f.FLOAT):
    return f.model_of_weight(f.tensor(dims, data, element_type))


def with_attribute(fields):
    return f.model_of([f.node("Constant", [], "y", f.field(1, "value") + fields)])


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = f.field(1, f.node("If", "c", "y", f.field(1, "then_branch") + f.field(6, graph)))
    return f.model_of_graph(graph)


def nested_types(depth):
    held = b""
    for _ in range(depth):
        held = f.field(4, f.field(1, held))
    return f.model_of_graph(f.field(11, f.field(1, "x") + f.field(2, held)))


def many_files(count):
    """Each spells the name of the model's own file in another way."""
    paths = [f"{i:b}".replace("0", ".//").replace("1", "./") + "m.onnx" for i in range(count)]
    return f.model_of([], [f.tensor([0], f.external(location=path)) for path in paths])


CASES = {
    "got an empty file": lambda: b"",
    "got a Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\nsize 9\n",
    "got a web page": lambda: b"<!DOCTYPE html>\n<html><title>Sign in</title></html>",
    "got JSON text": lambda: b'{"err": {"text": "Entry not found"}}',
    "got a text file": lambda: b"Entry not found",
    "got a .npy file": npy_file,
    "got a safetensors file": lambda: safetensors.numpy.save({"a": np.zeros(3)}),
    "got a GGUF file": lambda: b"GGUF\3\0\0\0" + bytes(16),
    "got a gzip file": lambda: b"\x1f\x8b\x08" + bytes(20),
    "starts with zeros": lambda: bytes(5000),
    "got a file of an unknown format": lambda: bytes(range(200, 0, -1)),
    "cut short or corrupt: the field at byte 2 needs": lambda: GOOD[:20],
    "expected one graph, got 0": lambda: GOOD[:2],
    "expected one graph, got 2": lambda: GOOD + GOOD,
    "imports no opset": lambda: GOOD[:-4],
    "no field has this tag": lambda: GOOD + bytes(100),
    "a number is too long": lambda: b"\x08" + b"\xff" * 30,
    "longer than the message around it": lambda: f.model_of_graph(b"\x0a\x05a"),
    "wrong wire type": lambda: f.model_of_graph(f.field(1, 5)),
    "has no op": lambda: f.model_of([f.field(2, "y")]),
    "has a NUL after '\\x1bw'": lambda: f.model_of([f.node("Neg", "\x1bw\0x", "y")]),
    "tensor 'w': its shape needs 8 bytes of f32, but its raw_data has 7": lambda: with_weight(
        [2], f.field(9, bytes(7))
    ),
    "needs 4398046511104 bytes of f32, but its data has 0": lambda: with_weight([2**40], b""),
    "but its float_data has 12": lambda: with_weight([2], f.field(4, [1.0, 2.0, 3.0])),
    "needs 2 numbers, but its int64_data has 1": lambda: with_weight([2], f.field(7, 300), f.INT64),
    "needs 1099511627776 numbers": lambda: with_weight([2**40], f.field(7, 1), f.INT64),
    "needs 200 numbers, but its int64_data has 201": lambda: with_weight(
        [200], f.field(7, bytes(201)), f.INT64
    ),
    "a packed list has a number": lambda: with_weight([1], f.field(7, b"\x80"), f.INT64),
    "the negative dim -2": lambda: with_weight([-2, -1], f.field(9, bytes(8))),
    "too many elements": lambda: with_weight([0, 2**32, 2**32], b""),
    "has no element type": lambda: with_weight([1], f.field(9, bytes(4)), 0),
    "unsupported: a tensor that is stored in segments": lambda: with_weight([0], f.field(3, b"")),
    "'value': expected one tensor, got 0": lambda: with_attribute(f.field(20, 4)),
    "the unknown type 99": lambda: with_attribute(f.field(20, 99)),
    "another type than it declares": lambda: with_attribute(f.field(20, 2) + f.field(2, 1.0)),
    "graphs are nested past the limit of 32": lambda: nested_graphs(3000),
    "types are nested past the limit of 32": lambda: nested_types(3000),
    "past the limit of 128 MiB": lambda: f.model_of_graph(b"\x0a\x00" * 2_500_000),
    "past the limit of 8000000 fields": lambda: GOOD + b"\x28\x00" * 8_000_000,
    "past the limit of 10000 external files": lambda: many_files(10_001),
}


@pytest.mark.parametrize("cause", CASES)
def test_it_is_refused_by_name(tmp_path, cause):
    assert cause in refusal(f.write(tmp_path / "m.onnx", CASES[cause]()))


def model_that_ends_in_raw_data(size):
    """All of it but that data."""
    start = b""
    for number, before in [
        (9, f.tensor([size // 4], b"")),
        (5, f.field(12, f.field(1, "w"))),
        (7, f.field(1, 10) + f.field(8, f.field(2, 21))),
    ]:
        start = before + f.varint(number << 3 | 2) + f.varint(len(start) + size) + start
    return start


def test_files_that_are_larger_than_the_memory(tmp_path):
    path, start = tmp_path / "m.onnx", model_that_ends_in_raw_data(2**30)
    listing = tenon("inspect", f.write(path, start, len(start) + 2**30), preexec_fn=cap).stdout
    assert "1.0 GiB of weights" in listing
    assert "cut short" in refusal(f.write(path, start, 2**29))
    assert "limit of 2 GiB" in refusal(f.write(path, start, 2**31))
    assert "got a safetensors file" in refusal(f.write(path, struct.pack("<Q", 8) + b'{"', 2**33))


def test_a_folder_and_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "got a pipe" in refusal(tmp_path / "pipe")
    assert "got a directory" in refusal(tmp_path)


def test_every_cut_of_a_model_in_memory():
    whole = f.parse("g (float[n] x) => (y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    contents = whole.SerializeToString()
    for size in range(len(contents)):
        with pytest.raises(Error, match=r"cut short|empty"):
            load(contents[:size], cpu())
