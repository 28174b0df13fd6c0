"""The knn example, run as a user would."""

import gzip
import os
import pty
import re
import struct
import subprocess

import numpy as np
import pytest

import idx_files
from tree import BUILD_DIR

KNN = BUILD_DIR / "bin" / "knn"


def knn(*flags, stderr=subprocess.PIPE, **environment):
    return subprocess.run(
        [KNN, *map(str, flags)],
        env={**os.environ, "TENON_DEVICE": "cpu", **environment},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        check=False,
    )


def numpy_answer(folder, limit=None):
    train, train_labels = idx_files.read(folder, "train")
    test, test_labels = (array[:limit] for array in idx_files.read(folder, "t10k"))
    train, test = (images.reshape(len(images), -1).astype(np.float64) for images in (train, test))
    nearest = (np.einsum("ij,ij->i", train, train) - 2 * test @ train.T).argmin(axis=1)
    return f"correct: {(train_labels[nearest] == test_labels).sum()} of {len(test)}"


@pytest.fixture
def data(pictures):
    """Each part has more images than one batch holds."""
    return pictures(1300, 1100)


def test_real_images_get_numpys_answer():
    result = knn("--limit", 60)
    assert (result.returncode, result.stderr) == (0, "")
    answer = numpy_answer(idx_files.FASHION_MNIST, 60)
    assert re.fullmatch(rf"device: cpu:0\ntime: \d+\.\d\d s\n{answer}\n", result.stdout)


@pytest.mark.parametrize("limit", [1, 1000, 1001, 1100, 5000])
def test_limit_takes_the_first_images(data, limit):
    assert knn("--data", data, "--limit", limit).stdout.splitlines()[-1] == numpy_answer(
        data, limit
    )


def test_an_edit_to_the_config_changes_the_backend(data, tmp_path):
    config = tmp_path / "tenon.ini"
    second = "[backend.second]\nlibrary = libtenon-cpu.so\nthreads = 1\n"
    for name in ("cpu", "second"):
        config.write_text(f"[tenon]\ndevice = {name}\n{second}")
        environment = {**os.environ, "TENON_CONFIG": str(config)}
        lines = subprocess.check_output([KNN, "--data", data], env=environment, text=True).split(
            "\n"
        )
        assert (lines[0], lines[2]) == (f"device: {name}:0", numpy_answer(data))


def test_a_default_dtype_does_not_change_the_answer(data, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[device.cpu]\nfloat_dtype = bf16\nint_dtype = i8\n")
    assert numpy_answer(data) in knn("--data", data, TENON_CONFIG=str(config)).stdout


def test_files_may_be_unpacked(data):
    answer = numpy_answer(data)
    for path in list(data.iterdir()):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    assert answer in knn("--data", data).stdout


def test_a_terminal_sees_progress(data):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        assert knn("--data", data, stderr=writer).returncode == 0
        shown = b""
        writer.write(b"end")
        writer.flush()
        while not shown.endswith(b"end"):
            shown += reader.read(4096)
    assert b"classified: 1000 of 1100" in shown


def assert_fails(result, *parts):
    assert result.returncode == 1
    assert "correct" not in result.stdout
    assert len(result.stderr.splitlines()) == 1
    for part in parts:
        assert str(part) in result.stderr


def test_a_missing_folder_is_named(tmp_path):
    assert_fails(knn("--data", tmp_path / "absent"), tmp_path / "absent", "--data")


def test_an_unknown_device_is_an_error(data):
    result = knn("--data", data, TENON_DEVICE="abacus")
    assert (result.returncode, result.stdout) == (1, "")
    assert "abacus" in result.stderr


def repacked(change):
    return lambda packed: gzip.compress(change(gzip.decompress(packed)))


DAMAGE = {
    "no bytes": (lambda packed: b"", "truncated"),
    "half of the gzip": (lambda packed: packed[: len(packed) // 2], "truncated"),
    "no gzip trailer": (lambda packed: packed[:-4], "truncated"),
    "wrong checksum": (lambda packed: packed[:-8] + bytes(4) + packed[-4:], "damaged"),
    "a web page": (lambda packed: b"<html>Not found</html>", "not an IDX file"),
    "half of the header": (repacked(lambda raw: raw[:6]), "truncated"),
    "a byte short": (repacked(lambda raw: raw[:-1]), "truncated"),
    "a byte long": (repacked(lambda raw: raw + b"x"), "longer"),
    "huge count": (repacked(lambda raw: raw[:4] + b"\xff" * 4 + raw[8:]), "truncated"),
    "no items": (repacked(lambda raw: raw[:4] + struct.pack(">I", 0) + raw[8:]), "empty"),
}


@pytest.mark.parametrize("name", ["train-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(data, name, damage):
    change, cause = DAMAGE[damage]
    path = data / name
    path.write_bytes(change(path.read_bytes()))
    assert_fails(knn("--data", data), f"{path}: {cause}")


@pytest.mark.parametrize(
    ("size", "labels", "cause"),
    [
        (6, [1, 2], "each of the 3 train images, got 2"),
        (6, [1, 2, 10], "0 to 9"),
        (5, [1] * 3, "25"),
    ],
)
def test_files_must_agree(data, size, labels, cause):
    idx_files.write(data, "train", np.zeros((3, size, size)), np.array(labels))
    assert_fails(knn("--data", data), cause)


@pytest.mark.parametrize(
    "flags",
    [*(f"--limit={n}" for n in ("0", "-3", "1e3", "", "9" * 30)), "--limit", "--fast", "extra"],
)
def test_wrong_usage_exits_with_2(flags):
    result = knn(flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage: knn" in result.stderr


def test_help_goes_to_stdout():
    result = knn("--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert "--limit N" in result.stdout
