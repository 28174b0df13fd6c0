"""The rows in PyTorch: row-major, channels last, and channels last with a weight that oneDNN has
packed, as torch.compile does for a frozen model. Its operands are in their layout beforehand."""

import torch
from torch.nn import functional

from bench.conv.rows import Layer, Step
from bench.ops.library import Way, python_way
from bench.ops.rows import Array
from bench.ops.with_torch import version

__all__ = ["version", "ways"]


def channels_last(x: torch.Tensor) -> torch.Tensor:
    return x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x


def layer_ways(row: Layer) -> list[Way]:
    """For `reduced`, the weight is bf16 beforehand, and each call converts x and the result."""
    dtype = torch.float32 if row.mode == "f32" else torch.bfloat16
    x, weight, bias = (torch.tensor(array).to(dtype) for array in row.arrays())
    x = x.float() if row.mode == "reduced" else x
    last_x, last_weight = channels_last(x), channels_last(weight)
    window = ([row.kernel // 2] * 2, [row.stride] * 2, [1, 1], row.groups)
    packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *window, list(row.x))

    def prepacked(x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = torch.ops.mkldnn._convolution_pointwise(
            x, packed, bias, *window, "none", [], ""
        )
        return y

    functions = [
        lambda: functional.conv2d(x, weight, bias, **row.attributes),
        lambda: functional.conv2d(last_x, last_weight, bias, **row.attributes),
        lambda: prepacked(last_x),
    ]
    if row.mode == "reduced":
        functions = [lambda: prepacked(last_x.to(dtype)).float()]
    return [python_way(each, lambda y: y.float().numpy()) for each in functions]


def step_way(row: Step) -> Way:
    images, labels = (channels_last(torch.tensor(array)) for array in row.batch())
    parameters = [channels_last(torch.tensor(x)).requires_grad_() for x in row.parameters()]
    optimiser = torch.optim.SGD(parameters, row.rate, row.momentum, fused=True)

    def step() -> None:
        with torch.enable_grad():
            x = images
            for weight, bias in zip(parameters[:-2:2], parameters[1::2], strict=False):
                x = functional.max_pool2d(functional.conv2d(x, weight, bias, padding=1).relu_(), 2)
            logits = functional.linear(x.flatten(1), *parameters[-2:])
            optimiser.zero_grad()
            functional.cross_entropy(logits, labels).backward()
        optimiser.step()

    step()
    first: Array = parameters[-3].grad.numpy().copy()
    return python_way(step, lambda _: first)


def ways(row: Layer | Step) -> list[Way]:
    return [step_way(row)] if isinstance(row, Step) else layer_ways(row)
