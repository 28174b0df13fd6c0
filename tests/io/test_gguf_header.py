"""GGUF files that are unusual, cut or lying."""

import os
import struct

import numpy as np
import pytest
import tenon

from command import tenon_json
from files import take
from gguf_files import (
    ARRAY,
    BOOL,
    STRING,
    U8,
    U32,
    U64,
    array,
    description,
    gguf_bytes,
    pair,
    string,
)

Q8_0 = 8
DATA = np.float32([1, 2]).tobytes()
BLOCK = np.float16(0.5).tobytes() + bytes(range(32))


def written(tmp_path, contents):
    (tmp_path / "a").write_bytes(contents)
    return tmp_path / "a"


def alignment(number):
    return pair("general.alignment", U32, struct.pack("<I", number))


def test_version_2_scalars_empty_tensors_and_gaps_are_read(tmp_path, cpu):
    tensors = [
        description("scalar", [], offset=64),
        description("none", [0, 64], Q8_0),
        description("nothing", [3, 0], Q8_0),
        description("q", [32], Q8_0),
    ]
    pairs = [pair("empty", ARRAY, array(STRING, 0)), pair("flags", ARRAY, array(BOOL, 1, b"\2"))]
    path = written(tmp_path, gguf_bytes(pairs, tensors, BLOCK.ljust(64) + DATA, version=2))
    taken = take(path, ["scalar", "none", "nothing", "q"], cpu)
    assert taken["scalar"].numpy() == 1
    assert (taken["none"].shape, taken["nothing"].shape) == ((0, 64), (3, 0))
    assert tenon.op("dequantize", taken["q"]).numpy().tolist() == [i / 2 for i in range(32)]
    metadata = tenon_json("inspect", path)["metadata"]
    assert metadata == {"empty": "[0 x string]", "flags": "[1 x bool] true"}


def test_misaligned_data_is_copied(tmp_path, cpu):
    contents = gguf_bytes([alignment(1)], [description("w", [2])], DATA, alignment=1)
    assert len(contents) % 4
    assert take(written(tmp_path, contents), ["w"], cpu)["w"].numpy().tolist() == [1, 2]


def test_a_type_from_the_future_is_refused_only_when_taken(tmp_path, cpu):
    tensors = [description("w", [2]), description("new", [7], 999, 32)]
    path = written(tmp_path, gguf_bytes([], tensors, DATA.ljust(40)))
    assert take(path, ["w"], cpu)["w"].numpy().tolist() == [1, 2]
    with pytest.raises(tenon.Error, match="tensor 'new': Tenon has no dtype 'GGUF type 999'"):
        take(path, ["new"], cpu)


def test_a_file_is_refused_wherever_it_is_cut(tmp_path, cpu):
    pairs = [alignment(32), pair("words", ARRAY, array(STRING, 2, string("a") + string("bc")))]
    whole = gguf_bytes(pairs, [description("q", [1, 32], Q8_0)], BLOCK)
    assert tenon.load(written(tmp_path, whole), cpu).shape == (1, 32)
    for length in range(1, len(whole)):
        with pytest.raises(tenon.FormatError, match=r"/a: .*(truncated|a text file)"):
            tenon.load(written(tmp_path, whole[:length]), cpu)


def one_tensor(*fields):
    return gguf_bytes([], [description("w", *fields)], bytes(64))


def one_pair(kind, value):
    return gguf_bytes([pair("k", kind, value)])


LIES = [
    (gguf_bytes(version=1), "expected GGUF version 2 or 3, got 1"),
    (gguf_bytes(version=4), "expected GGUF version 2 or 3, got 4"),
    (gguf_bytes(version=3 << 24), "got a big-endian one"),
    (gguf_bytes(counts=(2**63, 0)), f"{2**63} tensors should follow"),
    (gguf_bytes(counts=(0, 2**64 - 1)), "metadata pairs should follow"),
    (one_pair(STRING, struct.pack("<Q", 2**64 - 1)), "key 'k': .* bytes should follow"),
    (one_pair(STRING, string(b"a\0b")), "key 'k': expected text without a NUL"),
    (one_pair(ARRAY, array(U64, 2**61)), "key 'k': .* items of an array should follow"),
    (one_pair(ARRAY, array(STRING, 2**32)), "key 'k': .* items of an array should follow"),
    (one_pair(ARRAY, array(13, 0)), "key 'k': .* unknown type 13"),
    (one_pair(ARRAY, array(ARRAY, 1) * 5000), "key 'k': arrays nest at most 8 deep"),
    (one_pair(77, b"\0"), "key 'k': .* unknown type 77"),
    (gguf_bytes([pair("k", U8, b"\0")] * 2), "duplicate metadata key 'k'"),
    (gguf_bytes([alignment(0)]), "a power of two as general.alignment, got 0"),
    (gguf_bytes([alignment(24)]), "a power of two as general.alignment, got 24"),
    (gguf_bytes([pair("general.alignment", STRING, string("x"))]), "general.alignment, got 'x'"),
    (gguf_bytes([pair("split.count", U32, b"\xff" * 4)]), "up to 10000 as split.count"),
    (one_tensor([1] * 65), "tensor 'w': expected a rank of at most 64"),
    (one_tensor([2**63]), r"tensor 'w': expected sizes below 2\^63"),
    (one_tensor([2**32, 2**32]), "tensor 'w': the shape is too large"),
    (one_tensor([2**62]), "tensor 'w': the shape is too large"),
    (one_tensor([2**30, 2**20], Q8_0), "tensor 'w': the file is truncated"),
    (one_tensor([32, 1], Q8_0), "tensor 'w': its rows have 1 elements, .* Q8_0 blocks of 32"),
    (one_tensor([], Q8_0), "tensor 'w': its rows have 1 elements"),
    (one_tensor([1], 0, 4), "tensor 'w': its offset, 4, is not a multiple of the alignment"),
    (one_tensor([16], 0, 2**64 - 32), "tensor 'w': the file is truncated"),
    (
        gguf_bytes(
            [], [description("a", [8]), description("b", [8], 0, 32)], bytes(64), counts=(1, 0)
        ),
        "ends with its tensors' data, and this one has 64 more bytes",
    ),
    (gguf_bytes([], [description("w", [0])] * 2), "duplicate tensor name 'w'"),
    (
        gguf_bytes([], [description("a", [9]), description("b", [1], 0, 32)], bytes(64)),
        "tensors 'a' and 'b' overlap",
    ),
]


@pytest.mark.parametrize(("contents", "cause"), LIES, ids=[cause for _, cause in LIES])
def test_a_lie_is_named(tmp_path, cpu, contents, cause):
    with pytest.raises(tenon.FormatError, match=f"/a: .*{cause}"):
        take(written(tmp_path, contents), [], cpu)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (gguf_bytes(counts=(1000001, 0)), "at most 1000000 tensors"),
        (gguf_bytes(counts=(0, 1000001)), "at most 1000000 metadata pairs"),
        (one_pair(ARRAY, array(U8, 2**32)), "header has at most 100000000 bytes"),
        (one_pair(STRING, struct.pack("<Q", 2**32)), "header has at most 100000000 bytes"),
    ],
    ids=range(4),
)
def test_a_large_file_does_not_excuse_a_large_header(tmp_path, cpu, start, cause):
    os.truncate(written(tmp_path, start), 2**33)
    with pytest.raises(tenon.Error, match=cause):
        take(tmp_path / "a", [], cpu)


def test_blocks_that_are_cut_after_opening_are_an_error(tmp_path, cpu):
    path = written(tmp_path, gguf_bytes([], [description("q", [32], Q8_0)], BLOCK))
    with tenon.File(path, cpu) as file:
        os.truncate(path, 10)
        with pytest.raises(tenon.FileError, match=r"tensor 'q': .*truncated while"):
            file.read("q")
