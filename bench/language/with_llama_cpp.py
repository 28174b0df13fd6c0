"""llama.cpp, through the C functions of llama-cpp-python.

Each line of JSON on stdin names one of Library's methods under "method", with its arguments beside
it, and the answer is one line on stdout. A time covers `llama_decode` alone.
"""

import ctypes
import json
import sys
import time
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

api: Any = llama_cpp
CONTEXT = 1024
LOG_LEVEL_ERROR = 4


def log_errors(level: int, text: bytes, _: Any) -> None:
    if level == LOG_LEVEL_ERROR:
        sys.stderr.write(text.decode(errors="replace"))


def checked(handle: Any, what: str) -> Any:
    if not handle:
        raise SystemExit(f"llama.cpp could not {what}")
    return handle


class Library:
    """It holds one model at a time, with a context for each way to compute attention."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.model: Any = None
        self.vocabulary: Any = None
        self.contexts: dict[bool, Any] = {}
        self.logger = api.llama_log_callback(log_errors)
        api.llama_log_set(self.logger, None)
        api.llama_backend_init()

    def version(self) -> str:
        return f"llama-cpp-python {api.__version__}"

    def quantize(self, source: str, target: str, kind: str) -> None:
        options = api.llama_model_quantize_default_params()
        options.ftype = getattr(api, f"LLAMA_FTYPE_MOSTLY_{kind}")
        options.nthread = self.threads
        failed = api.llama_model_quantize(source.encode(), target.encode(), ctypes.byref(options))
        checked(not failed, f"write {target}")

    def load(self, path: str) -> None:
        for context in self.contexts.values():
            api.llama_free(context)
        if self.model:
            api.llama_model_free(self.model)
        model = api.llama_model_load_from_file(path.encode(), api.llama_model_default_params())
        self.model = checked(model, f"load {path}")
        self.vocabulary = api.llama_model_get_vocab(self.model)
        self.contexts = {}

    def tokenize(self, text: str) -> list[int]:
        data = text.encode()
        room = (api.llama_token * (len(data) + 1))()
        count = api.llama_tokenize(self.vocabulary, data, len(data), room, len(room), True, True)
        return list(room[:count])

    def detokenize(self, tokens: list[int]) -> str:
        room = ctypes.create_string_buffer(256 * len(tokens))
        given = (api.llama_token * len(tokens))(*tokens)
        count = api.llama_detokenize(self.vocabulary, given, len(given), room, len(room), 0, 1)
        return room.raw[:count].decode()

    def fresh_context(self, flash: bool) -> Any:
        """A new one first reads a few tokens, which brings in its weights and its threads."""
        if flash not in self.contexts:
            options = api.llama_context_default_params()
            options.n_ctx = options.n_batch = CONTEXT
            options.n_threads = options.n_threads_batch = self.threads
            options.flash_attn_type = int(flash)
            context = checked(api.llama_init_from_model(self.model, options), "make a context")
            self.contexts[flash] = context
            self.decode(context, [0] * 8)
        api.llama_memory_clear(api.llama_get_memory(self.contexts[flash]), True)
        return self.contexts[flash]

    def decode(self, context: Any, tokens: list[int], every_logit: bool = False) -> float:
        given = (api.llama_token * len(tokens))(*tokens)
        wanted = (ctypes.c_int8 * len(tokens))(*[1] * len(tokens))
        batch = api.llama_batch_get_one(given, len(tokens))
        if every_logit:
            batch.logits = wanted
        began = time.perf_counter()
        failed = api.llama_decode(context, batch)
        seconds = time.perf_counter() - began
        checked(not failed, f"decode {len(tokens)} tokens")
        return seconds

    def logits(self, context: Any, index: int) -> NDArray[np.float32]:
        size = api.llama_vocab_n_tokens(self.vocabulary)
        return np.ctypeslib.as_array(api.llama_get_logits_ith(context, index), (size,))

    def prompt_speed(self, tokens: list[int], flash: bool) -> float:
        return len(tokens) / self.decode(self.fresh_context(flash), tokens)

    def decoding_speed(self, tokens: list[int], wanted: int, flash: bool) -> float:
        """Of the greedy tokens after the first, which the prompt gives."""
        context, seconds = self.fresh_context(flash), 0.0
        self.decode(context, tokens)
        for _ in range(wanted - 1):
            seconds += self.decode(context, [int(self.logits(context, -1).argmax())])
        return (wanted - 1) / seconds

    def perplexity(self, tokens: list[int], flash: bool) -> float:
        """For a text that fits the context."""
        context, losses = self.fresh_context(flash), []
        self.decode(context, tokens[:-1], every_logit=True)
        for index, following in enumerate(tokens[1:]):
            scores = self.logits(context, index).astype(np.float64)
            scores -= scores.max()
            losses.append(np.log(np.exp(scores).sum()) - scores[following])
        return float(np.exp(np.mean(losses)))


def main(threads: int) -> None:
    library = Library(threads)
    for request in map(json.loads, sys.stdin):
        print(json.dumps(getattr(library, request.pop("method"))(**request)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
