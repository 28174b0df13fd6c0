"""Times the rows of `tenon bench` in PyTorch, as that does: rounds of queued calls, then a sync.

It reads a list of outputs of `tenon bench --json`, and writes the seconds of their rows as JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as nn

ROUNDS = 7
ROUND_SECONDS = 0.02
DTYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}


def round_trip(a: Any, b: Any) -> None:
    torch.add(a, b)
    torch.cuda.synchronize()


# For each row, its number of inputs and its call. Inputs past the row's shapes repeat the last.
ROWS: dict[str, tuple[int, Callable[..., Any]]] = {
    "launch": (2, torch.add),
    "round-trip": (2, round_trip),
    "copy": (2, lambda a, b: a.copy_(b)),
    "contiguous/transposed": (1, lambda x: x.T.contiguous()),
    "add/dense": (2, torch.add),
    "add/broadcast": (2, torch.add),
    "mul_scalar": (1, lambda x: x * 3),
    "relu": (1, torch.relu),
    "exp": (1, torch.exp),
    "tanh": (1, torch.tanh),
    "gelu": (1, nn.gelu),
    "where": (3, torch.where),
    "cast/to-f16": (1, lambda x: x.to(torch.float16, copy=True)),
    "cast/to-bf16": (1, lambda x: x.to(torch.bfloat16, copy=True)),
    "cast/to-f8e4m3": (1, lambda x: x.to(torch.float8_e4m3fn)),
    "sum/all": (1, torch.sum),
    "sum/first": (1, lambda x: x.sum(0)),
    "sum/last": (1, lambda x: x.sum(1)),
    "argmax": (1, lambda x: x.argmax(-1)),
    "cumsum": (1, lambda x: x.cumsum(-1)),
    "softmax": (1, lambda x: x.softmax(-1)),
    "layer_norm": (3, lambda x, weight, bias: nn.layer_norm(x, weight.shape, weight, bias)),
    "take": (2, lambda x, indices: x.index_select(0, indices)),
    "linear/one-row": (2, nn.linear),
    "matmul/square": (2, torch.matmul),
    "matmul/batched": (2, torch.matmul),
    "conv2d": (2, lambda x, weight: nn.conv2d(x, weight, padding=1)),
    "attention": (3, nn.scaled_dot_product_attention),
    "sort": (1, lambda x: torch.sort(x, stable=True)),
}


def inputs_of(row: dict[str, Any], dtype: Any) -> list[Any]:
    shapes = [[int(size) for size in shape.split("x")] for shape in row["shapes"].split()]
    shapes += shapes[-1:] * (ROWS[row["name"]][0] - len(shapes))
    inputs = [torch.randn(shape, dtype=dtype, device="cuda") for shape in shapes]
    if row["name"] == "where":
        inputs[0] = inputs[0] > 0
    elif row["name"] == "take":
        inputs[1] = torch.randint(shapes[0][0], shapes[1], device="cuda")
    return inputs


def time_round(call: Callable[..., Any], inputs: list[Any], calls: int) -> float:
    began = time.perf_counter()
    for _ in range(calls):
        call(*inputs)
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / calls


def time_row(row: dict[str, Any], dtype: Any) -> float:
    call, inputs = ROWS[row["name"]][1], inputs_of(row, dtype)
    time_round(call, inputs, 3)
    calls = int(ROUND_SECONDS / time_round(call, inputs, 10)) + 1
    return statistics.median(time_round(call, inputs, calls) for _ in range(ROUNDS))


def main() -> None:
    # Tenon uses no TF32, and adds halves in f32, unless its config says otherwise.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    runs = json.load(sys.stdin)
    torch.cuda.set_device(runs[0]["devices"][0]["index"])
    seconds = [
        {r["name"]: time_row(r, DTYPES[run["dtype"]]) for r in run["rows"] if r["name"] in ROWS}
        for run in runs
    ]
    json.dump({"version": torch.__version__, "seconds": seconds}, sys.stdout)


if __name__ == "__main__":
    main()
