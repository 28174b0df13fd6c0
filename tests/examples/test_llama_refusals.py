"""The llama example says what is wrong with its input."""

import gguf
import ml_dtypes
import numpy as np
import pytest

from tests.examples import programs
from tests.examples.tiny_llama import LLAMA3_SCALING, Model, write_json
from tests.examples.tiny_tokenizers import BYTE_LEVEL, SentencePiece, split_by

FILES = ["config.json", "tokenizer.json", "model.safetensors"]
OPTIONAL_FILES = ["tokenizer_config.json", "generation_config.json"]


def complaint(model, *flags):
    return model.complaint("--tokens", 1, *flags)


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(llama, name):
    (llama.write_folder().folder / name).unlink()
    assert f"{llama.folder / name}: " in complaint(llama)


def test_a_missing_shard_is_named(llama):
    name = "model-00002-of-00003.safetensors"
    (llama.write_folder(shards=3).folder / name).unlink()
    assert name in complaint(llama)


@pytest.mark.parametrize("name", FILES + OPTIONAL_FILES)
def test_a_damaged_file_is_named(llama, name):
    (llama.write_folder().folder / name).write_text("<html>Not found</html>")
    assert f"{llama.folder / name}:" in complaint(llama)


@pytest.mark.parametrize("share", [0, 0.001, 0.01, 0.5, 0.999])
def test_a_gguf_file_that_is_cut_short_is_named(llama, share):
    whole = llama.write_gguf().path.read_bytes()
    llama.path.write_bytes(whole[: int(share * len(whole))])
    assert f"{llama.path}:" in complaint(llama)


def test_a_path_that_is_no_model_is_named(llama):
    llama.path = llama.write_folder().folder / "model.safetensors"
    assert "expected a GGUF file; for safetensors, give the folder" in complaint(llama)
    llama.path = llama.folder / "nothing"
    assert f"{llama.path}: " in complaint(llama)


def test_each_missing_tensor_is_named(tmp_path):
    config = {"model_type": "qwen2", "tie_word_embeddings": False, "num_hidden_layers": 1}
    model = Model(tmp_path, **config)
    for name in model.gguf_tensors("qwen2", None).keys() - {"output.weight"}:
        assert f"no tensor '{name}'" in complaint(model.write_gguf(tensors={name: None}))
    whole = model.weights
    for name in whole:
        model.weights = {other: values for other, values in whole.items() if other != name}
        assert f"no tensor '{name}'" in complaint(model.write_folder())


@pytest.mark.parametrize("flags", [[], ["--quantize", "q4"]], ids=str)
@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("token_embd.weight", [259, 64], [260, 64]),
        ("output.weight", [64, 260], [260, 64]),
        ("blk.1.attn_k.weight", [64, 64], [32, 64]),
        ("blk.0.ffn_up.weight", [96, 32], [96, 64]),
        ("blk.1.ffn_norm.weight", [1, 64], [64]),
        ("rope_freqs.weight", [16], [8]),
    ],
)
def test_a_misshapen_tensor_is_named(llama, name, shape, expected, flags):
    message = complaint(llama.write_gguf(tensors={name: np.ones(shape, np.float32)}), *flags)
    assert f"model.gguf: tensor '{name}': expected shape {expected}, got {shape}" in message


def test_a_tensor_of_another_model_is_named(llama):
    llama.write_gguf(tensors={"blk.0.attn_q_norm.weight": np.ones(16, np.float32)})
    assert "'blk.0.attn_q_norm.weight' is no part of the model" in complaint(llama)


def test_a_type_that_it_cannot_use_is_named(llama):
    name = "model.layers.1.mlp.up_proj.weight"
    for dtype, cause in ((np.int8, "expected kind Float"), (ml_dtypes.float8_e4m3fn, "f8e4m3")):
        llama.weights[name] = llama.weights[name].astype(dtype)
        message = complaint(llama.write_folder())
        assert name in message
        assert cause in message


def test_an_unknown_gguf_type_is_named(tmp_path):
    kind = gguf.GGMLQuantizationType.TQ2_0
    model = Model(tmp_path, hidden_size=256, intermediate_size=256, num_hidden_layers=1)
    assert "TQ2_0" in complaint(model.write_gguf(lambda _, rows: (gguf.quantize(rows, kind), kind)))


@pytest.mark.parametrize("flags", [[], ["--quantize", "q8"], ["--eager"]], ids=str)
def test_a_weight_that_is_not_finite_gives_no_text(llama, flags):
    llama.weights["model.layers.1.mlp.up_proj.weight"][3, 4] = np.nan
    assert "get the weights again" in complaint(llama.write_folder(), *flags)
    assert "get the weights again" in complaint(llama, "--perplexity", __file__, *flags)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "gemma"}, 'unsupported architecture: expected "model_type"'),
        ({"model_type": "a\nb"}, r'got "a\nb"'),
        ({"model_type": None}, '"model_type"'),
        ({"hidden_act": "gelu"}, '"hidden_act" to be "silu", got "gelu"'),
        ({"quantization_config": {"quant_method": "gptq"}}, "gptq"),
        *(({"num_hidden_layers": n}, '"num_hidden_layers"') for n in (None, 0, 1.5, "2", 257)),
        ({"num_hidden_layers": 1}, "'model.layers.1."),
        ({"num_hidden_layers": 3}, "no tensor 'model.layers.2."),
        ({"hidden_size": 2**31}, '"hidden_size"'),
        ({"intermediate_size": 2**20}, "expected shape [1048576, 64], got [96, 64]"),
        ({"vocab_size": 2**24}, "expected shape [16777216, 64], got [260, 64]"),
        ({"vocab_size": 200}, "its own number below the model's 200"),
        ({"num_attention_heads": 6}, '"num_attention_heads" to divide "hidden_size"'),
        ({"num_key_value_heads": 3}, '"num_key_value_heads" to divide "num_attention_heads"'),
        ({"num_key_value_heads": 4}, "k_proj.weight': expected shape [64, 64]"),
        ({"head_dim": 15}, '"head_dim", the size of a head, to be even'),
        ({"rms_norm_eps": "small"}, '"rms_norm_eps" to be a number above 0'),
        ({"rope_theta": -1}, '"rope_theta" to be a number above 0'),
        ({"partial_rotary_factor": 0.5}, '"partial_rotary_factor"'),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, 'got "yarn"'),
        ({"rope_parameters": {"rope_type": "dynamic"}}, "unsupported rope scaling"),
        ({"rope_scaling": {"factor": 4}}, "unsupported rope scaling"),
        ({"rope_scaling": "linear"}, '"rope_scaling" to be an object'),
        ({"rope_scaling": {"type": "linear"}}, '"factor"'),
        ({"rope_scaling": LLAMA3_SCALING | {"low_freq_factor": 4}}, '"high_freq_factor"'),
        ({"tie_word_embeddings": "yes"}, '"tie_word_embeddings" to be true or false'),
        ({"attention_bias": True}, "no tensor 'model.layers.0.self_attn.q_proj.bias'"),
        ({"model_type": "qwen2", "use_sliding_window": True}, '"use_sliding_window"'),
        ({"model_type": "mistral", "sliding_window": 0}, '"sliding_window"'),
        ({"eos_token_id": [1, 260]}, '"eos_token_id" to be a token\'s number below 260'),
        ({"eos_token_id": list(range(17))}, "at most 16 tokens that end a text"),
    ],
    ids=str,
)
def test_a_config_that_it_cannot_follow_is_refused(llama, change, cause):
    write_json(llama.write_folder().folder / "config.json", llama.config | change)
    assert cause in complaint(llama)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        *(("llama.block_count", value, "") for value in (None, 0, 2.5, "two", [2], 257)),
        ("llama.block_count", 1, "'blk.1."),
        ("llama.attention.head_count_kv", 3, ""),
        ("llama.attention.layer_norm_rms_epsilon", None, ""),
        ("llama.attention.value_length", 8, ""),
        ("llama.rope.dimension_count", 8, ""),
        ("llama.rope.freq_base", float("nan"), ""),
        ("llama.rope.scaling.type", "yarn", 'unsupported rope scaling: expected "llama.rope'),
        ("llama.rope.scaling.factor", -2.0, ""),
        ("llama.expert_count", 8, ""),
        ("llama.vocab_size", 300, ""),
        ("tokenizer.ggml.model", "t5", 'to be gpt2 or llama, got "t5"'),
        ("tokenizer.ggml.model", "llama", '"tokenizer.ggml.scores" to be an array of f32'),
        ("tokenizer.ggml.pre", "falcon", 'got "falcon"'),
        ("tokenizer.ggml.pre", None, ""),
        *(("tokenizer.ggml.tokens", value, "") for value in (None, "a", [1, 2])),
        *(("tokenizer.ggml.token_type", value, "") for value in ([1, 1], ["a"] * 260)),
        *(("tokenizer.ggml.merges", value, "") for value in (None, ["t h", "th"], ["a b"])),
        ("tokenizer.ggml.bos_token_id", 260, ""),
        ("tokenizer.ggml.eos_token_id", -1, ""),
    ],
    ids=lambda value: str(value)[:40],
)
def test_metadata_that_it_cannot_follow_is_refused(llama, key, value, cause):
    message = complaint(llama.write_gguf(metadata={key: value}))
    assert f"{llama.path}: " in message
    assert (cause or f'"{key}"') in message


def test_other_faults_of_a_gguf_file(llama, tmp_path):
    message = complaint(llama.write_gguf(architecture="mamba"))
    assert "unsupported architecture" in message
    assert "got mamba" in message
    llama.write_gguf(tensors={"rope_freqs.weight": np.zeros(8, np.float32)})
    assert "'rope_freqs.weight' to be above 0" in complaint(llama)
    begin = {"tokenizer.ggml.add_bos_token": True, "tokenizer.ggml.bos_token_id": None}
    assert '"tokenizer.ggml.bos_token_id"' in complaint(llama.write_gguf(metadata=begin))
    model = Model(tmp_path, SentencePiece(["a"]))
    model.write_gguf(metadata={"tokenizer.ggml.scores": [0.0]})
    assert '"tokenizer.ggml.scores" to have 260 elements, got 1' in complaint(model)


def steps(*each):
    return {"type": "Sequence", "pretokenizers": each}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("normalizer", {"type": "Lowercase"}, 'unsupported normalizer "Lowercase"'),
        ("normalizer", {"type": "Replace", "pattern": {"Regex": " +"}}, '"pattern"'),
        ("normalizer", {"type": "Sequence"}, '"normalizers"'),
        ("pre_tokenizer", {"type": "Whitespace"}, 'unsupported pre-tokenizer "Whitespace"'),
        ("pre_tokenizer", BYTE_LEVEL | {"add_prefix_space": True}, '"add_prefix_space"'),
        ("pre_tokenizer", steps(BYTE_LEVEL, {"type": "Digits"}), '"ByteLevel" to be the last'),
        ("pre_tokenizer", steps(*split_by("(a")), "PCRE2 refuses the pattern '(a'"),
        ("pre_tokenizer", split_by("a")[0] | {"behavior": "Removed"}, '"behavior"'),
        ("pre_tokenizer", steps(*[{"type": "Digits"}] * 9), "at most 8 pre-tokenizers"),
        ("pre_tokenizer", {"type": "Metaspace", "replacement": "_"}, '"replacement"'),
        ("post_processor", {"type": "BertProcessing"}, "unsupported post-processor"),
        ("model", {"type": "Unigram"}, 'unsupported tokenizer model "Unigram"'),
        ("model", {"vocab": []}, 'to have a "vocab"'),
        ("model", {"dropout": 0.1}, '"dropout"'),
        ("model", {"end_of_word_suffix": "</w>"}, '"end_of_word_suffix"'),
        ("model", {"merges": ["t h", ["a", "b"]]}, "merge 1: expected two tokens"),
        ("added_tokens", [{"id": 260, "content": "x"}], 'added token "x": expected "id"'),
        ("added_tokens", [{"id": 0, "content": "x"}], "its own number"),
        ("added_tokens", [{"id": 259, "content": "x", "single_word": True}], '"single_word"'),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_tokenizer_that_it_cannot_follow_is_refused(llama, key, value, cause):
    llama.tokenizer.json[key] = llama.tokenizer.json[key] | value if key == "model" else value
    message = complaint(llama.write_folder())
    assert "tokenizer.json: " in message
    assert cause in message


def test_the_context_can_be_filled_but_not_passed(llama):
    tokens = llama.write_folder().tokenizer.of_bytes(b"x" * 40)
    assert llama.ids("x" * 40, 9) == llama.continued(tokens, 9)
    assert "room for 9 more" in llama.complaint("--prompt", "x" * 40, "--tokens", 10)
    assert "context holds 39" in complaint(llama, "--prompt", "x" * 40, "--context", 39)
    assert "--context: expected at most the model's 48" in complaint(llama, "--context", 49)


def test_a_width_that_a_scheme_lacks_is_refused(llama):
    assert "bits" in complaint(llama.write_folder(), "--quantize", "q8", "--bits", 3)


@pytest.mark.parametrize(
    "flags",
    [
        *("--cache=i8", "--cache=", "--bits=4", "--block=16", "--quantize=q5", "--context=0"),
        "--quantize=affine --bits=9",
    ],
)
def test_wrong_usage_exits_with_2(llama, flags):
    result = llama.write_folder().run(*flags.split(), status=2)
    assert result.stdout == ""
    assert "Usage: llama" in result.stderr


def test_the_model_must_be_given():
    assert "expected --model PATH" in programs.run("llama", status=2).stderr
    assert "--perplexity FILE" in programs.run("llama", "--help").stdout
