"""The train example beside the same network in PyTorch."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bench import classifiers, processes, report
from bench.settings import BUILD_DIR, TORCH_PYTHON, BenchError, Settings

TRAIN = BUILD_DIR / "bin" / "train"


def resident_by_epoch(epochs: int, output: Path, variables: Mapping[str, str]) -> list[float]:
    """The resident MB as each epoch ends. A peak would hide a leak below that of the loading."""
    command = [str(TRAIN), "--epochs", str(epochs + 100), "--output", str(output)]
    sizes: list[float] = []
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            if line.startswith("epoch"):
                status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
                sizes += [int(kb) * 1024 / 1e6 for kb in re.findall(r"VmRSS:\s*(\d+)", status)]
            if len(sizes) == epochs:
                process.terminate()
                return sizes
    raise BenchError(f"{TRAIN} ended after {len(sizes)} epochs")


def run(settings: Settings) -> str:
    rounds, epochs = (1, 3) if settings.quick else (2, 5)
    with processes.environment(settings) as variables, tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "weights")
        peer: processes.Command = [TORCH_PYTHON, "-m", "bench.train_torch", epochs, output]
        commands: dict[str, processes.Command] = {
            "Tenon": [TRAIN, "--epochs", epochs, "--output", output],
            "Tenon, eager": [TRAIN, "--epochs", epochs, "--output", output, "--eager"],
            "PyTorch": peer,
            "PyTorch, fused Adam": [*peer, "fused"],
        }
        results = classifiers.take_turns(commands, rounds, variables)
        sizes = resident_by_epoch(epochs, output, variables)

    tenon, eager, torch, _ = results.values()
    rows = [
        report.at_most("time over PyTorch's", tenon.seconds / torch.seconds, 0.4, "{:.2f}"),
        report.at_most("eager time over PyTorch's", eager.seconds / torch.seconds, 0.67, "{:.2f}"),
        report.at_most(
            f"resident, epoch {epochs} over epoch 2", sizes[-1] / sizes[1], 1.01, "{:.3f}"
        ),
    ]
    if not settings.quick:
        rows.insert(0, report.at_least("correct", int(tenon.answer.split()[0]), 8600, "{:.0f}"))
    resident = f"Resident after each epoch: {', '.join(f'{size:.1f}' for size in sizes)} MB."
    return f"{classifiers.table(results)}\n\n{resident}\n\n{report.targets(rows)}"
