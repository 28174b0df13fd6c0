"""A full `tenon check` of the CPU plugin."""

import json
import statistics

from bench import processes, report
from bench.settings import BUILD_DIR, Settings


def run(settings: Settings) -> str:
    command: processes.Command = [BUILD_DIR / "bin" / "tenon", "--device", "cpu", "--json", "check"]
    with processes.environment(settings) as variables:
        runs = [processes.run(command, variables) for _ in range(1 if settings.quick else 3)]
    cases = json.loads(runs[0].stdout)["passed"]
    seconds = statistics.median(each.seconds for each in runs)
    return report.targets([report.at_most(f"time for {cases:,} cases", seconds, 60, "{:.1f} s")])
