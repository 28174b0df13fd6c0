"""A Llama with random weights: its folder, its GGUF file, and its arithmetic in NumPy, in f64."""

import json

import gguf
import numpy as np
from safetensors.numpy import save_file

from tests.examples.language_model import LanguageModel
from tests.examples.tiny_tokenizers import ByteLevel

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 48,
    "rms_norm_eps": 2**-10,
    "rope_theta": 500.0,
    "tie_word_embeddings": True,
}
LLAMA3_SCALING = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
GGUF_KEYS = {
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_hidden_layers": "block_count",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "head_dim": "attention.key_length",
    "max_position_embeddings": "context_length",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "rope_theta": "rope.freq_base",
    "sliding_window": "attention.sliding_window",
}


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")


def present(values):
    return {key: value for key, value in values.items() if value is not None}


class Model(LanguageModel):
    """Change `config`, `weights` or `tokenizer`, and write again. A key set to None is left out."""

    program = "llama"
    context = property(lambda self: self.config["max_position_embeddings"])

    def __init__(self, folder, tokenizer=None, **config):
        folder.mkdir(exist_ok=True)
        self.folder, self.tokenizer = folder, tokenizer or ByteLevel()
        self.end, self.cache_dtype = self.tokenizer.end, np.float64
        known = {"vocab_size": len(self.tokenizer.tokens), "eos_token_id": self.end}
        self.config = present(CONFIG | known | config)
        self.heads = self.config["num_attention_heads"]
        self.kv_heads = self.config.get("num_key_value_heads", self.heads)
        self.size = self.config.get("head_dim", self.config["hidden_size"] // self.heads)
        self.weights = self.random_weights(np.random.default_rng(3))

    def random_weights(self, rng):
        config = self.config
        width, wide = config["hidden_size"], config["intermediate_size"]
        queries, keys = self.heads * self.size, self.kv_heads * self.size
        shapes = {"model.embed_tokens": (config["vocab_size"], width), "model.norm": (width,)}
        if not config.get("tie_word_embeddings"):
            shapes["lm_head"] = (config["vocab_size"], width)
        parts = {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
        parts |= {"self_attn.q_proj": (queries, width), "self_attn.o_proj": (width, queries)}
        parts |= {"self_attn.k_proj": (keys, width), "self_attn.v_proj": (keys, width)}
        parts |= {"mlp.gate_proj": (wide, width), "mlp.up_proj": (wide, width)}
        parts |= {"mlp.down_proj": (width, wide)}
        for i in range(config["num_hidden_layers"]):
            shapes |= {f"model.layers.{i}.{part}": shape for part, shape in parts.items()}

        biased = ("q_proj", "k_proj", "v_proj") * (config["model_type"] == "qwen2")
        biased += ("q_proj", "k_proj", "v_proj", "o_proj") * config.get("attention_bias", False)
        biased += ("gate_proj", "up_proj", "down_proj") * config.get("mlp_bias", False)
        weights = {}
        for name, shape in shapes.items():
            spread = 0.2 if len(shape) == 1 else 1.5 / np.sqrt(shape[1])
            weights[f"{name}.weight"] = rng.normal(len(shape) == 1, spread, shape)
            if name.endswith(biased):
                weights[f"{name}.bias"] = rng.normal(0, 0.5, shape[0])
        return {name: values.astype(np.float32) for name, values in weights.items()}

    def write(self, form):
        return self.write_gguf() if form == "gguf" else self.write_folder()

    def write_folder(self, shards=0):
        self.path = self.folder
        write_json(self.folder / "config.json", self.config)
        write_json(self.folder / "tokenizer.json", self.tokenizer.json)
        if not shards:
            save_file(self.weights, self.folder / "model.safetensors")
            return self
        files = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)]
        places = {name: files[i % shards] for i, name in enumerate(self.weights)}
        for file in files:
            held = {name: self.weights[name] for name in places if places[name] == file}
            save_file(held, self.folder / file)
        write_json(self.folder / "model.safetensors.index.json", {"weight_map": places})
        return self

    def gguf_metadata(self, architecture):
        known = {GGUF_KEYS[key]: value for key, value in self.config.items() if key in GGUF_KEYS}
        scaling = self.config.get("rope_scaling", {})
        if scaling.get("type") == "linear":
            known |= {"rope.scaling.type": "linear", "rope.scaling.factor": scaling["factor"]}
        return {f"{architecture}.{key}": value for key, value in known.items()} | {
            f"tokenizer.ggml.{key}": value for key, value in self.tokenizer.metadata.items()
        }

    def gguf_tensors(self, architecture, encode):
        """`encode(name, matrix)` gives bytes and their type. The weights become what those hold."""
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 8)
        tensors = {}
        for name, values in self.weights.items():
            short, kind = names.get_name(name, try_suffixes=(".weight", ".bias")), None
            if encode and values.ndim == 2:
                values, kind = encode(short, values)
                self.weights[name] = gguf.dequantize(values, kind)
            if architecture == "llama" and ("q_proj" in name or "k_proj" in name):
                rows = np.arange(len(values)).reshape(-1, 2, self.size // 2)
                values = values[rows.swapaxes(1, 2).ravel()]
            tensors[short] = values, kind
        if self.config.get("rope_scaling", {}).get("rope_type") == "llama3":
            factors = self.frequencies(scaled=False) / self.frequencies()
            tensors["rope_freqs.weight"] = factors.astype(np.float32), None
        return tensors

    def write_gguf(self, encode=None, metadata=None, tensors=None, architecture=None):
        """`metadata` and `tensors` replace what the file would have, or with None remove it."""
        architecture = architecture or self.config["model_type"].replace("mistral", "llama")
        self.path = self.folder / "model.gguf"
        writer = gguf.GGUFWriter(self.path, architecture)
        for key, value in present(self.gguf_metadata(architecture) | (metadata or {})).items():
            kinds, is_count = gguf.GGUFValueType, type(value) is int and value >= 0
            writer.add_key_value(key, value, kinds.UINT32 if is_count else kinds.get_type(value))
        changed = {name: (values, None) for name, values in (tensors or {}).items()}
        for name, (values, kind) in (self.gguf_tensors(architecture, encode) | changed).items():
            if values is not None:
                writer.add_tensor(name, values, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return self

    def frequencies(self, scaled=True):
        scaling = self.config.get("rope_parameters") or self.config.get("rope_scaling", {})
        base = scaling.get("rope_theta", self.config.get("rope_theta", 10000))
        plain = base ** (-np.arange(0, self.size, 2) / self.size)
        if not scaled or "factor" not in scaling:
            return plain
        slow = plain / scaling["factor"]
        if scaling.get("rope_type") != "llama3":
            return slow
        turns = scaling["original_max_position_embeddings"] * plain / (2 * np.pi)
        kept = np.interp(turns, [scaling["low_freq_factor"], scaling["high_freq_factor"]], [0, 1])
        return kept * plain + (1 - kept) * slow

    def attention(self, q, k, v):
        """Each is [tokens, heads * size]."""
        count = len(q)
        turn = np.exp(1j * np.outer(np.arange(count), self.frequencies()))

        def by_head(x):
            return x.reshape(count, -1, self.size).swapaxes(0, 1)

        def turned(x):
            pairs = (x[..., : self.size // 2] + 1j * x[..., self.size // 2 :]) * turn
            return np.concatenate([pairs.real, pairs.imag], -1)

        def cached(x):
            return x.astype(self.cache_dtype).astype(np.float64).repeat(self.heads // len(x), 0)

        scores = turned(by_head(q)) @ cached(turned(by_head(k))).swapaxes(1, 2)
        shares = np.tril(np.exp(scores / np.sqrt(self.size)))
        shares = np.triu(shares, 1 - self.config.get("sliding_window", count))
        return np.hstack(shares / shares.sum(-1, keepdims=True) @ cached(by_head(v)))

    def logits(self, tokens):
        w = {name: values.astype(np.float64) for name, values in self.weights.items()}

        def norm(name, x):
            squares = np.mean(x * x, -1, keepdims=True) + self.config.get("rms_norm_eps", 1e-6)
            return x / np.sqrt(squares) * w[f"{name}.weight"]

        def linear(name, x):
            return x @ w[f"{name}_proj.weight"].T + w.get(f"{name}_proj.bias", 0)

        x = w["model.embed_tokens.weight"][tokens]
        for layer in (f"model.layers.{i}" for i in range(self.config["num_hidden_layers"])):
            y = norm(f"{layer}.input_layernorm", x)
            y = self.attention(*(linear(f"{layer}.self_attn.{part}", y) for part in "qkv"))
            x = x + linear(f"{layer}.self_attn.o", y)
            y = norm(f"{layer}.post_attention_layernorm", x)
            gate, up = linear(f"{layer}.mlp.gate", y), linear(f"{layer}.mlp.up", y)
            x = x + linear(f"{layer}.mlp.down", gate / (1 + np.exp(-gate)) * up)
        return norm("model.norm", x) @ w.get("lm_head.weight", w["model.embed_tokens.weight"]).T

    def recite(self, script):
        """Sets the weights so that each token of the script is followed by the next."""
        self.config["tie_word_embeddings"] = False
        self.weights = self.random_weights(np.random.default_rng(0))
        self.weights = {name: np.zeros_like(values) for name, values in self.weights.items()}
        self.weights["model.norm.weight"] += 1
        for column, token in enumerate(script[:-1]):
            self.weights["model.embed_tokens.weight"][token, column] = 1
            self.weights["lm_head.weight"][script[column + 1], column] = 1
        return self


def as_types(usual, **others):
    """An `encode` for write_gguf, with other types for the tensors whose names have these words."""

    def encode(name, matrix):
        word = next((others[part] for part in others if f"{part}." in name), usual)
        kind = gguf.GGMLQuantizationType[word]
        return gguf.quantize(matrix, kind), kind

    return encode
