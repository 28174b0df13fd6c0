"""The examples on the test NPU, which has f16 and int8 alone, beside the CPU."""

import tempfile
from pathlib import Path

from bench import gpt2, processes, report
from bench.settings import BUILD_DIR, Settings

CONFIG = BUILD_DIR / "tests" / "npu.ini"


def run(settings: Settings) -> str:
    epochs, images = (1, 100) if settings.quick else (5, 1000)
    with processes.environment(settings) as on_cpu, tempfile.TemporaryDirectory() as folder:

        def both(command: processes.Command, pattern: str) -> list[float]:
            places = on_cpu, on_cpu | {"TENON_CONFIG": str(CONFIG)}
            return [
                processes.figure(pattern, processes.run(command, each).stdout) for each in places
            ]

        train: processes.Command = [BUILD_DIR / "bin" / "train", "--epochs", epochs]
        trained = both([*train, "--output", Path(folder, "weights")], r"correct: (\d+)")
        nearest = both([BUILD_DIR / "bin" / "knn", "--limit", images], r"correct: (\d+)")
        scored = both([*gpt2.command("f32"), "--perplexity", gpt2.TEXT], r"perplexity: (\S+)")

    figures = report.table(
        ["figure", "CPU", "NPU"],
        [
            ["train, correct of 10000", *(f"{each:.0f}" for each in trained)],
            [f"knn, correct of {images}", *(f"{each:.0f}" for each in nearest)],
            ["gpt2, perplexity", *(f"{each:.3f}" for each in scored)],
        ],
    )
    drift = abs(scored[1] / scored[0] - 1)
    rows = [report.at_most("gpt2, change in perplexity", drift, 0.01, "{:.2%}")]
    if not settings.quick:
        rows.insert(0, report.at_least("train, correct", trained[1], 8400, "{:.0f}"))
    return f"{figures}\n\n{report.targets(rows)}"
