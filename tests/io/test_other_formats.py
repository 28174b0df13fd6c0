"""A file of another format is named for what it is, whatever it is called."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
import tenon

from files import entry, write_safetensors


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zip_with(name):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(name, b"data")

    return written(write)


FILES = [
    (b'{"a":   {"b": 1}}', "JSON text"),
    (b"[1, 2]", "JSON text"),
    (b"\x08\x09\x12\x07pytorch\x3a\x00", "an ONNX model; run it with 'tenon run'"),
    (b"\x08\x03\x3a\x00\x00\x00\x00\x00\x00", "an ONNX model"),
    (b"\x08\x03\x08\x04\x10\x01\x4a\x30" + bytes(48), "a Protocol Buffers message"),
    (zip_with("archive/data.pkl"), "a PyTorch checkpoint"),
    (zip_with("notes"), "a ZIP archive"),
    (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "a PyTorch checkpoint"),
    *((pickle.dumps({"a": [1]}, protocol), "a Python pickle") for protocol in range(2, 6)),
    (b"\x89HDF\r\n\x1a\n" + bytes(8), "an HDF5 file"),
    (b"\x1c\0\0\0TFL3" + bytes(8), "a TensorFlow Lite model"),
    (gzip.compress(b"data", mtime=0), "a gzip file"),
    (bz2.compress(b"data"), "a bzip2 file"),
    (lzma.compress(b"data"), "an xz file"),
    (tarfile.TarInfo("a").tobuf(), "a tar archive"),
    (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    (b"\n  <!doctype html><title>Sign in</title>", "a web page"),
    (b'<?xml version="1.0"?><Error/>', "XML"),
    (b"1,2,3\r\n4,5,6\r\n", "a text file"),
    ("1,2".encode("utf-16"), "UTF-16 text"),
    (bytes(5000), "one that starts with zeros"),
    (bytes(range(200, 0, -1)), "one of an unknown format"),
    (np.array([50000, 17, 4000] * 9, np.int64).tobytes(), "one of an unknown format"),
]


@pytest.mark.parametrize("name", ["a.npy", "a.safetensors"])
@pytest.mark.parametrize(("contents", "what"), FILES, ids=[what for _, what in FILES])
def test_it_is_named(tmp_path, cpu, name, contents, what):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(tenon.FormatError, match=f"{name}: expected .* got {what}"):
        tenon.load(tmp_path / name, cpu)


@pytest.mark.parametrize("start", [b"\x80\x02\x01", b"\x08\x09\x12", b"\x1f\x8b\x08"])
def test_a_header_length_that_looks_like_a_magic_is_still_a_length(tmp_path, cpu, start):
    header = json.dumps({"a": entry("U8", [2], 0, 2)}).encode()
    header = header.ljust(int.from_bytes(start, "little"))
    tenon.load(write_safetensors(tmp_path / "whole", header, b"12"), cpu)
    with pytest.raises(tenon.Error, match="truncated"):
        tenon.load(write_safetensors(tmp_path / "cut", header, b"1"), cpu)


def test_a_bad_bool_is_located_without_advice_that_cannot_be_followed(tmp_path, cpu):
    data = np.zeros(5_000_000, np.uint8)
    data[-1] = 2
    np.save(tmp_path / "a.npy", data.view(np.bool_))
    with pytest.raises(tenon.Error, match=r"0 or 1, got 2 at element 4999999$"):
        tenon.load(tmp_path / "a.npy", cpu)
