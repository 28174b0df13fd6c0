"""Graphs and programs, as <tenon/graph.h> has them."""

from __future__ import annotations

from tenon import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn, Self

    from tenon._core import Array, Device, DType

__all__ = ["Graph", "Program"]


def compile_flags(rewrites: bool, groups: bool, capture: bool, cache: bool) -> int:
    """The bits of tn_compile_flag, each of which turns one part off."""
    return sum(1 << bit for bit, on in enumerate((rewrites, groups, capture, cache)) if not on)


class Owner:
    """Owns a C object until it is closed.

    A call holds a reference of its own to the handle, so one thread may close what another uses.
    """

    __slots__ = ("__weakref__", "_handle")
    _handle: object

    def _open(self) -> object:
        handle = self._handle
        if handle is None:
            raise ValueError(f"the {type(self).__name__.lower()} is closed")
        return handle

    def close(self) -> None:
        """Frees it, as soon as no thread is using it. The arrays that came from it stay valid."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class Program(Owner):
    """A compiled graph, from Graph.compile. Threads may run one at once, unless it writes state."""

    __slots__ = ()

    def __init__(self, *_: object) -> None:
        raise TypeError("a Program comes from Graph.compile")

    @classmethod
    def _adopt(cls, handle: object) -> Self:
        self = cls.__new__(cls)
        self._handle = handle
        return self

    def run(self, *inputs: Array) -> tuple[Array, ...]:
        """New arrays for the outputs. Inputs and outputs go in the order of their declaration."""
        return _core.program_run(self._open(), inputs)

    def run_into(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Writes the results to `outputs`, which may overlap the inputs."""
        _core.program_run_into(self._open(), tuple(inputs), tuple(outputs))

    @property
    def info(self) -> dict[str, int | str]:
        """What compiling made of the graph: the counts of its nodes, steps, groups and bytes."""
        return _core.program_info(self._open())

    @property
    def address(self) -> int:
        """The address of its tn_program, for ctypes. It is valid until this is closed."""
        return _core.program_address(self._open())

    def to_dot(self) -> str:
        """The steps, in Graphviz's language."""
        return _core.program_text(self._open(), True)

    def __str__(self) -> str:
        return _core.program_text(self._open(), False)


class Graph(Owner):
    """Records every op that has one of its traced arrays as an input.

    Use it in a `with`, since its state stays declared until it is compiled or closed.
    """

    __slots__ = ("device",)

    def __init__(self, device: Device | str | None = None) -> None:
        self.device = _core.get_device(device)
        self._handle = _core.graph_new(self.device)

    def input(self, shape: int | Sequence[int], dtype: DType) -> Array:
        """A read-only traced array, which each run is given anew."""
        return _core.graph_input(self._open(), shape, dtype)

    def state(self, x: Array) -> Array:
        """A traced array that stands for `x`. Each run reads it as it then is, and may write it."""
        return _core.graph_state(self._open(), x)

    def local(self, initial: Array) -> Array:
        """A writable traced copy of `initial`, which each run starts afresh."""
        return _core.graph_local(self._open(), initial)

    def output(self, x: Array) -> None:
        """Makes `x`, as it is at this point of the recording, the next output."""
        _core.graph_output(self._open(), x)

    def compile(
        self,
        *outputs: Array,
        rewrites: bool = True,
        groups: bool = True,
        capture: bool = True,
        cache: bool = True,
    ) -> Program:
        """Adds the outputs and ends the recording. False turns off that part of compiling."""
        for each in outputs:
            self.output(each)
        flags = compile_flags(rewrites, groups, capture, cache)
        return Program._adopt(_core.graph_compile(self._open(), flags))

    def close(self) -> None:
        """Ends the recording and frees the graph. Its programs live on."""
        handle, self._handle = self._handle, None
        if handle is not None:
            _core.graph_end(handle)
