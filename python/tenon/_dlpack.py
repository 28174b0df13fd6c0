"""Sharing memory with other libraries, by the DLPack protocol."""

from __future__ import annotations

from tenon import _core
from tenon._arguments import check_untracked
from tenon._asarray import convert
from tenon._core import Array
from tenon._runtime import host_of
from tenon._streams import has_numbered_streams, native_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tenon._core import Device, Runtime

__all__ = ["from_dlpack"]

_VERSION = (1, 1)
HOST = (1, 0)
_HOST_TYPES = (1, 3, 11)  # the last two are memory that a GPU's driver has pinned


def from_dlpack(
    x: object, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Array:
    """An array on the memory of another library's. Without a device, it stays where that is."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x).__name__} has no __dlpack__; try tenon.asarray()")
    wanted = None if device is None else _core.get_device(device)
    near = wanted or _core.get_device()
    shared = x if isinstance(x, Array) else share(x, near, copy, may_move=wanted is not None)
    return convert(shared, None, wanted or shared.device, copy)


def share(x: Any, near: Device, copy: bool | None, may_move: bool = True) -> Array:
    """Imports x on the device that holds its memory, which is `near` or one of its runtime's.

    If there is none and it `may_move`, the producer is asked for a copy on the host.
    """
    kind, index = map(int, x.__dlpack_device__())
    place = HOST if kind in _HOST_TYPES else (kind, index)
    if place == HOST != near.dlpack_device and hasattr(x, "__array__"):
        host = host_of(near)
        if host.dlpack_device != HOST:  # it is isolated, and so takes only copies
            return _core.from_buffer(x.__array__(), host, copy is not False)
    holder = _holder(near, place)
    if holder is None:
        if not may_move or copy is False or place == HOST:
            raise _no_device(place)
        try:
            capsule = x.__dlpack__(max_version=_VERSION, dl_device=HOST)
        except TypeError:
            raise _no_device(place) from None
        return _core.from_capsule(capsule, host_of(near))
    # The producer orders its own work before whatever this stream does next.
    stream = (holder.native_stream or None) if has_numbered_streams(holder) else None
    try:
        capsule = x.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:
        capsule = x.__dlpack__() if stream is None else x.__dlpack__(stream=stream)
    return _core.from_capsule(capsule, holder)


def _find(runtime: Runtime, place: tuple[int, int]) -> Device | None:
    if place == HOST and (host := runtime.device("cpu")).dlpack_device == place:
        return host
    return next((each for each in runtime.devices() if each.dlpack_device == place), None)


def _holder(near: Device, place: tuple[int, int]) -> Device | None:
    """A device may also take memory of a second type, as CUDA takes managed memory."""
    if near.dlpack_device == place or _core.can_import(near, *place):
        return near
    sharing = (
        each
        for each in (() if place == HOST else near.runtime.devices())
        if each.dlpack_device and each.dlpack_device[1] == place[1]
        if _core.can_import(each, *place)
    )
    return next(sharing, None) or _find(near.runtime, place)


def _no_device(place: tuple[int, int]) -> BufferError:
    return BufferError(
        f"no device here has DLPack type {place[0]} and id {place[1]}; "
        "`tenon doctor` says which backends load"
    )


def array___dlpack_device__(x: Array, /) -> tuple[int, int]:
    place = x.device.dlpack_device
    if place is None:
        raise BufferError(f"{x.device} does not share its memory; use to_device('cpu')")
    return place


def array___dlpack__(
    x: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """`stream` is the consumer's, on the device that the export is on."""
    check_untracked(x, "another library")
    device = x.device
    if (
        dl_device is not None
        and (place := (int(dl_device[0]), dl_device[1])) != device.dlpack_device
    ):
        if copy is False:
            raise BufferError(f"the array is on {device}, so it needs a copy, but copy is False")
        found = host_of(device) if place == HOST else _find(device.runtime, place)
        if found is None:
            raise _no_device(place)
        device = found
    native = native_stream(device, stream)
    try:
        exported = convert(x, None, device, copy)
        versioned = max_version is not None and max_version[0] >= _VERSION[0]
        return _core.to_capsule(exported, versioned, exported is not x, native)
    except (_core.ReadOnlyError, _core.UnsupportedDTypeError, _core.UnsupportedOpError) as error:
        raise BufferError(str(error)) from error
