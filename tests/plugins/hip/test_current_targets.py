"""Kernels for current and generic targets, from a real clang, and cards that run on them."""

import os
import shutil

import pytest

from command import succeed, tenon, tenon_json
from toolkits import Configured, link, product, script
from tree import BUILD_DIR

CLANG = shutil.which("clang++-19")
TARGETS = ["gfx942", "gfx1151", "gfx1201", "gfx11-generic", "gfx12-generic"]

HAS_TOOLS = CLANG and shutil.which("clang-offload-bundler-19") and shutil.which("ld.lld-19")

pytestmark = pytest.mark.skipif(not HAS_TOOLS, reason="clang-19 or its tools are not installed")


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """To be quick it has one real image, that of rope, and the probe is compiled too."""
    folder = tmp_path_factory.mktemp("current")
    body = f"""case "$*" in
    *rope.cu*|*probe.cu*) exec {CLANG} "$@" ;;
    *.cu*) for last; do :; done; echo > "$last" ;;
    *) exec {CLANG} "$@" ;;
    esac"""
    compiler = script(folder / "bin/clang++", body)
    flags = [f"-DTENON_HIPCC={compiler}", f"-DTENON_HIP_ARCHITECTURES={';'.join(TARGETS)}"]
    flags += [f"-DTENON_HIP_LIBRARY_DIR={folder}/toolkit"]
    made = Configured(folder, "hip", *flags, "-DTENON_HIP=ON", "-DTENON_WERROR=ON")
    succeed("cmake", "--build", made.build)
    config = folder / "tenon.ini"
    config.write_text(f"[backend.hip]\nlibrary = {made.build}/lib/tenon/libtenon-hip.so\n")
    return made.build, ["--config", config, "--device", "hip"]


def on(chip, **more):
    path = f"{BUILD_DIR}/sim/driver:{BUILD_DIR}/sim/no-blas"
    return {"TENON_SIM_TARGETS": f"{chip} " * 4, "LD_LIBRARY_PATH": path, **more}


def test_the_image_has_code_for_each_target(plugin):
    image = (plugin[0] / "plugin/rope.bin").read_bytes()
    assert image.count(b"\x7fELF") == len(TARGETS)
    assert [name for name in TARGETS if f"amdhsa--{name}".encode() not in image] == []


@pytest.mark.parametrize("chip", ["gfx942", "gfx1101", "gfx1103", "gfx1150", "gfx1151", "gfx1200"])
def test_a_card_runs_its_own_kernels_or_those_of_its_family(plugin, chip):
    cases = "rope/f32/queued,rope/f32/far"  # which need no other image
    report = tenon_json(*plugin[1], "check", "--filter", cases, env=on(chip))
    assert report["ok"]
    assert report["routes"]["native"]["passed"] > 0


@pytest.mark.parametrize("chip", ["gfx950", "gfx1030", "gfx1154", "gfx1250", "gfx110"])
def test_a_card_of_another_family_is_refused(plugin, chip):
    said = tenon(*plugin[1], "devices", env=on(chip), status=1).stderr
    assert f"rebuild it with -DTENON_HIP_ARCHITECTURES={chip}" in said


def test_a_runtime_before_generic_targets_is_named(plugin):
    env = on("gfx1151", TENON_SIM_VERSION="60300000")
    said = tenon(*plugin[1], "devices", env=env, status=1).stderr
    assert "it is version 6.3, and generic targets need 6.4" in said


NO_BLAS = BUILD_DIR / "sim" / "no-blas"


@pytest.fixture
def built_with(plugin):
    """A rocBLAS in the toolkit that built the plugin."""
    library = next(NO_BLAS.glob("librocblas.so.*"))
    placed = link(plugin[0].parent / "toolkit" / library.name, library)
    yield placed
    placed.unlink()


def loader_log(plugin, folder, rocm_path=""):
    """The product fails after the search, since this plugin lacks its own kernel for it."""
    env = on("gfx942", LD_DEBUG="libs", ROCM_PATH=rocm_path, HIP_PATH="")
    env["LD_LIBRARY_PATH"] = f"{BUILD_DIR}/sim/driver"
    return tenon(*plugin[1], *product(folder), env=env, status=1).stderr


def test_the_toolkit_that_built_the_plugin_comes_after_rocm_path(plugin, built_with, tmp_path):
    assert f"calling init: {built_with}" in loader_log(plugin, tmp_path)
    link(tmp_path / "lib", NO_BLAS)
    assert f"calling init: {tmp_path}/lib/librocblas" in loader_log(plugin, tmp_path, tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_in_that_toolkit_is_not_loaded(plugin, built_with, tmp_path):
    try:
        os.lchown(built_with, 65534, -1)
    except OSError:
        pytest.skip("this user namespace has no other user")
    assert f"calling init: {built_with}" not in loader_log(plugin, tmp_path)
