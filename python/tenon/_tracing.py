"""Recording one call of a function, whatever arrays it touches.

The core records only ops on traced arrays, and any other op runs at once. That would freeze what a
function computes from an array of its closure, and lose what it writes there. So while a function
is traced, the extension hands each of the thread's ops to a Tracer, which gives untraced arrays a
traced stand-in where they need one:

- An argument stands in as a local copy of an input. Compiling drops the copy unless it is written.
- An outer array, which existed before the call, is a local copy of a constant, and its version is
  watched.
- Either is state instead, if it is known to change.
- An inner array, which the function made from constants alone, keeps its values until it is
  written to.
"""

from __future__ import annotations

import contextlib
import gc
import sys
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tenon import _core
from tenon._core import Array, Device
from tenon._graphs import Graph

if TYPE_CHECKING:
    from tenon._collectives import Communicator


class Use:
    """What a trace knows of one untraced array."""

    __slots__ = ("array", "clean", "is_expected", "is_inner", "is_state", "stand_in", "version")

    def __init__(self, array: Array, is_inner: bool) -> None:
        self.array = array
        self.is_inner = is_inner
        self.version = _core.write_version(array)
        self.is_expected = False  # to change
        self.is_state = False
        self.stand_in: Array | None = None
        self.clean = 0  # the stand-in's version before any write

    def stand(self, stand_in: Array) -> Array:
        """Gives it a stand-in, which has not been written to."""
        self.stand_in, self.clean = stand_in, _core.write_version(stand_in)
        return stand_in

    @property
    def is_written(self) -> bool:
        """Whether a write to it has been recorded."""
        return self.stand_in is not None and _core.write_version(self.stand_in) != self.clean


def _is_dense(x: Array) -> bool:
    expected = 1
    for size, stride in zip(reversed(x.shape), reversed(x.strides), strict=True):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def _checksum(buffer: Any) -> int:
    with memoryview(buffer) as view:
        return zlib.crc32(view if view.c_contiguous else view.tobytes())


def _operands(items: Any) -> list[Array]:
    """The arrays among an op's arguments, which may be indices."""
    if isinstance(items, tuple | list):
        return [x for item in items for x in _operands(item)]
    if isinstance(items, slice):
        return _operands((items.start, items.stop, items.step))
    return [items] if isinstance(items, Array) else []


def _replaced(item: Any, replace: Callable[[Array], Array]) -> Any:
    if type(item) in (tuple, list):
        return type(item)(_replaced(each, replace) for each in item)
    if isinstance(item, slice):
        return slice(*_replaced((item.start, item.stop, item.step), replace))
    return replace(item) if isinstance(item, Array) else item


class Tracer:
    """The extension calls the methods that tracer.h names, and traces nothing within them."""

    def __init__(self, device: Device | None, changing: Iterable[Array]) -> None:
        self._graph = None if device is None else Graph(device)
        self._changing = {id(x): x for x in changing}  # the outer arrays that become state
        self._original: dict[int, Array] = {}  # by the id of a stand-in
        self._lent: dict[int, tuple[Array, Any]] = {}  # arrays on a buffer's memory, by their ids
        self._checksums: list[tuple[Any, int]] = []  # of those buffers, at their first use
        self.arguments: list[Use] = []
        self.uses: dict[int, Use] = {}
        self.values_read: dict[int, tuple[Array, int, bytes | None]] = {}
        self.communicators: set[Communicator] = set()
        self.buffers_copied: list[tuple[Any, bytes]] = []

    def graph(self, device: Device | None = None) -> Graph:
        """The graph. Without array arguments, it is on the device of the first array to need it."""
        if self._graph is None:
            self._graph = Graph(device)
        return self._graph

    def close(self) -> None:
        """Ends the recording."""
        if self._graph is not None:
            self._graph.close()

    def argument(self, x: Array, is_state: bool) -> Array:
        """Declares the next argument, and gives its stand-in."""
        graph, use = self.graph(), Use(x, False)
        self.arguments.append(use)
        if is_state:
            use.is_state = True
            return use.stand(graph.state(x))
        how = _core.quantization(x)
        if how is None:
            return use.stand(graph.local(graph.input(x.shape, x.dtype)))
        values, scales = (graph.input(part.shape, part.dtype) for part in _core.quantized_parts(x))
        return use.stand(_core.from_quantized(values, scales, x.shape, *how[:4]))

    def _use(self, x: Array) -> Use:
        use = self.uses.get(id(x))
        if use is None:
            use = self.uses[id(x)] = Use(x, False)
            use.is_expected = id(x) in self._changing
        return use

    def _is_constant(self, x: Any) -> bool:
        use = self.uses.get(id(x))
        return use is not None and use.is_inner and not use.is_written

    def _is_elsewhere(self, x: Array) -> bool:
        return self._graph is not None and x.device is not self._graph.device

    def _new_stand_in(self, use: Use) -> Array:
        x = use.array
        graph = self.graph(x.device)
        if use.is_inner:
            return graph.local(x) if x.writable else x
        if use.version and not use.is_expected:
            if not x.writable:
                return x
            if _is_dense(x):
                # That is refused if another part of its storage is state.
                with contextlib.suppress(_core.InvalidArgumentError):
                    return graph.local(x)
        if id(x) in self._lent:
            _, buffer = self._lent[id(x)]
            self._checksums.append((buffer, _checksum(buffer)))
        use.is_state = True
        return graph.state(x)

    def check_buffers(self) -> None:
        """A program reads shared memory when it runs, and would miss the values that were there."""
        if any(_checksum(buffer) != checksum for buffer, checksum in self._checksums):
            raise _core.InvalidArgumentError(
                "a compiled function changed a NumPy array after it had computed with it, which "
                "its program cannot repeat; compute with its copy(), or write to a Tenon array"
            )

    def stand_in(self, x: Array) -> Array:
        """The array that ops are recorded on in place of `x`."""
        if x.traced:
            return x
        if self._is_elsewhere(x):
            self.read(x)
            return x
        use = self._use(x)
        if use.stand_in is None:
            stand_in = self._new_stand_in(use)
            if stand_in is x:
                return x
            self._original[id(stand_in)] = x
            return use.stand(stand_in)
        return use.stand_in

    def source(self, x: Array) -> Array:
        """The same for an array that is only read."""
        return x if self._is_constant(x) else self.stand_in(x)

    def needs_output(self, x: Array, is_named: bool) -> bool:
        """Whether a returned array must be new in each call. One that a variable names need not."""
        is_inner = id(x) in self.uses and self.uses[id(x)].is_inner
        return x.traced or is_inner or not (is_named or self._is_elsewhere(x))

    def output(self, x: Array) -> Array:
        """What a returned array is computed from. It is never an inner array's own object."""
        return _core.untrack(self.source(x))

    def _as_given(self, result: Any) -> Any:
        """An op that gives its operand back must not give the stand-in."""
        return _replaced(result, lambda x: self._original.get(id(x), x))

    def made(self, x: Array, buffer: Any = None) -> None:
        """Notes a new array. One that shares the memory of its buffer counts as an outer array."""
        if not x.traced and id(x) not in self.uses and _core.write_version(x):
            self.uses[id(x)] = Use(x, True)
            if buffer is not None and not isinstance(buffer, bytes):
                self.buffers_copied.append((buffer, memoryview(buffer).tobytes()))
        elif buffer is not None:
            self._lent[id(x)] = x, buffer

    def compute(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """Runs or records an op that writes to none of its operands."""
        operands = _operands(args)
        kwargs = {name: _replaced(each, self.source) for name, each in kwargs.items()}
        result = function(*_replaced(args, self.source), **kwargs)
        for at, x in enumerate(_operands(result)):
            if x.traced or id(x) in self.uses:
                continue
            base = next((each for each in operands if _core.overlaps_another(x, (each,))), None)
            if base is None or self._is_constant(base):
                self.made(x)
            if base is not None and self._is_constant(x) and self.stand_in(base) is not base:
                # A write through the view or through its base must show in both.
                again = [self.stand_in(each) if each is base else each for each in args]
                view = self.uses[id(x)].stand(_operands(function(*again, **kwargs))[at])
                self._original.setdefault(id(view), x)
        return self._as_given(result)

    def write(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """Records an op that writes to the first array among its arguments."""
        at = next((at for at, each in enumerate(args) if isinstance(each, Array)), None)
        if at is None:
            return function(*args, **kwargs)
        target = args[at]
        if self._is_elsewhere(target) and not self._is_constant(target):
            raise _core.DeviceMismatchError(
                f"a function that is compiled for {self.graph().device} cannot write to an array "
                f"on {target.device}"
            )
        others = _replaced(args[at + 1 :], self.source)
        return self._as_given(function(*args[:at], self.stand_in(target), *others, **kwargs))

    def op(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """The same for tenon.op, whose first argument names the op."""
        name = args[0] if args and isinstance(args[0], str) else None
        if name == "nonzero":  # its shape depends on values, so it cannot be recorded
            for x in _operands(args):
                self.read(x)
            self.made(found := function(*args, **kwargs))
            return found
        writes = name in ("assign", "index_assign")
        return (self.write if writes else self.compute)(function, args, kwargs)

    def _graph_for(self, communicator: Communicator) -> Graph:
        graph = self.graph(communicator.device)
        if graph.device is not communicator.device:
            raise _core.DeviceMismatchError(
                f"a function that is compiled for {graph.device} cannot use a communicator of "
                f"{communicator.device}"
            )
        self.communicators.add(communicator)
        return graph

    def collective(self, function: Callable[..., Any], args: tuple[Any, ...], _: Any) -> Any:
        """Records a collective, even of a constant, since other ranks wait for it in each run."""
        communicator, handle, x, *numbers = args
        graph = self._graph_for(communicator)
        x = self.source(x)
        if not x.traced and not x.tracked:  # the core refuses a tracked one
            x = graph.local(x)
        return function(communicator, handle, x, *numbers)

    def barrier(self, function: Callable[..., Any], args: tuple[Any, ...], _: Any) -> None:
        """Records a barrier."""
        communicator, handle, named_graph = args
        function(communicator, handle, named_graph or self._graph_for(communicator)._open())

    def read(self, x: Array) -> None:
        """Notes that the values of an array leave the graph, as a number or for another device."""
        if x.traced or self._is_constant(x):
            return
        if id(x) in self.uses and self.uses[id(x)].is_written:
            raise _core.PhantomError(
                "the compiled function has written to this array, so it has no values until the "
                "program runs; return it, and read it after the call"
            )
        version = _core.write_version(x)
        copies = x.dtype is not _core.qfloat and (not version or x.nbytes <= 4096)
        self.values_read.setdefault(id(x), (x, version, x.tobytes() if copies else None))

    def kept_inner_arrays(self) -> list[Use]:
        """The inner arrays that the function stored somewhere, as a lazy optimiser does."""
        self._original.clear()

        def held() -> list[Use]:
            # One reference is the Use's, and one is the argument of getrefcount.
            inner = (use for use in self.uses.values() if use.is_inner)
            return [use for use in inner if sys.getrefcount(use.array) > 2]

        if any(use.is_written for use in held()):
            gc.collect()
        return held()
