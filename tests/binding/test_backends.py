"""Backends that other wheels announce, as the package and `python -m tenon` find them."""

import json
import os
import sys

import pytest

from command import SANITIZER, tenon
from tree import BUILD_DIR

ADD = """import tenon
x = tenon.asarray([1, 2], device="acme")
print(x.device.name, (x + x).tolist())"""
SUM = "acme:0 [2, 4]\n"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_drop_in(folder, name="acme", priority=-10):
    """The CPU plugin serves under another name."""
    write(folder / f"{name}.ini", f"[backend.{name}]\nlibrary = cpu\npriority = {priority}\n")


def write_entry_points(site, *targets, project="acme-1.0.dist-info"):
    lines = "".join(f"point{number} = {target}\n" for number, target in enumerate(targets))
    text = f"[console_scripts]\nx = x:y\n\n[tenon.backends]\n# none\n{lines}\n[z]\nz = z\n"
    write(site / project / "entry_points.txt", text)


def python(sites, *words, env=None, **options):
    path = os.pathsep.join(map(str, [BUILD_DIR / "python", *sites]))
    env = {"PYTHONPATH": path, **SANITIZER, **(env or {})}
    return tenon(*words, program=sys.executable, env=env, **options)


MODULE = """import os, pathlib
FOLDER = os.path.join(os.path.dirname(__file__), "ini")
class Paths:
    every = [pathlib.Path(FOLDER)]
def find():
    return pathlib.Path(FOLDER)
"""


@pytest.mark.parametrize(
    ("target", "folder"),
    [
        ("acme", "share/tenon/backends.d"),
        ("acme", ""),
        ("acme.ini", "ini"),
        ("acme.paths", "backends.d"),
        ("acme.paths:FOLDER", "ini"),
        ("acme.paths : find [extra]", "ini"),
        ("acme.paths:Paths.every", "ini"),
    ],
)
def test_each_form_of_entry_point_names_its_folder(tmp_path, target, folder):
    site = tmp_path / "my 项目"
    write(site / "acme/paths.py", MODULE)
    write_drop_in(site / "acme" / folder)
    write_entry_points(site, target)
    result = python([site], "-c", ADD)
    assert (result.stdout, result.stderr) == (SUM, "")


BROKEN = {
    "absent": "No module named 'absent'",
    "raises": "ZeroDivisionError",
    "exits": "SystemExit",
    "values:absent": "AttributeError",
    "values:NUMBER": "expected a package or a path, got 3",
    "values:NOWHERE": "expected a folder with *.ini files, got /no/such/folder",
    "values": "expected a folder with *.ini files",
    "": "ValueError",
}


@pytest.mark.parametrize("flags", [[], ["-W", "error"]])
def test_broken_entry_points_warn_once_and_the_rest_work(tmp_path, flags):
    write(tmp_path / "raises.py", "1 / 0")
    write(tmp_path / "exits.py", "raise SystemExit(3)")
    write(tmp_path / "values.py", "NUMBER = 3\nNOWHERE = '/no/such/folder'")
    write_drop_in(tmp_path / "acme")
    write_entry_points(tmp_path, *BROKEN, "acme")
    (tmp_path / "bytes-1.dist-info").mkdir()
    (tmp_path / "bytes-1.dist-info/entry_points.txt").write_bytes(b"\xff\0tenon.backends")
    (tmp_path / "folder-1.dist-info/entry_points.txt").mkdir(parents=True)

    result = python([tmp_path], *flags, "-c", f"{ADD}\ntenon.Runtime()")
    assert result.stdout == SUM
    warnings = [line for line in result.stderr.splitlines() if "acme-1.0.dist-info" in line]
    for warning, reason in zip(warnings, BROKEN.values(), strict=True):
        assert reason in warning


def test_a_distribution_hides_its_namesake_later_on_the_path(tmp_path):
    write_drop_in(tmp_path / "new/acme")
    write_entry_points(tmp_path / "new", "acme", project="My_Acme.egg-info")
    write_entry_points(tmp_path / "old", "absent", project="my.acme-0.1.dist-info")
    result = python([tmp_path / "new", tmp_path / "old"], "-c", ADD)
    assert (result.stdout, result.stderr) == (SUM, "")


def test_a_second_thread_does_not_miss_a_backend_that_is_slow_to_import(tmp_path):
    slow = "import __main__, time\n__main__.importing.set()\ntime.sleep(0.2)"
    write(tmp_path / "acme/__init__.py", slow)
    write_drop_in(tmp_path / "acme")
    write_entry_points(tmp_path, "acme")
    start = """import threading, tenon
importing = threading.Event()
threading.Thread(target=tenon.Runtime).start()
importing.wait()
"""
    assert python([tmp_path], "-c", start + ADD).stdout == SUM


def test_a_backends_package_may_open_a_runtime(tmp_path):
    write(tmp_path / "acme/__init__.py", "import tenon\ntenon.Runtime()")
    write_drop_in(tmp_path / "acme")
    write_entry_points(tmp_path, "acme")
    assert python([tmp_path], "-c", ADD).stdout == SUM


def test_finding_a_backend_imports_nothing_slow(tmp_path):
    write_drop_in(tmp_path / "acme")
    write_entry_points(tmp_path, "acme")
    program = f"{ADD}\nimport sys\nprint({{'importlib.metadata', 're'}} & set(sys.modules))"
    assert python([tmp_path], "-S", "-c", program).stdout == f"{SUM}set()\n"


def test_the_command_sees_them_and_the_users_folders_win(tmp_path):
    write_drop_in(tmp_path / "acme")
    write_entry_points(tmp_path, "acme")
    words = ["-m", "tenon", "--json", "--device", "acme", "devices"]
    assert json.loads(python([tmp_path], *words).stdout)["chosen"] == "acme:0"

    write_drop_in(tmp_path / "own", priority=-77)
    env = {"TENON_BACKENDS_PATH": str(tmp_path / "own")}
    assert "priority = -77" in python([tmp_path], "-m", "tenon", "config", env=env).stdout


def test_a_folder_can_be_added_by_hand(tmp_path):
    write_drop_in(tmp_path / "more")
    program = f"import pathlib, tenon\ntenon.add_drop_in_folder(pathlib.Path('more'))\n{ADD}"
    assert python([], "-c", program, cwd=tmp_path).stdout == SUM


@pytest.mark.parametrize(
    ("folder", "error"),
    [("'/no/such'", "ConfigError"), ("'a\\0b'", "ValueError"), ("None", "TypeError")],
)
def test_a_bad_folder_is_refused(folder, error):
    result = python([], "-c", f"import tenon; tenon.add_drop_in_folder({folder})", status=1)
    assert error in result.stderr.splitlines()[-1]
