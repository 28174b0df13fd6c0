"""What each release saved opens whole in this one."""

import configparser
import json

import numpy as np
import pytest
import tenon

from command import succeed
from command import tenon as command
from tree import BUILD_DIR, SOURCE_DIR

SAVED = SOURCE_DIR / "tests" / "abi" / "saved"
FIRST_SCHEMES = {"q8", "q4", "mxfp8", "mxfp6", "mxfp4"}
SCHEMES = {
    "0.1.0": FIRST_SCHEMES,
    "0.2.0": FIRST_SCHEMES | {"centered", "affine", "nested", "nl4"},
}


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("release", SCHEMES)
def test_each_tensor_has_the_elements_that_its_release_read(release, copy, cpu):
    schemes, dtypes = set(), set()
    with tenon.File(SAVED / release / "tensors.safetensors", cpu) as file:
        assert file.metadata["note"] == 'café "au lait"'
        for name in (name for name in file if not name.endswith(".f32")):
            x, how = file.read(name, copy=copy), file.entries[name].quantization
            got = tenon.dequantize(x) if how else tenon.op("cast", x, dtype=tenon.float32)
            expected = file[f"{name}.f32"].numpy()
            assert np.any(expected), name
            assert (got.shape, got.numpy().tobytes()) == (expected.shape, expected.tobytes()), name
            schemes |= {how.scheme} if how else set()
            dtypes.add(x.dtype)
    assert (schemes, len(dtypes)) == (SCHEMES[release], 20)


def test_npy_files_open(cpu):
    paths = sorted((SAVED / "0.1.0").glob("*.npy"))
    assert len(paths) == 12
    for path in paths:
        got, expected = tenon.load(path, cpu).numpy(), np.load(path)
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())


def test_this_release_writes_what_the_latest_folder_holds(tmp_path):
    succeed(BUILD_DIR / "tests" / "save_files", cwd=tmp_path)
    name = "tensors.safetensors"
    assert (tmp_path / name).read_bytes() == (SAVED / max(SCHEMES) / name).read_bytes()
    for path in (SAVED / "0.1.0").glob("*.npy"):
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("release", SCHEMES)
def test_each_key_of_a_config_has_the_value_that_is_written(release):
    path = SAVED / release / "tenon.ini"
    parser = configparser.ConfigParser(inline_comment_prefixes=";")
    parser.read(path)
    written = {(name, *pair) for name in parser.sections() for pair in parser.items(name)}
    result = command("--json", "--config", path, "config")
    entries = json.loads(result.stdout)["entries"]
    read = {(e["section"], e["key"], e["value"]) for e in entries if e["source"] == str(path)}
    assert (read, result.stderr) == (written, "")
