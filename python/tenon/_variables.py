"""The Python variables that a function can read besides its arguments.

A program is stale once one of them is bound to something else. They are found from the names in
the function's code: its globals and closure, the attributes that it mentions, the items of lists
and dicts, and the same for each function of the user's that it can reach that way.
"""

from __future__ import annotations

import contextlib
import functools
import os
import weakref
from collections.abc import Iterable
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from tenon._bytecode import names_in
from tenon._core import Array

MOST_VARIABLES = 20_000
MOST_ITEMS = 1024  # of a longer list or dict, only the length is watched
LENGTH = ...  # the key of a container's length, as _core.first_rebound knows it

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class Variable(NamedTuple):
    """An item of a dict or a list, or else an attribute, such as the contents of a cell."""

    holder: Any
    key: Any
    value: Any
    name: Any

    def restore(self) -> None:
        """Binds it to its value again."""
        if isinstance(self.holder, dict | list):
            self.holder[self.key] = self.value
        else:
            setattr(self.holder, self.key, self.value)

    def __str__(self) -> str:
        named = isinstance(self.name, str)
        return f"the variable {self.name!r}" if named else f"a {type(self.holder).__name__}"


class Variables(NamedTuple):
    """The variables by the id of their holder and their key, and the names that the code reads."""

    found: dict[tuple[int, Any], Variable]
    read: set[str]

    @property
    def hold_traced_array(self) -> bool:
        """Whether one of them does."""
        return any(_is_traced(each.value) for each in self.found.values())


def _is_traced(value: object) -> bool:
    return isinstance(value, Array) and value.traced


def _package_of(thing: object) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(name).partition(".")[0]


def _attribute(thing: object, name: str) -> Any:
    """Does not call __getattr__, which may make up a new object for any name."""
    try:
        return object.__getattribute__(thing, name)
    except AttributeError:
        return None


class _Search:
    def __init__(self, own_package: str) -> None:
        self.own_package = own_package
        self.found: dict[tuple[int, Any], Variable] = {}
        self.read: set[str] = set()
        self.attributes = {"__call__", "__getitem__"}
        self.pending: list[Any] = []
        self.seen: dict[int, Any] = {}
        self.objects: list[Any] = []

    def is_library(self, thing: object, path: str) -> bool:
        package = _package_of(thing)
        installed = path.startswith((_STANDARD_LIBRARY, "<frozen")) or "-packages" + os.sep in path
        return package == __package__ or (installed and package != self.own_package)

    def is_new(self, thing: object) -> bool:
        is_simple = thing is None or isinstance(thing, Array | int | float | str | bytes)
        return not is_simple and id(thing) not in self.seen

    def add(self, holder: Any, key: Any, value: Any, name: str | None = None) -> None:
        if (id(holder), key) not in self.found:
            self.found[id(holder), key] = Variable(holder, key, value, name or key)
            self.pending.append(value)

    def add_names(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        for name in namespace.keys() & names:
            self.add(namespace, name, namespace.get(name))

    def visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        self.pending.append(getattr(function, "__wrapped__", None))
        if self.is_library(function, code.co_filename):
            return
        names = names_in(code)
        self.attributes |= names.attributes
        self.read |= names.read
        self.add_names(function.__globals__, names.of_globals)
        self.pending += (function.__defaults__, function.__kwdefaults__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if cell != CellType():
                self.add(cell, "cell_contents", cell.cell_contents, name)

    def visit_attributes(self, thing: Any) -> None:
        self.pending.append(_attribute(thing, "__wrapped__"))
        own = _attribute(thing, "__dict__")
        if type(own) is dict:
            self.add(own, LENGTH, len(own))  # a new attribute may hide one of its class
            self.add_names(own, self.attributes)
        for kind in (thing if isinstance(thing, type) else type(thing)).__mro__[:-1]:
            members = vars(kind)
            for name in members.keys() & self.attributes:
                member = members[name]
                if isinstance(member, MemberDescriptorType) and "__slots__" in members:
                    with contextlib.suppress(AttributeError, TypeError):  # the slot is empty
                        self.add(thing, name, member.__get__(thing))
                elif hasattr(type(member), "__get__"):
                    self.pending.append(member)
                else:
                    self.add(kind, name, member)

    def visit(self, thing: Any) -> None:
        if isinstance(thing, FunctionType):
            self.visit_function(thing)
        elif isinstance(thing, MethodType):
            self.pending += (thing.__func__, thing.__self__)
        elif isinstance(thing, functools.partial):
            self.pending += (thing.func, thing.args, thing.keywords)
        elif isinstance(thing, weakref.ref):
            self.pending.append(thing())
        elif isinstance(thing, property):
            self.pending.append(thing.fget)
        elif isinstance(thing, staticmethod | classmethod):
            self.pending.append(thing.__func__)
        elif isinstance(thing, tuple):
            self.pending += thing[:MOST_ITEMS]
        elif isinstance(thing, list | dict):
            self.add(thing, LENGTH, len(thing))
            if len(thing) <= MOST_ITEMS:
                for key, value in list(
                    thing.items() if isinstance(thing, dict) else enumerate(thing)
                ):
                    self.add(thing, key, value)
        elif not isinstance(thing, ModuleType) or not self.is_library(
            thing, vars(thing).get("__file__") or "<frozen"
        ):
            self.objects.append(thing)

    def run(self, roots: Iterable[Any]) -> Variables:
        """Each function that is found may name more attributes of the objects found before it."""
        self.pending += roots
        while self.pending and len(self.found) < MOST_VARIABLES:
            while self.pending and len(self.found) < MOST_VARIABLES:
                if self.is_new(thing := self.pending.pop()):
                    self.seen[id(thing)] = thing
                    self.visit(thing)
            for thing in self.objects:
                self.visit_attributes(thing)
            self.pending = list(filter(self.is_new, self.pending))
        return Variables(self.found, self.read)


def find_variables(function: Any, arguments: Iterable[Any]) -> Variables:
    """The variables that the function can reach, by itself or through these arguments."""
    return _Search(_package_of(function)).run([function, *arguments])


def rebound(before: Variables, after: Variables) -> list[tuple[Variable, Variable]]:
    """The variables that have another value than they had, as they were and as they are."""
    pairs = ((old, after.found.get(place, old)) for place, old in before.found.items())
    return [
        (old, new)
        for old, new in pairs
        if (old.value != new.value if old.key is LENGTH else old.value is not new.value)
    ]


def to_watch(before: Variables, after: Variables) -> tuple[Variable, ...]:
    """The variables, with the values that the program is right for.

    One that the function reads and also changes is stale at once. One that it only changes, such as
    a count of its calls or a log, is left out.
    """
    changed = {(id(old.holder), old.key): old for old, _ in rebound(before, after)}
    logs = {id(old.holder) for old in changed.values() if old.key is LENGTH}
    watched = []
    for place, variable in after.found.items():
        if place in changed and isinstance(variable.name, str) and variable.name in after.read:
            watched.append(changed[place])
        elif isinstance(variable.value, Array):
            watched += [] if variable.value.traced else [variable]
        elif place in before.found and place not in changed:
            is_logged = isinstance(variable.holder, list) and id(variable.holder) in logs
            watched += [] if is_logged else [variable]
    return tuple(watched)
