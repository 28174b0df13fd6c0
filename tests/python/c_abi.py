"""Calling C through ctypes, for tests of the ABI itself and of what the package does not offer."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_uint32, c_void_p
from typing import Any

import tenon
from tenon import _core

MAX_RANK = 16


class Handle(c_void_p):
    """As the type of an argument, it takes an object of the package that has an `address`."""

    @classmethod
    def from_param(cls, owner: Any) -> Any:
        return c_void_p(owner.address)


class Shape(ctypes.Structure):
    """tn_shape, and tn_list too."""

    _fields_ = (("rank", c_int32), ("dims", c_int64 * MAX_RANK))

    @classmethod
    def of(cls, dims: Sequence[int]) -> "Shape":
        return cls(len(dims), tuple(dims))


class Scalar(ctypes.Structure):
    _fields_ = (("type", c_int32), ("real", ctypes.c_double), ("integer", c_int64))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("device_given", c_bool),
        ("device", c_void_p),
        ("dtype", c_int32),
        ("kind", c_int32),
    )


class Invocation(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("name", c_char_p),
        ("inputs", POINTER(c_void_p)),
        ("input_count", c_int32),
        ("attributes", POINTER(c_char_p)),
        ("attribute_count", c_int32),
        ("options", POINTER(Options)),
    )


@functools.cache
def function(name: str, result: Any, *arguments: Any) -> Any:
    """A function of the libraries that the extension has loaded, with its C types."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, ctypes.CDLL(_core.__file__)))


def status_name(status: int) -> str:
    return str(function("tn_status_name", c_char_p, c_int32)(status).decode())


def last_error() -> tenon.Error:
    """Takes this thread's last failure."""
    status = status_name(function("tn_last_status", c_int32)())
    kinds = {kind.status: kind for kind in tenon.Error.__subclasses__()}
    message = function("tn_last_error", c_char_p)().decode(errors="replace")
    function("tn_clear_error", None)()
    return kinds.get(status, tenon.Error)(message)


def check(status: int) -> None:
    if status != 0:
        raise last_error()


def made(handle: int | None) -> int:
    """Checks the result of a function that makes something."""
    if not handle:
        raise last_error()
    return handle


def adopt(handle: int | None) -> tenon.Array:
    """Checks a new `tn_tensor *`, and gives the array that owns it."""
    return _core.from_address(made(handle))


def handles(arrays: Sequence[tenon.Array | None]) -> "ctypes.Array[c_void_p]":
    """They are borrowed. None is an absent input."""
    absent = function("tn_no_tensor", c_void_p)()
    return (c_void_p * len(arrays))(*(absent if x is None else x.address for x in arrays))


def dtype_number(name: str) -> int:
    return int(function("tn_dtype_from_name", c_int32, c_char_p)(name.encode()))


def options(device: tenon.Device, dtype: str | None = None) -> Options:
    return Options(
        ctypes.sizeof(Options), True, device.address, dtype_number(dtype) if dtype else 0
    )


def attribute_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(attribute_text, value))
    return str(value).lower()


def invocation(name: str, *inputs: tenon.Array | None, **attributes: Any) -> Invocation:
    """A call for tn_invoke. It borrows the inputs. None leaves an attribute at its default."""
    texts = [f"{k}={attribute_text(v)}".encode() for k, v in attributes.items() if v is not None]
    return Invocation(
        ctypes.sizeof(Invocation),
        name.encode(),
        handles(inputs),
        len(inputs),
        (c_char_p * len(texts))(*texts),
        len(texts),
    )
