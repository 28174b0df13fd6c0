"""The all-reduce beside the bare MPI call, and the train example on one rank and on two."""

import dataclasses
import statistics
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bench import processes, report, turns
from bench.settings import BUILD_DIR, PROGRAMS, BenchError, Settings

Variables = Mapping[str, str]

SIZES = {"4 bytes": 4, "4 KB": 1 << 12, "256 KB": 1 << 18, "4 MB": 1 << 22, "64 MB": 1 << 26}
BATCHES = (128, 1024)
TWO_RANKS: processes.Command = ["mpiexec", "-n", 2]
# Open MPI otherwise refuses root, and two ranks on the two threads of one core.
PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus": "1",
}


def all_reduce(settings: Settings, variables: Variables) -> tuple[list[str], list[list[str]]]:
    """The table, unless --rows leaves it empty, and the rows of its targets."""
    sizes = {name: size for name, size in SIZES.items() if turns.chosen(settings.rows, name)}
    if not sizes:
        return [], []
    command = [*TWO_RANKS, PROGRAMS / "all_reduce", 1 if settings.quick else 15, *sizes.values()]
    lines = [line.split() for line in processes.run(command, variables).stdout.splitlines()]
    rows, targets = [], []
    for name, size in sizes.items():
        times = [(float(ours), float(bare)) for at, ours, bare in lines if int(at) == size]
        ours, bare = map(statistics.median, zip(*times, strict=True))
        rows.append([name, report.duration(ours), report.duration(bare), f"{ours / bare:.2f}"])
        if name == "64 MB":
            targets.append(report.at_most("64 MB over the bare call", ours / bare, 1.1, "{:.2f}"))
    return [report.table(["all-reduce of", "Tenon", "bare MPI", "ratio"], rows)], targets


def train(batch: int, settings: Settings, variables: Variables) -> list[tuple[float, int]]:
    """The seconds and the right answers of one process, and of two ranks."""
    rounds, epochs = (1, 1) if settings.quick else (5 if batch == BATCHES[-1] else 3, 5)
    with tempfile.TemporaryDirectory() as folder:
        flags: processes.Command = ["--batch", batch, "--epochs", epochs]
        alone = [BUILD_DIR / "bin/train", *flags, "--output", Path(folder, "weights")]
        runs = [
            [processes.run(command, variables) for command in (alone, [*TWO_RANKS, *alone])]
            for _ in range(rounds)
        ]
    if not all("ranks: 2, with equal weights" in two.stdout for _, two in runs):
        raise BenchError(f"expected equal weights on two ranks, got:\n{runs[0][1].stdout}")
    return [
        (
            statistics.median(run.seconds for run in way),
            min(int(processes.figure(r"correct: (\d+)", run.stdout)) for run in way),
        )
        for way in zip(*runs, strict=True)
    ]


def training(settings: Settings, variables: Variables) -> tuple[list[str], list[list[str]]]:
    """As all_reduce gives them."""
    rows, targets = [], []
    for batch in BATCHES:
        name = f"train, batch {batch}"
        if not turns.chosen(settings.rows, name):
            continue
        (one, one_right), (two, two_right) = train(batch, settings, variables)
        times = report.duration(one), report.duration(two), f"{two / one:.2f}"
        rows.append([name, *times, str(one_right), str(two_right)])
        if not settings.quick:
            targets.append(report.at_least(f"{name}, correct on two", two_right, 8600, "{:.0f}"))
        if not settings.quick and batch == BATCHES[-1]:
            targets.append(report.at_most(f"{name}, two over one", two / one, 0.75, "{:.2f}"))
    header = ["program", "one rank", "two ranks", "ratio", "correct on one", "correct on two"]
    return [report.table(header, rows)] if rows else [], targets


def run(settings: Settings) -> str:
    if not (PROGRAMS / "all_reduce").exists():
        raise BenchError("the build left out the MPI plugin; install Open MPI or MPICH")
    with processes.environment(dataclasses.replace(settings, threads=1)) as variables:
        parts = [part(settings, variables | PERMISSIONS) for part in (all_reduce, training)]
    tables = [table for found, _ in parts for table in found]
    if not tables:
        raise BenchError(f"'{settings.rows}' matches no row")
    targets = [row for _, rows in parts for row in rows]
    return "\n\n".join([*tables, report.targets(targets)] if targets else tables)
