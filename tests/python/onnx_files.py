"""ONNX files from the format's text syntax, and made byte by byte."""

import os
import struct
from pathlib import Path

import onnx.parser

FLOAT, INT64 = 1, 7


def parse(text, opsets='"": 21'):
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> {text}")


def write(path, model, size=None):
    """`model` is bytes, a message, or the text of a graph. A hole fills the file up to `size`."""
    model = parse(model) if isinstance(model, str) else model
    Path(path).write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    if size:
        os.truncate(path, size)
    return path


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """A list gives a field for each item."""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def node(op, inputs, outputs, *attributes):
    return field(1, inputs) + field(2, outputs) + field(4, op) + field(5, list(attributes))


def tensor(dims, data, element_type=FLOAT, name="w"):
    """`data` is the fields that hold its elements."""
    return field(1, dims) + field(2, element_type) + field(8, name) + data


def external(**keys):
    pairs = [field(1, key) + field(2, str(value)) for key, value in keys.items()]
    return field(13, pairs) + field(14, 1)


def model_of_graph(graph):
    return field(1, 10) + field(7, graph) + field(8, field(2, 21))


def model_of(nodes, initializers=(), outputs=("y",)):
    """A model without inputs, whose outputs have no declared types."""
    ports = [field(1, name) for name in outputs]
    return model_of_graph(field(1, list(nodes)) + field(5, list(initializers)) + field(12, ports))


def model_of_weight(weight):
    """Its output `y` is the tensor `w`."""
    return model_of([node("Identity", "w", "y")], [weight])
