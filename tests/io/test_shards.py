"""Sharded safetensors models, which open by their index."""

import json
import os
import resource

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file
from tenon import Error, FormatError, ReadOnlyError, op, save

from arrays import tensor
from command import tenon, tenon_json
from files import take

ARRAYS = {name: np.float32([[i, 1], [2, 3]]) for i, name in enumerate("abc")}
MAP = {"c": "2.safetensors", "a": "1.safetensors", "b": "1.safetensors"}


def write_index(folder, weight_map=MAP, **others):
    path = folder / "model.safetensors.index.json"
    path.write_text(json.dumps(others | {"weight_map": weight_map}, indent=2))
    return path


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    save_file({name: ARRAYS[name] for name in "ab"}, folder / MAP["a"], {"format": "pt", "n": "1"})
    save_file({"c": ARRAYS["c"]}, folder / MAP["c"], {"format": "pt", "n": "2", "last": "yes"})
    return folder


def assert_is_whole(index, cpu):
    for name, taken in take(index, ARRAYS, cpu).items():
        assert_array_equal(taken.numpy(), ARRAYS[name], strict=True)


def test_the_shards_are_one_file(folder, cpu):
    index = write_index(folder, metadata={"total_size": 48, "by": "m\u00e9"}, other=[None])
    assert_is_whole(index, cpu)
    listing = tenon_json("inspect", index.name, cwd=folder)
    assert listing["format"] == "safetensors"
    assert [(t["name"], t["file"]) for t in listing["tensors"]] == sorted(MAP.items())
    expected = {"total_size": "48", "by": "m\u00e9", "format": "pt", "n": "1", "last": "yes"}
    assert listing["metadata"] == expected
    with pytest.raises(ReadOnlyError):
        op("assign", take(index, ["c"], cpu)["c"], tensor(ARRAYS["a"], cpu))


def test_an_index_may_come_from_any_editor_under_any_name(folder, cpu):
    text = write_index(folder, metadata={"note": "x" * 5000}).read_text()
    (folder / "index").write_bytes(b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n").encode())
    assert_is_whole(folder / "index", cpu)


def test_links_into_a_download_cache_are_followed(folder, cpu):
    index = write_index(folder, metadata=None)
    (folder.parent / "blobs").mkdir()
    for number, path in enumerate(list(folder.iterdir())):
        path.rename(folder.parent / "blobs" / str(number))
        path.symlink_to(f"../blobs/{number}")
    assert_is_whole(index, cpu)


def test_the_index_decides_between_copies_and_hides_nothing(folder, cpu):
    (folder / "a..b").mkdir()
    save_file({"a": ARRAYS["b"], "c": ARRAYS["c"]}, folder / "a..b" / "..c")
    assert_is_whole(write_index(folder, {"a": MAP["a"], "c": "a..b/..c"}), cpu)


def test_a_quantized_tensor_may_be_listed_with_its_scales(folder, cpu):
    weight = op("quantize", tensor(ARRAYS["a"], cpu), scheme="q8")
    save(folder / "q", {"w": weight})
    back = take(write_index(folder, {"w": "q", "w.scales": "q"}), ["w"], cpu)["w"]
    assert_array_equal(*(op("dequantize", each).numpy() for each in (weight, back)))


def test_there_may_be_more_shards_than_descriptors(tmp_path):
    for i in range(60):
        save_file({str(i): ARRAYS["a"]}, tmp_path / str(i))
    index = write_index(tmp_path, {str(i): str(i) for i in range(60)})
    result = tenon(
        "inspect", index, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    )
    assert "60 tensors" in result.stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"c": "3.safetensors"}, "shard '3.safetensors': cannot open the file: No such file"),
        ({"d": MAP["c"]}, "shard '2.safetensors': it lacks the tensor 'd'"),
        ({"c": "../model/2.safetensors"}, "tensor 'c': .* in the index's folder, got '../model"),
        ({"c": "x/../../2.safetensors"}, "in the index's folder"),
        ({"c": "/2.safetensors"}, "in the index's folder"),
        ({"c": ""}, "in the index's folder"),
        ({"c": "."}, "got a directory"),
        ({"c": 2}, "tensor 'c': .* expected the name of a shard"),
        ({"c": "2\0"}, r"a string without \\u0000"),
        ({"b": "./1.safetensors"}, "the same file as './1.safetensors'"),
        ({"c": "model.safetensors.index.json"}, "got the JSON index of a sharded model"),
        ({str(i): str(i) for i in range(10000)}, "at most 10000 shards"),
    ],
    ids=range(12),
)
def test_a_wrong_index_is_refused(folder, cpu, changes, cause):
    with pytest.raises(Error, match=f"index.json: .*{cause}"):
        take(write_index(folder, MAP | changes), [], cpu)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"weight_map": {"a": "1.safe', "the index is not valid JSON"),
        ('{"weight_map": []}', "expected a JSON object"),
        ('{"weight_map": {}} x', "only white space"),
        ('{"weight_map": {}, "weight_map": {}}', "duplicate key"),
        ('{"weight_map": {"a": "1", "a": "2"}}', "tensor 'a': the index names it twice"),
        ('{"a": "weight_map"}', "lacks the key 'weight_map'"),
        pytest.param(
            f'{{"weight_map": {{}}, "a": {[1] * 30000}}}', "at most 65536 bytes", id="long"
        ),
    ],
)
def test_a_malformed_index_is_refused(folder, cpu, text, cause):
    (folder / "index").write_text(text)
    with pytest.raises(FormatError, match=f"/index: .*{cause}"):
        take(folder / "index", [], cpu)


def test_a_large_index_is_refused_unread(folder, cpu):
    os.truncate(write_index(folder), 2**33)
    with pytest.raises(Error, match="an index has at most 100000000 bytes"):
        take(folder / "model.safetensors.index.json", [], cpu)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda contents: contents[:-1], "truncated"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (lambda _: b"GGUF\3" + bytes(19), "expected a safetensors file, got a GGUF file"),
    ],
)
def test_a_bad_shard_is_named(folder, cpu, change, cause):
    shard = folder / MAP["c"]
    shard.write_bytes(change(shard.read_bytes()))
    with pytest.raises(Error, match=f"index.json: shard '2.safetensors': .*{cause}"):
        take(write_index(folder), [], cpu)
