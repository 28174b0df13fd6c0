"""Nested lists, tuples, dicts and records, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, TypeAlias

from tenon._core import Array

# None for a leaf. For a container: its type, its keys, its parts, and what else tells it apart.
Structure: TypeAlias = "tuple[Any, Any, tuple[Structure, ...], Any] | None"

_PLAIN = frozenset({str, int, bool, bytes, type(None)})
_LEAVES = _PLAIN | {Array, float}


def value_key(value: Any) -> object:
    """Equal keys mean values that act alike, which 1 and 1.0, or 0.0 and -0.0, do not."""
    kind = type(value)
    if kind in _PLAIN:
        return kind, value
    if isinstance(value, tuple):
        return kind, tuple(map(value_key, value))
    if isinstance(value, frozenset):
        return kind, frozenset(map(value_key, value))
    if isinstance(value, float | complex) or hasattr(kind, "is_integer") or hasattr(kind, "is_nan"):
        return kind, repr(value)
    return kind, value


def _fields(record: Any) -> dict[str, Any]:
    declared = getattr(record, "__dataclass_fields__", ())
    fields = {name: getattr(record, name) for name in declared if hasattr(record, name)}
    return fields | getattr(record, "__dict__", {})


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Appends the leaves of a tree, in order."""
    kind = type(tree)
    if kind not in _LEAVES:
        if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(kind, "_make")):
            return kind, None, tuple([flatten(part, leaves) for part in tree]), None
        if kind is dict or kind is OrderedDict or kind is defaultdict:
            parts = tuple([flatten(part, leaves) for part in tree.values()])
            exact = [value_key(key) for key in tree if type(key) is not str]
            return kind, tuple(tree), parts, (getattr(tree, "default_factory", None), *exact)
        if kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__"):
            fields = _fields(tree)
            parts = tuple([flatten(part, leaves) for part in fields.values()])
            return kind, tuple(fields), parts, None
    leaves.append(tree)
    return None


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The reverse of flatten, with new containers."""
    if structure is None:
        return next(leaves)
    kind, keys, inner, details = structure
    parts = [next(leaves) if each is None else rebuild(each, leaves) for each in inner]
    if keys is None:
        return kind(parts) if kind is tuple or kind is list else kind._make(parts)
    pairs = zip(keys, parts, strict=True)
    if details is not None:
        return defaultdict(details[0], pairs) if kind is defaultdict else kind(pairs)
    record = kind() if kind is SimpleNamespace else object.__new__(kind)
    for name, part in pairs:
        object.__setattr__(record, name, part)
    return record


def map_arrays(function: Callable[[Array], Array], tree: Any) -> Any:
    """The same tree, with `function` applied to each of its arrays."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return rebuild(structure, (function(x) if isinstance(x, Array) else x for x in leaves))
