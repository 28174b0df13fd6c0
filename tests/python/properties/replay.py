"""Makes every op that a rule calls go through a graph of its own."""

import ctypes

import pytest

import binding
from graphs import Graph
from properties.views import NUMPY_VIEWS

WRITERS = {"assign", "index_assign"}


def ask(name, result, handle):
    return binding.function(name, result, ctypes.c_void_p)(handle)


class Replayer:
    """Stands in for binding.invoke. An operand becomes an input, state or a constant by chance."""

    def __init__(self, rng):
        self.rng, self.eager, self.replayed = rng, binding.invoke, set()

    def __call__(self, call):
        name = call.name.decode()
        absent = binding.function("tn_no_tensor", ctypes.c_void_p)()
        given = {i: h for i, h in enumerate(call.inputs[: call.input_count]) if h != absent}
        if not given or any(ask("tn_tensor_is_phantom", ctypes.c_bool, h) for h in given.values()):
            return self.eager(call)
        tensors = {i: binding.Tensor(ask("tn_clone", ctypes.c_void_p, h)) for i, h in given.items()}
        if name == "nonzero":
            with pytest.raises(binding.TenonError, match="TN_ERR_PHANTOM"):
                self.replay(call, tensors)
            return self.eager(call)
        outputs = self.replay(call, tensors)
        self.replayed.add(name)
        if name not in NUMPY_VIEWS:
            return outputs
        # The rules write through views, and a program's outputs are copies.
        (view,) = self.eager(call)
        assert (outputs[0].dtype, outputs[0].shape) == (view.dtype, view.shape)
        assert self.bits(outputs[0]) == self.bits(view)
        return [view]

    def bits(self, tensor):
        if tensor.dtype == "qfloat":
            (tensor,) = self.eager(binding.invocation("dequantize", tensor))
        return tensor.numpy().tobytes()

    def roles(self, name, tensors):
        roles = {i: self.rng.choice(["input", "input", "state", "constant"]) for i in tensors}
        if name in WRITERS:
            roles[0] = "state"
        elif all(role == "constant" for role in roles.values()):
            roles[min(roles)] = "input"
        quantized = [i for i, each in tensors.items() if each.dtype == "qfloat"]
        roles.update({i: "state" for i in quantized if roles[i] == "input"})
        return roles

    def replay(self, call, tensors):
        name = call.name.decode()
        if name in WRITERS:  # what a program reads must not overlap the state that it writes
            for i in list(tensors)[1:]:
                copy = binding.invocation(
                    "cast", tensors[i], dtype=tensors[i].dtype, saturate=False
                )
                (tensors[i],) = self.eager(copy)
        roles = self.roles(name, tensors)
        traced = binding.Invocation.from_buffer_copy(call)
        traced.inputs = (ctypes.c_void_p * call.input_count)(*call.inputs[: call.input_count])
        with Graph(ask("tn_tensor_device", ctypes.c_void_p, tensors[min(tensors)])) as graph:
            operands = {}
            for i, each in tensors.items():
                if roles[i] == "input":
                    operands[i] = graph.input(each.shape, each.dtype)
                else:
                    operands[i] = graph.state(each) if roles[i] == "state" else each
                traced.inputs[i] = operands[i]._as_parameter_
            program = graph.compile(*self.eager(traced))
        return program.run(*(each for i, each in tensors.items() if roles[i] == "input"))
