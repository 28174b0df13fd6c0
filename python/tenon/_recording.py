"""One traced call of a function, as a program that can stand for later calls."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array
from tenon._graphs import Program
from tenon._runtime import host_of
from tenon._tracing import Tracer, Use
from tenon._trees import Structure, flatten, rebuild
from tenon._variables import Variable, Variables, find_variables, rebound, to_watch

_NO_VALUES = (
    "While tenon.compile traces a function, its arrays have no values, so neither an `if` nor a "
    "shape can depend on them. Use tenon.where, or return the array and read it after the call."
)


class Call(NamedTuple):
    """The arguments of a call, taken apart. `leaves` has each of `arrays` once or more."""

    structure: Structure
    leaves: list[Any]
    arrays: Sequence[Array]


def _call_traced(function: Callable[..., Any], call: Call, tracer: Tracer, state: set[int]) -> Any:
    stand_ins = {id(x): tracer.argument(x, id(x) in state) for x in call.arrays}
    given = [stand_ins.get(id(leaf), leaf) for leaf in call.leaves]
    args, kwargs = rebuild(call.structure, iter(given))
    try:
        result = _core.call_traced(tracer, function, args, kwargs)
    except _core.PhantomError as error:
        error.add_note(_NO_VALUES)
        raise
    tracer.check_buffers()
    left: list[Any] = []
    if flatten((args, kwargs), left) != call.structure or any(
        a is not b for a, b in zip(left, given, strict=True)
    ):
        raise TypeError(
            "a compiled function changed a list, a dict or a dataclass among its arguments, which "
            "its program cannot repeat; write to the arrays in place, as in p[name] -= step, or "
            "return the new values"
        )
    return result


def _refuse_replaced_arrays(before: Variables, after: Variables, tracer: Tracer) -> None:
    """`w = w - step` would leave a traced array in w, so the old one is put back."""
    replaced = [
        old
        for old, new in rebound(before, after)
        if id(old.value) in tracer.uses and isinstance(new.value, Array) and new.value.traced
    ]
    for variable in replaced:
        variable.restore()
    if replaced:
        raise TypeError(
            f"a compiled function replaced the array in {replaced[0]} by a traced one, which its "
            "program cannot repeat; write to the array in place, as in w -= step or w[...] = new"
        )


def _own_memory(given: Any, converted: Array) -> Array:
    """An array through which a write reaches another library's argument."""
    try:
        return asarray(given, device=host_of(converted.device), copy=False)
    except ValueError as error:
        error.add_note("The compiled function writes to this argument. Give it a Tenon array.")
        raise


class Recording:
    """A program, the way from a call's arguments to its result, and what it takes for granted."""

    def __init__(
        self,
        function: Callable[..., Any],
        call: Call,
        state: Sequence[Array],
        changing: Sequence[Array],
        options: dict[str, bool],
    ) -> None:
        """The arguments in `state`, and the outer arrays in `changing`, become state."""
        others = [leaf for leaf in call.leaves if not isinstance(leaf, Array)]
        before = find_variables(function, others)
        tracer = Tracer(call.arrays[0].device if call.arrays else None, changing)
        try:
            result = _call_traced(function, call, tracer, set(map(id, state)))
            outputs = self._plan_result(result, tracer, before)
            del result
            after = find_variables(function, others)
            _refuse_replaced_arrays(before, after, tracer)
            outputs += self._plan_writes(tracer)
            graph = tracer.graph(outputs[0].device if outputs else None)
            self.program: Program = graph.compile(*outputs, **options)
        finally:
            tracer.close()
        self._handle = self.program._open()
        self._variables = to_watch(before, after)
        # A traced array that is stored for the next call must fail in that call.
        self._has_leaked = after.hold_traced_array and not before.hold_traced_array
        self._values_read = tuple(tracer.values_read.values())
        self._buffers_copied = tracer.buffers_copied
        self._communicators = tuple(tracer.communicators)
        self._process = os.getpid()

    def _plan_result(self, result: Any, tracer: Tracer, variables: Variables) -> list[Array]:
        """Each leaf of a result is picked from the arguments, the fixed values and the outputs."""
        leaves: list[Any] = []
        self._structure = flatten(result, leaves)
        place = {id(use.stand_in): at for at, use in enumerate(tracer.arguments)}
        fixed: list[Any] = []
        outputs: list[Array] = []
        named = {id(each.value) for each in variables.found.values()}
        for leaf in {id(leaf): leaf for leaf in leaves if id(leaf) not in place}.values():
            if hasattr(leaf, "__next__") or hasattr(leaf, "__await__"):
                raise TypeError(
                    f"a compiled function cannot return a {type(leaf).__name__}, which can be used "
                    "only once; return a list"
                )
            is_output = isinstance(leaf, Array) and tracer.needs_output(leaf, id(leaf) in named)
            (outputs if is_output else fixed).append(leaf)
        place.update(zip(map(id, fixed + outputs), itertools.count(len(tracer.arguments))))
        self._fixed = tuple(fixed)
        self._picks = [place[id(leaf)] for leaf in leaves]
        self._is_one_output = self._structure is None and bool(outputs)
        self._output_count = len(outputs)
        return [tracer.output(x) for x in outputs]

    def _plan_writes(self, tracer: Tracer) -> list[Array]:
        """What is written but is not state becomes an output, which is copied back after a run."""
        arguments = tracer.arguments
        outer = [use for use in tracer.uses.values() if not use.is_inner]
        kept = tracer.kept_inner_arrays()
        self.state = [use.array for use in arguments if use.is_state]
        self.state_places = [at for at, use in enumerate(arguments) if use.is_state]
        self._is_input = [not use.is_state for use in arguments]
        self.copied_back = [
            at for at, use in enumerate(arguments) if use.is_written and not use.is_state
        ]
        self._has_quantized = any(use.array.dtype is _core.qfloat for use in arguments)
        targets = [use for use in outer + kept if use.is_written and not use.is_state]
        self._targets = [use.array for use in targets if use.array.writable]
        self._outer = [use.array for use in outer] + [x for x, _, _ in tracer.values_read.values()]
        self._outer_state = [use.array for use in outer if use.is_state]
        self._versions = tuple((use.array, use.version) for use in outer + kept if not use.is_state)
        # An array that is new to this trace may be one that each call makes anew.
        self._is_single_use = any(use.is_written and not use.is_expected for use in outer)
        writes_state = any(use.is_state and use.is_written for use in arguments + outer)
        self._lock = threading.Lock() if writes_state else None
        written: list[Use] = [arguments[at] for at in self.copied_back]
        written += (use for use in targets if use.array.writable)
        return [use.stand_in for use in written if use.stand_in is not None]

    def staleness(self) -> str | None:
        """Why the program no longer does what the function would, or None."""
        changed: Variable | None = _core.first_rebound(self._variables)
        if changed is not None:
            return f"{changed} has changed"
        if self._has_leaked:
            return "it stores a traced array"
        if self._is_single_use:
            return "it writes to an array on NumPy's memory that it makes in each call"
        if _core.any_written(self._versions):
            return "an array that it uses has been written to"
        for x, version, values in self._values_read:
            if (not version or _core.write_version(x) != version) and (
                values is None or x.tobytes() != values
            ):
                return "an array whose values it reads has changed"
        for buffer, values in self._buffers_copied:
            if memoryview(buffer).tobytes() != values:
                return "a NumPy array that it copies has changed"
        for communicator in self._communicators:
            if communicator._handle is None:
                return "a communicator that it uses has been closed"
        return None

    def changing_arrays(self) -> list[Array]:
        """The outer arrays that the next recording should take as state."""
        written = [x for x, version in self._versions if _core.write_version(x) != version]
        return self._outer_state + written

    def _inputs(self, arrays: Sequence[Array]) -> tuple[Array, ...]:
        inputs = tuple(itertools.compress(arrays, self._is_input))
        if not self._has_quantized:
            return inputs
        parts = (_core.quantized_parts(x) if x.dtype is _core.qfloat else [x] for x in inputs)
        return tuple(itertools.chain.from_iterable(parts))

    def _run_alone(self, lock: threading.Lock, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        """After a fork the lock's owner may be gone, and the core refuses the run if so."""
        if lock.locked() and os.getpid() != self._process:
            return _core.program_run(self._handle, inputs)
        with lock:
            return _core.program_run(self._handle, inputs)

    def _destinations(self, arrays: Sequence[Array], foreign: dict[int, Any]) -> list[Array]:
        written = [arrays[at] for at in self.copied_back] + self._targets
        others = (*arrays, *self._outer)
        outer = set(map(id, self._outer))
        for at, x in enumerate(written):
            is_both = at < len(self.copied_back) and id(x) in outer
            if is_both or _core.overlaps_another(x, others):
                raise _core.InvalidArgumentError(
                    f"a compiled function writes to an array of shape {x.shape}, whose memory it "
                    "also reaches through another argument or an outer variable; pass that "
                    "memory once, and take views of it inside the function"
                )
        written = [_own_memory(foreign[id(x)], x) if id(x) in foreign else x for x in written]
        if not all(x.writable for x in written):
            raise _core.ReadOnlyError("a compiled function writes to an argument that is read-only")
        return written

    def run(self, arrays: tuple[Array, ...], foreign: dict[int, Any]) -> Any:
        """The function's result. `foreign` has what the caller gave for the converted arrays."""
        copies_back = self.copied_back or self._targets
        destinations = self._destinations(arrays, foreign) if copies_back else None
        inputs = self._inputs(arrays) if self.state or self._has_quantized else arrays
        if self._lock is None:
            outputs = _core.program_run(self._handle, inputs)
        else:
            outputs = self._run_alone(self._lock, inputs)
        if destinations:
            for x, value in zip(destinations, outputs[self._output_count :], strict=True):
                _core.op("assign", x, value.to_device(x.device))
        if self._is_one_output:
            return outputs[0]
        pool = arrays + self._fixed + outputs
        return rebuild(self._structure, map(pool.__getitem__, self._picks))
