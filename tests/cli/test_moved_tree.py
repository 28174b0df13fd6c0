"""Tenon finds its plugins from where libtenon is, and never in the working directory."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from binding import BUILD_DIR
from command import loader_plugin, tenon, tenon_json

DROP_IN = "[backend.mock]\nlibrary = libtenon-mock.so\npriority = 1000\n"
# What Python needs in order to load a sanitized library.
SANITIZER = {k: v for k, v in os.environ.items() if k in ("LD_PRELOAD", "ASAN_OPTIONS")}


def place(path, source=None, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path, follow_symlinks=False) if source else path.write_text(text)


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "мой каталог" / "テノン 1"
    for file in [BUILD_DIR / "bin/tenon", *BUILD_DIR.glob("lib/libtenon*.so*")]:
        place(root / file.relative_to(BUILD_DIR), file)
    place(root / "lib/tenon/libtenon-mock.so", loader_plugin("mock"))
    place(root / "share/tenon/backends.d/mock.ini", text=DROP_IN)
    return root


@pytest.fixture
def decoys(tmp_path):
    folder = tmp_path / "decoys"
    for place_tried in (".", "tenon", "lib/tenon"):
        place(folder / place_tried / "libtenon-mock.so", loader_plugin("decoy"))
    return folder


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_the_installed_plugin_loads_and_the_decoy_never_runs(tree, decoys, locale):
    options = {"program": tree / "bin/tenon", "cwd": decoys}
    env = {"LC_ALL": locale, "LD_LIBRARY_PATH": "."}
    result = tenon("doctor", "--json", env=env, **options)
    assert "decoy" not in result.stderr
    backend = json.loads(result.stdout)["backends"][0]
    assert backend["library"] == str(tree / "lib/tenon/libtenon-mock.so")
    assert backend["description"] == "Mock 1.0"

    (tree / "lib/tenon/libtenon-mock.so").unlink()
    result = tenon("--device", "mock", "devices", status=1, env=env, **options)
    assert "not found" in result.stderr
    assert "decoy" not in result.stdout


def test_the_decoy_would_show_if_it_ran(decoys, tmp_path):
    config = tmp_path / "decoys/a.ini"
    config.write_text("[tenon]\ndevice = mock\n[backend.mock]\nlibrary = ./libtenon-mock.so\n")
    assert tenon("--config", config, "devices").stdout == "the decoy plugin ran\n"


def test_the_command_works_through_a_link(tree, tmp_path):
    link = tmp_path / "tenon"
    link.symlink_to(tree / "bin/tenon")
    assert tenon_json("devices", program=link)["chosen"] == "mock:0"


def test_a_relative_library_path_survives_a_change_of_directory(tree, decoys):
    script = """
import ctypes, os, sys
lib = ctypes.CDLL("./lib/libtenon.so")
os.chdir(sys.argv[1])
lib.tn_runtime_default.restype = lib.tn_runtime_backend.restype = ctypes.c_void_p
print(bool(lib.tn_runtime_backend(ctypes.c_void_p(lib.tn_runtime_default()), b"mock")))
"""
    command = [sys.executable, "-c", script, decoys]
    assert subprocess.check_output(command, cwd=tree, env=os.environ | SANITIZER) == b"True\n"
