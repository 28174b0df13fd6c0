"""Runs the programs that are measured, all under the same conditions."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.settings import BUILD_DIR, MODELS_DIR, SOURCE_DIR, BenchError, Settings

Command = Sequence[str | Path | int]

# Variables that could hold one library back.
STEERING = (
    *("ATEN_", "DNNL_", "GLIBC_TUNABLES", "GOMP_", "GOTO_", "KMP_", "MALLOC_", "MKL_", "NPY_"),
    *("NUMPY_", "OMP_", "ONEDNN_", "OPENBLAS_", "TENON_"),
)


@contextmanager
def environment(settings: Settings) -> Iterator[dict[str, str]]:
    """Gives Tenon, NumPy and PyTorch the same thread count, and their defaults otherwise."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(STEERING)}
    for library in ("OMP", "MKL", "OPENBLAS"):
        variables[f"{library}_NUM_THREADS"] = str(settings.threads)
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "tenon.ini")
        config.write_text(settings.config, encoding="utf-8")
        yield variables | {
            "PYTHONPATH": str(BUILD_DIR / "python"),
            "TENON_CONFIG": str(config),
            "TENON_BUILD_DIR": str(BUILD_DIR),
            "TENON_ONNX_DIR": str(MODELS_DIR),
        }


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    seconds: float


def run(command: Command, variables: Mapping[str, str]) -> Finished:
    words = list(map(str, command))
    began = time.perf_counter()
    result = subprocess.run(
        words, env=variables, cwd=SOURCE_DIR, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - began
    if result.returncode != 0:
        raise BenchError(f"{' '.join(words)} exited with {result.returncode}:\n{result.stderr}")
    return Finished(result.stdout, result.stderr, seconds)


def figure(pattern: str, text: str) -> float:
    """The number that the pattern's group finds in a program's output."""
    found = re.search(pattern, text)
    if not found:
        raise BenchError(f"expected a line that matches '{pattern}', got:\n{text}")
    return float(found[1])


def run_for_peak(command: Command, variables: Mapping[str, str]) -> tuple[Finished, float]:
    """Also gives the peak resident size in MB.

    GNU time starts the command, since a child of this process would inherit this one's peak.
    """
    finished = run(["time", "--format=%M", *command], variables)
    return finished, int(finished.stderr.split()[-1]) * 1024 / 1e6
