"""libtenon-io through ctypes, and safetensors files made byte by byte."""

import json
import os
import struct
from contextlib import contextmanager
from ctypes import POINTER, Structure, byref, c_char_p, c_int32, c_int64, c_void_p

from binding import Options, Tensor, check, function, made, options


class Pair(Structure):
    """tn_named_tensor and tn_metadata."""

    _fields_ = (("name", c_char_p), ("value", c_void_p))


def io_function(name, result, *arguments):
    return function(name, result, *arguments, within="tenon-io")


def load(path, device):
    call = io_function("tn_load", c_void_p, c_char_p, POINTER(Options))
    return Tensor(call(os.fsencode(path), byref(options(device))))


def save(path, tensor):
    check(io_function("tn_save", c_int32, c_char_p, c_void_p)(os.fsencode(path), tensor))


@contextmanager
def opened(path):
    file = made(io_function("tn_file_open", c_void_p, c_char_p)(os.fsencode(path)))
    try:
        yield file
    finally:
        io_function("tn_file_close", None, c_void_p)(file)


def take(path, names, device):
    """The tensors of these names. They outlive the open file."""
    call = io_function("tn_file_tensor", c_void_p, c_void_p, c_char_p, POINTER(Options))
    with opened(path) as file:
        return {name: Tensor(call(file, name.encode(), byref(options(device)))) for name in names}


def save_safetensors(path, tensors, metadata):
    named = (Pair * len(tensors))(*((k.encode(), v._as_parameter_) for k, v in tensors.items()))
    texts = (c_char_p * (2 * len(metadata)))(*(s.encode() for kv in metadata.items() for s in kv))
    call = io_function(
        "tn_save_safetensors", c_int32, c_char_p, c_void_p, c_int64, c_void_p, c_int64
    )
    check(call(os.fsencode(path), named, len(tensors), texts, len(metadata)))


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def write_safetensors(path, header, data=b""):
    """`header` is bytes, or what JSON makes of it. Nothing is padded."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path
