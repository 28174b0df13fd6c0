"""Quantized tensors in safetensors files."""

import json

import numpy as np
import pytest
import safetensors
from numpy.testing import assert_array_equal
from tenon import Error, op, qfloat, save

from arrays import tensor
from command import tenon, tenon_json
from files import entry, take, write_safetensors

X = np.random.default_rng(3).normal(size=(3, 50)).astype(np.float32)
VALUES = {"q8": "I8", "q4": "U8", "mxfp8": "F8_E4M3", "mxfp6": "F6_E2M3", "mxfp4": "F4"}


def plain(tensor):
    return op("dequantize", tensor).numpy()


@pytest.mark.parametrize("scheme", VALUES)
@pytest.mark.parametrize("block", [32, 7, 0])
def test_a_tensor_and_its_views_come_back_as_they_were(tmp_path, cpu, scheme, block):
    whole = op("quantize", tensor(X, cpu), scheme=scheme, block=block)
    tensors = {
        "w": whole,
        "w.t": op("transpose", whole, axis0=0, axis1=1),
        "rows": op("slice", whole, start=0, step=2),
    }
    save(tmp_path / "a", tensors | {"bias": tensor(X[0], cpu)}, metadata={"k": "v"})
    for name, back in take(tmp_path / "a", tensors, cpu).items():
        assert back.dtype is qfloat
        assert_array_equal(plain(back), plain(tensors[name]), strict=True)
    theirs = dict(safetensors.deserialize((tmp_path / "a").read_bytes()))
    assert theirs["w"]["dtype"] == VALUES[scheme]
    assert theirs["w.scales"]["shape"] == ([3, -(-50 // block)] if block else [])


@pytest.mark.parametrize(
    ("scheme", "bits", "block", "scale_dtype"),
    [
        ("centered", 5, 32, "f16"),
        ("centered", 8, 0, "f32"),
        ("affine", 3, 7, "f32"),
        ("affine", 4, 0, "f16"),
        ("nested", 6, 16, "u8"),
        ("nl4", 4, 32, "f16"),
    ],
)
def test_codes_come_back_with_their_bits(tmp_path, cpu, scheme, bits, block, scale_dtype):
    format_ = {"scheme": scheme, "bits": bits, "block": block, "scale_dtype": scale_dtype}
    whole = op("quantize", tensor(X, cpu), **format_)
    tensors = {"w": whole, "w.t": op("transpose", whole, axis0=0, axis1=1)}
    save(tmp_path / "a", tensors)
    for name, back in take(tmp_path / "a", tensors, cpu).items():
        assert_array_equal(plain(back), plain(tensors[name]), strict=True)
    for listed in tenon_json("inspect", tmp_path / "a")["tensors"]:
        assert listed.items() >= format_.items()


def test_a_scheme_of_one_width_is_described_without_it(tmp_path, cpu):
    save(tmp_path / "a.safetensors", op("quantize", tensor(X, cpu), scheme="q4"))
    with safetensors.safe_open(tmp_path / "a.safetensors", "numpy") as file:
        description = file.metadata()["tenon.quantized.out"]
    assert description == '{"scheme":"q4","axis":1,"block":32,"shape":[3,50]}'
    assert tenon_json("inspect", tmp_path / "a.safetensors")["tensors"][0]["bits"] == 4


def write_q8(path, scales_name="w.scales", **changes):
    """The values [1, -2, 3], in blocks of two with the scales 0.5 and 4."""
    description = {"scheme": "q8", "axis": 0, "block": 2, "shape": [3]} | changes
    header = {
        "__metadata__": {"tenon.quantized.w": json.dumps(description), "k": "v"},
        scales_name: entry("F32", [2], 0, 8),
        "w": entry("I8", [3], 8, 11),
    }
    return write_safetensors(path, header, np.float32([0.5, 4]).tobytes() + b"\x01\xfe\x03")


def test_the_documented_layout_is_read_and_listed_as_one_tensor(tmp_path, cpu):
    path = write_q8(tmp_path / "a")
    assert plain(take(path, ["w"], cpu)["w"]).tolist() == [0.5, -1, 12]
    listing = tenon_json("inspect", path)
    (tensor,) = listing["tensors"]
    assert (tensor["dtype"], tensor["scheme"], tensor["block"]) == ("qfloat", "q8", 2)
    assert listing["metadata"] == {"k": "v"}
    assert "q8, block 2, axis 0" in tenon("inspect", path).stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scales_name": "other"}, "lacks its part 'w.scales'"),
        ({"axis": 1}, "expected its metadata"),
        ({"block": -1}, "expected its metadata"),
        ({"shape": None}, "expected its metadata"),
        ({"scheme": "q3"}, "no quantization scheme 'q3'"),
        ({"scheme": "mxfp8"}, "expected values of f8e4m3"),
        ({"shape": [2**40]}, "expected values"),
        ({"block": 1}, "expected scales"),
        ({"bits": "8"}, "as the bits in its metadata"),
        ({"bits": 2**32 + 8}, "as the bits in its metadata"),
        ({"bits": 5}, "bits"),
    ],
)
def test_parts_that_disagree_are_refused(tmp_path, cpu, changes, cause):
    with pytest.raises(Error, match=f"/a: tensor 'w': .*{cause}"):
        take(write_q8(tmp_path / "a", **changes), ["w"], cpu)


def test_what_would_be_read_back_wrongly_is_not_saved(tmp_path, cpu):
    x = tensor(X, cpu)
    w = op("quantize", x, scheme="q8")
    with pytest.raises(Error, match="cannot hold dtype qfloat"):
        save(tmp_path / "a.npy", w)
    with pytest.raises(Error, match="duplicate name"):
        save(tmp_path / "a", {"w": w, "w.scales": x})
    with pytest.raises(Error, match="reserves the metadata key"):
        save(tmp_path / "a", {"x": x}, metadata={"tenon.quantized.x": "{}"})
    assert not list(tmp_path.iterdir())


def test_the_command_passes_them_between_ops(tmp_path):
    np.save(tmp_path / "x.npy", X)
    for line in (
        "quantize x.npy scheme=q8 -o q.safetensors",
        "dequantize q.safetensors -o back.npy",
        "linear x.npy q.safetensors -o y.npy",
    ):
        tenon("--device", "cpu", "op", *line.split(), cwd=tmp_path)
    back = np.load(tmp_path / "back.npy")
    assert 0 < np.abs(back - X).max() <= np.abs(X).max() / 254 * 1.001
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), X @ back.T, rtol=1e-4, atol=1e-4)
