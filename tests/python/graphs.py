"""Graphs and programs for the ctypes binding, and a way to run any op as a program of its own."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_uint32, c_uint64, c_void_p

import binding
from binding import Shape, Tensor, check, function, made

NO_REWRITES, NO_GROUPS, NO_CAPTURE, NO_CACHE = 1, 2, 4, 8


class ProgramInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        *((name, c_int32) for name in ["input_count", "output_count", "recorded_nodes", "nodes"]),
        *((name, c_int32) for name in ["steps", "groups", "grouped_nodes", "cached_groups"]),
        ("host_nodes", c_int32),
        ("working_bytes", c_uint64),
        ("device_graph_runs", c_uint64),
    )


def handles(tensors):
    return (c_void_p * len(tensors))(*(each._as_parameter_ for each in tensors))


class Program:
    def __init__(self, handle):
        self._as_parameter_ = handle
        self._release = function("tn_program_release", None, c_void_p)
        made(handle)

    def __del__(self):
        self._release(self)

    @property
    def info(self):
        info = ProgramInfo(ctypes.sizeof(ProgramInfo))
        check(function("tn_program_describe", c_int32, c_void_p, c_void_p)(self, byref(info)))
        return info

    def __str__(self):
        text = made(function("tn_program_to_string", c_void_p, c_void_p)(self))
        try:
            return ctypes.cast(text, c_char_p).value.decode()
        finally:
            function("free", None, c_void_p)(text)

    def run(self, *inputs):
        outputs = (c_void_p * self.info.output_count)()
        many = (POINTER(c_void_p), c_int32)
        run = function("tn_program_run", c_int32, c_void_p, *many, *many)
        check(run(self, handles(inputs), len(inputs), outputs, len(outputs)))
        return [Tensor(handle) for handle in outputs]


class Graph:
    """Use it in a `with`, since its state stays declared until it is compiled or released."""

    def __init__(self, device):
        self._as_parameter_ = made(function("tn_graph_new", c_void_p, c_void_p)(device))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        function("tn_graph_release", None, c_void_p)(self)

    def input(self, shape, dtype):
        declare = function("tn_graph_input", c_void_p, c_void_p, Shape, c_int32)
        return Tensor(declare(self, Shape.of(shape), binding.options(None, dtype).dtype))

    def state(self, tensor):
        return Tensor(function("tn_graph_state", c_void_p, c_void_p, c_void_p)(self, tensor))

    def compile(self, *outputs, flags=0):
        for each in outputs:
            check(function("tn_graph_output", c_int32, c_void_p, c_void_p)(self, each))
        options = (c_uint32 * 2)(8, flags)
        return Program(function("tn_graph_compile", c_void_p, c_void_p, c_void_p)(self, options))
