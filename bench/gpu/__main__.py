"""Checks and times Tenon on this machine's GPU, and writes one report.

It needs only Python's standard library. PyTorch is timed too if this Python has it for the GPU.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("TENON_BUILD_DIR", SOURCE_DIR / "build" / "release"))
PARTS = ("check", "knn", "graphs", "bench")
MOST_FAILURES_SHOWN = 40


class Failure(Exception):
    """A part could not run, or found something wrong. The text goes into the report."""


def run(*command: str | Path, device: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "TENON_DEVICE": device, "TENON_FALLBACK": "error"}
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=environment, check=False
    )


def tenon(*arguments: str, device: str, may_fail: bool = False) -> Any:
    done = run(BUILD_DIR / "bin" / "tenon", "--json", *arguments, device=device)
    if not done.stdout or (done.returncode != 0 and not may_fail):
        raise Failure(f"`tenon {arguments[0]}` failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


def conformance(device: str) -> str:
    result = tenon("check", device=device, may_fail=True)
    summary = (
        "{passed} cases passed, {failed} failed and {skipped} were skipped, in {seconds:.0f} s."
    )
    wrong = (result["failures"] + result["skips"])[:MOST_FAILURES_SHOWN]
    text = "\n".join([summary.format(**result), *(f"- {w['case']}: {w['message']}" for w in wrong)])
    if wrong or not result["ok"]:
        raise Failure(text)
    return text


def knn(device: str, flags: list[str]) -> str:
    lines = []
    for where in (device, "cpu"):
        done = run(BUILD_DIR / "bin" / "knn", *flags, device=where)
        if done.returncode != 0:
            raise Failure(f"knn failed on {where}: {done.stderr.strip()}")
        lines.append(done.stdout.splitlines())
    text = "\n".join(f"- {', '.join(printed)}" for printed in lines)
    if lines[0][-1] != lines[1][-1]:
        raise Failure(f"{text}\n\nThe two answers differ.")
    return text


def graphs(device: str, elements: int) -> str:
    done = run(BUILD_DIR / "bench" / "gpu_graphs", str(elements), device=device)
    if done.returncode != 0:
        raise Failure(f"{done.stdout}\n{done.stderr.strip()}")
    return f"Programs give the results of eager code.\n\n{done.stdout.strip()}"


def table(timed: dict[str, Any], peer: dict[str, float]) -> str:
    lines = [
        f"| {timed['dtype']} | shapes | time, µs | rate | of copy | PyTorch, µs | speed-up |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for row in timed["rows"]:
        result, theirs = row["results"][0], peer.get(row["name"])
        if "error" in result:
            raise Failure(f"{row['name']} failed: {result['error']}")
        moved, computed = result.get("bytes_per_second"), result.get("flops_per_second")
        cells = [
            row["name"] + ("" if result["route"] == "native" else f" ({result['route']})"),
            row["shapes"],
            f"{result['seconds'] * 1e6:.1f}",
            f"{moved / 1e9:.0f} GB/s"
            if moved
            else f"{computed / 1e12:.1f} TFLOP/s"
            if computed
            else "",
            f"{result['share_of_copy']:.0%}" if "share_of_copy" in result else "",
            f"{theirs * 1e6:.1f}" if theirs else "",
            f"{theirs / result['seconds']:.2f}" if theirs else "",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def speed(device: str, arguments: argparse.Namespace) -> str:
    flags = ["--elements", str(arguments.elements), "--filter", arguments.rows]
    runs = [
        tenon("bench", "--dtype", d, *flags, device=device) for d in arguments.dtypes.split(",")
    ]
    script = Path(__file__).with_name("with_torch.py")
    done = run(sys.executable, script, device=device, stdin=json.dumps(runs))
    if done.returncode == 0:
        peer = json.loads(done.stdout)
        note, seconds = f"Beside PyTorch {peer['version']}.", peer["seconds"]
    else:
        why = done.stderr.strip().rpartition("\n")[2]
        note, seconds = f"PyTorch did not run: {why}", [{} for _ in runs]
    return "\n\n".join([note, *map(table, runs, seconds)])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev gpu-check", description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda, hip", metavar="SPEC", help="default: the first GPU")
    add("--report", type=Path, default=BUILD_DIR / "gpu-check.md", metavar="FILE")
    add("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    add("--data", metavar="DIR", help="knn: where Fashion-MNIST is")
    add("--dtypes", default="f32,bf16", metavar="LIST", help="bench: default f32,bf16")
    add("--elements", type=int, default=8192**2, metavar="N", help="of the large operands")
    add("--rows", default="*", metavar="PATTERNS", help="bench: as `tenon bench --filter`")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    try:
        listed = tenon("devices", device=arguments.device)
    except (Failure, OSError) as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 1
    device = listed["chosen"]
    model = next(each["model"] for each in listed["devices"] if each["name"] == device)
    parts = {
        "check": lambda: conformance(device),
        "knn": lambda: knn(device, ["--data", arguments.data] if arguments.data else []),
        "graphs": lambda: graphs(device, arguments.elements),
        "bench": lambda: speed(device, arguments),
    }
    sections, failed = [f"# Tenon on {model} ({device})"], []
    print(sections[0], end="\n\n", flush=True)
    for name in arguments.only or PARTS:
        try:
            sections.append(f"## {name}\n\n{parts[name]()}")
        except (Failure, OSError) as error:
            sections.append(f"## {name}: FAILED\n\n{error}")
            failed.append(name)
        print(sections[-1], end="\n\n", flush=True)
    try:
        arguments.report.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    except OSError as error:
        print(f"gpu-check: cannot write the report: {error}", file=sys.stderr)
        return 1
    print(f"gpu-check: the report is in {arguments.report}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
