"""./dev on a machine that lacks everything, and its clang-tidy runner."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tree import SOURCE_DIR

TIDY = [sys.executable, SOURCE_DIR / "scripts/tidy.py"]


@pytest.fixture
def programs(tmp_path):
    """A folder for PATH, with a shell's basics and no compiler."""
    for name in ("bash", "cat", "dirname", "env", "nproc", "readlink", "realpath"):
        (tmp_path / name).symlink_to(shutil.which(name))
    return tmp_path


def fake(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


def dev(programs, *words, **variables):
    command = [SOURCE_DIR / "dev", *words]
    environment = {"PATH": str(programs), **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("words", [[], ["rnu"], ["setup", "x"], ["lint", "no/such/file.c"]])
def test_wrong_usage_exits_with_2(programs, words):
    result = dev(programs, *words)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage: ./dev" in result.stderr


def test_without_apt_the_packages_are_listed(programs):
    run, test = dev(programs, "run"), dev(programs, "test")
    assert (run.returncode, test.returncode) == (1, 1)
    assert {"gcc", "cmake", "libinih-dev"} <= set(run.stderr.split())
    assert "libcmocka-dev" in set(test.stderr.split()) - set(run.stderr.split())


def test_apt_is_asked_for_what_is_missing(programs):
    log = programs / "log"
    fake(programs, "cmake", "exit 1")
    fake(programs, "dpkg-query", "exit 1")
    fake(programs, "sudo", 'exec "$@"')
    fake(programs, "apt-get", f'echo "$@" >> "{log}"; exit 100')
    result = dev(programs, "run")
    assert result.returncode == 1
    assert "could not install" in result.stderr
    update, install = (line.split() for line in log.read_text().splitlines())
    assert (update[0], install[0]) == ("update", "install")
    assert "ninja-build" in install
    assert "cmake" not in install


@pytest.fixture
def checkout(programs):
    """Runs a copy of ./dev in which the packages are there, and CMake and CTest only take notes."""
    root, log = programs / "checkout", programs / "log"
    shutil.copytree(SOURCE_DIR / "scripts", root / "scripts")
    shutil.copy(SOURCE_DIR / "dev", root)
    with (root / "scripts/packages.sh").open("a") as script:
        script.write(f'need_packages() {{ echo "install $*" >> "{log}"; }}\n')
    (root / "build/venv/bin").mkdir(parents=True)
    shutil.copy(root / "scripts/requirements.txt", root / "build/venv")
    for name in ("python", "pip"):
        fake(root / "build/venv/bin", name, "exit 1")
    for name in ("cmp", "grep", "mkdir", "sed", "tee"):
        (programs / name).symlink_to(shutil.which(name))
    fake(programs, "cmake", f'echo "cmake $*" >> "{log}"; echo "-- Leaving out a part: why"')
    ctest = f"""case $* in *--show-only*) echo "  Test  #7: some/long_test"; exit;; esac
        echo "ctest $*" >> "{log}"; exit ${{STATUS:-0}}"""
    fake(programs, "ctest", ctest)

    def run(*words, **variables):
        log.write_text("")
        environment = {"PATH": str(programs), "TENON_JOBS": "2", **variables}
        command = [root / "dev", *words]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        return result, log.read_text().splitlines()

    return run


@pytest.mark.parametrize("status", [0, 1])
def test_a_plain_test_run_needs_no_toolchain_and_ends_with_what_it_left_out(checkout, status):
    result, calls = checkout("test", STATUS=str(status))
    assert result.returncode == status
    assert not {"hipcc", "libopenmpi-dev", "pocl-opencl-icd", "cargo"} & set(calls[0].split())
    assert calls[-1] == "ctest --preset release --parallel 2 --label-exclude ^slow$"
    ending = result.stderr.partition("Testing build/release")[2]
    for words in ("- some/long_test", "- a part: why", "./dev test --all", "./dev setup"):
        assert words in ending


@pytest.mark.parametrize(
    ("flags", "presets"), [([], ["release"]), (["--all"], ["release", "sanitize"])]
)
def test_a_slow_test_runs_if_it_is_chosen(checkout, flags, presets):
    result, calls = checkout("test", "-R", "long", *flags)
    assert result.returncode == 0
    assert "cargo" in calls[0].split()
    assert [call for call in calls if call.startswith("ctest")] == [
        f"ctest --preset {preset} --parallel 2 -R long" for preset in presets
    ]


def test_run_builds_one_set_of_kernels_unless_the_whole_plugin_is_there(programs, checkout):
    tree = programs / "checkout/build/release"
    (tree / "lib/tenon").mkdir(parents=True)
    (tree / "build.ninja").write_text(
        "build tenon-cpu-only-avx2: phony\nbuild tenon-cpu-only-avx512: phony\n"
    )
    flags = set(Path("/proc/cpuinfo").read_text().split())
    quick = "-only-avx512" if "avx512vl" in flags else "-only-avx2" if "avx2" in flags else ""
    assert f" tenon-cpu{quick} " in checkout("run")[1][-1]
    (tree / "lib/tenon/libtenon-cpu.so").touch()
    assert " tenon-cpu " in checkout("run")[1][-1]


def test_gpt2_downloads_what_it_lacks_and_keeps_no_half_file(programs):
    folder, log = programs / "a model", programs / "log"
    folder.mkdir()
    (programs / "mv").symlink_to(shutil.which("mv"))
    curl = f"""while [ "$1" != --output ]; do shift; done
        echo "$3" >> "{log}"; echo some > "$2"; [ "${{3##*/}}" != "$BROKEN" ]"""
    fake(programs, "curl", curl)
    where = {"TENON_GPT2_DIR": str(folder), "HF_ENDPOINT": "mirror"}

    dev(programs, "gpt2", "--model", "elsewhere", **where)
    assert not log.exists()
    assert "could not download" in dev(programs, "gpt2", BROKEN="merges.txt", **where).stderr
    assert not (folder / "merges.txt").exists()
    dev(programs, "gpt2", **where)
    names = ["config.json", "vocab.json", "merges.txt", "merges.txt", "model.safetensors"]
    assert log.read_text().split() == [
        f"mirror/openai-community/gpt2/resolve/main/{name}" for name in names
    ]
    assert {path.name for path in folder.iterdir()} == set(names)


def test_llama_downloads_the_files_of_its_folder(programs):
    folder, log = programs / "a model", programs / "log"
    folder.mkdir()
    (programs / "mv").symlink_to(shutil.which("mv"))
    fake(programs, "curl", f'while [ "$1" != --output ]; do shift; done; echo "$3" >"$2" >>"{log}"')
    where = {"TENON_LLAMA_DIR": str(folder), "HF_ENDPOINT": "mirror"}

    dev(programs, "llama", "--model=some.gguf", **where)
    assert not log.exists()
    dev(programs, "llama", **where)
    names = {path.name for path in folder.iterdir()}
    assert names >= {"config.json", "tokenizer.json", "model.safetensors"}
    source = "mirror/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main"
    assert set(log.read_text().split()) == {f"{source}/{name}" for name in names}


def test_onednn_is_installed_once_and_only_where_micromamba_is(programs):
    folder, log = programs / "an env", programs / "log"
    parts = ("messages", "packages", "python", "onednn")
    script = "set -e; " + "".join(f"source scripts/{part}.sh; " for part in parts) + "need_onednn"

    def need():
        variables = {"PATH": str(programs), "TENON_ONEDNN_ENV": str(folder)}
        subprocess.run([programs / "bash", "-c", script], cwd=SOURCE_DIR, env=variables, check=True)

    need()
    fake(programs, "micromamba", f'printf "%s\\n" "$@" >> "{log}"')
    need()
    verb, *words, package = log.read_text().splitlines()
    assert (verb, words[-3:]) == ("create", [str(folder), "--channel", "conda-forge"])
    (folder / "conda-meta").mkdir(parents=True)
    (folder / "conda-meta" / package.replace("=", "-").replace("*", "_0.json")).touch()
    need()
    assert log.read_text().splitlines() == [verb, *words, package]


def test_tidy_checks_each_file_once_and_fails_with_any(tmp_path):
    files = [tmp_path / name for name in ("per_isa.c", "unbuilt.c", "faulty.c")]
    for file in files:
        file.touch()
    entry = {"directory": os.fspath(tmp_path), "file": "per_isa.c", "command": "cc -c per_isa.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry] * 3))
    script = f"""for file; do :; done
        grep -o '"file": "[^"]*'"${{file##*/}}" "$2/compile_commands.json" >> "{tmp_path}/log"
        case $file in *faulty.c) echo "a finding"; exit 1;; esac"""
    command = [*TIDY, tmp_path]
    flags = ["--clang-tidy", fake(tmp_path, "tidy", script)]

    assert subprocess.run([*command, *files[:2], *flags]).returncode == 0
    assert len((tmp_path / "log").read_text().splitlines()) == 2
    result = subprocess.run([*command, *files, *flags], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "a finding\n")


@pytest.mark.parametrize(("flags", "budget"), [([], []), (["--steps", "9"], ["max-nodes=9"])])
def test_the_analyzer_has_its_own_budget_unless_one_is_given(tmp_path, flags, budget):
    (tmp_path / "compile_commands.json").write_text("[]")
    (tmp_path / "any.c").touch()
    tidy = fake(tmp_path, "tidy", 'echo "$@"; exit 1')
    command = [*TIDY, tmp_path, tmp_path / "any.c", "--clang-tidy", tidy, *flags]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert re.findall(r"max-nodes=\d+", printed) == budget


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--all"], 1)])
def test_tidy_passes_over_a_part_without_its_sdk_unless_all_is_asked(tmp_path, flags, status):
    (tmp_path / "compile_commands.json").write_text("[]")
    (tmp_path / "driver.c").touch()
    tidy = fake(tmp_path, "tidy", "echo sdk.h file not found '[clang-diagnostic-error]'; exit 1")
    command = [*TIDY, tmp_path, tmp_path / "driver.c", "--clang-tidy", tidy, *flags]
    assert subprocess.run(command).returncode == status
