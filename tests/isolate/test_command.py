"""Isolated backends as the command shows them, their services, and where the helper is found."""

import json
import shutil
import subprocess

import pytest

from command import loader_plugin, succeed, tenon, tenon_json, write_config
from tree import BUILD_DIR

PARTS = BUILD_DIR / "lib/tenon/isolate"
LIBRARIES = {
    "cpu": BUILD_DIR / "lib/tenon/libtenon-cpu.so",
    "vendor": loader_plugin("vendor"),
    "frozen": BUILD_DIR / "tests/libtenon-frozen-1.0.so",
    **{name: BUILD_DIR / f"tests/libtenon-{name}.so" for name in ("npu", "unruly")},
}
KEYS = {"npu": "launch_us = 0\ncompile_us = 0"}


def config(folder, name, isolate=True, top="", keys=""):
    path = folder / f"{name}.ini"
    listed = name if isolate else "none"
    text = f"[tenon]\ndiscover = false\ndevice = {name}\nisolate = {listed}\n{top}\n"
    for each in dict.fromkeys(["cpu", name]):
        text += f"[backend.{each}]\nlibrary = {LIBRARIES[each]}\n{KEYS.get(each, '')}\n"
    path.write_text(f"{text}{keys}\n")
    return ["--config", path]


def test_the_cpu_passes_the_check(tmp_path):
    report = tenon_json(*config(tmp_path, "cpu"), "check", "--quick")
    assert (report["isolated"], report["failed"]) == (True, 0)
    assert report["routes"]["native"]["passed"] > 1000


@pytest.mark.parametrize(
    ("name", "keys", "cases"),
    [
        ("frozen", "", "memory,add,neg,sum,graph/chains/f32"),
        ("npu", "", "cast,take,gelu,linear,matmul_int8,graph"),
        ("vendor", "relaxed = true", "custom"),
        ("vendor", "graphs = true", "custom"),
    ],
)
def test_the_check_goes_as_it_does_without_isolation(tmp_path, name, keys, cases):
    words = ["check", "--quick", "--filter", cases]
    env = {"ASAN_OPTIONS": "allocator_may_return_null=1"}  # for the helper, in memory/exhaustion
    plain, isolated = (
        tenon_json(*config(tmp_path, name, each, "precision = reduced", keys), *words, env=env)
        for each in (False, True)
    )
    assert isolated["isolated"]
    assert isolated["passed"] > 2
    assert (isolated["routes"], isolated["ops"]) == (plain["routes"], plain["ops"])


def test_a_backend_without_hardware_leaves_its_compositions_to_the_others(tmp_path):
    flags = config(tmp_path, "vendor", keys="absent = true")
    ops = tenon_json(*flags, "--device", "cpu", "ops", "--filter", "vendor.*")["ops"]
    assert ops["vendor.swiglu"]["f32"] == "composed"


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("level", ["strict", "reduced"])
def test_its_routes_and_its_facts_are_those_of_the_plugin(tmp_path, name, level):
    def report(isolate):
        flags = config(tmp_path, name, isolate, f"precision = {level}")
        devices = tenon_json(*flags, "devices")["devices"]
        return tenon_json(*flags, "ops"), next(each for each in devices if each["chosen"])

    (plain_ops, before), (isolated_ops, after) = report(False), report(True)
    assert isolated_ops == plain_ops
    assert not before["isolated"]
    assert after == before | {"isolated": True, "host_memory": False}


def test_the_commands_say_that_it_is_isolated(tmp_path):
    flags = config(tmp_path, "unruly")
    assert "Unruly, isolated" in tenon(*flags, "devices").stdout
    assert "unruly:1 works: Unruly, isolated" in tenon(*flags, "doctor").stdout
    library = BUILD_DIR / "tests/libtenon-unruly.so"
    assert "(Unruly, isolated)" in tenon(*flags, "check", library, "--filter", "neg/f32").stdout


def test_the_host_backends_library_is_checked_isolated_if_that_backend_is(tmp_path):
    words = ["check", BUILD_DIR / "lib/tenon/libtenon-cpu.so", "--filter", "neg/f32"]
    reports = [tenon_json(*config(tmp_path, "cpu", each), *words) for each in (False, True)]
    assert [report["isolated"] for report in reports] == [False, True]


def test_the_check_and_the_doctor_name_a_crash(tmp_path):
    flags = config(tmp_path, "unruly", keys="fault = crash\nat = neg")
    report = tenon_json(*flags, "check", "--filter", "neg/f32,exp/f32", status=1)
    assert "SIGSEGV (signal 11, Segmentation fault) while it ran neg" in str(report["failures"])
    assert report["ops"]["exp"]["passed"] > 0
    flags = config(tmp_path, "unruly", keys="fault = abort\nat = list")
    backends = tenon_json(*flags, "doctor", status=1)["backends"]
    found = next(each for each in backends if each["name"] == "unruly")
    assert (found["state"], found["stage"]) == ("broken", "list")
    assert "SIGABRT" in found["reason"]


def test_its_keys_are_listed(tmp_path):
    plain, isolated = (
        tenon(*config(tmp_path, "cpu", each), "config").stdout for each in (False, True)
    )
    assert "winograd" in plain
    assert isolated.partition("[backend.cpu]")[2] == plain.partition("[backend.cpu]")[2]


def test_its_groups_are_cached_on_disk(tmp_path):
    flags = config(tmp_path, "npu", top=f"compile_cache = {tmp_path}/cache\nlog = debug")
    first, second = (
        tenon(*flags, "check", "--quick", "--filter", "exp/f16").stderr for _ in range(2)
    )
    assert "npu: compiled" in first
    assert "npu: loaded" in second
    assert "npu: compiled" not in second


@pytest.mark.parametrize(
    ("way", "last"),
    [("return", ["exit"]), ("release", ["destroy"]), ("release_later", ["exit", "destroy"])],
)
def test_the_call_at_exit_and_the_events_come_through(tmp_path, way, last):
    top = "isolate = a\nlayers = trace\ntrace_file = trace.json"
    env = {"TENON_CONFIG": str(write_config(tmp_path, top, a="served\nlabel = a"))}
    program, library = BUILD_DIR / "tests/loader_ending", BUILD_DIR / "lib/libtenon.so"
    said = succeed(program, library, way, env=env, stdin=subprocess.PIPE).splitlines()
    assert [line for line in said if "static" not in line] == [f"{each} a" for each in last]
    events = json.loads((tmp_path / "trace.json").read_text())
    events = events["traceEvents"] if isinstance(events, dict) else events
    assert [each["name"] for each in events if each["name"] in ("exit", "destroy")] == last


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "a tree"
    shutil.copytree(PARTS, root / "lib/tenon/isolate")
    (root / "bin").mkdir()
    for file in [BUILD_DIR / "bin/tenon", *BUILD_DIR.glob("lib/libtenon*.so*")]:
        shutil.copy(file, root / file.relative_to(BUILD_DIR), follow_symlinks=False)
    return root


def test_a_prefix_of_links_finds_the_helper(tree, tmp_path):
    for file in [each for each in tree.rglob("*") if not each.is_dir()]:
        link = tmp_path / "view" / file.relative_to(tree)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    env = {"LD_LIBRARY_PATH": str(tmp_path / "view/lib")}
    report = tenon_json(
        *config(tmp_path, "unruly"), "devices", program=tmp_path / "view/bin/tenon", env=env
    )
    assert any(device["isolated"] for device in report["devices"])


@pytest.mark.parametrize("part", ["tenon-isolate", "libtenon-isolate.so"])
def test_a_missing_part_is_named(tree, tmp_path, part):
    path, program = tree / "lib/tenon/isolate" / part, tree / "bin/tenon"
    tenon(*config(tmp_path, "unruly"), "devices", program=program)
    path.unlink()
    error = tenon(*config(tmp_path, "unruly"), "devices", program=program, status=1).stderr
    assert str(path) in error
    assert "No such file or directory; install Tenon again" in error
    tenon(*config(tmp_path, "unruly", isolate=False), "devices", program=program)


def test_the_helper_says_what_it_is_for():
    assert "`isolate`" in tenon(program=PARTS / "tenon-isolate", status=2).stderr
