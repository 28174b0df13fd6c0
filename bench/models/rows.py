"""The models, and the work that each is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.ops.library import Way, python_way
from bench.ops.rows import Array
from bench.settings import MODELS_DIR

LAYERS, HEADS, HEAD_SIZE, FRAMES = 4, 6, 64, 1500  # of Whisper
CACHE = [
    f"past_key_values.{layer}.{side}.{part}"
    for layer in range(LAYERS)
    for side in ("decoder", "encoder")
    for part in ("key", "value")
]
TOKENS = 64

Inputs = dict[str, Array]


def normal(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def ids(low: int, high: int, *shape: int) -> Array:
    return np.random.default_rng(0).integers(low, high, shape)


def sentences(batch: int) -> Inputs:
    tokens = ids(1000, 20000, batch, 128)
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


def image() -> Inputs:
    return {"image": normal(1, 3, 224, 224)}


def sound() -> Inputs:
    return {"input_features": normal(1, 80, 2 * FRAMES)}


def prompt() -> Inputs:
    return dict.fromkeys(CACHE, normal(1, HEADS, 0, HEAD_SIZE)) | {
        "input_ids": np.array([[50258, 50259, 50359, 50363]]),
        "encoder_hidden_states": normal(1, FRAMES, HEADS * HEAD_SIZE),
        "use_cache_branch": np.array([False]),
    }


def phonemes() -> Inputs:
    """With both scales of its noise at 0."""
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids(3, 60, 1, 60), "input_lengths": np.array([60]), "scales": scales}


def styled_phonemes() -> Inputs:
    tokens = np.pad(ids(43, 69, 1, 30), ((0, 0), (1, 1)))
    return {"input_ids": tokens, "style": normal(1, 256) / 10, "speed": np.ones(1, np.float32)}


@dataclass(frozen=True)
class Row:
    name: str
    file: str
    inputs: Callable[[], Inputs]
    marked: bool = False  # it counts towards the geometric mean
    provided: bool = False  # it is also timed through the provider
    chaotic: bool = False  # a last bit can change its result by much

    @property
    def path(self) -> Path:
        return MODELS_DIR / self.file

    @property
    def decodes(self) -> bool:
        return self.inputs is prompt

    def way(self, work: Callable[[], Any], to_numpy: Callable[[Any], Array]) -> Way:
        """The timed libraries must agree on the result, or on the shape of a chaotic one."""
        return python_way(work, (lambda y: np.array(y.shape)) if self.chaotic else to_numpy)

    def work(
        self, run: Callable[[Mapping[str, Any]], Sequence[Any]], wrap: Callable[[Array], Any]
    ) -> Callable[[], Any]:
        """One call of the model, or a whole text from a decoder. It gives the first output.

        `wrap` makes of an array what `run` takes and gives.
        """
        given = {name: wrap(array) for name, array in self.inputs().items()}
        if not self.decodes:
            return lambda: run(given)[0]
        tokens = [wrap(token) for token in ids(1000, 20000, TOKENS, 1, 1)]
        cached = wrap(np.array([True]))

        def decode() -> Any:
            logits, *cache = run(given)
            inputs = given | dict(zip(CACHE, cache, strict=False)) | {"use_cache_branch": cached}
            for token in tokens:
                logits, *cache = run(inputs | {"input_ids": token})
                inputs |= {n: x for n, x in zip(CACHE, cache, strict=False) if "decoder" in n}
            return logits

        return decode


MINILM = "minilm/onnx/model.onnx"
ROWS = [
    Row("MiniLM 1x128", MINILM, lambda: sentences(1), marked=True, provided=True),
    Row("MiniLM 16x128", MINILM, lambda: sentences(16), marked=True, provided=True),
    Row("ResNet-18", "resnet18/model.onnx", image, marked=True),
    Row("ResNet-50", "resnet50/model.onnx", image, marked=True, provided=True),
    Row("Whisper encoder", "whisper/onnx/encoder_model.onnx", sound, marked=True),
    Row(f"Whisper decoder, {TOKENS} tokens", "whisper/onnx/decoder_model_merged.onnx", prompt),
    Row(
        "MiniLM quantized 1x128",
        "minilm/onnx/model_quantized.onnx",
        lambda: sentences(1),
        chaotic=True,
    ),
    Row("Piper", "piper/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", phonemes),
    Row("Kokoro", "kokoro/onnx/model.onnx", styled_phonemes, chaotic=True),
]
