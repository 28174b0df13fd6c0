"""Fused chains beside torch.compile, the cost of a replay, and compile time."""

import statistics
from collections.abc import Mapping
from contextlib import ExitStack, closing

from bench import processes, report
from bench.graphs.rows import ROWS
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.overhead import instructions
from bench.settings import PROGRAMS, BenchError, Settings
from bench.turns import chosen, measure

PEERS = ("torch", "torch-tuned")
# The program's name for each kind of tiny op and of large graph, and what the report calls it.
TINY_OPS = {"turned": "adds through a transpose", "matmul": "products", "softmax": "softmaxes"}
GRAPHS = {
    "deep": "one deep chain",
    "unfused": "a deep chain that cannot fuse",
    "wide": "many branches of one input",
    "state": "layers with state and constants",
}


def chains(settings: Settings, variables: Mapping[str, str]) -> tuple[list[list[str]], list[str]]:
    """Gives the targets, and the text of all rows."""
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        return [], []
    peers = PEERS if set(PEERS) & set(settings.peers) else ()
    names = ("tenon", "unfused", *peers)
    marks, lines = [], []
    with ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "graphs"))) for name in names
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for row in rows:
            show_progress(row.name)
            pace = (3, 0.02) if settings.quick else (15, 0.05)
            times = measure(row.name, row.dtype, ROWS.index(row), contestants, pace)
            lines.append([row.name, *(report.duration(times[name]) for name in names)])
            if peers:
                ratio = min(times[peer] for peer in peers) / times["tenon"]
                lines[-1].append(f"{ratio:.2f}x")
                name = f"speed over torch.compile's, {row.name}"
                marks += [report.at_least(name, ratio, 1, "{:.2f}x")] * row.marked
        show_progress("")
    header = ["chain", "Tenon", "unfused", *(["torch.compile", "tuned", "ratio"] if peers else [])]
    return marks, [report.table(header, lines), ", ".join(versions) + "."]


def replay_share(op: str, variables: Mapping[str, str]) -> float:
    def cost(way: str) -> int:
        command: processes.Command = [PROGRAMS / "tiny_programs", op, way]
        return instructions([*command, 1100], variables) - instructions([*command, 100], variables)

    return cost("replay") / cost("eager")


def warm_allocations(graph: str, variables: Mapping[str, str]) -> float:
    return float(
        processes.run([PROGRAMS / "large_graphs", graph, 1000], variables).stdout.split()[1]
    )


def compile_growth(graph: str, rounds: int, variables: Mapping[str, str]) -> tuple[float, float]:
    def seconds(nodes: int) -> float:
        finished = processes.run([PROGRAMS / "large_graphs", graph, nodes], variables)
        return float(finished.stdout.split()[0])

    pairs = [(seconds(10_000), seconds(100_000)) for _ in range(rounds)]
    few, many = map(statistics.median, zip(*pairs, strict=True))
    return many / few, many


def costs(settings: Settings, variables: Mapping[str, str]) -> list[list[str]]:
    marks = []
    for op, what in TINY_OPS.items():
        if chosen(settings.rows, name := f"instructions over eager's, 100 tiny {what}"):
            marks.append(report.at_most(name, replay_share(op, variables), 0.5, "{:.2f}"))
    if chosen(settings.rows, name := "allocations in warm runs"):
        total = sum(warm_allocations(graph, variables) for graph in GRAPHS)
        marks.append(report.at_most(name, total, 0, "{:.0f}"))
    for graph, what in GRAPHS.items():
        if chosen(settings.rows, name := f"compile time, {what}"):
            growth, seconds = compile_growth(graph, 3 if settings.quick else 7, variables)
            name = f"{name}: 100,000 nodes ({report.duration(seconds)}) over 10,000"
            marks.append(report.at_most(name, growth, 15, "{:.1f}x"))
    return marks


def run(settings: Settings) -> str:
    with processes.environment(settings) as variables:
        marks, parts = chains(settings, variables)
        marks += costs(settings, variables)
    if not marks and not parts:
        raise BenchError(f"'{settings.rows}' matches no row")
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)
