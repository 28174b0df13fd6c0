"""Checks of the arguments that the namespace's functions have in common."""

from __future__ import annotations

from operator import index

from tenon._core import Array, DType, ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from tenon._core import Device

    Axes: TypeAlias = int | tuple[int, ...] | list[int]
    Shape: TypeAlias = int | tuple[int, ...] | list[int]
    DeviceLike: TypeAlias = Device | str | None
    Scalar: TypeAlias = bool | int | float

MAX_RANK = 16


class AxisError(ShapeError, IndexError):
    """An axis that is out of range or named twice. It is both a ValueError and an IndexError."""

    __module__ = "tenon"


def type_name(value: object) -> str:
    """The name of the value's type, with its package unless it is built in."""
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"


def check_array(x: object) -> None:
    """Refuses what is not one of Tenon's arrays."""
    if not isinstance(x, Array):
        raise TypeError(f"expected a tenon.Array, got {type_name(x)}; tenon.asarray makes one")


def check_untracked(x: Array, place: str) -> None:
    """Refuses an array whose gradient would be lost in that place."""
    if x.tracked:
        raise TypeError(
            f"no gradient flows through {place}; use Tenon's arithmetic, or tenon.stop_gradient"
        )


def check_dtype(dtype: object) -> None:
    """Refuses what is not one of Tenon's dtypes."""
    if not isinstance(dtype, DType):
        raise TypeError(f"expected a dtype such as tenon.float32, got {type_name(dtype)}")


def check_rank(x: Array, least: int, function: str) -> None:
    """Refuses an array with fewer than `least` axes, and what is no array."""
    check_array(x)
    if x.ndim < least:
        raise ShapeError(f"{function}: expected a rank of {least} or more, got shape {x.shape}")


def as_int(value: Any, name: str) -> int:
    """The value as a Python int, if it can be an index."""
    try:
        return index(value)
    except TypeError:
        raise TypeError(f"expected an int for {name}, got {type_name(value)}") from None


def as_ints(values: object, name: str) -> tuple[int, ...]:
    """One int, or a tuple or list of them, as a tuple."""
    if isinstance(values, (tuple, list)):
        return tuple([as_int(value, f"each of {name}") for value in values])
    if isinstance(values, range) and not values[MAX_RANK:]:
        return tuple(values)
    return (as_int(values, name),)


def as_count(value: object, name: str) -> int:
    """An int that is not negative."""
    count = as_int(value, name)
    if count < 0:
        raise ValueError(f"expected 0 or more for {name}, got {count}")
    return count


def as_scalar(value: Any, name: str) -> Scalar:
    """A Python number, also from a NumPy scalar or an array of rank 0."""
    if isinstance(value, Array):
        check_untracked(value, name)
    number = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(number, (int, float)):
        raise TypeError(f"expected a bool, an int or a float for {name}, got {type_name(value)}")
    return number


def as_operand(value: object, name: str) -> Array | Scalar:
    """An array as it is, or else a Python number."""
    if isinstance(value, Array):
        return value
    if getattr(value, "shape", None) != () and not isinstance(value, (int, float)):
        raise TypeError(f"expected a tenon.Array or a number for {name}, got {type_name(value)}")
    return as_scalar(value, name)


def as_axis(axis: object, rank: int) -> int:
    """One of `rank` axes, counted from the first."""
    number = as_int(axis, "the axis")
    if not -rank <= number < rank:
        raise AxisError(f"axis {number} is out of range for rank {rank}")
    return number % rank


def as_axes(axes: object, rank: int) -> tuple[int, ...]:
    """One axis or several different ones, counted from the first."""
    given = as_ints(axes, "the axes")
    numbers = tuple([as_axis(axis, rank) for axis in given])
    if len(set(numbers)) < len(numbers):
        raise AxisError(f"expected each axis once, got {given} for rank {rank}")
    return numbers


def axes_of(x: Array, axis: object) -> tuple[int, ...]:
    """The axes of `x` that an argument names, where None names all."""
    check_array(x)
    return tuple(range(x.ndim)) if axis is None else as_axes(axis, x.ndim)


def axis_of(x: Array, axis: object) -> int:
    """The one axis of `x` that an argument names."""
    check_array(x)
    return as_axis(axis, x.ndim)
