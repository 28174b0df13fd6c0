"""The gpt2 example says what is wrong with its input."""

import json
import subprocess

import numpy as np
import pytest

from tests.examples import programs
from tree import BUILD_DIR

FILES = ["config.json", "vocab.json", "merges.txt", "model.safetensors"]


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(model, name):
    path = model.folder / name
    path.unlink()
    assert f"{path}: " in model.complaint("--tokens", 1)
    path.mkdir()
    assert f"{path}: " in model.complaint("--tokens", 1)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("contents", ["cut short", b"<html>Not found</html>", bytes(9), b"[]"])
def test_a_damaged_file_is_named(model, name, contents):
    path = model.folder / name
    path.write_bytes(path.read_bytes()[:-5] if contents == "cut short" else contents)
    assert f"{path}:" in model.complaint("--tokens", 1)


@pytest.mark.parametrize("prefix", ["", "transformer."])
def test_each_missing_weight_is_named(model, prefix):
    whole = model.weights
    for name in whole:
        model.weights = {other: values for other, values in whole.items() if other != name}
        assert f"no tensor '{prefix}{name}'" in model.write(prefix).complaint("--tokens", 1)


@pytest.mark.parametrize("flags", [[], ["--quantize", "q4"]], ids=str)
@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("wte.weight", [259, 48], [260, 48]),
        ("wpe.weight", [41, 48], [40, 48]),
        ("h.1.attn.c_attn.weight", [144, 48], [48, 144]),
        ("h.0.mlp.c_fc.bias", [1], [192]),
        ("h.1.ln_2.weight", [1, 48], [48]),
        ("ln_f.bias", [], [48]),
    ],
)
def test_a_misshapen_weight_is_named(model, name, shape, expected, flags):
    model.weights[name] = np.zeros(shape, np.float32)
    message = model.write().complaint("--tokens", 1, *flags)
    assert f"model.safetensors: tensor '{name}': expected shape {expected}, got {shape}" in message


def test_a_weight_of_ints_is_named(model):
    model.weights["h.0.ln_1.bias"] = np.zeros(48, np.int32)
    assert "'h.0.ln_1.bias': expected kind Float" in model.write().complaint("--tokens", 1)


@pytest.mark.parametrize("flags", [[], ["--quantize", "q8"], ["--temperature", 1]], ids=str)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_gives_no_text(model, value, flags):
    model.weights["h.1.mlp.c_fc.weight"][3, 4] = value
    assert "get the weights again" in model.write().complaint("--tokens", 1, *flags)
    assert "get the weights again" in model.complaint("--perplexity", __file__, *flags)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("n_layer", value) for value in (None, 0, -1, 1.5, "2", 257)),
        ("n_embd", 2**31),
        ("vocab_size", 2**24 + 1),
        ("n_head", 5),
        ("n_inner", 0),
        ("layer_norm_epsilon", "small"),
        ("model_type", "llama"),
        ("model_type", "gpt2" * 40),
        ("activation_function", "relu"),
        ("scale_attn_weights", False),
        ("scale_attn_by_inverse_layer_idx", True),
        ("tie_word_embeddings", False),
    ],
)
def test_a_config_that_it_cannot_follow_is_refused(model, key, value):
    model.config[key] = value
    assert f'config.json: expected "{key}"' in model.write().complaint("--tokens", 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *(({"a": number}, "its own number below the model's 260") for number in (-1, 0, 260, "7")),
        ({"a": None, "aa": 64}, "none for 0x61"),
    ],
)
def test_a_vocabulary_must_fit_the_model(model, change, cause):
    path = model.folder / "vocab.json"
    numbers = json.loads(path.read_text()) | change
    path.write_text(json.dumps({k: v for k, v in numbers.items() if v is not None}))
    assert cause in model.complaint("--tokens", 1)


@pytest.mark.parametrize("line", ["t", "t h e", "a b", "xx e", " ", "#version: 0.2"])
def test_a_bad_merge_is_named_by_its_line(model, line):
    (model.folder / "merges.txt").write_text(f"#version: 0.2\nt h\n{line}\n")
    assert "merges.txt:3: expected two tokens" in model.complaint("--tokens", 1)


def test_the_context_can_be_filled_but_not_passed(model):
    assert model.ids("x" * 40, 1) == model.continued(model.of_bytes(b"x" * 40), 1)
    assert model.ids("x" * 30, 11) == model.continued(model.of_bytes(b"x" * 30), 11)
    message = model.complaint("--prompt", "x" * 41, "--tokens", 1)
    assert "the prompt has 41 tokens, and the model's context holds 40" in message
    for count in (12, 2**63 - 1):
        message = model.complaint("--prompt", "x" * 30, "--tokens", count)
        assert "room for 11 more; lower --tokens" in message


def test_an_empty_prompt_needs_the_special_token(model):
    model.tokens.pop()
    assert "expected a prompt" in model.write().complaint("--prompt", "", "--tokens", 1)


def test_perplexity_needs_a_text(model, tmp_path):
    path = tmp_path / "text"
    assert f"{path}: No such file" in model.complaint("--perplexity", path)
    for text in ("", "a"):
        path.write_text(text)
        assert f"2 tokens or more, got {len(text)}" in model.complaint("--perplexity", path)


def test_a_full_disk_is_an_error(model):
    command = [BUILD_DIR / "bin" / "gpt2", "--model", model.folder, "--tokens", "1"]
    with open("/dev/full", "wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write the text" in result.stderr


def test_an_unknown_device_is_an_error(model):
    assert "abacus" in model.complaint(env={"TENON_DEVICE": "abacus"})


@pytest.mark.parametrize(
    "flag",
    [
        *(f"--temperature={value}" for value in ("-1", "nan", "inf", "", "1x")),
        *("--tokens=0", "--quantize=q5", "--quantize=", "--ids=yes", "--prompt", "extra"),
    ],
)
def test_wrong_usage_exits_with_2(model, flag):
    result = model.run(flag, status=2)
    assert result.stdout == ""
    assert "Usage: gpt2" in result.stderr


def test_the_model_must_be_given():
    assert "expected --model DIR" in programs.run("gpt2", status=2).stderr
    assert "--quantize SCHEME" in programs.run("gpt2", "--help").stdout
