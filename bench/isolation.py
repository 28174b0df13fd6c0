"""The CPU plugin in a helper process, beside the same plugin in the program's own."""

import statistics
from collections.abc import Callable, Mapping
from pathlib import Path

from bench import gpt2, processes, report
from bench.settings import BUILD_DIR, PROGRAMS, BenchError, Settings

Variables = Mapping[str, str]
Pair = tuple[float, float]

# The program's name for each way of calling, what the report calls it, and its target.
CALLS = [
    ("posted", "tiny op that nothing waits for", 2.0),
    ("kept", "the same, with every result kept", 2.0),
    ("spaced", "the same, once in 0.2 ms", 2.0),
    ("program", "run of a program of 100 tiny steps", None),
    ("awaited", "tiny op and a read of its result", None),
    ("start", "opening the device, and releasing it", None),
]


def isolated(variables: Variables) -> Variables:
    plain = Path(variables["TENON_CONFIG"])
    config = plain.with_name("isolated.ini")
    text = plain.read_text(encoding="utf-8").replace("[tenon]", "[tenon]\nisolate = cpu")
    config.write_text(text, encoding="utf-8")
    return {**variables, "TENON_CONFIG": str(config)}


def take_turns(
    measure: Callable[[Variables], tuple[str, float]], rounds: int, variables: Variables
) -> list[Pair]:
    """`measure` gives an answer, which must never change, and a figure."""
    turns = [(measure(variables), measure(isolated(variables))) for _ in range(rounds)]
    if len({answer for turn in turns for answer, _ in turn}) != 1:
        raise BenchError(f"expected one answer, got {turns}")
    return [(plain[1], apart[1]) for plain, apart in turns]


def call_seconds(way: str, rounds: int, variables: Variables) -> Pair:
    def measure(env: Variables) -> tuple[str, float]:
        return "", float(processes.run([PROGRAMS / "call_costs", way], env).stdout)

    plain, apart = zip(*take_turns(measure, rounds, variables), strict=True)
    return statistics.median(plain), statistics.median(apart)


def knn_speed(limit: int, variables: Variables) -> tuple[str, float]:
    finished = processes.run([BUILD_DIR / "bin" / "knn", "--limit", limit], variables)
    return str(processes.figure(r"correct: (\d+)", finished.stdout)), 1 / finished.seconds


def gpt2_speed(variables: Variables) -> tuple[str, float]:
    flags: processes.Command = ["--prompt", gpt2.PROMPTS[0], "--tokens", gpt2.TOKENS, "--ids"]
    finished = processes.run([*gpt2.command("f32"), *flags], variables)
    return finished.stdout, processes.figure(r"decoding: .* (\S+) tokens/s", finished.stderr)


def share_kept(name: str, speeds: list[Pair]) -> list[str]:
    share = statistics.median(apart / plain for plain, apart in speeds)
    return report.at_least(f"{name}, isolated over plain", share, 0.9, "{:.2f}x")


def run(settings: Settings) -> str:
    rounds, limit = (1, 2_000) if settings.quick else (5, 10_000)
    with processes.environment(settings) as variables:
        calls = {way: call_seconds(way, rounds, variables) for way, _, _ in CALLS}
        knn = take_turns(lambda env: knn_speed(limit, env), rounds, variables)
        decoding = take_turns(gpt2_speed, rounds, variables)
    costs = report.table(
        ["the caller's time for one", "plain", "isolated"],
        [[what, *map(report.duration, calls[way])] for way, what, _ in CALLS],
    )
    rows = [
        share_kept("`knn` from start to exit", knn),
        share_kept("`gpt2` replayed, tokens/s", decoding),
        *(
            report.at_most(what, calls[way][1] * 1e6, most, "{:.2f} µs")
            for way, what, most in CALLS
            if most
        ),
    ]
    return f"{costs}\n\n{report.targets(rows)}"
