"""The compiled training step of examples/train/train.py, beside that of the C program."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bench import processes, report
from bench.settings import BUILD_DIR, SOURCE_DIR, BenchError, Settings

STEPS_PER_EPOCH = 469
PROGRAMS: dict[str, processes.Command] = {
    "C": [BUILD_DIR / "bin" / "train"],
    "Python": [sys.executable, SOURCE_DIR / "examples" / "train" / "train.py"],
}


class Run(NamedTuple):
    epoch_seconds: list[float]
    first_loss: float


def run_epochs(command: processes.Command, variables: Mapping[str, str]) -> Run:
    """Times each epoch by when its line comes. The first two compile, and are left out."""
    words = list(map(str, command))
    with subprocess.Popen(words, env=variables, stdout=subprocess.PIPE, text=True) as process:
        lines = [(time.perf_counter(), line) for line in process.stdout or ()]
    epochs = [(moment, line) for moment, line in lines if line.startswith("epoch")]
    if process.returncode != 0 or len(epochs) < 4:
        raise BenchError(f"{' '.join(words)} exited with {process.returncode}")
    # C writes its last line only as it ends, after the test.
    ends = [moment for moment, _ in epochs[1:-1]]
    seconds = [later - earlier for earlier, later in itertools.pairwise(ends)]
    return Run(seconds, processes.figure(r"loss (\S+)", epochs[0][1]))


def measure(settings: Settings) -> dict[str, float]:
    """The seconds of a step in each program, with its share of the epoch's shuffle and save."""
    rounds, epochs = (1, 4) if settings.quick else (4, 8)
    runs: dict[str, list[Run]] = {name: [] for name in PROGRAMS}
    with processes.environment(settings) as variables, tempfile.TemporaryDirectory() as folder:
        variables["PYTHONPATH"] = str(BUILD_DIR / "python")
        flags: processes.Command = ["--epochs", epochs, "--output", Path(folder, "w.safetensors")]
        for name, program in rounds * list(PROGRAMS.items()):
            runs[name].append(run_epochs([*program, *flags], variables))
    losses = [run.first_loss for each in runs.values() for run in each]
    if max(losses) - min(losses) > 1e-3:
        raise BenchError(f"expected both programs to learn the same, got the losses {losses}")
    return {
        name: statistics.median(s for run in each for s in run.epoch_seconds) / STEPS_PER_EPOCH
        for name, each in runs.items()
    }


def rows(settings: Settings) -> list[list[str]]:
    """Rows for report.targets."""
    step = measure(settings)
    times = ", ".join(f"{name} {report.duration(seconds)}" for name, seconds in step.items())
    name = f"a compiled training step over `train`'s ({times})"
    return [report.at_most(name, step["Python"] / step["C"], 1.1, "{:.2f}")]
