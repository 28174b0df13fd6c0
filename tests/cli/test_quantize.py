"""tenon quantize."""

import json
import resource
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file
from tenon import op

import gguf_files as g
from arrays import tensor
from command import is_printable, tenon, tenon_json
from files import take

RNG = np.random.default_rng(8)
MATRICES = {
    "embed.weight": RNG.normal(size=(900, 300)).astype(np.float32),
    "layer.0.weight": RNG.normal(size=(5, 64)).astype(np.float16),
    "experts": RNG.normal(size=(2, 3, 32)),
    "zeros": np.zeros((2, 8), np.float32),
}
OTHERS = {
    "bias": RNG.normal(size=64).astype(np.float32),
    "filters": RNG.normal(size=(4, 4, 3, 3)).astype(np.float32),
    "ids": np.arange(64).reshape(2, 32),
    "empty": np.zeros((0, 32), np.float32),
}


@pytest.fixture
def model(tmp_path):
    save_file(MATRICES | OTHERS, tmp_path / "in.safetensors", {"format": "pt"})
    return tmp_path / "in.safetensors"


def quantize(path, flags, run=tenon_json, **options):
    words = ["--device", "cpu", "quantize", path.name, "-o", "out.safetensors", *flags.split()]
    return run(*words, cwd=path.parent, **options)


def by_name(report):
    return {each["name"]: each for each in report["tensors"]}


def plain(tensor):
    return op("dequantize", tensor).numpy()


@pytest.mark.parametrize(
    "format_",
    [
        {"scheme": "q8"},
        {"scheme": "mxfp4"},
        {"scheme": "affine"},
        {"scheme": "centered", "bits": 5, "block": 0, "scale_dtype": "f32"},
        {"scheme": "nested", "bits": 3, "block": 16},
    ],
    ids=lambda format_: format_["scheme"],
)
def test_matrices_are_quantized_and_the_rest_is_copied(model, cpu, format_):
    flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in format_.items())
    report = quantize(model, flags)
    assert report.items() >= format_.items()
    out = model.with_name("out.safetensors")
    rows, taken = by_name(report), take(out, MATRICES | OTHERS, cpu)
    for name, x in MATRICES.items():
        expected = plain(op("quantize", tensor(x, cpu), **format_))
        assert_array_equal(plain(taken[name]), expected)
        change = x.astype(np.float32).astype(np.float64) - expected
        error = np.linalg.norm(change) / (np.linalg.norm(x.astype(np.float64)) or 1)
        assert rows[name]["error"] == pytest.approx(error)
        assert rows[name]["largest_error"] == pytest.approx(np.abs(change).max())
    for name, x in OTHERS.items():
        assert_array_equal(taken[name].numpy(), x, strict=True)
        assert not rows[name]["quantized"]
    listing = tenon_json("inspect", out)
    assert listing["metadata"] == {"format": "pt"}
    assert {t["name"]: t["bytes"] for t in listing["tensors"]} == {
        name: row["output_bytes"] for name, row in rows.items()
    }
    assert report["input_bytes"] == sum(x.nbytes for x in (MATRICES | OTHERS).values())
    assert report["output_bytes"] == sum(t["bytes"] for t in listing["tensors"])


def test_patterns_keep_tensors(model, cpu):
    rows = by_name(quantize(model, "--scheme q4 --keep *.weight --keep zeros"))
    assert [name for name, row in rows.items() if row["quantized"]] == ["experts"]
    kept = take(model.with_name("out.safetensors"), ["layer.0.weight"], cpu)["layer.0.weight"]
    assert_array_equal(kept.numpy(), MATRICES["layer.0.weight"], strict=True)


def test_the_table_has_sizes_and_errors(tmp_path):
    np.savez(tmp_path / "a.npz", **{"w\x1b": np.float32([[7, 0.25]] * 64), "b": np.float32([1])})
    text = quantize(tmp_path / "a.npz", "--scheme q4", tenon).stdout
    assert is_printable(text)
    assert [" ".join(line.split()) for line in text.splitlines()] == [
        "NAME SHAPE BEFORE AFTER ERROR LARGEST",
        "w\\x1b [64, 2] 512 B 320 B 3.57% 0.25",
        "b [1] 4 B 4 B - - not a matrix",
        "",
        "out.safetensors: quantized 1 of 2 tensors (q4, 4 bits, block 32), from 516 B to 324 B",
    ]


def test_the_tensor_of_a_npy_file_is_named_out(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(MATRICES["layer.0.weight"]))
    assert 0 < by_name(quantize(tmp_path / "a.npy", "--scheme q8"))["out"]["error"] < 0.01


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_matrix_that_would_turn_to_nan_is_copied(tmp_path, cpu, value):
    x = np.float32([[1, value]])
    save_file({"mask": x}, tmp_path / "a")
    assert "tensor 'mask' is copied" in quantize(tmp_path / "a", "--scheme affine", tenon).stderr
    assert_array_equal(take(tmp_path / "out.safetensors", ["mask"], cpu)["mask"].numpy(), x)


def test_a_gguf_file_is_quantized_again_and_its_arrays_become_json(tmp_path, cpu):
    words = ['"', "\0", "\u4e2d"]
    pairs = [
        g.pair("words", g.ARRAY, g.array(g.STRING, 3, b"".join(map(g.string, words)))),
        g.pair("scores", g.ARRAY, g.array(g.F32, 2, struct.pack("<2f", 0.1, -np.inf))),
        g.pair("ids", g.ARRAY, g.array(g.I64, 1, struct.pack("<q", -(2**63)))),
        g.pair("layers", g.U8, b"\3"),
        g.pair("name", g.STRING, g.string(b"a\xff")),
    ]
    block = np.float16(0.5).tobytes() + bytes(range(32))
    (tmp_path / "a").write_bytes(g.gguf_bytes(pairs, [g.description("w", [1, 32], 8)], block))
    result = quantize(tmp_path / "a", "--scheme affine --bits 5", tenon)
    assert result.stderr.count("is not copied exactly") == result.stderr.count("'name'") == 1
    out = tmp_path / "out.safetensors"
    assert plain(take(out, ["w"], cpu)["w"]).tolist() == [[i / 2 for i in range(32)]]
    with safe_open(out, "numpy") as file:
        metadata = file.metadata()
    assert json.loads(metadata["words"]) == words
    assert_array_equal(np.float32(json.loads(metadata["scores"])), np.float32([0.1, -np.inf]))
    assert (metadata["ids"], metadata["layers"]) == (f"[{-(2**63)}]", "3")
    again = by_name(quantize(tmp_path / "a", "--scheme centered --bits 8"))
    assert again["w"]["reason"] == "already in this scheme"


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("", 2, "expected a scheme"),
        ("--scheme q9", 2, "q9"),
        ("--scheme q8 --bits 5", 2, "bits"),
        ("--scheme affine --bits 9", 2, "--bits: expected a whole number from 2 to 8"),
        ("--scheme nested --block 64", 2, "block"),
        ("--scheme affine --scale-dtype i8", 2, "i8"),
        ("--scheme affine --scale-dtype what", 2, "--scale-dtype"),
        ("--scheme q8 -o out.gguf", 2, "ends in .safetensors"),
        ("--scheme q8 --keep lm_head*", 1, "'lm_head*' matches no tensor"),
        ("--scheme q8 -o absent/out.safetensors", 1, "cannot reach its folder"),
        ("--scheme q8 -o ./in.safetensors", 1, "would replace the input"),
    ],
)
def test_a_wrong_request_writes_nothing(model, flags, status, cause):
    before = model.read_bytes()
    assert cause in quantize(model, flags, tenon, status=status).stderr
    assert (list(model.parent.iterdir()), model.read_bytes()) == ([model], before)


def test_the_output_may_not_be_a_link_to_a_shard(model):
    index = model.with_name("index.json")
    index.write_text(json.dumps({"weight_map": {"bias": model.name}}))
    assert len(quantize(index, "--scheme q8")["tensors"]) == len(MATRICES | OTHERS)
    model.with_name("out.safetensors").unlink()
    model.with_name("out.safetensors").symlink_to(model)
    assert (
        "replace the input in.safetensors" in quantize(index, "--scheme q8", tenon, status=1).stderr
    )


def test_an_unknown_dtype_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", w=np.ones((2, 2)), names=["a"])
    message = quantize(tmp_path / "a.npz", "--scheme q8", tenon, status=1).stderr
    assert "tensor 'names': Tenon has no dtype '<U1'" in message
    assert not (tmp_path / "out.safetensors").exists()


def test_a_failed_save_leaves_the_old_output(model):
    model.with_name("out.safetensors").write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))

    result = quantize(model, "--scheme q8", tenon, status=1, preexec_fn=limit)
    assert ("too large" in result.stderr, result.stdout) == (True, "")
    assert model.with_name("out.safetensors").read_text() == "old"
