"""safetensors files, against the safetensors package."""

import json
import re
import struct

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import tenon

from arrays import DTYPES, PACKED_BITS, stored_bytes, tensor
from files import entry, take, write_safetensors

STORED = {name: re.sub(r"^F([68])(?=E)", r"F\1_", name.upper()) for name in DTYPES} | {
    "f4e2m1": "F4"
}


def random_array(dtype, shape):
    limit = 2 if dtype == "bool" else 2 ** PACKED_BITS.get(dtype, 8)
    size = int(np.prod(shape)) * DTYPES[dtype].itemsize
    data = np.random.default_rng(2).integers(0, limit, size, np.uint8)
    return data.view(DTYPES[dtype]).reshape(shape)


def test_a_file_of_the_package_is_read_and_written_again_bit_for_bit(tmp_path, cpu):
    arrays = {
        f'{dtype} {shape} \u00e9\U0001f600\n"': random_array(dtype, shape)
        for dtype in DTYPES
        for shape in [(), (0, 3), (5,), (2, 3, 4)]
        if DTYPES[dtype].isbuiltin == 1 or dtype == "bf16"
    }
    metadata = {"note": "\u00fcber"}
    safetensors.numpy.save_file(arrays, tmp_path / "theirs", metadata)
    tensors = take(tmp_path / "theirs", arrays, cpu)
    for name, array in arrays.items():
        got = tensors[name].numpy()
        assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())
    tenon.save(tmp_path / "ours", tensors, metadata=metadata)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_the_package_reads_every_dtype(tmp_path, cpu):
    arrays = {dtype: random_array(dtype, (3, 4)) for dtype in DTYPES}
    tenon.save(tmp_path / "a", {k: tensor(v, cpu) for k, v in arrays.items()})
    theirs = dict(safetensors.deserialize((tmp_path / "a").read_bytes()))
    ours = take(tmp_path / "a", arrays, cpu)
    for dtype, array in arrays.items():
        data = stored_bytes(array).tobytes()
        assert theirs[dtype] == {"dtype": STORED[dtype], "shape": [3, 4], "data": data}
        assert ours[dtype].dtype.short_name == dtype
        assert ours[dtype].numpy().tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", ["f4e2m1", "f6e2m3"])
def test_a_large_packed_tensor_whose_rows_end_inside_a_byte_is_saved_whole(tmp_path, cpu, dtype):
    array = random_array(dtype, (4, 4_300_001))
    tenon.save(tmp_path / "a", {"a": tensor(array, cpu)})
    assert (tmp_path / "a").read_bytes().endswith(stored_bytes(array).tobytes())


@pytest.mark.parametrize("padding", range(8))
def test_white_space_and_any_alignment_are_valid(tmp_path, cpu, padding):
    header = {
        "b": entry("F64", [2], 1, 17) | {"extra": [None]},
        "__metadata__": None,
        "empty": entry("I32", [0], 1, 1),
        "": entry("U8", [], 0, 1),
    }
    text = b" \n" + json.dumps(header, indent=1).encode() + b"\t\r\n" + b" " * padding
    path = write_safetensors(tmp_path / "a", text, b"\7" + struct.pack("<2d", 1.5, -2))
    tensors = take(path, ["", "b", "empty"], cpu)
    assert [each.numpy().tolist() for each in tensors.values()] == [7, [1.5, -2], []]
    assert tenon.op("neg", tensors["b"]).numpy().tolist() == [-1.5, 2]


def test_a_file_may_hold_no_tensor(tmp_path, cpu):
    tenon.save(tmp_path / "a", {})
    assert safetensors.numpy.load_file(tmp_path / "a") == take(tmp_path / "a", [], cpu) == {}


def test_a_tensor_that_tenon_cannot_hold_is_refused_alone(tmp_path, cpu):
    header = {
        "z": entry("C64", [1], 0, 8),
        "deep": entry("U8", [1] * 17, 8, 9),
        "flag": entry("BOOL", [1], 9, 10),
        "good": entry("U8", [1], 10, 11),
    }
    path = write_safetensors(tmp_path / "a", header, bytes(range(11)))
    for name, cause in [("z", "no dtype 'C64'"), ("deep", "got 17"), ("flag", "0 or 1")]:
        with pytest.raises(tenon.Error, match=f"/a: tensor '{name}': .*{cause}"):
            take(path, [name], cpu)
    assert take(path, ["good"], cpu)["good"].numpy().tolist() == [10]


ONE = json.dumps(entry("U8", [4], 0, 4)).encode()


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"a": entry("U8", [5], 0, 5)}, "truncated"),
        ({"a": entry("U8", [2**62], 0, 2**62)}, "truncated"),
        ({"a": entry("U8", [3], 0, 3)}, "do not cover the last 1 bytes"),
        ({}, "do not cover the last 4 bytes"),
        ({"a": entry("U8", [3], 1, 4)}, "a gap of 1 bytes before tensor 'a'"),
        ({"a": entry("U8", [3], 0, 3), "b": entry("U8", [2], 2, 4)}, "'a' and 'b' overlap"),
        ({"a": entry("F32", [2], 0, 4)}, "need 8 bytes, and its offsets give 4"),
        ({"a": entry("F4", [7], 0, 4)}, "28 bits"),
        ({"a": entry("F32", [2**62 + 1], 0, 4)}, "overflows"),
        ({"a": entry("U8", [-2, -2], 0, 4)}, "expected its shape"),
        ({"a": entry("U8", [4.0], 0, 4)}, "expected its shape"),
        ({"a": entry("U8", 4, 0, 4)}, "expected its shape"),
        ({"a": entry("U8", [2**64], 0, 4)}, "too big"),
        ({"a": entry("U8", [1] * 30000, 0, 4)}, "at most 65536 bytes"),
        ({"a": entry("U8", [4], 4, 0)}, "expected data_offsets"),
        ({"a": entry("U8", [4], -4, 0)}, "expected data_offsets"),
        ({"a": entry(8, [4], 0, 4)}, "as its dtype"),
        ({"a": {"dtype": "U8", "shape": [4]}}, "expected data_offsets"),
        ({"a": [1]}, "expected an object"),
        ({"a\0b": entry("U8", [4], 0, 4)}, "\\u0000"),
        ({"__metadata__": {"epoch": 3}}, "a string as a metadata value"),
        ({"__metadata__": "text"}, "a JSON object"),
        (b'{"a":' + ONE + b',"\\u0061":' + ONE + b"}", "duplicate tensor name 'a'"),
        (b'{"__metadata__":{"k":"1","k":"2"}}', "duplicate metadata key 'k'"),
        (b'{"__metadata__":{},"__metadata__":{}}', "duplicate key"),
        (b'{"a":{"dtype":"U8",' + ONE[1:] + b"}", "duplicate"),
        (b'{"a":' + ONE + b",}", "a name in double quotes"),
        (b'{"a":' + ONE + b"}x", "only white space"),
        (b'{"a":' + ONE + b"}\0", "only white space"),
        (b'{"a":' + ONE, "',' or '}'"),
        (b'{"\xff":' + ONE + b"}", "not valid JSON"),
        (b'{"a":{"x":' + b"[" * 50000, "not valid JSON"),
        (b"[]", "a JSON object"),
        (b"", "a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_with_its_path_and_the_cause(tmp_path, cpu, header, cause):
    path = write_safetensors(tmp_path / "a", header, bytes(4))
    with pytest.raises(tenon.FormatError, match=f"/a: .*{re.escape(cause)}"):
        take(path, [], cpu)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (struct.pack("<Q", 100_000_001), "at most 100000000 bytes"),
        (struct.pack("<Q", 2**64 - 1), "at most 100000000 bytes"),
        (struct.pack("<Q", 100_000_000), "expected a JSON object at byte 8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"GGUF\3\0\0\0", "a GGUF file"),
    ],
)
def test_the_length_is_checked_before_anything_is_read(tmp_path, cpu, start, cause):
    with open(tmp_path / "a", "wb") as file:
        file.write(start)
        file.truncate(200_000_000)
    with pytest.raises(tenon.Error, match=cause):
        take(tmp_path / "a", [], cpu)


def test_a_file_cut_anywhere_is_refused(tmp_path, cpu):
    whole = safetensors.numpy.save({"a": random_array("f32", (2,))}, {"k": "v"})
    for size in range(len(whole)):
        (tmp_path / "a").write_bytes(whole[:size])
        with pytest.raises(tenon.FormatError):
            take(tmp_path / "a", [], cpu)


def test_a_packed_tensor_that_ends_inside_a_byte_is_not_saved(tmp_path, cpu):
    with pytest.raises(tenon.Error, match="whole bytes"):
        tenon.save(tmp_path / "a.safetensors", tensor(random_array("f6e2m3", (3,)), cpu))
    assert not list(tmp_path.iterdir())
