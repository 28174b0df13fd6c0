"""Keeps the user's own settings out of the Python tests, and gives them devices."""

import collections
import os
import sys
from pathlib import Path

import pytest

from command import POCL, loader_plugin
from tree import BUILD_DIR

# The tests import the build tree's package, and so do the interpreters that they start.
sys.path.insert(0, str(BUILD_DIR / "python"))
os.environ["PYTHONPATH"] = str(BUILD_DIR / "python")

ISA_FLAGS = {
    "baseline": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
ISAS = [isa for isa, flags in ISA_FLAGS.items() if flags <= CPU_FLAGS]


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="the seed of the property tests")
    parser.addoption("--rounds", type=int, default=1, help="multiplies their number of trials")
    parser.addoption("--device", help="run the tests that take a device on this one, such as cuda")
    parser.addoption("--sample", type=int, default=1, help="run one in so many of a test's cases")


def pytest_collection_modifyitems(config, items):
    """Every test keeps a case under --sample. Each starts at another one than the test before it,
    so tests that share a list of cases cover all of the list between them."""
    step = config.getoption("sample")
    tests = collections.defaultdict(list)
    for item in items:
        tests[item.nodeid.partition("[")[0]].append(item)
    kept = set()
    for number, cases in enumerate(tests.values()):
        kept.update(cases[number % min(step, len(cases)) :: step])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def pytest_generate_tests(metafunc):
    """A module's CPU_KEYS lists lines for [backend.cpu]. Each runs with each instruction set, at
    the module's PRECISION. Under --sample it runs only with the widest set."""
    if "device" in metafunc.fixturenames:
        given = metafunc.config.getoption("device")
        level = f"[tenon]\nprecision = {getattr(metafunc.module, 'PRECISION', 'strict')}"
        cpus = [
            pytest.param(f"isa = {isa}\n{key}\n{level}", id=f"{isa} {key}".strip())
            for isa in (ISAS if metafunc.config.getoption("sample") == 1 else ISAS[-1:])
            for key in getattr(metafunc.module, "CPU_KEYS", [""])
        ]
        metafunc.parametrize("device", [given] if given else cpus, indirect=True, scope="session")


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    for name in list(os.environ):
        if name.startswith("TENON_") and name != "TENON_BUILD_DIR":
            del os.environ[name]
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    # Python needs these to load a sanitized library. Programs that it starts check for leaks too.
    os.environ.pop("LD_PRELOAD", None)
    os.environ.pop("ASAN_OPTIONS", None)


def open_device(*config):
    from arrays import open_device  # only now is the package on the path

    return open_device(*config)


@pytest.fixture(scope="session")
def cpu():
    """The CPU as a program gets it."""
    return open_device()


@pytest.fixture(scope="session")
def device(request):
    """The CPU, once for each instruction set that this machine has; or what --device names."""
    if request.config.getoption("device"):
        return open_device("[tenon]\nfallback = error", request.param)
    return open_device(f"[backend.cpu]\nthreads = 3\n{request.param}")


@pytest.fixture
def elsewhere(pytestconfig, tmp_path):
    """The environment that chooses the backend."""
    name = pytestconfig.getoption("device")
    config = tmp_path / "tenon.ini"
    config.write_text(f"[backend.bare]\nlibrary = {loader_plugin('mock')}\n")
    stand_in = {"LD_LIBRARY_PATH": f"{BUILD_DIR}/sim/driver:{BUILD_DIR}/sim/blas"}
    ways = {"bare": {"TENON_CONFIG": config}, "opencl": POCL, "cuda": stand_in, "hip": stand_in}
    ways["npu-wide"] = {"TENON_CONFIG": BUILD_DIR / "tests" / "npu.ini"}
    ways["onednn"] = {}
    if name not in ways:
        pytest.fail(f"run these through CTest, or with --device and one of {', '.join(ways)}")
    return ways[name] | {"TENON_DEVICE": name}
