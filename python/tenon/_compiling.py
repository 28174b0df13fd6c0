"""tenon.compile: functions that run as programs."""

from __future__ import annotations

import functools
import itertools
import operator
import sys
import warnings
import weakref
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array
from tenon._gradients import this_thread
from tenon._graphs import Program
from tenon._recording import Call, Recording
from tenon._trees import expand, flatten, rebuild

__all__ = ["Compiled", "compile"]

P = ParamSpec("P")
T = TypeVar("T")

_RETRACES_TO_WARN = 8
_NOTHING: dict[int, Any] = {}
_clock = itertools.count()


class _Variants:
    """The recordings for one key.

    The general one takes any arrays, and copies back those that the function writes to. Once the
    same arrays come twice in a row, a bound one is made, which has them as state.
    """

    __slots__ = ("bound", "general", "last_written", "patience", "retraces", "streak", "used")

    def __init__(self) -> None:
        self.general: Recording | None = None
        self.bound: Recording | None = None
        self.last_written: list[Array] = []
        self.streak = 0
        self.patience = 2  # doubles with each binding, so that arrays which take turns settle
        self.retraces = 0
        self.used = 0

    def choose(self, arrays: tuple[Array, ...]) -> tuple[Recording | None, list[Array]]:
        """The recording for these arrays, and those of them that a new one should have as state."""
        bound, general = self.bound, self.general
        if bound and all(
            map(operator.is_, bound.state, map(arrays.__getitem__, bound.state_places))
        ):
            self.streak = 0
            return bound, bound.state
        if general is None or not general.copied_back:
            return general, []
        written = [arrays[at] for at in general.copied_back]
        last, self.last_written = self.last_written, written
        is_same = len(last) == len(written) and all(map(operator.is_, written, last))
        self.streak = self.streak + 1 if is_same else 1
        if self.streak < self.patience or not all(x.writable for x in written):
            return general, []
        self.patience *= 2
        return None, written


def _converted(given: tuple[Any, ...]) -> tuple[tuple[Array, ...], dict[int, Any]]:
    """The arrays as Tenon's own, and by the id of each new one what it was made from."""
    device = _core.get_device(next((x.device for x in given if isinstance(x, Array)), None))
    arrays = tuple([x if isinstance(x, Array) else asarray(x, device=device) for x in given])
    return arrays, {id(x): old for x, old in zip(arrays, given, strict=True) if x is not old}


def _call_of(args: Any, kwargs: Any, arrays: tuple[Array, ...], foreign: dict[int, Any]) -> Call:
    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    own = {id(foreign[id(x)]): x for x in arrays if id(x) in foreign}
    return Call(structure, [own.get(id(leaf), leaf) for leaf in leaves], arrays)


def _unhashable(tokens: tuple[object, ...]) -> TypeError:
    culprit = None
    for token in tokens:
        try:
            hash(token)
        except TypeError:
            culprit = token
    return TypeError(
        "an argument of a compiled function must be an array, a hashable value, or a list, tuple, "
        f"dict or dataclass of those, got {type(culprit).__name__}"
    )


def _call_weakly(
    function: Callable[..., T], owner: weakref.ref[Any], /, *args: Any, **kwargs: Any
) -> T:
    return function(owner(), *args, **kwargs)


class Compiled(Generic[P, T]):
    """A function from tenon.compile."""

    _function: Callable[P, T]
    _max_programs: int
    _options: dict[str, bool]
    _cache: dict[Hashable, _Variants]
    _methods: dict[int, Compiled[..., T]]

    def __init__(self, *_: object) -> None:
        raise TypeError("a Compiled comes from tenon.compile")

    @classmethod
    def _of(cls, function: Callable[P, T], max_programs: int, options: dict[str, bool]) -> Self:
        self = cls.__new__(cls)
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._max_programs = max_programs
        self._options = options
        self._cache = {}
        self._methods = {}
        return self

    @property
    def programs(self) -> list[Program]:
        """The programs that it keeps, one for each kind of call, the last one used at the end."""
        kept = sorted(self._cache.values(), key=operator.attrgetter("used"))
        return [best.program for each in kept if (best := each.bound or each.general)]

    def clear(self) -> None:
        """Drops its programs, so that the next call traces the function again."""
        self._cache.clear()
        for method in list(self._methods.values()):
            method.clear()

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        tokens, arrays = _core.take_apart(args, kwargs, expand)
        foreign = _NOTHING
        signature = _core.signature(arrays)
        if signature is None:
            arrays, foreign = _converted(arrays)
            signature = _core.signature(arrays)
        if signature is None or this_thread.differentiating:
            # The call is part of another trace, or of a gradient.
            if foreign:
                call = _call_of(args, kwargs, arrays, foreign)
                args, kwargs = rebuild(call.structure, iter(call.leaves))
            return self._function(*args, **kwargs)
        try:
            variants = self._cache.get((tokens, signature)) or _Variants()
        except TypeError:
            raise _unhashable(tokens) from None
        recording, state = variants.choose(arrays)
        reason = None if recording is None else recording.staleness()
        if recording is None or reason:
            self._count_retrace(variants, reason)
            recording = self._record(_call_of(args, kwargs, arrays, foreign), variants, state)
            self._keep((tokens, signature), variants)
        else:
            variants.retraces, variants.used = 0, next(_clock)
        result: T = recording.run(arrays, foreign)
        return result

    def _count_retrace(self, variants: _Variants, reason: str | None) -> None:
        variants.retraces += reason is not None
        if reason and variants.retraces == _RETRACES_TO_WARN:
            name = getattr(self, "__qualname__", "a function")
            warnings.warn(
                f"{name} is compiled for each call: {reason}", RuntimeWarning, stacklevel=3
            )

    def _record(self, call: Call, variants: _Variants, state: list[Array]) -> Recording:
        devices = {x.device.name: x.device for x in call.arrays}
        if any(x.device is not call.arrays[0].device for x in call.arrays):
            raise _core.DeviceMismatchError(
                f"expected a compiled function's arrays on one device, got {', '.join(devices)}"
            )
        earlier = [each for each in (variants.general, variants.bound) if each]
        outer = [x for each in earlier for x in each.changing_arrays()]
        recording = Recording(self._function, call, state, outer, self._options)
        if state:
            variants.bound = recording
        else:
            variants.general = recording
            variants.last_written = [call.arrays[at] for at in recording.copied_back]
            variants.streak = max(variants.streak, 1)
        return recording

    def _keep(self, key: Hashable, variants: _Variants) -> None:
        variants.used = next(_clock)
        self._cache[key] = variants
        kept = sorted(self._cache.copy().items(), key=lambda pair: pair[1].used)
        for idle, _ in kept[: -self._max_programs]:
            self._cache.pop(idle, None)

    def __get__(self, instance: object, kind: type | None = None) -> Callable[..., T]:
        """As a method, it has programs for each instance, which last as long as that does."""
        if instance is None:
            return self
        method = self._methods.get(id(instance))
        if method is None:
            forget = functools.partial(self._methods.pop, id(instance))
            try:
                owner = weakref.ref(instance, forget)
            except TypeError:
                return MethodType(self, instance)
            weak = functools.partial(_call_weakly, self._function, owner)
            functools.update_wrapper(weak, self._function, updated=())
            method = Compiled._of(weak, self._max_programs, self._options)
            method = self._methods.setdefault(id(instance), method)
        return _Method(method, instance)

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        remake = functools.partial(compile, max_programs=self._max_programs, **self._options)
        return remake, (self._function,)

    def __repr__(self) -> str:
        return f"<compiled {getattr(self, '__qualname__', self._function)}>"


class _Method:
    """A compiled method, which keeps its instance alive as any bound method does."""

    __slots__ = ("__self__", "__wrapped__")

    def __init__(self, compiled: Compiled[..., Any], instance: object) -> None:
        self.__wrapped__, self.__self__ = compiled, instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)


@overload
def compile(
    function: Callable[P, T],
    /,
    *,
    max_programs: int = ...,
    rewrites: bool = ...,
    groups: bool = ...,
    capture: bool = ...,
    cache: bool = ...,
) -> Compiled[P, T]: ...


@overload
def compile(
    *,
    max_programs: int = ...,
    rewrites: bool = ...,
    groups: bool = ...,
    capture: bool = ...,
    cache: bool = ...,
) -> Callable[[Callable[P, T]], Compiled[P, T]]: ...


def compile(
    function: Any = ...,
    /,
    *,
    max_programs: int = 64,
    rewrites: bool = True,
    groups: bool = True,
    capture: bool = True,
    cache: bool = True,
) -> Any:
    """Makes a function run as a program, which is compiled when a call of a new kind comes.

    The kind of a call is the shapes, dtypes and device of its arrays, and its other arguments.
    Programs are kept for the `max_programs` kinds that were last used. The other keywords turn off
    parts of compiling. Without a function, it gives a decorator.
    """
    if operator.index(max_programs) < 1:
        raise ValueError(f"expected max_programs of at least 1, got {max_programs}")
    options = {"rewrites": rewrites, "groups": groups, "capture": capture, "cache": cache}
    if function is ...:
        return functools.partial(compile, max_programs=max_programs, **options)
    if not callable(function):
        raise TypeError(f"expected a function to compile, got {type(function).__name__}")
    return Compiled._of(function, max_programs, options)
