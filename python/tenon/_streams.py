"""The parts of streams that the extension leaves to Python."""

from __future__ import annotations

from tenon import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tenon._core import Array, Device, PinnedBuffer

CUDA, ROCM = 2, 10  # DLPack's device types
DEFAULT, UNORDERED = 0, -1  # as <tenon/dlpack.h> has them

_FIRST_ADDRESS = 4096  # nothing lies in the first page


def has_numbered_streams(device: Device) -> bool:
    """Whether the Array API standard says which int stands for which of the device's streams."""
    return device.dlpack_device is not None and device.dlpack_device[0] in (CUDA, ROCM)


def native_stream(device: Device, stream: object) -> int | None:
    """The vendor's handle for a `stream=` of the standard. None means that the host must wait."""
    if stream is not None and (not isinstance(stream, int) or isinstance(stream, bool)):
        raise TypeError(f"expected a stream as an int, got {type(stream).__name__}")
    if stream is not None and not UNORDERED <= stream < 2**63:
        raise ValueError(f"expected a stream's handle, -1 or None, got {stream}")
    kind, _ = device.dlpack_device or (None, None)
    if kind not in (CUDA, ROCM):
        if device.host_memory and stream not in (None, UNORDERED):
            raise ValueError(f"{device} has no native streams, so `stream` must be None")
        return None
    is_cuda = kind == CUDA
    if stream is None or stream == (1 if is_cuda else 0):
        return DEFAULT
    if stream == UNORDERED or stream >= _FIRST_ADDRESS or (is_cuda and stream == 2):
        return stream
    defaults = (
        "1 for the legacy default stream, 2 for the per-thread one"
        if is_cuda
        else "0 for the default stream"
    )
    raise ValueError(f"on {device}, expected {defaults}, a stream's handle or -1, got {stream}")


def _order(device: Device, stream: object, device_waits: bool) -> None:
    native = native_stream(device, stream)
    if native is None and device_waits:
        raise _core.UnsupportedOpError(f"only CUDA and ROCm have numbered streams, not {device}")
    if native is None:
        device.sync()
    elif native != UNORDERED:
        _core.order_native(device, native, device_waits)


def device_wait_native(device: Device, stream: int | None, /) -> None:
    _order(device, stream, True)


def device_hold_native(device: Device, stream: int | None, /) -> None:
    _order(device, stream, False)


def move_on_stream(x: Array, device: Device, stream: object) -> Array:
    """Array.to_device with a stream: one of either device's, or a native one as an int."""
    if isinstance(stream, _core.Device):
        if stream.first_stream not in (x.device.first_stream, device.first_stream):
            raise _core.DeviceMismatchError(
                f"expected a stream of {x.device.first_stream} or {device.first_stream}, "
                f"got {stream}"
            )
        is_copy = x.device.first_stream is not device.first_stream
        return (x.to_device(stream) if is_copy else x).to_device(device)
    side = next(filter(has_numbered_streams, (device, x.device)), device)
    native = native_stream(side, stream)
    if native is None and stream != UNORDERED:
        raise ValueError(f"{side} has no numbered streams; give one from new_stream()")
    if native is None or native == UNORDERED:
        return x.to_device(device)
    # The copy is on Tenon's stream, and takes its place in the order of the native one.
    _core.order_native(side, native, True)
    if side.first_stream is not x.device.first_stream:
        side.sync()  # the source may be read by the host, or by another device
    moved = x.to_device(device)
    _core.order_native(side, native, False)
    return moved


def pinned___array__(
    buffer: PinnedBuffer, /, dtype: Any = None, *, copy: bool | None = None
) -> Any:
    import numpy as np

    if buffer.dtype.bits < 8:
        raise TypeError(f"NumPy does not pack {buffer.dtype}; use numpy.frombuffer for the bytes")
    if buffer.dtype.name not in np.sctypeDict:
        import ml_dtypes  # noqa: F401 - it teaches NumPy their names

    memory: Any = buffer  # before Python 3.12, no type says that it is a buffer
    view = np.frombuffer(memory, np.uint8).view(buffer.dtype.name).reshape(buffer.shape)
    return np.array(view, dtype, copy=copy) if copy is not None else np.asarray(view, dtype)
