"""A GPT-2 with random weights: its files, and its arithmetic in NumPy, in f64 without a cache."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.examples.language_model import END, LETTERS, LanguageModel, spell


class Model(LanguageModel):
    """Change `config` or `weights`, and write again. `merges` are pairs of bytes, best first."""

    program = "gpt2"
    context = property(lambda self: self.config["n_positions"])

    def __init__(self, folder, merges=((b"t", b"h"), (b"th", b"e"), (b" ", b"the")), **sizes):
        self.folder = self.path = folder
        self.merges = merges
        singles = [bytes([byte]) for byte in LETTERS]
        self.tokens = list(dict.fromkeys([*singles, *(a + b for a, b in merges), END.encode()]))
        self.end = len(self.tokens) - 1
        # The width is not a whole number of quantized blocks.
        self.config = {"n_embd": 48, "n_head": 3, "n_layer": 2, "n_positions": 40, **sizes}
        self.config |= {"vocab_size": len(self.tokens), "layer_norm_epsilon": 1e-3}
        self.weights = self.random_weights(np.random.default_rng(7))

    def random_weights(self, rng):
        width = self.config["n_embd"]
        wide = self.config.get("n_inner") or 4 * width
        weights = {
            "wte.weight": rng.normal(0, 0.3, (len(self.tokens), width)),
            "wpe.weight": rng.normal(0, 0.3, (self.config["n_positions"], width)),
        }
        layers = {"ln_f": (width,)}
        for i in range(self.config["n_layer"]):
            layers |= {f"h.{i}.ln_1": (width,), f"h.{i}.ln_2": (width,)}
            layers |= {f"h.{i}.attn.c_attn": (width, 3 * width), f"h.{i}.attn.c_proj": (width,) * 2}
            layers |= {f"h.{i}.mlp.c_fc": (width, wide), f"h.{i}.mlp.c_proj": (wide, width)}
        for name, shape in layers.items():
            weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.2, shape)
            weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[-1])
        return {name: values.astype(np.float32) for name, values in weights.items()}

    def write(self, prefix=""):
        self.folder.mkdir(exist_ok=True)
        lines = ["#version: 0.2", *(f"{spell(a)} {spell(b)}" for a, b in self.merges)]
        for name, text in {
            "config.json": json.dumps(self.config),
            "vocab.json": json.dumps({spell(token): i for i, token in enumerate(self.tokens)}),
            "merges.txt": "\n".join(lines) + "\n",
        }.items():
            (self.folder / name).write_text(text, encoding="utf-8")
        named = {prefix + name: values for name, values in self.weights.items()}
        save_file(named, self.folder / "model.safetensors")
        return self

    def of_bytes(self, data):
        """The tokens of a text in which nothing merges."""
        return [self.tokens.index(bytes([byte])) for byte in data]

    def logits(self, tokens):
        w = {name: values.astype(np.float64) for name, values in self.weights.items()}

        def norm(name, x):
            spread = np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_epsilon"])
            return (x - x.mean(-1, keepdims=True)) / spread * w[f"{name}.weight"] + w[
                f"{name}.bias"
            ]

        def linear(name, x):
            return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

        def head(q, k, v):
            shares = np.tril(np.exp(q @ k.T / np.sqrt(q.shape[1])))
            return shares / shares.sum(1, keepdims=True) @ v

        x = w["wte.weight"][tokens] + w["wpe.weight"][: len(tokens)]
        for h in (f"h.{i}" for i in range(self.config["n_layer"])):
            qkv = np.hsplit(linear(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x)), 3)
            heads = map(head, *(np.hsplit(part, self.config["n_head"]) for part in qkv))
            x = x + linear(f"{h}.attn.c_proj", np.hstack(list(heads)))
            y = linear(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))
            y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
            x = x + linear(f"{h}.mlp.c_proj", y)
        return norm("ln_f", x) @ w["wte.weight"].T

    def recite(self, script):
        """Sets the weights so that the token after position i is always script[i]."""
        self.weights = {name: np.zeros_like(values) for name, values in self.weights.items()}
        self.weights["ln_f.weight"] += 1
        for position, token in enumerate(script):
            self.weights["wpe.weight"][position, position] = 100
            self.weights["wte.weight"][token, position] = 1
        return self.write()
