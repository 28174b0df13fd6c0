"""The oneDNN plugin, built alone against an installed Tenon, or left out of Tenon's tree."""

import re
import shutil

import pytest

import installed
import outsider
from command import succeed, tenon, tenon_json
from tree import BUILD_DIR, SOURCE_DIR

PLUGIN = SOURCE_DIR / "plugins" / "onednn"
NO_SEARCH = [
    "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
    "-DCMAKE_FIND_USE_CMAKE_ENVIRONMENT_PATH=OFF",
]


def test_it_builds_from_the_installed_package_and_may_be_moved(tmp_path):
    cache = (BUILD_DIR / "CMakeCache.txt").read_text()
    headers = re.search(r"^ONEDNN_INCLUDE_DIR:PATH=(.*)", cache, re.MULTILINE)[1]
    prefix = installed.install_and_move(tmp_path)
    source = shutil.copytree(PLUGIN, tmp_path / "source")
    outsider.build_plugin(source, tmp_path / "build", f"{prefix};{headers}/..")
    succeed("cmake", "--install", tmp_path / "build", "--prefix", prefix)
    shutil.rmtree(tmp_path / "build")
    program = prefix.rename(tmp_path / "moved again") / "bin" / "tenon"
    words = "--device", "onednn", "check", "--quick", "--filter", "conv2d/f32,linear/f32"
    assert tenon_json(*words, program=program)["routes"]["native"]["passed"] > 0


def configure(tmp_path, version, wanted, status):
    """A project that stands in for Tenon's tree, beside a oneDNN of this version or none."""
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(outer NONE)\n"
        "add_library(tenon::plugin INTERFACE IMPORTED)\n"
        f'add_subdirectory("{PLUGIN}" plugin)\n'
    )
    if version:
        (tmp_path / "include/oneapi/dnnl").mkdir(parents=True)
        (tmp_path / "include/oneapi/dnnl/dnnl_version.h").write_text(
            "#define DNNL_VERSION_MAJOR {}\n#define DNNL_VERSION_MINOR {}\n".format(*version)
        )
        (tmp_path / "lib").mkdir()
        (tmp_path / "lib/libdnnl.so").touch()
    words = "-S", tmp_path, "-B", tmp_path / "build", *NO_SEARCH
    env = {"TENON_ONEDNN": wanted, "TENON_ONEDNN_ENV": tmp_path}
    result = tenon(*words, program="cmake", env=env, status=status)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize(("version", "reason"), [(None, "none was found"), ((2, 6), "has 2.6")])
@pytest.mark.parametrize(
    ("wanted", "status", "verdict"), [("AUTO", 0, "Leaving out"), ("ON", 1, "Cannot build")]
)
def test_it_says_why_it_is_left_out(tmp_path, version, reason, wanted, status, verdict):
    text = configure(tmp_path, version, wanted, status)
    assert f"{verdict} the oneDNN plugin" in text
    assert reason in text
