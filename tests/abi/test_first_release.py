"""Release 0.1.0 is built from the repository's history, and each side runs with the other's."""

import filecmp
import subprocess

import pytest

from command import succeed, tenon, tenon_json
from tree import BUILD_DIR, SOURCE_DIR

COMMIT = "10949a033f6597e9b672af20f6a9ff735e24caf3"
SAVED = SOURCE_DIR / "tests" / "abi" / "saved"
OFF = ["BUILD_TESTS", "BUILD_EXAMPLES", "CUDA", "HIP", "OPENCL"]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The source tree of that release, with its build tree in `build`."""
    tree = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", SOURCE_DIR, "archive", "--output", tree / "source.tar", COMMIT]
    if subprocess.run(archive, capture_output=True).returncode != 0:
        pytest.skip("this copy of the sources lacks the git history that holds release 0.1.0")
    succeed("tar", "-xf", "source.tar", cwd=tree)
    flags = ["-DCMAKE_BUILD_TYPE=None", "-DTENON_CPU_BASELINE_ONLY=ON"]
    flags += [f"-DTENON_{part}=OFF" for part in OFF]
    succeed("cmake", "-S", tree, "-B", tree / "build", "-G", "Ninja", *flags)
    succeed("ninja", "-C", tree / "build", "-j2")
    return tree


def check(command, library, folder, *flags):
    config = folder / "tenon.ini"
    config.write_text(f"[backend.other]\nlibrary = {library}\n")
    words = "--config", config, "--device", "other", "check", "--quick", *flags
    return tenon_json(*words, program=command)


def test_its_cpu_plugin_passes_the_check_of_this_release(old, tmp_path):
    report = check(BUILD_DIR / "bin/tenon", old / "build/lib/tenon/libtenon-cpu.so", tmp_path)
    assert report["passed"] > 10_000


def test_the_cpu_plugin_of_this_release_passes_its_check(old, tmp_path):
    report = check(old / "build/bin/tenon", BUILD_DIR / "lib/tenon/libtenon-cpu.so", tmp_path)
    assert report["passed"] > 10_000


def test_a_plugin_with_every_new_capability_runs_in_it_without_them(old, tmp_path):
    library = BUILD_DIR / "tests/libtenon-frozen-1.1.so"
    report = check(old / "build/bin/tenon", library, tmp_path, "--filter", "memory,linear/f32")
    assert report["ops"].keys() == {"memory", "linear"}
    flags = "--config", tmp_path / "tenon.ini", "--device", "other"
    ops = tenon_json(*flags, "ops", program=old / "build/bin/tenon")["ops"]
    assert ops["linear"]["f32"] == "native"


@pytest.mark.parametrize("libraries", ["its own", "today's"])
def test_a_program_that_was_built_with_it_saves_the_same_files(old, tmp_path, libraries):
    program, folder = tmp_path / "save_files", tmp_path / "files"
    link = f"-L{old}/build/lib", "-ltenon", "-ltenon-io"
    succeed("cc", f"-I{old}/include", SAVED / "save_files.c", *link, "-o", program)
    folder.mkdir()
    tree = old / "build" if libraries == "its own" else BUILD_DIR
    succeed(program, cwd=folder, env={"LD_LIBRARY_PATH": tree / "lib"})
    names = sorted(path.name for path in folder.iterdir())
    assert len(names) == 13
    assert filecmp.cmpfiles(folder, SAVED / "0.1.0", names, shallow=False) == (names, [], [])


def test_its_command_runs_on_the_libraries_of_this_release(old):
    today = {"program": old / "build/bin/tenon", "env": {"LD_LIBRARY_PATH": BUILD_DIR / "lib"}}
    assert tenon("--version", **today).stdout.split()[1] == tenon("--version").stdout.split()[1]
    assert tenon_json("check", "--quick", **today)["passed"] > 10_000
