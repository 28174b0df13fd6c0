"""Input past a limit is refused with its cause, under a cap of 256 MB."""

import resource
import struct

import pytest

from command import tenon
from files import entry, write_safetensors


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


def refusal(*words):
    return tenon(*words, status=1, preexec_fn=cap).stderr


def sparse(path, start, size):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[backend.x]\nlibrary = " + "x" * 2**20, "at most 1048576 bytes"),
        ("[backend.x]\n" + "".join(f"k{i}=\n" for i in range(10_000)), "at most 10000"),
        ("[backend.x]\n" + "k" * 129 + "=1", "at most 128 bytes"),
        ("[tenon]\ndevice = " + "cpu," * 257, "at most 256 devices"),
    ],
    ids=["line", "keys", "key", "list"],
)
def test_a_config(tmp_path, text, cause):
    (tmp_path / "a.ini").write_text(text)
    assert cause in refusal("config", "--config", tmp_path / "a.ini")


def test_a_config_of_gigabytes(tmp_path):
    assert "at most 1048576" in refusal("config", "--config", sparse(tmp_path / "a", b"", 2**33))


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (struct.pack("<Q", 100_000_001), "at most 100000000 bytes"),
        (b"\x93NUMPY\2\0" + struct.pack("<I", 2**20 + 1), "at most 1048576 bytes"),
    ],
    ids=["safetensors", "npy"],
)
def test_a_header(tmp_path, start, cause):
    assert cause in refusal("inspect", sparse(tmp_path / "a", start, 110_000_000))


def test_the_tensors_and_the_metadata_pairs_in_a_file(tmp_path):
    one = b'"t":{"dtype":"U8","shape":[0],"data_offsets":[0,0]},'
    for header in (b"{" + one * 1_000_002, b'{"__metadata__":{' + b'"k":"",' * 1_000_001):
        assert "at most 1000000" in refusal("inspect", write_safetensors(tmp_path / "a", header))


def test_a_description_and_a_rank(tmp_path):
    path = write_safetensors(tmp_path / "a", b'{"a":{"shape":[' + b"1," * 20_000_000)
    assert "at most 65536 bytes" in refusal("inspect", path)
    write_safetensors(path, {"a": entry("U8", [1] * 17, 0, 1)}, b"x")
    assert "at most 16" in refusal("--device", "cpu", "op", "neg", path, "-o", tmp_path / "b.npy")


def test_a_valid_string_that_does_not_fit_in_memory(tmp_path):
    path = write_safetensors(tmp_path / "a", b'{"__metadata__":{"k":"' + b"x" * 90_000_000 + b'"}}')
    assert "no memory" in refusal("inspect", path)
