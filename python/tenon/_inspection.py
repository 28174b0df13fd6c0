"""The standard's inspection API."""

from __future__ import annotations

from tenon import _core
from tenon._arguments import MAX_RANK
from tenon._core import Device, DType, default_runtime, get_device
from tenon._data_types import isdtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenon._arguments import DeviceLike

__all__ = ["__array_namespace_info__"]

_STANDARD_DTYPES = (
    _core.bool,
    _core.int8,
    _core.int16,
    _core.int32,
    _core.int64,
    _core.uint8,
    _core.uint16,
    _core.uint32,
    _core.uint64,
    _core.float32,
    _core.float64,
)


class NamespaceInfo:
    """What the namespace and the devices of the default runtime can do."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional parts of the standard that are there, and the highest rank."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """The device that the config chooses."""
        return get_device()

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """The dtypes of new floats, ints and indices on a device."""
        target = get_device(device)
        return {
            "real floating": target.default_float,
            "integral": target.default_int,
            "indexing": _core.int64,
        }

    def devices(self) -> tuple[Device, ...]:
        """Every device that opens."""
        return default_runtime().devices()

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes that a device holds, by name: all, or those of some kinds."""
        target = get_device(device)
        return {
            dtype.name: dtype
            for dtype in _STANDARD_DTYPES
            if (kind is None or isdtype(dtype, kind)) and target.supports(dtype)
        }


def __array_namespace_info__() -> NamespaceInfo:
    """An object that tells the namespace's capabilities, devices and dtypes."""
    return NamespaceInfo()
