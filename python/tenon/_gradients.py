"""Gradients of functions, in reverse mode and of the first order."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array
from tenon._trees import flatten, map_arrays, rebuild

__all__ = ["grad", "stop_gradient", "value_and_grad"]

P = ParamSpec("P")
T = TypeVar("T")


class _ThreadState(threading.local):
    differentiating = False


this_thread = _ThreadState()


def stop_gradient(x: T) -> T:
    """The same array, or nest of arrays, through which no gradient flows."""
    untracked: T = map_arrays(_core.untrack, x)
    return untracked


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    given = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-count <= each < count for each in given):
        raise TypeError(f"argnums is {argnums}, but the call has {count} positional arguments")
    positions = [each % count for each in given]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    return positions


def _tracked(leaf: Any) -> Array:
    if not isinstance(leaf, float) and not hasattr(leaf, "__dlpack__"):
        raise TypeError(
            "expected float arrays to differentiate by, alone or in lists, tuples, dicts and "
            f"dataclasses, got {type(leaf).__name__}"
        )
    x = leaf if isinstance(leaf, Array) else asarray(leaf)
    if x.dtype.kind != "f" or x.dtype is _core.qfloat:
        raise TypeError(
            f"expected float arrays to differentiate by, got one of {x.dtype.name}; "
            "pass it in another argument"
        )
    return _core.track(x)


def _check_loss(loss: object) -> Array:
    if not isinstance(loss, Array):
        advice = "; for (loss, extras), set has_aux=True" if isinstance(loss, tuple) else ""
        raise TypeError(f"expected an array as the loss, got {type(loss).__name__}{advice}")
    if loss.dtype.kind != "f":
        raise TypeError(f"expected a float loss, got one of {loss.dtype.name}")
    if loss.size != 1:
        raise _core.ShapeError(
            f"expected a loss of one element, got shape {loss.shape}; take its sum or mean"
        )
    return loss


def _gradients_of(loss: Array, leaves: list[Array]) -> list[Array]:
    found = _core.gradients(loss, leaves) if loss.tracked else (None,) * len(leaves)
    return [
        _core.op("zeros", shape=x.shape, dtype=x.dtype, device=x.device) if each is None else each
        for x, each in zip(leaves, found, strict=True)
    ]


def value_and_grad(
    function: Callable[P, T], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, tuple[T, Any]]:
    """Makes a function that gives the loss which `function` returns, and its gradients.

    The gradients have the structure of the argument at `argnums`, or are a tuple if that is a
    sequence. With `has_aux`, `function` returns (loss, extras), and that pair is the value.
    """
    if not callable(function):
        raise TypeError(f"expected a function, got {type(function).__name__}")

    @functools.wraps(function, updated=())
    def differentiate(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if this_thread.differentiating:
            raise NotImplementedError(
                "gradients are of the first order, so a function that is being differentiated "
                "cannot call grad or value_and_grad"
            )
        positions = _positions(argnums, len(args))
        leaves: list[Any] = []
        structure = flatten([args[at] for at in positions], leaves)
        leaves = [None if each is None else _tracked(each) for each in leaves]
        given = dict(zip(positions, rebuild(structure, iter(leaves)), strict=True))
        try:
            this_thread.differentiating = True
            value: Any = function(*(given.get(at, each) for at, each in enumerate(args)), **kwargs)
        finally:
            this_thread.differentiating = False
        if has_aux and not (isinstance(value, tuple | list) and len(value) == 2):
            raise TypeError(f"with has_aux, expected (loss, extras), got {type(value).__name__}")
        loss = _check_loss(value[0] if has_aux else value)
        found = iter(_gradients_of(loss, [each for each in leaves if each is not None]))
        gradients = rebuild(structure, (None if each is None else next(found) for each in leaves))
        return stop_gradient(value), gradients[0] if isinstance(argnums, int) else tuple(gradients)

    return differentiate


def grad(
    function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, Any]:
    """As value_and_grad, but it gives the gradients alone, or (gradients, extras)."""
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function, updated=())
    def differentiate(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return differentiate
