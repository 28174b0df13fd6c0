"""The rows as Tenon's eager ops. A layer is called from a loop in C, and the step from Python."""

import ctypes
from ctypes import c_void_p

import numpy as np

from bench.conv.rows import Layer, Step
from bench.ops.library import Way, python_way
from bench.ops.with_tenon import DEVICE, device_at, version, way_of
from tests.python import binding
from tests.python.binding import Tensor, function, op

__all__ = ["version", "ways"]


def layer_way(row: Layer) -> Way:
    device = device_at("reduced") if row.mode == "reduced" else DEVICE
    inputs = [binding.tensor(array, device) for array in row.arrays()]
    if row.mode == "bf16":
        inputs = [op("cast", x, dtype="bf16") for x in inputs]
    return way_of("conv2d", inputs, row.attributes)


def call(name: str, *handles: object) -> int:
    """Calls a function whose arguments and result are all pointers."""
    return binding.made(function(name, c_void_p, *[c_void_p] * len(handles))(*handles))


def step_way(row: Step) -> Way:
    twin = ctypes.c_void_p(call("tn_device_autodiff", DEVICE))
    parameters = [binding.tensor(array, DEVICE) for array in row.parameters()]
    velocities = [binding.tensor(np.zeros_like(array), DEVICE) for array in row.parameters()]
    rate, momentum = (binding.tensor(np.float32(x), DEVICE) for x in (row.rate, row.momentum))

    def on_twin(x: Tensor) -> Tensor:
        return Tensor(call("tn_to_device", x, twin))

    images, labels = (on_twin(binding.tensor(array, DEVICE)) for array in row.batch())

    def gradients() -> list[Tensor]:
        leaves = [Tensor(call("tn_require_grad", on_twin(x))) for x in parameters]
        x = images
        for weight, bias in zip(leaves[:-2:2], leaves[1::2], strict=False):
            x = op("max_pool2d", op("relu", op("conv2d", x, weight, bias, padding=1)), kernel=2)
        logits = op("linear", op("reshape", x, shape=(row.x[0], -1)), *leaves[-2:])
        found = call("tn_backward", op("cross_entropy", logits, labels))
        each = [Tensor(call("tn_grad", found, leaf)) for leaf in leaves]
        function("tn_gradients_release", None, c_void_p)(found)
        return each

    def step() -> None:
        for i, gradient in enumerate(gradients()):
            velocities[i] = op("add", op("mul", velocities[i], momentum), gradient)
            parameters[i] = op("sub", parameters[i], op("mul", velocities[i], rate))

    first = gradients()[-3].numpy()
    return python_way(step, lambda _: first)


def ways(row: Layer | Step) -> list[Way]:
    return [step_way(row) if isinstance(row, Step) else layer_way(row)]
