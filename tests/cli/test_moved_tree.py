"""Tenon finds its plugins from where libtenon is, and never in the working directory."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from command import loader_plugin, tenon, tenon_json
from tree import BUILD_DIR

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


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def link_all(prefix, package, pattern="**/*"):
    for file in package.glob(pattern):
        if not file.is_dir():
            link(prefix / file.relative_to(package), file)


@pytest.fixture
def plugin(tree, tmp_path):
    """Moves the plugin out of `tree`, into a package of its own."""
    root = tmp_path / "plugin"
    for part in ("lib/tenon", "share"):
        (root / part).parent.mkdir(parents=True, exist_ok=True)
        (tree / part).rename(root / part)
    return root


@pytest.mark.parametrize("linked", ["**/*", "bin/*", "lib/*"])
def test_a_prefix_of_links_finds_its_backends(tree, plugin, tmp_path, linked):
    view, profile = tmp_path / "view", tmp_path / "profile"
    link_all(view, tree, linked)
    link_all(profile, view)  # so the plugin's prefix is in the middle of a chain
    link_all(view, plugin)
    if linked == "lib/*":
        options = {"program": tree / "bin/tenon", "env": {"LD_LIBRARY_PATH": profile / "lib"}}
    else:
        options = {"program": "profile/bin/tenon", "cwd": tmp_path}
    report = tenon_json("doctor", **options)
    assert report["backends"][0]["library"] == str(view / "lib/tenon/libtenon-mock.so")
    assert str(view / "share/tenon/backends.d") in report["drop_in_folders"]


def test_a_run_path_through_a_linked_folder_finds_the_prefix(tree, plugin, tmp_path):
    view = tmp_path / "view"
    link_all(view, tree, "lib/*")
    link_all(view, plugin)
    (tree / "lib/folded").mkdir()
    link(view / "lib/folded", tree / "lib/folded")
    env = {"LD_LIBRARY_PATH": view / "lib/folded/../../lib"}
    assert tenon_json("devices", program=tree / "bin/tenon", env=env)["chosen"] == "mock:0"


def test_a_drop_in_that_two_trees_show_is_read_once(tree, tmp_path):
    (tree / "share/tenon/backends.d/bad.ini").write_text("nonsense")
    link_all(tmp_path / "view", tree)
    assert tenon("devices", program=tmp_path / "view/bin/tenon").stderr.count("bad.ini") == 1


def test_a_link_in_an_ordinary_folder_makes_no_prefix(tree, plugin):
    link(plugin / "downloads/tenon", tree / "bin/tenon")
    result = tenon("doctor", status=1, program=plugin / "downloads/tenon")
    assert str(plugin) not in result.stdout + result.stderr
    for text in (result.stdout, result.stderr):
        assert str(tree / "share/tenon/backends.d") in text
        assert "/etc/tenon/backends.d" in text


def test_a_drop_in_finds_a_plugin_in_its_own_tree(tree, plugin, tmp_path):
    link(tmp_path / "drop-ins/mock.ini", plugin / "share/tenon/backends.d/mock.ini")
    options = {"program": tree / "bin/tenon", "env": {"TENON_BACKENDS_PATH": tmp_path / "drop-ins"}}
    assert tenon_json("devices", **options)["chosen"] == "mock:0"
    (plugin / "lib/tenon/libtenon-mock.so").unlink()
    error = tenon("devices", status=1, **options).stderr
    assert f"{tree}/lib/tenon/libtenon-mock.so" in error
    assert "plugin/lib/tenon/libtenon-mock.so" in error


@pytest.mark.parametrize("beside", ["link", "target"])
@pytest.mark.parametrize("linked", ["ini/a.ini", "ini"])
def test_a_relative_library_is_beside_a_link_or_its_target(tree, tmp_path, beside, linked):
    place(tmp_path / "target/ini/a.ini", text="[backend.a]\nlibrary = ../a.so\n")
    link(tmp_path / "link" / linked, tmp_path / "target" / linked)
    place(tmp_path / beside / "a.so", loader_plugin("mock"))
    env = {"TENON_BACKENDS_PATH": tmp_path / "link/ini", "TENON_DEVICE": "a"}
    assert tenon_json("devices", program=tree / "bin/tenon", env=env)["chosen"] == "a:0"
