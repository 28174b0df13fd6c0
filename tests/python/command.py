"""Runs the `tenon` command of the build tree."""

import json
import os
import subprocess
from pathlib import Path

from tree import BUILD_DIR

TENON = BUILD_DIR / "bin" / "tenon"

# What a child Python needs to load a sanitized build. conftest.py takes it out of the environment.
SANITIZER = {key: os.environ[key] for key in ("LD_PRELOAD", "ASAN_OPTIONS") if key in os.environ}
# The flags of a `tenon check` that runs in full only in the optimised build.
QUICK_IF_SANITIZED = ["--quick"] if SANITIZER else []
# The environment that runs a program on OpenCL, on the CPU.
POCL = {
    "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
    "POCL_CACHE_DIR": BUILD_DIR.parent / "pocl-cache",  # compiled kernels, for every preset
    "TENON_DEVICE": "opencl",
}


def tenon(*words, status=0, env=None, program=TENON, **options):
    """Runs the command, or another program, and checks its exit status."""
    result = subprocess.run(
        [program, *words],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        timeout=600,
        **options,
    )
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result


def succeed(program, *words, **options):
    """The standard output of a program that must succeed."""
    return tenon(*words, program=program, **options).stdout


def tenon_json(*words, **options):
    return json.loads(tenon("--json", *words, **options).stdout)


def loader_plugin(name):
    """One of the plugins in tests/core/loader/plugins."""
    return BUILD_DIR / "tests" / f"libloader_{name}.so"


def write_config(folder, top="", **backends):
    """A config with these backends alone. Each is the name of a loader plugin, and then keys."""
    text = f"[tenon]\ndiscover = false\n{top}\n"
    for name, lines in backends.items():
        plugin, _, keys = lines.partition("\n")
        text += f"[backend.{name}]\nlibrary = {loader_plugin(plugin)}\n{keys}\n"
    path = Path(folder) / "tenon.ini"
    path.write_bytes(os.fsencode(text))
    return path


def is_printable(text):
    return text.replace("\n", "").isprintable()


def natively(env):
    """A GPU needs the CPU for nothing."""
    return env | {"TENON_FALLBACK": "error" if env["TENON_DEVICE"] in ("cuda", "hip") else "allow"}
