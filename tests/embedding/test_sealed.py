"""A sealed runtime of the shared libraries, on a machine whose settings would break any other."""

import os
import re

import pytest

from command import succeed
from products import PRODUCT, paths_used, run_product
from tree import BUILD_DIR, SOURCE_DIR

CPU = "[backend.cpu]\n"
ISOLATED = CPU + "[tenon]\nisolate = cpu\n"


def link(folder, *more):
    libraries = [f"-L{BUILD_DIR}/lib", "-ltenon-onnx", "-ltenon-io", "-ltenon"]
    flags = [f"-I{SOURCE_DIR}/include", f"-Wl,-rpath,{BUILD_DIR}/lib", "-rdynamic", "-pthread"]
    succeed("cc", *flags, PRODUCT / "product.c", *more, *libraries, "-o", folder / "product")
    return folder / "product"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return link(tmp_path_factory.mktemp("sealed"))


@pytest.fixture
def hostile(tmp_path):
    home = tmp_path / "customer"
    (home / "tenon").mkdir(parents=True)
    (home / "tenon/tenon.ini").write_text("nonsense")
    folders = ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR", "TENON_BACKENDS_PATH"]
    words = ["CONFIG", "DEVICE", "FALLBACK", "LAYERS", "LOG", "PRECISION", "COMPILE_CACHE"]
    return {
        **dict.fromkeys(folders, str(home)),
        **{f"TENON_{word}": "nonsense" for word in words},
        **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_VERBOSE"], "64"),
        "OPENBLAS_CORETYPE": "Atom",
    }


def test_those_settings_break_an_ordinary_runtime(program, tmp_path, hostile):
    assert "TENON_CONFIG" in run_product(tmp_path, program, env=hostile, status=1)


@pytest.mark.parametrize("config", [CPU, ISOLATED], ids=["plain", "isolated"])
def test_it_opens_only_libraries_and_the_files_that_were_named(program, tmp_path, hostile, config):
    paths = paths_used(tmp_path, program, config, calls="openat", env=hostile)
    assert {f"{BUILD_DIR}/lib/tenon/libtenon-cpu.so", "model.onnx", "x.safetensors"} <= paths
    others = {path for path in paths if path[0] == "/" and not re.search(r"\.so[.\w]*$", path)}
    assert others <= ({"/proc/self/fd", "/dev/null"} if config == ISOLATED else set())


def test_a_key_lets_it_read_the_limits_of_its_container(program, tmp_path):
    assert "/proc/self/cgroup" in paths_used(tmp_path, program, CPU + "cgroup = true")


def test_it_asks_for_no_variable(tmp_path):
    reporting = link(tmp_path, PRODUCT / "variables.c")
    os.mkfifo(tmp_path / "pipe.npy")
    with open(tmp_path / "pipe.npy", "r+b", buffering=0) as pipe:
        ordinary = run_product(tmp_path, reporting, CPU, "open")
        assert {"HOME", "TENON_CHECK_HANDLES", "TMPDIR"} <= set(ordinary.split())
        assert "variable" not in run_product(tmp_path, reporting, CPU)
        assert pipe.read(4096).count(b"NUMPY") == 2


def test_its_helper_process_gets_no_variable(program, tmp_path):
    paths_used(tmp_path, program, ISOLATED, calls="execve")
    assert re.search(r'/tenon-isolate", .* /\* 0 vars', (tmp_path / "calls.log").read_text())
