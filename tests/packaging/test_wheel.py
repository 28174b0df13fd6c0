"""The wheel, built from the sdist and installed in a fresh environment, and the plugins' wheels."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx.parser
import pytest
import safetensors.numpy

from command import TENON, succeed, tenon
from installed import CONSUMER, assert_consumers_work, build_project
from tree import BUILD_DIR, SOURCE_DIR

# What is tested is the packaging, so the kernels are compiled once and not optimised.
CHEAP = [
    "-Ccmake.build-type=Debug",
    "-Ccmake.define.CMAKE_C_FLAGS_DEBUG=-O0",
    "-Ccmake.define.TENON_CPU_BASELINE_ONLY=ON",
]
BUILD = [sys.executable, "-m", "build", "--no-isolation"]
OFFLINE = ["--no-index", "--no-cache-dir", "--disable-pip-version-check"]
VERSION = succeed(TENON, "--version").split()[1]


@pytest.fixture(scope="module", autouse=True)
def outside_the_checkout(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        patch.setenv("TENON_DEVICE", "cpu")
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        yield


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, outside_the_checkout):
    folder = tmp_path_factory.mktemp("dist")
    succeed(*BUILD, *CHEAP, "--outdir", folder, SOURCE_DIR)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def venv(tmp_path_factory, wheel):
    root = tmp_path_factory.mktemp("venv") / "my [env] 环境"
    succeed(sys.executable, "-m", "venv", "--without-pip", root)
    made = SimpleNamespace(root=root, python=root / "bin/python", tenon=root / "bin/tenon")
    pip(made, "install", *OFFLINE, wheel)
    (made.prefix,) = root.glob("lib/python3*/site-packages/tenon")
    return made


def pip(venv, *words, **options):
    return succeed(sys.executable, "-m", "pip", "--python", venv.python, *words, **options)


def elf_files(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if file.read_bytes().startswith(b"\x7fELF")]


def test_the_wheel_is_for_the_stable_abi_and_needs_no_other(wheel):
    assert wheel.name.startswith(f"tenon-{VERSION}-cp311-abi3-linux_")
    with zipfile.ZipFile(wheel) as archive:
        assert {"tenon/py.typed", "tenon/_core.pyi"} <= set(archive.namelist())
        assert b"Requires-Dist" not in archive.read(f"tenon-{VERSION}.dist-info/METADATA")


def test_it_holds_each_binary_once_and_no_other_plugin(venv):
    assert {str(file.relative_to(venv.prefix)) for file in elf_files(venv.prefix)} == {
        "_core.abi3.so",
        "bin/tenon",
        "lib/libtenon.so.0",
        "lib/libtenon-io.so.0",
        "lib/libtenon-onnx.so.0",
        "lib/tenon/libtenon-cpu.so",
        "lib/tenon/isolate/libtenon-isolate.so",
        "lib/tenon/isolate/tenon-isolate",
    }
    assert list(venv.prefix.rglob("*.a")) == []


def test_it_needs_only_libc_and_libm_and_exports_nothing_that_it_took_in(venv):
    for file in elf_files(venv.prefix):
        dynamic = succeed("readelf", "--dynamic", file)
        needed = re.findall(r"NEEDED.*\[(?!libtenon|ld-linux)(.*)\]", dynamic)
        assert set(needed) <= {"libc.so.6", "libm.so.6"}, file
        for paths in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic):
            assert all(path.startswith("$ORIGIN") for path in paths.split(":")), file
        symbols = succeed("nm", "--dynamic", "--format=just-symbols", file)
        assert not re.search(r"^(ini_|json_|inflate|crc32|pb_|cblas_|_ZGV)", symbols, re.M), file


def test_it_carries_the_licences_of_all_that_it_holds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/licenses/" in name]
        text = b"".join(map(archive.read, names)).decode()
    held = set(re.findall(r"This package holds parts of (.*)\.", text))
    assert held == {"inih", "Jansson", "nanopb", "OpenBLAS", "xxHash", "zlib"}
    assert "did not find its licence" not in text


def test_a_model_runs_from_python_and_from_the_command(venv, tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    model (float[2, 2] x) => (float[2, 2] y) { square = MatMul(x, x) y = Relu(square) }"""
    model = tmp_path / "model.onnx"
    onnx.save(onnx.parser.parse_model(text), model)
    expected = [[0, 0], [15, 10]]
    program = """import sys, tenon
x = tenon.asarray([[1.0, -2.0], [3.0, 4.0]], dtype=tenon.float32)
print(tenon.onnx.load(sys.argv[1]).run({"x": x})["y"].tolist())"""
    assert json.loads(succeed(venv.python, "-c", program, model)) == expected

    # Reading and writing these formats takes zlib and Jansson.
    np.savez_compressed(tmp_path / "in.npz", x=np.float32([[1, -2], [3, 4]]))
    succeed(venv.tenon, "run", model, "-i", tmp_path / "in.npz", "-o", tmp_path / "y.safetensors")
    assert safetensors.numpy.load_file(tmp_path / "y.safetensors")["y"].tolist() == expected
    assert '"y"' in succeed(venv.tenon, "--json", "inspect", tmp_path / "y.safetensors")


def test_another_tenon_on_the_library_path_is_not_taken(venv):
    env = {"LD_LIBRARY_PATH": str(BUILD_DIR / "lib")}
    program = "import tenon; tenon.asarray(1); print(open('/proc/self/maps').read())"
    maps = succeed(venv.python, "-c", program, env=env)
    assert f"{venv.prefix}/lib/tenon/libtenon-cpu.so" in maps
    assert str(BUILD_DIR) not in maps


SINES = """import sys, tenon
x = tenon.asarray([i / 7 for i in range(1, 200)], dtype=getattr(tenon, sys.argv[1]))
print([tenon.sin(x).tolist(), (x ** (x / 9)).tolist()])"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_math_is_that_of_any_build_and_works_without_libmvec(venv, tmp_path, dtype):
    config = tmp_path / "tenon.ini"
    config.write_text("[backend.cpu]\nisa = baseline\n")
    in_tree = {"PYTHONPATH": str(BUILD_DIR / "python"), "TENON_CONFIG": str(config)}
    usual = succeed(sys.executable, "-c", SINES, dtype, env=in_tree)
    assert succeed(venv.python, "-c", SINES, dtype) == usual

    (tmp_path / "libmvec.so.1").write_text("This cannot be loaded.")
    scalar = succeed(venv.python, "-c", SINES, dtype, env={"LD_LIBRARY_PATH": str(tmp_path)})
    np.testing.assert_array_max_ulp(
        np.array(json.loads(scalar), dtype), np.array(json.loads(usual), dtype), 4
    )


def test_the_wider_kernels_would_not_need_libmvec_either(venv):
    plugin = "lib/tenon/libtenon-cpu.so"
    called = re.findall(r"_ZGV\w+", succeed("nm", "--dynamic", BUILD_DIR / plugin))
    held = (venv.prefix / plugin).read_bytes()
    assert [name for name in called if f"{name}\0".encode() not in held] == []


@pytest.fixture(params=["script", "module"])
def command(request, venv):
    return [venv.tenon] if request.param == "script" else [venv.python, "-m", "tenon"]


def test_the_command_gives_its_own_exit_status(command):
    assert succeed(*command, "--version").split()[1] == VERSION
    assert "unknown command" in tenon(*command[1:], "rnu", program=command[0], status=2).stderr


def test_the_command_takes_the_signals_itself(command, tmp_path):
    config = tmp_path / "config"
    os.mkfifo(config)
    # Opening the pipe waits until the command reads it.
    with subprocess.Popen([*command, "--config", config, "devices"]) as process, config.open("w"):
        facts = Path(f"/proc/{process.pid}")
        assert (facts / "exe").readlink().match("tenon/bin/tenon")
        ignored = int(re.search(r"SigIgn:\s*(\w+)", (facts / "status").read_text())[1], 16)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert not ignored & 1 << signal.SIGPIPE - 1


def test_a_c_program_builds_against_it(venv, tmp_path):
    prefix = shutil.copytree(venv.prefix, tmp_path / "prefix")
    build_project(CONSUMER, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_consumers_work(tmp_path / "build", prefix)

    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = succeed("pkg-config", "--cflags", "--libs", "tenon-io", env=env).split()
    succeed("cc", CONSUMER / "in_c.c", "-o", tmp_path / "in_c", *flags)
    assert succeed(tmp_path / "in_c", tmp_path / "x.npy") == "0 2 4\n"


def assert_the_backend_works(venv, name, **options):
    program = f"""import tenon
x = tenon.asarray([1.0, 2.0], dtype=tenon.float32, device="{name}")
print(x.device.name, (x + x).tolist())"""
    assert succeed(venv.python, "-c", program, **options) == f"{name}:0 [2.0, 4.0]\n"
    report = succeed(venv.tenon, "--json", "--device", name, "devices", **options)
    assert json.loads(report)["chosen"] == f"{name}:0"


def test_a_new_plugin_installs_with_pip_and_needs_no_config(venv, tmp_path):
    succeed(venv.tenon, "new-plugin", "acme", tmp_path / "acme")
    # The build is not shown the installed packages, as under pip's isolation, but fetches nothing.
    flags = ["--no-build-isolation", "--config-settings=search.site-packages=false"]
    build_tools = {"PYTHONPATH": sysconfig.get_path("purelib")}
    pip(venv, "install", *OFFLINE, *flags, tmp_path / "acme", env=build_tools)
    assert_the_backend_works(venv, "acme")

    config = tmp_path / "tenon.ini"
    config.write_text("[tenon]\nisolate = acme\n")
    assert_the_backend_works(venv, "acme", env={"TENON_CONFIG": str(config)})

    pip(venv, "uninstall", "--yes", "tenon-acme")
    assert "acme" in tenon("--device", "acme", "devices", program=venv.tenon, status=1).stderr


def test_a_plugins_build_finds_the_tenon_of_the_python_that_isolated_it(venv, tmp_path):
    succeed(venv.python, "-m", "venv", "--without-pip", tmp_path / "isolated")
    tenon("new-plugin", "acme", tmp_path / "acme")
    python = f"-DPython_EXECUTABLE={tmp_path}/isolated/bin/python"
    succeed("cmake", "-S", tmp_path / "acme", "-B", tmp_path / "build", python)
    assert f"tenon_DIR:PATH={venv.prefix}/" in (tmp_path / "build/CMakeCache.txt").read_text()


def test_a_plugins_build_says_how_to_find_tenon(tmp_path):
    tenon("new-plugin", "acme", tmp_path)
    words = ["-S", tmp_path, "-B", tmp_path / "build", "-DCMAKE_DISABLE_FIND_PACKAGE_tenon=ON"]
    assert "Activate the Python environment" in tenon(*words, program="cmake", status=1).stderr


@pytest.mark.parametrize(
    ("name", "flags"),
    [("my-npu_", ["--graph", "--language", "c++"]), ("r", ["--language", "rust"])],
)
def test_a_plugins_wheel_builds_in_another_environment(venv, tmp_path, name, flags):
    succeed(venv.tenon, "new-plugin", *flags, name, tmp_path / "source")
    activated = {"PATH": f"{venv.root}/bin:{os.environ['PATH']}"}
    succeed(*BUILD, "--outdir", tmp_path, tmp_path / "source", env=activated)
    (built,) = tmp_path.glob("tenon_*-py3-none-linux_*.whl")
    pip(venv, "install", *OFFLINE, built)
    assert_the_backend_works(venv, name, env={"TENON_COMPILE_CACHE": "none"})


@pytest.mark.skipif(
    not (BUILD_DIR / "lib/tenon/libtenon-opencl.so").exists(), reason="OpenCL is not built"
)
def test_a_plugin_of_this_tree_builds_as_a_wheel(venv, tmp_path):
    succeed(*BUILD, "--wheel", "--outdir", tmp_path, SOURCE_DIR / "plugins/opencl")
    pip(venv, "install", *OFFLINE, *tmp_path.glob(f"tenon_opencl-{VERSION}-*.whl"))
    assert "/tenon_opencl/share/tenon/backends.d/opencl.ini" in succeed(venv.tenon, "config")


def test_a_missing_library_gets_the_names_of_the_packages(tmp_path):
    words = [*BUILD[1:], "--wheel", "--outdir", tmp_path, SOURCE_DIR]
    result = tenon(*words, program=BUILD[0], status=1, env={"PKG_CONFIG_LIBDIR": str(tmp_path)})
    assert "apt install build-essential" in result.stdout + result.stderr

    settings = tomllib.loads((SOURCE_DIR / "pyproject.toml").read_text())["tool"]["scikit-build"]
    named = settings["messages"]["after-failure"].partition("apt install")[2].split()
    assert set(named) <= set((SOURCE_DIR / "scripts/package_lists.sh").read_text().split())
