"""<tenon/tenon.hpp> as compilers see it."""

import re
import subprocess

import pytest

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

INCLUDE = SOURCE_DIR / "include"
STRICT = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wshadow",
    "-Wconversion",
    "-Wsign-conversion",
    "-Werror",
]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_two_units_build_without_a_warning_and_need_only_the_core(compiler, tmp_path):
    units = [tmp_path / "c++17.o", tmp_path / "c++20.o"]
    for unit in units:
        flags = [f"-std={unit.stem}", *STRICT, f"-I{INCLUDE}"]
        succeed(compiler, *flags, "-c", SOURCE_DIR / "tests/cpp/two_units.cpp", "-o", unit)
    library = [BUILD_DIR / "lib/libtenon.so", f"-Wl,-rpath,{BUILD_DIR}/lib"]
    succeed(compiler, *units, *library, "-o", tmp_path / "program")
    printed = succeed(tmp_path / "program", env={"TENON_DEVICE": "cpu"})
    assert printed == "10 10\nTN_ERR_INVALID_ARGUMENT\n"


@pytest.mark.parametrize("flag", ["-std=c++14", "-fno-exceptions"])
def test_what_it_needs_is_one_error(flag):
    command = ["g++", flag, "-fsyntax-only", f"-I{INCLUDE}", "-xc++", INCLUDE / "tenon/tenon.hpp"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    (error,) = re.findall(r"error: .*", result.stderr)
    assert "needs C++17 or later, with exceptions" in error


@pytest.mark.parametrize("header", ["ops.h", "create.h", "quantize.h"])
def test_every_op_has_a_wrapper_that_a_test_calls(header):
    text = (INCLUDE / "tenon" / header).read_text()
    declared = set(re.findall(r"^TN_API (?:tn_tensor \*|.*tn_status )(tn_\w+)\(", text, re.M))
    assert len(declared) > 5
    assert declared.isdisjoint(re.findall(r"\w+", (SOURCE_DIR / "tests/cpp/ops.cpp").read_text()))
    symbols = succeed("nm", "--undefined-only", BUILD_DIR / "tests/test_cpp_ops")
    assert declared - set(re.findall(r"\btn_\w+", symbols)) == set()
