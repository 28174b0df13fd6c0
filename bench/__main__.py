"""The command line of `./dev bench`."""

import argparse
import os
import sys

from bench import (
    check,
    collectives,
    files,
    gpt2,
    isolation,
    knn,
    llama,
    npu,
    overhead,
    report,
    train,
)
from bench.conv import suite as conv
from bench.graphs import suite as graphs
from bench.headline import files as headline
from bench.int8 import suite as int8
from bench.models import suite as models
from bench.onednn import suite as onednn
from bench.ops import suite
from bench.products import suite as products
from bench.python import suite as python
from bench.settings import BenchError, Settings
from bench.weights import suite as weights

# Each module has run(settings), which returns Markdown, and a section in docs/performance.md.
BENCHMARKS = {
    "ops": suite,
    "overhead": overhead,
    "python": python,
    "graphs": graphs,
    "weights": weights,
    "products": products,
    "conv": conv,
    "int8": int8,
    "onednn": onednn,
    "models": models,
    "knn": knn,
    "train": train,
    "collectives": collectives,
    "gpt2": gpt2,
    "llama": llama,
    "npu": npu,
    "isolation": isolation,
    "check": check,
    "files": files,
}
# For each word, ./dev bench first calls its function need_WORD.
NEEDS = {
    "products": {"torch"},
    "conv": {"torch"},
    "onednn": {"onednn"},
    "models": {"onnx_models"},
    "npu": {"npu", "gpt2"},
    "train": {"torch"},
    "collectives": {"mpi"},
    "gpt2": {"transformers", "llama_cpp", "gpt2"},
    "llama": {"transformers", "llama_cpp", "llama"},
    "isolation": {"gpt2"},
}


def parse_arguments() -> argparse.Namespace:
    summaries = (f"  {name:12}{str(m.__doc__).splitlines()[0]}" for name, m in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures Tenon beside its peers, and prints the figures.",
        epilog="benchmarks:\n" + "\n".join(summaries),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the benchmarks to run (default: all)")
    add("--write", action="store_true", help="renew docs/performance.md and the README's figures")
    add("--quick", action="store_true", help="take fewer and shorter samples")
    cores = len(os.sched_getaffinity(0))
    add("--threads", type=int, default=cores, metavar="N", help="for each library (default: cores)")
    add("--rows", default="", metavar="REGEX", help="only the rows that match")
    add("--peers", metavar="LIST", help=f"ops: some of {','.join(suite.PEERS)}, or none")
    add("--cpu", action="append", default=[], metavar="KEY=VALUE", help="a key of [backend.cpu]")
    add("--needs", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    arguments.names = arguments.names or (["ops"] if arguments.rows else list(BENCHMARKS))
    if arguments.write and (arguments.quick or arguments.rows or arguments.peers or arguments.cpu):
        parser.error("--write takes a full run: leave out --quick, --rows, --peers and --cpu")
    if arguments.threads < 1:
        parser.error(f"--threads: expected 1 or more, got {arguments.threads}")
    if arguments.peers is None:
        arguments.peers = suite.PLAIN_PEERS if arguments.quick else suite.PEERS
    else:
        arguments.peers = [peer for peer in arguments.peers.split(",") if peer != "none"]
    for given, known in ((arguments.names, BENCHMARKS), (arguments.peers, suite.PEERS)):
        for word in set(given) - set(known):
            parser.error(f"expected one of {', '.join(known)}, got '{word}'")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(
        threads=arguments.threads,
        quick=arguments.quick,
        write=arguments.write,
        rows=arguments.rows,
        peers=tuple(arguments.peers),
        cpu_options=tuple(arguments.cpu),
    )
    if arguments.needs:
        torch = {"torch" for peer in settings.peers if "torch" in peer}
        needs = NEEDS | {"ops": torch, "graphs": torch}
        print("needs:", *sorted({word for name in arguments.names for word in needs.get(name, ())}))
        return 0

    status = 0
    for name in arguments.names:
        print(f"## {name}\n", flush=True)
        try:
            figures = BENCHMARKS[name].run(settings)
            text = f"{figures}\n\nMeasured on {report.processor()}, threads: {settings.threads}."
            print(text, end="\n\n", flush=True)
            if settings.write:
                report.write_section(name, text)
                headline.write()
        except (BenchError, OSError) as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
