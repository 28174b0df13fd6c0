"""The rows as Tenon's eager ops. A layer is called from a loop in C, and the step from Python."""

import numpy as np
from tenon import Array, _core, op

from bench.conv.rows import Layer, Step
from bench.ops.library import Way, python_way
from bench.ops.with_tenon import DEVICE, device_at, version, way_of
from tests.python.arrays import tensor

__all__ = ["version", "ways"]


def layer_way(row: Layer) -> Way:
    device = device_at("reduced") if row.mode == "reduced" else DEVICE
    inputs = [tensor(array, device) for array in row.arrays()]
    if row.mode == "bf16":
        inputs = [op("cast", x, dtype="bf16") for x in inputs]
    return way_of("conv2d", inputs, row.attributes)


def step_way(row: Step) -> Way:
    parameters = [tensor(array, DEVICE) for array in row.parameters()]
    velocities = [tensor(np.zeros_like(array), DEVICE) for array in row.parameters()]
    rate, momentum = (tensor(np.float32(x), DEVICE) for x in (row.rate, row.momentum))
    images, labels = (tensor(array, DEVICE) for array in row.batch())

    def gradients() -> list[Array]:
        leaves = [_core.track(x) for x in parameters]
        x = images
        for weight, bias in zip(leaves[:-2:2], leaves[1::2], strict=False):
            x = op("max_pool2d", op("relu", op("conv2d", x, weight, bias, padding=1)), kernel=2)
        logits = op("linear", op("reshape", x, shape=(row.x[0], -1)), *leaves[-2:])
        found = _core.gradients(op("cross_entropy", logits, labels), leaves)
        return [each for each in found if each is not None]

    def step() -> None:
        for i, gradient in enumerate(gradients()):
            velocities[i] = op("add", op("mul", velocities[i], momentum), gradient)
            parameters[i] = op("sub", parameters[i], op("mul", velocities[i], rate))

    first = gradients()[-3].numpy()
    return python_way(step, lambda _: first)


def ways(row: Layer | Step) -> list[Way]:
    return [step_way(row) if isinstance(row, Step) else layer_way(row)]
