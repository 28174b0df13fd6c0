"""ONNX models, on any device.

outputs = tenon.onnx.load("model.onnx").run({"x": x})
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array, Device, DType
from tenon._graphs import Owner, compile_flags
from tenon._paths import SystemErrors

__all__ = ["Model", "Port", "inspect", "load"]


def __dir__() -> list[str]:
    return __all__


class Port(NamedTuple):
    """An input or an output, as the model declares it.

    A dim is an int, a name such as "batch_size", or None. The shape is None if any rank will do,
    and the dtype if it is no tensor of a dtype that Tenon has.
    """

    name: str
    dtype: DType | None
    type: str
    shape: tuple[int | str | None, ...] | None
    has_default: bool


def _port(name: str, dtype: DType | None, kind: str, dims: list[Any] | None, default: bool) -> Port:
    return Port(name, dtype, kind, None if dims is None else tuple(dims), default)


class Model(Owner):
    """An open model, from load or inspect. Several threads may run one at once."""

    __slots__ = ("_dtypes", "_names", "device", "inputs", "lacks", "metadata", "ops", "outputs")

    device: Device | None
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    ops: dict[str, int]
    lacks: tuple[str, ...]
    metadata: dict[str, str]
    _dtypes: dict[str, DType | None]
    _names: list[str]

    def __init__(self, *_: object) -> None:
        raise TypeError("a Model comes from tenon.onnx.load or tenon.onnx.inspect")

    @classmethod
    def _adopt(cls, handle: object, device: Device | None) -> Self:
        self = cls.__new__(cls)
        inputs, outputs, ops, lacks, metadata = _core.onnx_contents(handle)
        self._handle = handle
        self.device = device
        self.inputs = tuple(_port(*each) for each in inputs)
        self.outputs = tuple(_port(*each) for each in outputs)
        self.ops = dict(ops)
        self.lacks = tuple(lacks)
        self.metadata = dict(metadata)
        self._dtypes = {port.name: port.dtype for port in self.inputs}
        self._names = [port.name for port in self.outputs]
        return self

    @property
    def info(self) -> dict[str, int | str]:
        """Its versions, producer and bytes of weights, and the counts of its programs and runs."""
        return _core.onnx_info(self._open())

    @property
    def address(self) -> int:
        """The address of its tn_onnx_model, for ctypes. It is valid until this is closed."""
        return _core.onnx_address(self._open())

    def _input(self, name: str, x: Any) -> Array:
        if isinstance(x, Array):
            return x
        # Only Python's own values have no dtype that the model could refuse.
        dtype = None if hasattr(x, "dtype") else self._dtypes.get(name)
        try:
            return asarray(x, dtype=dtype, device=self.device)
        except Exception as error:
            error.add_note(f"It is the model's input {name!r}.")
            raise

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        max_iterations: int | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> dict[str, Array]:
        """The outputs by name, in the model's order.

        An input is an array on the model's device, or what `asarray` takes. `max_iterations` bounds
        the turns of all loops together. `progress(done, total)` is called between the nodes of an
        eager run, and can stop it by raising an exception.
        """
        if not isinstance(inputs, Mapping | None):
            names = ", ".join(map(repr, self._dtypes))
            raise TypeError(f"expected a dict of the inputs {names}, got {type(inputs).__name__}")
        if max_iterations is not None and max_iterations < 1:
            raise ValueError(f"expected max_iterations of at least 1, got {max_iterations}")
        given = {name: self._input(name, x) for name, x in (inputs or {}).items()}
        results = _core.onnx_run(
            self._open(), tuple(given), tuple(given.values()), max_iterations or 0, progress
        )
        return dict(zip(self._names, results, strict=True))

    def __repr__(self) -> str:
        return f"<tenon.onnx.Model: {list(self._dtypes)} -> {self._names}>"


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    device: Device | str | None = None,
    *,
    max_programs: int = 16,
    rewrites: bool = True,
    groups: bool = True,
    capture: bool = True,
    cache: bool = True,
) -> Model:
    """Opens a model from its path, or from its bytes.

    It keeps at most `max_programs` compiled programs, and with 0 every run is eager. The other
    keywords turn off parts of compiling.
    """
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(
            f"expected a path or the bytes of a model, got {type(source).__name__}; "
            "for a ModelProto, give its SerializeToString()"
        )
    if max_programs < 0:
        raise ValueError(f"expected max_programs of at least 0, got {max_programs}")
    place = _core.get_device(device)
    model = os.fsdecode(source) if isinstance(source, str | os.PathLike) else bytes(source)
    flags = compile_flags(rewrites, groups, capture, cache)
    with SystemErrors():
        return Model._adopt(_core.onnx_open(model, place, max_programs or -1, flags), place)


def inspect(path: str | os.PathLike[str]) -> Model:
    """Reads a model only to describe it, even if it has what Tenon lacks. It cannot be run."""
    with SystemErrors():
        return Model._adopt(_core.onnx_inspect(path), None)
