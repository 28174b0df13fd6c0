"""A model in transformers, in f32. It answers each line of JSON on stdin with one on stdout."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers


def generate(model: Any, tokens: list[int], wanted: int) -> dict[str, Any]:
    """A bare greedy loop with the cache, which is faster than `model.generate`."""
    cache, fresh, times = None, tokens, []
    for _ in range(wanted):
        output = model(torch.tensor([fresh]), cache=cache, logits_to_keep=1)
        cache, fresh = output.cache, [int(output.logits[0, -1].argmax())]
        times.append(time.perf_counter())
        if fresh == [model.config.eos_token_id]:
            break
        tokens = tokens + fresh
    return {"tokens": tokens, "speed": (len(times) - 1) / (times[-1] - times[0])}


def perplexity(model: Any, tokens: list[int]) -> float:
    """For a text that fits the context."""
    ids = torch.tensor([tokens])
    return float(model(ids, labels=ids, use_cache=False).loss.exp())


def peak() -> float:
    lines = Path("/proc/self/status").read_text(encoding="utf-8").splitlines()
    return next(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM"))


def main(folder: str) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    with torch.inference_mode():
        generate(model, [0], 4)
        for request in map(json.loads, sys.stdin):
            tokens = tokenizer.encode(request["text"])
            if "wanted" in request:
                answer = generate(model, tokens, request["wanted"]) | {"peak": peak()}
            else:
                answer = {"perplexity": perplexity(model, tokens)}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
