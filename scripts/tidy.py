"""Runs clang-tidy in parallel, once for each file however often the build compiles it."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The commands were written for GCC.
CLANG_FLAGS = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
GCC_TUNING = re.compile(r" (--param=\S+|-fsched\S+|-mtls-dialect=\S+)")
PRECOMPILED_HEADER = re.compile(r' -Winvalid-pch -include ("[^"]*"|\S+)')

# The analyzer fills hundreds of megabytes, which takes far fewer faults in huge pages.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}

# For a source that this build does not compile, such as one that a test builds against an install.
PLAIN_FLAGS = "-D_GNU_SOURCE -Wall -Wextra -Iinclude -c"
PLAIN_COMPILERS = {".c": "cc -std=c11", ".cpp": "c++ -std=c++20 -Wno-missing-field-initializers"}


def last_commands(build: Path) -> dict[Path, dict[str, str]]:
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    for entry in entries:
        entry["command"] = PRECOMPILED_HEADER.sub("", GCC_TUNING.sub("", entry["command"]))
    return {Path(entry["directory"], entry["file"]).resolve(): entry for entry in entries}


def plain_command(file: Path) -> dict[str, str]:
    path = str(file.resolve())
    command = f"{PLAIN_COMPILERS[file.suffix]} {PLAIN_FLAGS} {shlex.quote(path)}"
    return {"directory": str(Path.cwd()), "file": path, "command": command}


def tidy_command(clang_tidy: str, database: str, steps: int | None) -> list[str]:
    budget = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={steps}"] if steps else []
    extra = [f"--extra-arg={flag}" for flag in CLANG_FLAGS + budget]
    return [clang_tidy, "-p", database, "--quiet", *extra]


def is_clean(command: list[str], file: str, optional: bool) -> bool:
    """An optional file passes if its headers are absent, as a GPU plugin's are without its SDK."""
    result = subprocess.run(
        [*command, file],
        env=HUGE_PAGES | dict(os.environ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if optional and "file not found [clang-diagnostic-error]" in result.stdout:
        print(f"{file}: not checked, since this build leaves it out", flush=True)
        return True
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--steps", type=int, help="the analyzer's budget for each function")
    parser.add_argument("--all", action="store_true", help="fail on a file that cannot be checked")
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    commands = last_commands(arguments.build)
    largest_first = sorted(arguments.files, key=lambda file: -file.stat().st_size)
    entries = [commands.get(file.resolve()) or plain_command(file) for file in largest_first]

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(arguments.jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(entries), encoding="utf-8")
        command = tidy_command(arguments.clang_tidy, database, arguments.steps)

        def check(file: str) -> bool:
            optional = not arguments.all and Path(file) not in commands
            return is_clean(command, file, optional)

        clean = list(pool.map(check, (str(file.resolve()) for file in largest_first)))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
