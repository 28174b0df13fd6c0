"""The llama example computes what an independent NumPy implementation does."""

import re

import gguf
import ml_dtypes
import numpy as np
import pytest
from tenon import op

from arrays import tensor
from tests.examples.tiny_llama import LLAMA3_SCALING, Model, as_types, write_json
from tests.examples.tiny_tokenizers import ByteLevel

PROMPT = b"Who goes?"
TEXT = bytes(np.random.default_rng(1).integers(0x20, 0x60, 600).tolist())
FORMS = ["folder", "gguf"]


def assert_agrees(model, *flags, prompt=PROMPT):
    flags, of_bytes = ("--cache", "f32", *flags), model.tokenizer.of_bytes
    expected = model.continued(of_bytes(prompt), 12)
    assert model.ids(prompt, 12, *flags) == model.ids(prompt, 12, *flags, "--eager") == expected
    perplexity = float(model.score(TEXT[:100], *flags)["perplexity"])
    assert perplexity == pytest.approx(model.perplexity(of_bytes(TEXT[:100])), rel=1e-5)


def test_the_tiny_model_says_different_things(llama):
    assert len(set(llama.continued(llama.tokenizer.of_bytes(PROMPT), 12)[len(PROMPT) :])) > 8


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "config",
    [
        {},
        {"tie_word_embeddings": False, "num_key_value_heads": None, "rope_theta": None},
        {"num_key_value_heads": 1, "num_attention_heads": 3, "head_dim": 10},
        {"rope_scaling": LLAMA3_SCALING},
        {"rope_scaling": {"type": "linear", "factor": 2.5}},
        {"attention_bias": True, "mlp_bias": True},
        {"model_type": "qwen2"},
        {"model_type": "qwen2", "rope_scaling": {"type": "linear", "factor": 4.0}},
        {"model_type": "mistral", "sliding_window": 5},
    ],
    ids=str,
)
def test_it_agrees_with_numpy(tmp_path, config, form):
    assert_agrees(Model(tmp_path, **config).write(form))


@pytest.mark.parametrize(
    "config",
    [
        {"rope_theta": None, "rope_parameters": {"rope_type": "default", "rope_theta": 40}},
        {"rope_theta": None, "rope_parameters": LLAMA3_SCALING | {"rope_theta": 900}},
        {"rms_norm_eps": None, "tie_word_embeddings": None, "partial_rotary_factor": 1.0},
    ],
    ids=str,
)
def test_other_spellings_of_a_config(tmp_path, config):
    assert_agrees(Model(tmp_path, **config).write_folder())


def test_qwen2_ignores_a_window_that_it_does_not_use(tmp_path):
    model = Model(tmp_path, model_type="qwen2").write_folder()
    unused = {"sliding_window": 4, "use_sliding_window": False}
    write_json(tmp_path / "config.json", model.config | unused)
    assert_agrees(model)


def test_shards_and_leftovers_of_older_folders(llama):
    llama.weights["model.layers.0.self_attn.rotary_emb.inv_freq"] = np.ones(8, np.float32)
    llama.weights["lm_head.weight"] = llama.weights["model.embed_tokens.weight"].copy()
    config = llama.write_folder(shards=3).folder / "config.json"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes())
    assert_agrees(llama)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_a_folder_may_have_any_float_dtype(tmp_path, dtype):
    model = Model(tmp_path, model_type="qwen2")
    model.weights = {name: values.astype(dtype) for name, values in model.weights.items()}
    assert_agrees(model.write_folder())


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        *((usual, {}) for usual in ("F16", "BF16", "Q8_0", "Q4_0", "Q5_1", "MXFP4")),
        ("Q5_0", {"attn_v": "Q8_0", "token_embd": "Q8_0"}),
        ("Q4_0", {"attn_k": "Q4_1", "ffn_up": "F16"}),
        ("F16", {"attn_q": "BF16", "ffn_gate": "F32"}),
    ],
    ids=str,
)
def test_a_gguf_file_may_mix_types(tmp_path, usual, others):
    assert_agrees(Model(tmp_path, attention_bias=True).write_gguf(as_types(usual, **others)))


def test_large_matrices_are_used_apart(tmp_path):
    model = Model(tmp_path, hidden_size=512, intermediate_size=2**14, num_hidden_layers=1)
    found = model.write_gguf(as_types("F16")).score(PROMPT, "--cache", "f32")["perplexity"]
    assert float(found) == pytest.approx(
        model.perplexity(model.tokenizer.of_bytes(PROMPT)), rel=1e-5
    )


def test_the_types_of_a_q4_k_m_file(tmp_path):
    """The package cannot make these, so their codes are random, under small steps."""
    rng = np.random.default_rng(5)

    def encode(name, matrix):
        is_wide = "attn_v" in name or "token_embd" in name
        kind = gguf.GGMLQuantizationType["Q6_K" if is_wide else "Q4_K"]
        blocks = rng.integers(0, 256, (len(matrix), gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
        if is_wide:
            blocks[:, -2:] = np.float16([6e-5]).view(np.uint8)
        else:
            blocks[:, :4] = np.float16([3e-4, 2.25e-3]).view(np.uint8)
        return blocks, kind

    sizes = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1}
    assert_agrees(Model(tmp_path, **sizes).write_gguf(encode))


@pytest.mark.parametrize(
    ("scheme", "more"),
    [
        *((each, {}) for each in ("q8", "q4", "mxfp8", "mxfp6", "mxfp4", "affine", "nl4")),
        ("centered", {"bits": 6}),
        ("nested", {"bits": 5, "block": 16}),
    ],
    ids=str,
)
def test_quantized_it_agrees_with_numpy_on_the_rounded_matrices(llama, cpu, scheme, more):
    llama.write_folder()
    for name, values in llama.weights.items():
        if values.ndim == 2:
            quantized = op("quantize", tensor(values, cpu), scheme=scheme, **{"block": 32} | more)
            llama.weights[name] = op("dequantize", quantized).numpy()
    assert_agrees(llama, "--quantize", scheme, *(f"--{key}={n}" for key, n in more.items()))


def test_a_quantized_file_can_be_quantized_again(llama, cpu):
    llama.write_gguf(as_types("Q8_0"))
    for name, values in llama.weights.items():
        if values.ndim == 2:
            quantized = op("quantize", tensor(values, cpu), scheme="q4", block=32)
            llama.weights[name] = op("dequantize", quantized).numpy()
    assert_agrees(llama, "--quantize", "q4")


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_a_cache_of_16_bits_rounds_keys_and_values(llama, name, dtype):
    """A value that lies between two of the cache's may be rounded the other way here."""
    tokens = llama.tokenizer.of_bytes(TEXT[:48])
    exact, llama.cache_dtype = llama.perplexity(tokens), dtype
    rounded = llama.perplexity(tokens)
    found = float(llama.write_folder().score(TEXT[:48], "--cache", name)["perplexity"])
    assert abs(found - rounded) < abs(exact - rounded) / 4
    assert llama.ids(PROMPT, 12, "--cache", name) == llama.continued(
        llama.tokenizer.of_bytes(PROMPT), 12
    )


@pytest.mark.parametrize(
    ("form", "flags", "usual", "other"),
    [
        ("folder", [], "f32", "f16"),
        ("folder", ["--quantize", "q8"], "f16", "f32"),
        ("gguf", [], "f16", "f32"),
    ],
)
def test_the_usual_dtype_of_the_cache(llama, form, flags, usual, other):
    llama.write(form)
    found = [llama.score(TEXT[:48], *flags, "--cache", name) for name in (usual, other)]
    assert llama.score(TEXT[:48], *flags) == found[0] != found[1]


@pytest.mark.parametrize("count", [63, 64, 256, 257, 600])
def test_a_long_prompt_is_read_in_pieces(tmp_path, count):
    config = {"model_type": "mistral", "sliding_window": 300, "rope_scaling": LLAMA3_SCALING}
    sizes = {"max_position_embeddings": 2**31 - 1, "hidden_size": 16, "num_attention_heads": 2}
    model = Model(tmp_path, intermediate_size=16, **config, **sizes).write_folder()
    expected = model.continued(model.tokenizer.of_bytes(TEXT[:count]), 3)
    assert model.ids(TEXT[:count], 3) == model.ids(TEXT[:count], 3, "--eager") == expected


@pytest.mark.parametrize("count", [1, 47, 48, 49, 150])
def test_each_window_of_a_scored_text_starts_as_a_text_does(tmp_path, count):
    model = Model(tmp_path, ByteLevel("llama-bpe"), max_position_embeddings=99).write_folder()
    tokens = model.tokenizer.of_bytes(TEXT[:count])
    for context in (48, 99):
        lines = model.score(TEXT[:count], "--context", context)
        assert int(lines["tokens"]) == count + 1
        expected = model.perplexity(tokens, context, model.tokenizer.begin)
        assert float(lines["perplexity"]) == pytest.approx(expected, rel=1e-5)


def test_draws_follow_the_seed_whichever_way_it_runs(tmp_path):
    model = Model(tmp_path, max_position_embeddings=100).write_folder()
    flags = TEXT[:70], 20, "--temperature", 1, "--no-stop"
    draws = [model.ids(*flags, "--seed", seed) for seed in (1, 2)]
    assert model.ids(*flags, "--eager") == draws[0] != draws[1]


def test_a_default_dtype_changes_nothing(llama, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[device.cpu]\nfloat_dtype = bf16\nint_dtype = i8\n")
    llama.write_gguf(as_types("Q8_0"))
    assert llama.score(TEXT, env={"TENON_CONFIG": config}) == llama.score(TEXT)


@pytest.mark.parametrize("form", FORMS)
def test_text_goes_to_stdout_and_speed_to_stderr(llama, form):
    script = [
        *llama.tokenizer.of_bytes(", é語".encode()),
        llama.end,
        *llama.tokenizer.of_bytes(b"!"),
    ]
    result = llama.recite(script).write(form).run("--prompt", "Hi,", "--tokens", 20)
    assert result.stdout == "Hi, é語\n"
    speeds = r"prompt: 3 tokens, [\d.]+ tokens/s\ndecoding: 6 tokens, [\d.]+ tokens/s\n"
    assert re.fullmatch(rf"device: cpu:0\n{speeds}", result.stderr)
    passed = llama.run("--prompt", "Hi,", "--tokens", 8, "--no-stop")
    assert passed.stdout == "Hi, é語<|endoftext|>!\n"


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("config.json", "eos_token_id", [7, 66]),
        ("generation_config.json", "eos_token_id", 66),
        ("tokenizer_config.json", "eos_token", "c"),
        ("tokenizer_config.json", "eos_token", {"content": "c"}),
    ],
)
def test_each_file_of_a_folder_may_name_an_end(llama, file, key, value):
    llama.recite(llama.tokenizer.of_bytes(b"abcd")).write_folder()
    assert llama.run("--prompt", "a", "--tokens", 3).stdout == "abcd\n"
    write_json(llama.folder / file, llama.config | {key: value})
    assert llama.run("--prompt", "a", "--tokens", 3).stdout == "ab\n"


def test_a_gguf_file_names_an_end_by_a_key_or_by_its_text(tmp_path):
    tokenizer = ByteLevel(added=["<|im_end|>"])
    model = Model(tmp_path, tokenizer).recite([*tokenizer.of_bytes(b"abc"), tokenizer.end + 1])
    assert model.write_gguf().run("--prompt", "a", "--tokens", 3).stdout == "abc\n"
    model.write_gguf(metadata={"tokenizer.ggml.eot_token_id": 66})
    assert model.run("--prompt", "a", "--tokens", 3).stdout == "ab\n"


@pytest.mark.parametrize("form", FORMS)
def test_an_empty_prompt_starts_a_new_text(llama, form):
    llama.config["bos_token_id"] = llama.tokenizer.begin
    expected = llama.continued([llama.tokenizer.begin], 5)[1:]
    assert llama.write(form).ids("", 5, "--cache", "f32") == expected
