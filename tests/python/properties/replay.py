"""Makes every op that a rule calls go through a graph of its own."""

import ctypes

import pytest
import tenon

import c_abi
from arrays import as_tuple
from properties.views import NUMPY_VIEWS

WRITERS = {"assign", "index_assign"}


def is_phantom(x):
    return c_abi.function("tn_tensor_is_phantom", ctypes.c_bool, c_abi.Handle)(x)


class Replayer:
    """Stands in for tenon.op. An operand becomes an input, state or a constant by chance."""

    def __init__(self, rng):
        self.rng, self.eager, self.replayed = rng, tenon.op, set()

    def __call__(self, name, /, *inputs, **attributes):
        given = [x for x in inputs if x is not None]
        if not given or any(map(is_phantom, given)):
            return self.eager(name, *inputs, **attributes)
        if name == "nonzero":
            with pytest.raises(tenon.PhantomError):
                self.replay(name, inputs, attributes)
            return self.eager(name, *inputs, **attributes)
        outputs = self.replay(name, inputs, attributes)
        self.replayed.add(name)
        if name not in NUMPY_VIEWS:
            return outputs[0] if len(outputs) == 1 else outputs
        # The rules write through views, and a program's outputs are copies.
        view = self.eager(name, *inputs, **attributes)
        assert (outputs[0].dtype, outputs[0].shape) == (view.dtype, view.shape)
        assert self.bits(outputs[0]) == self.bits(view)
        return view

    def bits(self, tensor):
        if tensor.dtype is tenon.qfloat:
            tensor = self.eager("dequantize", tensor)
        return tensor.numpy().tobytes()

    def roles(self, name, tensors):
        roles = {i: self.rng.choice(["input", "input", "state", "constant"]) for i in tensors}
        if name in WRITERS:
            roles[0] = "state"
        elif all(role == "constant" for role in roles.values()):
            roles[min(roles)] = "input"
        quantized = [i for i, each in tensors.items() if each.dtype is tenon.qfloat]
        roles.update({i: "state" for i in quantized if roles[i] == "input"})
        return roles

    def replay(self, name, inputs, attributes):
        tensors = {i: x for i, x in enumerate(inputs) if x is not None}
        if name in WRITERS:  # what a program reads must not overlap the state that it writes
            for i in list(tensors)[1:]:
                tensors[i] = self.eager("cast", tensors[i], dtype=tensors[i].dtype, saturate=False)
        roles, operands = self.roles(name, tensors), list(inputs)
        with tenon.Graph(tensors[min(tensors)].device) as graph:
            for i, each in tensors.items():
                if roles[i] == "input":
                    operands[i] = graph.input(each.shape, each.dtype)
                else:
                    operands[i] = graph.state(each) if roles[i] == "state" else each
            program = graph.compile(*as_tuple(self.eager(name, *operands, **attributes)))
        return program.run(*(each for i, each in tensors.items() if roles[i] == "input"))
