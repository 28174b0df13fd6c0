"""Casts, promotion and the facts about each dtype."""

from __future__ import annotations

from tenon import _core
from tenon._arguments import check_array, check_dtype, type_name
from tenon._asarray import convert
from tenon._core import Array, DType, UnsupportedDTypeError, get_device, promote_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon._arguments import DeviceLike, Scalar
    from tenon._core import Device

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

# The standard's names for groups of dtypes, and the values of DType.kind in each.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "",
    "numeric": "iuf",
}

# In promotion, a dtype gives way to any of a higher level.
_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2}

# The bits of the fraction, the exponent of the smallest normal value, and the largest value.
_FLOAT_FORMATS = {
    "f64": (52, -1022, (2 - 2.0**-52) * 2.0**1023),
    "f32": (23, -126, (2 - 2.0**-23) * 2.0**127),
    "f16": (10, -14, 65504.0),
    "bf16": (7, -126, (2 - 2.0**-7) * 2.0**127),
    "f8e4m3": (3, -6, 448.0),
    "f8e5m2": (2, -14, 57344.0),
    "f8e8m0": (0, -127, 2.0**127),
    "f6e2m3": (3, 0, 7.5),
    "f6e3m2": (2, -2, 28.0),
    "f4e2m1": (1, 0, 6.0),
}


class FloatInfo:
    """The limits of a float dtype."""

    def __init__(self, dtype: DType) -> None:
        fraction_bits, least_exponent, largest = _FLOAT_FORMATS[dtype.short_name]
        self.dtype = dtype
        self.bits = dtype.bits
        self.eps: float = 2.0**-fraction_bits
        self.smallest_normal: float = 2.0**least_exponent
        self.max = largest
        self.min = self.smallest_normal if dtype is _core.float8_e8m0fnu else -largest

    def __repr__(self) -> str:
        return (
            f"finfo(bits={self.bits}, eps={self.eps}, min={self.min}, max={self.max}, "
            f"smallest_normal={self.smallest_normal}, dtype={self.dtype.name})"
        )


class IntInfo:
    """The limits of an int dtype."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self.bits = dtype.bits
        self.min = -(1 << (dtype.bits - 1)) if dtype.kind == "i" else 0
        self.max = self.min + (1 << dtype.bits) - 1

    def __repr__(self) -> str:
        return f"iinfo(bits={self.bits}, min={self.min}, max={self.max}, dtype={self.dtype.name})"


def _dtype_of(value: DType | Array) -> DType:
    if isinstance(value, Array):
        return value.dtype
    if not isinstance(value, DType):
        raise TypeError(f"expected a tenon.Array or a dtype of Tenon's, got {type_name(value)}")
    return value


def default_dtype(value: Scalar, device: Device) -> DType:
    """The dtype that a Python number gets when nothing else decides."""
    if isinstance(value, bool):
        return _core.bool
    return device.default_int if isinstance(value, int) else device.default_float


def fresh(x: Array) -> Array:
    """A dense and writable copy."""
    return _core.astype(x, x.dtype, True)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """Casts to `dtype`. Without `copy`, the result is `x` if that has the dtype and the device."""
    check_array(x)
    check_dtype(dtype)
    return convert(x, dtype, x.device if device is None else get_device(device), copy or None)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Whether `to` is of the same kind, and holds every value of `from_`."""
    source = _dtype_of(from_)
    check_dtype(to)
    if source is to:
        return True
    try:
        return _LEVELS[source.kind] == _LEVELS[to.kind] and promote_types(source, to) is to
    except TypeError:
        return False


def finfo(type: DType | Array, /) -> FloatInfo:
    """The `bits`, `eps`, `min`, `max` and `smallest_normal` of a float dtype."""
    dtype = _dtype_of(type)
    if dtype.short_name not in _FLOAT_FORMATS:
        raise UnsupportedDTypeError(f"finfo: expected a plain float dtype, got {dtype.name}")
    return FloatInfo(dtype)


def iinfo(type: DType | Array, /) -> IntInfo:
    """The `bits`, `min` and `max` of an int dtype."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise UnsupportedDTypeError(f"iinfo: expected an int dtype, got {dtype.name}")
    return IntInfo(dtype)


def _is_of_kind(dtype: DType, kind: DType | str) -> bool:
    if isinstance(kind, DType):
        return dtype is kind
    if not isinstance(kind, str):
        raise TypeError(f"expected a dtype or the name of a kind, got {type_name(kind)}")
    if kind not in _KINDS:
        raise ValueError(f"expected one of the kinds {', '.join(map(repr, _KINDS))}, got {kind!r}")
    return dtype.kind in _KINDS[kind]


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether the dtype is `kind`, is of that kind, such as "integral", or is of any in a tuple."""
    check_dtype(dtype)
    matches = [_is_of_kind(dtype, each) for each in (kind if isinstance(kind, tuple) else (kind,))]
    return any(matches)


def result_type(*arrays_and_dtypes: Array | DType | Scalar) -> DType:
    """The dtype to which these arrays, dtypes and Python numbers are promoted together."""
    numbers = [each for each in arrays_and_dtypes if isinstance(each, (int, float))]
    dtypes = [_dtype_of(each) for each in arrays_and_dtypes if not isinstance(each, (int, float))]
    if not dtypes:
        raise ValueError("result_type: expected at least one array or dtype")
    level = max(_LEVELS[dtype.kind] for dtype in dtypes)
    for number in numbers:
        if _LEVELS[_number_kind(number)] > level:
            devices = [each.device for each in arrays_and_dtypes if isinstance(each, Array)]
            dtypes = [default_dtype(number, devices[0] if devices else get_device())]
            level = _LEVELS[dtypes[0].kind]
    result, *others = [dtype for dtype in dtypes if _LEVELS[dtype.kind] == level]
    for dtype in others:
        result = result if dtype is result else promote_types(result, dtype)
    return result


def _number_kind(number: Scalar) -> str:
    return "b" if isinstance(number, bool) else "i" if isinstance(number, int) else "f"
