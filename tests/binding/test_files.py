"""Loading, saving and quantizing."""

import errno
import os
import pickle
import struct

import numpy as np
import pytest
import tenon
from tenon import asarray


def test_one_array_goes_to_numpy_and_back(tmp_path):
    x = np.arange(6, dtype=np.int16).reshape(2, 3)
    tenon.save(tmp_path / "x.npy", asarray(x).T)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), x.T, strict=True)
    for path in (tmp_path / "x.npy", tmp_path / "x.safetensors"):
        tenon.save(os.fsencode(path), x)
        loaded = tenon.load(str(path), device="cpu")
        assert loaded.writable
        np.testing.assert_array_equal(np.asarray(loaded), x, strict=True)


def test_a_dict_is_saved_with_its_metadata(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.safetensors")
    w = tenon.quantize(tenon.random.normal((2, 64), seed=1), "q4")
    tenon.save(path, {"b": np.float32([1, 2]), "é": w}, metadata={"note": "naïve"})
    with tenon.File(path) as file:
        assert (file.format, sorted(file), len(file)) == ("safetensors", ["b", "é"], 2)
        assert file.metadata["note"] == "naïve"
        assert file.entries["b"] == (tenon.float32, "F32", (2,), 8, None, str(path))
        assert file.entries["é"].quantization == tenon.quantization(w)
        assert ("b" in file, "c" in file, file.get("c")) == (True, False, None)
        mapped = file["b"]
        with pytest.raises(tenon.DTypeMismatchError):
            file.read("b", dtype=tenon.float16)
    assert (mapped.tolist(), mapped.writable) == ([1, 2], False)
    with pytest.raises(ValueError, match="file is closed"):
        file["b"]
    arrays = tenon.load_all(path)
    assert arrays["b"].writable
    assert tenon.dequantize(arrays["é"]).tolist() == tenon.dequantize(w).tolist()


def test_npz_files_and_shards_are_read(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", a=[1, 2], b=[3.0])
    tenon.save(tmp_path / "1.safetensors", {"a": asarray([1, 2])})
    tenon.save(tmp_path / "2.safetensors", {"b": asarray([3.0])})
    index = tmp_path / "model.safetensors.index.json"
    index.write_text('{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}')
    for path in (tmp_path / "x.npz", index):
        assert {k: x.tolist() for k, x in tenon.load_all(path).items()} == {"a": [1, 2], "b": [3]}
        with pytest.raises(tenon.Error) as caught:
            tenon.load(path)
        assert "load_all" in caught.value.__notes__[0]


def test_the_arrays_in_a_gguf_files_metadata(tmp_path):
    def text(value):
        return struct.pack("<Q", len(value)) + value

    words = text(b"words") + struct.pack("<IIQ", 9, 8, 2) + text(b"a\0b") + text(b"\xff")
    scores = text(b"scores") + struct.pack("<IIQ2f", 9, 6, 2, 0.5, -1)
    header = b"GGUF" + struct.pack("<IQQ", 3, 0, 2) + words + scores
    (tmp_path / "m.gguf").write_bytes(header + bytes(-len(header) % 32))
    with tenon.File(tmp_path / "m.gguf") as file:
        assert (file.format, file.metadata["words"]) == ("gguf", "[2 x string]")
        assert file.metadata_array("words") == ["a\0b", "\udcff"]
        assert file.metadata_array("scores") == [0.5, -1]
        with pytest.raises(KeyError):
            file.metadata_array("absent")


OPENERS = [tenon.load, tenon.load_all, tenon.onnx.load, tenon.onnx.inspect]


@pytest.mark.parametrize("use", [*OPENERS, lambda path: tenon.save(path, asarray(1))])
def test_the_systems_refusals_are_pythons_own_errors(use, tmp_path):
    (tmp_path / "folder.npy").mkdir()
    (tmp_path / "file").touch()
    for name, kind, code in [
        ("absent/x.npy", FileNotFoundError, errno.ENOENT),
        ("folder.npy", IsADirectoryError, errno.EISDIR),
        ("file/x.npy", NotADirectoryError, errno.ENOTDIR),
    ]:
        with pytest.raises(kind, match=name) as caught:
            use(tmp_path / name)
        assert (isinstance(caught.value, tenon.FileError), caught.value.errno) == (True, code)
        assert isinstance(pickle.loads(pickle.dumps(caught.value)), kind)
    with pytest.raises(ValueError, match="null"):
        use(f"{tmp_path}/file\0.npy")
    with pytest.raises(TypeError):
        use(3)


@pytest.mark.parametrize("use", OPENERS)
def test_a_malformed_file_is_a_format_error(use, tmp_path):
    (tmp_path / "junk").write_bytes(b"\xff" * 64)
    with pytest.raises(tenon.FormatError, match="junk"):
        use(tmp_path / "junk")


@pytest.mark.parametrize(
    ("name", "arrays", "metadata", "error"),
    [
        ("x.safetensors", {1: np.ones(1)}, None, TypeError),
        ("x.safetensors", {"a\0b": np.ones(1)}, None, ValueError),
        ("x.safetensors", {"\udcff": np.ones(1)}, None, ValueError),
        ("x.safetensors", {"a": {"b": np.ones(1)}}, None, TypeError),
        ("x.safetensors", {"a": np.ones(1)}, {"epoch": 3}, TypeError),
        ("x.safetensors", {"a": np.ones(1)}, "text", TypeError),
        ("x.safetensors", np.ones(1), {"a": "b"}, TypeError),
        ("x.npz", {"a": np.ones(1)}, None, ValueError),
        ("x.txt", np.ones(1), None, ValueError),
    ],
)
def test_a_refused_save_leaves_the_old_file(name, arrays, metadata, error, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(error):
        tenon.save(tmp_path / name, arrays, metadata=metadata)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_quantized_array_tells_its_facts_and_is_made_again_from_its_parts():
    x = tenon.random.uniform((3, 64), seed=1, low=-1, high=1)
    q = tenon.quantize(x, "affine", block=16, bits=5, scale_dtype=tenon.float32)
    how = tenon.quantization(q)
    assert (q.dtype, how, tenon.quantization(x)) == (
        tenon.qfloat,
        ("affine", 1, 16, 5, tenon.float32),
        None,
    )
    np.testing.assert_allclose(tenon.dequantize(q), x, atol=2 / 31 / 2)
    again = tenon.from_quantized(*tenon.quantized_parts(q), q.shape, how)
    assert tenon.dequantize(again, tenon.float64).tolist() == tenon.dequantize(q).tolist()
    with pytest.raises(tenon.InvalidArgumentError, match="q9"):
        tenon.quantize(x, "q9")
    with pytest.raises(tenon.InvalidArgumentError, match="q9"):
        tenon.from_quantized(x, x, x.shape, tenon.Quantization("q9"))
    with pytest.raises(tenon.KindMismatchError):
        tenon.quantized_parts(x)


def test_freezing_reaches_every_view():
    x = asarray([1.0, 2.0])
    view = x[1:]
    assert tenon.freeze(x) is x
    with pytest.raises(tenon.ReadOnlyError):
        view += 1
