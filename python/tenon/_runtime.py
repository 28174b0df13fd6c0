"""The parts of runtimes, devices and the namespace that the extension leaves to Python."""

from __future__ import annotations

import os
import sys

from tenon import _backends, _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType

    from tenon._core import Array, Device

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def prepare(overrides: Mapping[str, Mapping[str, object]] | None) -> tuple[tuple[bytes, ...], ...]:
    """Runs before a runtime opens, and gives its overrides as rows of section, key and value."""
    _backends.announce()
    try:
        sections = [(name, keys.items()) for name, keys in (overrides or {}).items()]
    except AttributeError:
        raise TypeError("expected overrides as {section: {key: value}}") from None
    return tuple(
        (os.fsencode(section), os.fsencode(key), os.fsencode(_config_text(value)))
        for section, keys in sections
        for key, value in keys
    )


def _config_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, _core.DType):
        return value.short_name
    if isinstance(value, list | tuple):
        return ", ".join(map(_config_text, value))
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int | float | _core.Device):
        return str(value)
    raise TypeError(f"expected a config value, got {type(value).__name__}")


def host_of(device: Device) -> Device:
    """The CPU of the same runtime, where data is converted that the device cannot hold."""
    return device.runtime.device("cpu")


def reduce_device(device: Device) -> tuple[object, ...]:
    """A stream means nothing to another process, so it is loaded as its device."""
    return _core.get_device, (device.first_stream.name,)


def array___array_namespace__(_: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"expected one of {', '.join(API_VERSIONS)}, got {api_version!r}")
    return sys.modules.get("tenon") or __import__("tenon")
