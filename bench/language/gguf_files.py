"""Writes the GGUF files of the two models, once, into a folder beside their weights."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it gives NumPy the bf16 that safetensors asks for)
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from bench.language.peer import Peer

Weights = Mapping[str, NDArray[Any]]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def add_tokenizer(
    writer: gguf.GGUFWriter, numbers: Mapping[str, int], merges: Sequence[str], special: set[str]
) -> None:
    tokens = sorted(numbers, key=numbers.__getitem__)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
    writer.add_token_merges(merges)
    writer.add_add_bos_token(False)


def finish(writer: gguf.GGUFWriter, config: Any, weights: Weights, names: Any, dtype: Any) -> None:
    """Matrices take the dtype, and vectors are f32."""
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    for name, values in weights.items():
        stored = np.ascontiguousarray(values, dtype if values.ndim == 2 else np.float32)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_smollm(folder: Path, target: Path) -> None:
    config, rules = read_json(folder / "config.json"), read_json(folder / "tokenizer.json")
    size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(size)
    writer.add_tokenizer_pre("smollm")
    special = {each["content"]: each["id"] for each in rules["added_tokens"]}
    add_tokenizer(writer, rules["model"]["vocab"] | special, rules["model"]["merges"], set(special))

    weights = load_file(folder / "model.safetensors")
    for name, rows in weights.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # each pair becomes two neighbours
            halves = rows.reshape(-1, 2, size // 2, rows.shape[1])
            weights[name] = halves.swapaxes(1, 2).reshape(rows.shape)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    finish(writer, config, weights, names, np.float16)


def write_gpt2(folder: Path, target: Path) -> None:
    config = read_json(folder / "config.json")
    writer = gguf.GGUFWriter(target, "gpt2")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_block_count(config["n_layer"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_pre("gpt-2")
    merges = (folder / "merges.txt").read_text(encoding="utf-8").splitlines()[1:]
    add_tokenizer(writer, read_json(folder / "vocab.json"), merges, {"<|endoftext|>"})

    weights = {
        name: values.T if name.startswith("h.") else values  # its layers are [in, out]
        for name, values in load_file(folder / "model.safetensors").items()
        if not name.endswith(".attn.bias")  # a mask
    }
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    finish(writer, config, weights, names, np.float32)


def made_once(target: Path, write: Callable[[Path], object]) -> Path:
    """A file gets its name once it is whole, so an interrupted one is written again."""
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        write(target.with_suffix(".part"))
        target.with_suffix(".part").rename(target)
    return target


def of_kind(plain: Path, kind: str, llama_cpp: Peer) -> Path:
    """The plain file itself, or what llama.cpp makes of it."""
    return made_once(
        plain.with_stem(kind),
        lambda part: llama_cpp.ask(method="quantize", source=plain, target=part, kind=kind),
    )


def smollm(folder: Path, kind: str, llama_cpp: Peer) -> Path:
    plain = made_once(folder / "gguf" / "F16.gguf", lambda part: write_smollm(folder, part))
    return of_kind(plain, kind, llama_cpp)


def gpt2(folder: Path, kind: str, llama_cpp: Peer) -> Path:
    plain = made_once(folder / "gguf" / "F32.gguf", lambda part: write_gpt2(folder, part))
    return of_kind(plain, kind, llama_cpp)
