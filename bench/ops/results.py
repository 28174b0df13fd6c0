"""The times of the rows, as a table, as a chart and against their targets."""

import statistics
from dataclasses import dataclass

from bench import report
from bench.ops import chart
from bench.ops.rows import HALF_MATMUL_BASE, HALF_MATMULS, LARGE_MATMUL, Row

PLAIN, TUNED = ("numpy", "torch"), ("numpy-tuned", "torch-tuned")


@dataclass(frozen=True)
class Result:
    row: Row
    seconds: dict[str, float]  # by contestant
    least_seconds: float
    limit: str

    def best(self, names: tuple[str, ...]) -> float | None:
        return min((self.seconds[name] for name in names if name in self.seconds), default=None)

    def ratio(self, peers: tuple[str, ...]) -> float | None:
        """Tenon's speed over that of the faster peer."""
        best = self.best(peers)
        return best / self.seconds["tenon"] if best else None

    def cells(self) -> list[str]:
        def time(*names: str) -> str:
            best = self.best(names)
            return report.duration(best) if best else "-"

        def ratio(peers: tuple[str, ...]) -> str:
            return f"{value:.2f}x" if (value := self.ratio(peers)) else "-"

        share = f"{self.least_seconds / self.seconds['tenon']:.0%} of {self.limit}"
        name = self.row.name if self.row.counted else f"({self.row.name})"
        times = map(time, ("tenon", *PLAIN))
        return [name, *times, ratio(PLAIN), time(*TUNED), ratio(TUNED), share]


def table(results: list[Result]) -> str:
    header = ["row", "Tenon", "NumPy", "PyTorch", "ratio", "tuned peer", "ratio", "share of limit"]
    return report.table(header, (result.cells() for result in results))


def ratios(results: list[Result], peers: tuple[str, ...]) -> dict[str, float]:
    return {r.row.name: ratio for r in results if r.row.counted and (ratio := r.ratio(peers))}


def targets(results: list[Result]) -> list[list[str]]:
    """Those that the rows and peers of this run can speak to."""
    rows = []
    for kind, peers, goal in (("peers", PLAIN, 1.6), ("tuned peers", TUNED, 1.3)):
        if found := ratios(results, peers):
            mean, lowest = (
                statistics.geometric_mean(found.values()),
                min(found, key=found.__getitem__),
            )
            rows.append(report.at_least(f"geometric mean over the {kind}", mean, goal, "{:.2f}x"))
            name = f"lowest row over the {kind}: {lowest}"
            rows.append(report.at_least(name, found[lowest], 0.9, "{:.2f}x"))

    by_name = {result.row.name: result for result in results}
    large, base = by_name.get(LARGE_MATMUL.name), by_name.get(HALF_MATMUL_BASE.name)
    if large and (share := large.ratio(("openblas",))):
        rows.append(report.at_least(f"{large.row.name} over OpenBLAS", share, 0.95, "{:.2f}x"))
    for row in HALF_MATMULS:
        if base and row.name in by_name:
            cost = by_name[row.name].seconds["tenon"] / base.seconds["tenon"]
            rows.append(report.at_most(f"{row.name}, time over f32's", cost, 1.25, "{:.2f}x"))
    return rows


def draw(results: list[Result]) -> str:
    plain, tuned = ratios(results, PLAIN), ratios(results, TUNED)
    return chart.draw(
        "Tenon's speed over the faster of NumPy and PyTorch",
        ["peers as installed", "peers with a tuned malloc"],
        {name: (plain[name], tuned[name]) for name in plain},
    )
