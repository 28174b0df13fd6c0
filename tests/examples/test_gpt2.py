"""The gpt2 example computes what an independent NumPy implementation does."""

import json
import re
import struct

import ml_dtypes
import numpy as np
import pytest
from tenon import op

from arrays import tensor
from files import write_safetensors
from tests.examples import tiny_gpt2

PROMPT = "Who goes?"
TEXT = bytes(np.random.default_rng(1).integers(0x20, 0x60, 700).tolist())


def assert_agrees(model, *flags, text=TEXT[:100], tolerance=1e-5):
    expected = model.continued(model.of_bytes(PROMPT.encode()), 20)
    assert model.ids(PROMPT, 20, *flags) == model.ids(PROMPT, 20, *flags, "--eager") == expected
    perplexity = float(model.score(text, *flags)["perplexity"])
    assert perplexity == pytest.approx(model.perplexity(model.of_bytes(text)), rel=tolerance)


@pytest.mark.parametrize("prefix", ["", "transformer."])
def test_it_agrees_with_numpy(model, prefix):
    assert len(set(model.continued(model.of_bytes(PROMPT.encode()), 20)[len(PROMPT) :])) > 5
    assert_agrees(model.write(prefix))


@pytest.mark.parametrize(
    "sizes",
    [{"n_head": 1, "n_layer": 1}, {"n_head": 48, "n_inner": 7}, {"n_positions": 300}],
    ids=str,
)
def test_the_config_gives_the_sizes(tmp_path, sizes):
    assert_agrees(tiny_gpt2.Model(tmp_path, **sizes).write(), text=TEXT)


@pytest.mark.parametrize("count", [2, 40, 41, 42, 81])
def test_perplexity_scores_each_token_once(model, count):
    lines = model.score(TEXT[:count])
    assert int(lines["tokens"]) == count
    expected = model.perplexity(model.of_bytes(TEXT[:count]))
    assert float(lines["perplexity"]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("scheme", ["q8", "q4", "mxfp8", "mxfp6", "mxfp4"])
def test_quantized_it_agrees_with_numpy_on_the_rounded_matrices(model, cpu, scheme):
    def coarse(x):
        return x.astype(ml_dtypes.bfloat16).astype(np.float32)

    def rounded(rows):
        quantized = op("quantize", tensor(rows, cpu), scheme=scheme, block=32)
        return op("dequantize", quantized).numpy()

    for name, values in model.weights.items():
        if name == "wte.weight":
            mean, spread = (coarse(each(values, 0, np.float64)) for each in (np.mean, np.std))
            model.weights[name] = rounded((values - mean) / spread) * spread + mean
        elif name.startswith("h.") and values.ndim == 2:
            model.weights[name] = rounded(values.T).T
    assert_agrees(model, "--quantize", scheme)


def test_a_constant_column_of_the_embeddings_costs_q8_no_accuracy(model):
    """As in the real model, its input is huge, and adds almost the same to every score."""
    model.weights["wte.weight"][:, 5] = -0.25 + model.weights["wte.weight"][:, 5] / 1000
    model.weights["wte.weight"][:, 6] = 0
    model.weights["ln_f.bias"][5] = 1000
    model.write()
    plain, q8 = (model.score(TEXT, *flags)["perplexity"] for flags in ([], ["--quantize", "q8"]))
    assert float(q8) == pytest.approx(float(plain), rel=0.01)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_weights_may_be_of_any_float_dtype(model, dtype):
    model.weights = {name: values.astype(dtype) for name, values in model.weights.items()}
    assert_agrees(model.write())


def test_data_may_be_misaligned_and_have_other_tensors_beside_it(model):
    model.weights["h.0.attn.bias"] = np.ones((1, 1, 4, 4), np.float32)
    path = model.write().folder / "model.safetensors"
    raw = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", raw)[0]
    write_safetensors(path, raw[8:end] + b"   ", raw[end:])
    assert_agrees(model)


def test_a_default_dtype_changes_nothing(model, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[device.cpu]\nfloat_dtype = bf16\nint_dtype = i8\n")
    for flags in ([], ["--temperature", 1]):
        changed = model.ids(PROMPT, 20, *flags, env={"TENON_CONFIG": config})
        assert changed == model.ids(PROMPT, 20, *flags)


def test_text_goes_to_stdout_and_speed_to_stderr(model):
    result = model.recite(model.of_bytes(b".. there")).run("--prompt", "Hi,", "--tokens", 6)
    assert result.stdout == "Hi, there\n"
    speeds = r"prompt: 3 tokens, [\d.]+ tokens/s\ndecoding: 5 tokens, [\d.]+ tokens/s\n"
    assert re.fullmatch(rf"device: cpu:0\n{speeds}", result.stderr)


def test_it_stops_at_the_end_of_the_text(model):
    model.recite([*model.of_bytes(b"bc"), model.end, *model.of_bytes(b"de")])
    assert model.run("--prompt", "a", "--tokens", 5).stdout == "abc\n"


def test_an_empty_prompt_starts_a_new_text(model):
    assert model.ids("", 10) == model.continued([model.end], 10)[1:]


@pytest.mark.parametrize(
    "data",
    [
        "é語🍕".encode(),
        b"\xf0\x9f\x8d",
        b"\xf0\x9fa\xe8\xaa\xe8\xaa\x9e\x80\xbf",
        b"\xc0\x80\xe0\x9f\x80\xed\xa0\x80\xf0\x8f\x80\x80\xf4\x90\x80\x80\xf5\xff",
        b"\x00\xc2\x80\xe0\xa0\x80\xed\x9f\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf",
    ],
)
def test_the_text_is_valid_utf8_whatever_the_tokens(model, data):
    result = model.recite(model.of_bytes(data)).run("--prompt", ">", "--tokens", len(data))
    assert result.stdout == f">{data.decode(errors='replace')}\n"


def test_a_token_that_the_vocabulary_skips_has_no_text(model):
    model.recite([256, *model.of_bytes(b"b")])
    numbers = {tiny_gpt2.spell(token): i for i, token in enumerate(model.tokens[:256])}
    (model.folder / "vocab.json").write_text(json.dumps(numbers))
    (model.folder / "merges.txt").write_text("")
    assert model.run("--prompt", "a", "--tokens", 2).stdout == "ab\n"


def test_draws_follow_the_softmax_of_the_scores(tmp_path):
    model = tiny_gpt2.Model(tmp_path, n_positions=2000, n_layer=1, n_embd=3)
    model.recite([])
    shares = {5: 0.6, 9: 0.3, 70: 0.1}
    model.weights["ln_f.weight"][:] = 0
    model.weights["ln_f.bias"][0] = 1
    model.weights["wte.weight"][:, 0] = -100
    for token, share in shares.items():
        model.weights["wte.weight"][token, 0] = 0.5 * np.log(share)
    model.write()
    draws = [model.ids("", 2000, "--temperature", 0.5, "--seed", seed) for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert draws[2] == model.ids("", 2000, "--temperature", 0.5, "--seed", 2, "--eager")
    found = {token: draws[0].count(token) / 2000 for token in set(draws[0])}
    assert found == pytest.approx(shares, abs=0.04)
