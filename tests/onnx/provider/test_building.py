"""Without ONNX Runtime's headers the provider is left out, unless it is required."""

import subprocess

import pytest

from tree import SOURCE_DIR


@pytest.mark.parametrize(
    ("wanted", "status", "words"),
    [
        ("AUTO", 0, "Leaving out the provider for ONNX Runtime: it needs the C headers"),
        ("OFF", 0, "TENON_ONNXRUNTIME is OFF"),
        ("ON", 1, "Cannot build the provider for ONNX Runtime"),
    ],
)
def test_a_build_without_the_headers(tmp_path, wanted, status, words):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(outer NONE)\n"
        f'add_subdirectory("{SOURCE_DIR}/onnx/provider" provider)\n'
    )
    command = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DTENON_ONNXRUNTIME={wanted}"]
    command += [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    assert words in result.stdout + result.stderr
