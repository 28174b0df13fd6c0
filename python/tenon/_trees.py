"""Nested lists, tuples, dicts and records, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from numbers import Number
from types import SimpleNamespace
from typing import Any, TypeAlias

from tenon._core import Array

# None for a leaf. For a container: its type, its keys, its parts, and a defaultdict's factory.
Structure: TypeAlias = "tuple[Any, Any, tuple[Structure, ...], Any] | None"

_DICTS = (dict, OrderedDict, defaultdict)


def _fields(record: Any) -> dict[str, Any]:
    if not hasattr(record, "__slots__"):
        return {**vars(record)}
    names = (name for name in record.__dataclass_fields__ if hasattr(record, name))
    return {name: getattr(record, name) for name in names} | getattr(record, "__dict__", {})


def _contents(tree: Any) -> Sequence[Any] | dict[Any, Any] | None:
    """The parts of a container, or None for a leaf."""
    kind = type(tree)
    if kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__"):
        return _fields(tree)
    is_named_tuple = isinstance(tree, tuple) and hasattr(kind, "_make")
    return tree if kind is tuple or kind is list or kind in _DICTS or is_named_tuple else None


def expand(value: Any) -> tuple[object, object] | None:
    """For _core.take_apart: what tells a value from others of its type, and its parts.

    It gives None for an array of another library.
    """
    contents = _contents(value)
    if isinstance(contents, dict):
        factory = value.default_factory if isinstance(value, defaultdict) else None
        return factory, contents if type(contents) is dict else dict(contents.items())
    if contents is not None:
        return None, tuple(contents)
    kind = type(value)
    if hasattr(kind, "__dlpack__"):
        return None
    # Equality does not tell 0.0 from -0.0, nor 1 from 1.0 in a set, and NaN equals nothing.
    if isinstance(value, Number):
        return (value == value and value, repr(value)), None
    return value, tuple(value) if isinstance(value, frozenset | tuple) else None


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Appends the leaves of a tree, in order."""
    contents = _contents(tree)
    if contents is None:
        leaves.append(tree)
        return None
    if not isinstance(contents, dict):
        return type(tree), None, tuple([flatten(part, leaves) for part in contents]), None
    parts = tuple([flatten(part, leaves) for part in contents.values()])
    factory = tree.default_factory if isinstance(tree, defaultdict) else None
    return type(tree), tuple(contents), parts, factory


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    """The reverse of flatten, with new containers."""
    if structure is None:
        return next(leaves)
    kind, keys, inner, factory = structure
    parts = [next(leaves) if each is None else rebuild(each, leaves) for each in inner]
    if keys is None:
        return kind(parts) if kind is tuple or kind is list else kind._make(parts)
    pairs = zip(keys, parts, strict=True)
    if kind in _DICTS:
        return defaultdict(factory, pairs) if kind is defaultdict else kind(pairs)
    record = kind() if kind is SimpleNamespace else object.__new__(kind)
    for name, part in pairs:
        object.__setattr__(record, name, part)
    return record


def map_arrays(function: Callable[[Array], Array], tree: Any) -> Any:
    """The same tree, with `function` applied to each of its arrays."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return rebuild(structure, (function(x) if isinstance(x, Array) else x for x in leaves))
