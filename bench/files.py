"""Opening a large safetensors file, and files of many tensors."""

import statistics
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from bench import processes, report
from bench.settings import BUILD_DIR, PROGRAMS, BenchError, Settings


@dataclass(frozen=True)
class Weights:
    folder: str
    tensors: int
    elements: int

    @property
    def command(self) -> list[Path]:
        return [PROGRAMS / "take_tensors", Path(self.folder, f"{self.tensors}.safetensors")]

    def write(self) -> None:
        values = np.arange(self.elements, dtype=np.float32)
        save_file({f"layers.{i}.weight": values for i in range(self.tensors)}, self.command[1])

    def seconds(self, variables: Mapping[str, str]) -> float:
        taken, seconds = processes.run(self.command, variables).stdout.split()
        if int(taken) != 4 * self.tensors * self.elements:
            raise BenchError(f"expected every byte of {self}, got {taken}")
        return float(seconds)


def run(settings: Settings) -> str:
    rounds = 3 if settings.quick else 11
    with (
        tempfile.TemporaryDirectory(dir=BUILD_DIR) as folder,
        processes.environment(settings) as variables,
    ):
        files = [Weights(folder, *size) for size in ((256, 2**20), (10_000, 16), (100_000, 16))]
        for file in files:
            file.write()
        samples = [[file.seconds(variables) for file in files] for _ in range(rounds)]
        _, peak = processes.run_for_peak(files[0].command, variables)
    large, few, many = map(statistics.median, zip(*samples, strict=True))
    rows = [
        report.at_most("time for 1 GiB in 256 tensors", large * 1e3, 20, "{:.1f} ms"),
        report.at_most("resident for it", peak, 20, "{:.1f} MB"),
        report.at_most("time for 100,000 tensors over 10,000", many / few, 13, "{:.1f}x"),
    ]
    return f"{report.targets(rows)}\n\nThe 100,000 tensors take {report.duration(many)}."
