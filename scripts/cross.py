"""Compiles a build's libraries and portable CPU kernels again, with another compiler."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TARGETS = re.compile(r"CMakeFiles/(tenon|tenon_io|tenon-cpu|tenon-cpu-baseline)\.dir/")
HOST_ONLY = re.compile(r"-flto.*|-fno-fat-lto-objects|-mtls-dialect=gnu2|-DCPU_HAS_LIBMVEC")

# The dependencies' headers are the host's, which serve any 64-bit machine. Nothing is linked.
EXTRA_FLAGS = ["-O1", "-Werror", "-idirafter", "/usr/include"]


def compiles(compiler: str, entry: dict[str, str]) -> bool:
    flags = [word for word in shlex.split(entry["command"])[1:] if not HOST_ONLY.fullmatch(word)]
    with tempfile.TemporaryDirectory() as folder:
        flags[flags.index("-o") + 1] = f"{folder}/discarded.o"
        command = [compiler, *flags, *EXTRA_FLAGS]
        return subprocess.run(command, cwd=entry["directory"], check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("compiler")
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    arguments = parser.parse_args()

    database = json.loads((arguments.build / "compile_commands.json").read_text(encoding="utf-8"))
    entries = [entry for entry in database if TARGETS.search(entry["command"])]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        good = sum(pool.map(lambda entry: compiles(arguments.compiler, entry), entries))
    print(f"{good} of {len(entries)} files compile with {arguments.compiler}")
    return 0 if 0 < good == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
