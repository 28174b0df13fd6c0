"""Reads and writes IDX files, the format of Fashion-MNIST."""

import gzip
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

Array = NDArray[Any]


def paths(folder: Path, part: str) -> tuple[Path, Path]:
    return folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz"


def encode(array: Array) -> bytes:
    header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def decode(data: bytes) -> Array:
    rank = data[3]
    shape = struct.unpack_from(f">{rank}I", data, 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def read(folder: Path, part: str) -> tuple[Array, Array]:
    """The images and the labels of the part "train" or "t10k"."""
    images, labels = (decode(gzip.decompress(path.read_bytes())) for path in paths(folder, part))
    return images, labels


def write(folder: Path, part: str, images: Array, labels: Array) -> None:
    for path, array in zip(paths(folder, part), (images, labels), strict=True):
        path.write_bytes(gzip.compress(encode(array), compresslevel=1))
