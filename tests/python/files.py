"""Taking tensors from a file by name, and safetensors files made byte by byte."""

import json
import struct

import tenon


def take(path, names, device):
    """The tensors of these names. They outlive the open file."""
    with tenon.File(path, device) as file:
        return {name: file.read(name) for name in names}


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def write_safetensors(path, header, data=b""):
    """`header` is bytes, or what JSON makes of it. Nothing is padded."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path
