"""Writes the seeds that are not text. Run it with tests/python on PYTHONPATH."""

import io
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gguf_files as g

SEEDS = Path(__file__).parent / "seeds"


def metadata():
    words = g.array(g.STRING, 2, g.string("a") + g.string("bc"))
    pairs = [
        g.pair("general.alignment", g.U32, b"\4\0\0\0"),
        g.pair("split.count", g.U16, b"\1\0"),
        g.pair("f", g.F32, b"\1\2\3\4"),
        g.pair("s", g.STRING, g.string("text")),
        g.pair("w", g.ARRAY, words),
        g.pair("n", g.ARRAY, g.array(g.I16, 2, b"abcd")),
        g.pair("a", g.ARRAY, g.array(g.ARRAY, 1, words)),
    ]
    return g.gguf_bytes(pairs, [g.description("x", [1, 2])], bytes(8), alignment=4)


def blocks():
    """Q5_1, MXFP4 and Q3_K. With this alignment, the last has room to be any block type."""
    tensors = [
        g.description("a", [1, 32], 7),
        g.description("b", [32], 39, 256),
        g.description("c", [1, 256], 11, 512),
    ]
    pairs = [g.pair("general.alignment", g.U32, b"\0\1\0\0")]
    return g.gguf_bytes(pairs, tensors, bytes(range(256)) * 3, alignment=256)


def archive(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, array in {"x": np.arange(6, dtype=">i2"), "s": np.zeros(1, "i1,i1")}.items():
            member = io.BytesIO()
            np.save(member, array)
            file.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), method)
    return buffer.getvalue()


if __name__ == "__main__":
    (SEEDS / "gguf/metadata").write_bytes(metadata())
    (SEEDS / "gguf/blocks").write_bytes(blocks())
    (SEEDS / "npz/stored").write_bytes(archive(zipfile.ZIP_STORED))
    with patch("zipfile.ZIP64_LIMIT", 10):
        (SEEDS / "npz/deflated64").write_bytes(archive(zipfile.ZIP_DEFLATED))
