"""The handle on a worker, which is stopped between questions so that its threads cannot spin."""

import json
import signal
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from bench.settings import SOURCE_DIR, TORCH_PYTHON, BenchError

# Makes malloc use huge pages and keep what is freed, so that a fresh output costs no page faults.
TUNABLES = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000"


class Contestant:
    """`name` is a library, or LIBRARY-tuned for one that runs under TUNABLES.

    `suite` is the package that has the rows, and a module with_LIBRARY.
    """

    def __init__(self, name: str, variables: Mapping[str, str], suite: str = "ops") -> None:
        self.name = name
        library, _, tuned = name.partition("-")
        self.process = subprocess.Popen(
            [
                TORCH_PYTHON if library == "torch" else sys.executable,
                "-m",
                "bench.ops.worker",
                suite,
                library,
            ],
            cwd=SOURCE_DIR,
            env={**variables, "GLIBC_TUNABLES": TUNABLES} if tuned else variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, method: str, *arguments: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            answer = self.process.stdout.readline()
        except BrokenPipeError:
            answer = ""
        if not answer:
            raise BenchError(f"the {self.name} process ended with {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
