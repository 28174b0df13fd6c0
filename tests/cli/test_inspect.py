"""`tenon inspect`."""

import numpy as np
import safetensors.numpy

from command import is_printable, tenon, tenon_json
from files import entry, write_safetensors

HOSTILE = 'a\x1b]0;x\x07\n  b\t"\\\u202e\x9b\u00e9'


def test_a_safetensors_file_is_listed_with_its_metadata(tmp_path):
    path = tmp_path / "model.safetensors"
    arrays = {"w": np.zeros((2, 3), np.float32), "step": np.array(7, np.int16)}
    safetensors.numpy.save_file(arrays, path, {"format": "np"})
    assert tenon_json("inspect", path) == {
        "format": "safetensors",
        "tensors": [
            {"name": "w", "dtype": "f32", "shape": [2, 3], "bytes": 24, "supported": True},
            {"name": "step", "dtype": "i16", "shape": [], "bytes": 2, "supported": True},
        ],
        "metadata": {"format": "np"},
    }
    lines = [" ".join(line.split()) for line in tenon("inspect", path).stdout.splitlines()]
    assert {"safetensors, 2 tensors, 26 B", "w f32 [2, 3] 24 B", "format = np"} <= set(lines)


def test_a_npy_file_needs_no_config(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((4, 5), ">u2", order="F"))
    (tensor,) = tenon_json("inspect", tmp_path / "a.npy", "--config", "/absent")["tensors"]
    assert (tensor["dtype"], tensor["shape"]) == ("u16", [4, 5])


def test_a_dtype_that_tenon_lacks_is_listed_by_its_name(tmp_path):
    path = write_safetensors(tmp_path / "a", {"z": entry("C64", [1], 0, 8)}, bytes(8))
    assert tenon("inspect", path).stdout.split()[-6:] == [
        "z",
        "C64",
        "[1]",
        "8",
        "B",
        "(unsupported)",
    ]


def test_text_from_the_file_is_escaped(tmp_path):
    header = {"__metadata__": {HOSTILE: HOSTILE}, HOSTILE: entry(HOSTILE, [0], 0, 0)}
    path = write_safetensors(tmp_path / "a", header)
    text = tenon("inspect", path).stdout
    assert is_printable(text)
    assert text.count('a\\x1b]0;x\\x07\\n  b\\t"\\\\u202e\\u009b\u00e9') == 4
    document = tenon_json("inspect", path)
    assert document["tensors"][0]["name"] == HOSTILE
    assert document["metadata"] == {HOSTILE: HOSTILE}

    path = write_safetensors(tmp_path / "b\x1b", {HOSTILE: entry("U8", [1], 0, 0)})
    result = tenon("inspect", path, status=1)
    assert result.stdout == ""
    assert result.stderr.rstrip("\n").isprintable()
