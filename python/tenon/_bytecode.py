"""The names that a function's code uses."""

from __future__ import annotations

import dis
import functools
from types import CodeType
from typing import NamedTuple

_GLOBALS = ("LOAD_GLOBAL", "LOAD_NAME")
_LOADS = (*_GLOBALS, "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_CONST")
_STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_SHUFFLES = ("COPY", "SWAP", "EXTENDED_ARG", "BINARY_SUBSCR")


class Names(NamedTuple):
    """A constant str counts as a name, since it may be a key or be given to getattr."""

    of_globals: frozenset[str]
    attributes: frozenset[str]
    read: frozenset[str]  # for any other purpose than counting, as in `calls += 1`


def _only_counts(name: str, following: list[dis.Instruction]) -> bool:
    if len(following) < 3 or following[0].opname not in ("LOAD_CONST", "LOAD_SMALL_INT"):
        return False
    stores = any(each.opname in _STORES and each.argval == name for each in following[2:])
    return following[1].argrepr == "+=" or (following[1].argrepr == "+" and stores)


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """With those of its inner functions."""
    steps = [
        each
        for each in dis.get_instructions(code)
        if each.opname not in _SHUFFLES and each.argrepr != "[]"
    ]
    of_globals: set[str] = set()
    attributes: set[str] = set()
    read: set[str] = set()
    for at, step in enumerate(steps):
        name = step.argval
        if isinstance(name, CodeType):
            inner = names_in(name)
            of_globals |= inner.of_globals
            attributes |= inner.attributes
            read |= inner.read
        elif isinstance(name, str) and step.opname in (*_LOADS, "STORE_ATTR"):
            if step.opname != "LOAD_DEREF":
                (of_globals if step.opname in _GLOBALS else attributes).add(name)
            if step.opname in _LOADS and not _only_counts(name, steps[at + 1 : at + 5]):
                read.add(name)
    return Names(frozenset(of_globals), frozenset(attributes), frozenset(read))
