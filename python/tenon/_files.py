"""Arrays in .npy, .npz, safetensors and GGUF files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from tenon import _core
from tenon._asarray import asarray
from tenon._core import Array, Device, DType
from tenon._graphs import Owner
from tenon._paths import SystemErrors
from tenon._quantizing import Quantization
from tenon._runtime import host_of

__all__ = ["File", "FileEntry", "load", "load_all", "save"]

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_FORMATS: dict[str, Any] = {
    "bool": "?", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q",
    "u64": "Q", "f32": "f", "f64": "d",
}  # fmt: skip


class FileEntry(NamedTuple):
    """What a file says of one array. `dtype` is None for one that Tenon lacks."""

    dtype: DType | None
    stored_dtype: str
    shape: tuple[int, ...]
    nbytes: int
    quantization: Quantization | None
    path: str


class File(Owner, Mapping[str, Array]):
    """An open file, as a read-only mapping whose arrays are read when they are asked for.

    The contents decide the format. Shards open by their index, and a split GGUF file by its first
    part. The one array of a .npy file has the name "".
    """

    __slots__ = ("_device", "entries", "format", "metadata", "path")
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, path: Path, device: Device | str | None = None) -> None:
        self.path = os.fsdecode(path)
        self._device = device
        with SystemErrors():
            self._handle = handle = _core.file_open(self.path)
        self.format: str = _core.file_format(handle)
        self.metadata: dict[str, str] = dict(_core.file_metadata(handle))
        self.entries: dict[str, FileEntry] = {
            name: FileEntry(dtype, stored, tuple(shape), nbytes, how and Quantization(*how), shard)
            for name, dtype, stored, shape, nbytes, how, shard in _core.file_entries(handle)
        }

    def read(
        self,
        name: str,
        device: Device | str | None = None,
        *,
        copy: bool = False,
        dtype: DType | None = None,
    ) -> Array:
        """One array. Without `copy` it may be read-only, and lie in the mapped file.

        `dtype` is a check, and never converts.
        """
        place = self._device if device is None else device
        with SystemErrors():
            return _core.file_read(self._open(), name, place, dtype, copy)

    def metadata_array(self, key: str) -> list[Any]:
        """An array in a GGUF file's metadata, such as its vocabulary."""
        found = _core.file_metadata_array(self._open(), key)
        if found is None:
            raise KeyError(key)
        if isinstance(found, list):
            return found
        dtype, data = found
        numbers: list[Any] = memoryview(data).cast(_FORMATS[dtype]).tolist()
        return numbers

    def __getitem__(self, name: str) -> Array:
        if name not in self.entries:
            raise KeyError(name)
        return self.read(name)

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<tenon.File {self.path!r}: {self.format}, {len(self)} arrays>"


def load(path: Path, device: Device | str | None = None) -> Array:
    """A writable copy of the only array in a file. For a file of several, use load_all."""
    with SystemErrors():
        try:
            return _core.load(path, device)
        except _core.InvalidArgumentError as error:
            if "expected a file with one tensor" in str(error):
                error.add_note("tenon.load_all and tenon.File read a file of several arrays.")
            raise


def load_all(
    path: Path, device: Device | str | None = None, *, copy: bool = True
) -> dict[str, Array]:
    """Every array of a file, by name. Without `copy` they may be read-only, and lie in the file."""
    with File(path, device) as file:
        return {name: file.read(name, copy=copy) for name in file}


def _as_array(x: Any) -> Array:
    if not hasattr(x, "__dlpack__") and not hasattr(x, "__array_interface__"):
        raise TypeError(f"expected an array to save, got {type(x).__name__}")
    return x if isinstance(x, Array) else asarray(x, device=host_of(_core.get_device()))


def save(
    path: Path, arrays: Any | Mapping[str, Any], *, metadata: Mapping[str, str] | None = None
) -> None:
    """Writes one array in the format of the path's extension, or a mapping of them as safetensors.

    The arrays may be NumPy's or PyTorch's too. A failure leaves the old file whole.
    """
    if not isinstance(arrays, Mapping):
        if metadata is not None:
            raise TypeError("only a mapping of arrays is saved with metadata; give {name: array}")
        with SystemErrors():
            _core.save(path, _as_array(arrays))
        return
    name = os.fsdecode(path)
    if name.lower().endswith((".npy", ".npz", ".gguf")):
        raise _core.InvalidArgumentError(
            f"{name}: a mapping of arrays is saved as safetensors; use the extension .safetensors"
        )
    if not isinstance(metadata, Mapping | None):
        raise TypeError(f"expected a mapping as metadata, got {type(metadata).__name__}")
    named = {key: _as_array(x) for key, x in arrays.items()}
    texts = tuple(text for pair in (metadata or {}).items() for text in pair)
    with SystemErrors():
        _core.save_safetensors(name, tuple(named), tuple(named.values()), texts)
