"""A library in a process of its own, which answers each line of JSON with one."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.settings import SOURCE_DIR, TORCH_PYTHON, BenchError


class Peer:
    """Runs the module with_LIBRARY, which gets the arguments."""

    def __init__(self, library: str, variables: Mapping[str, str], *arguments: Path | int) -> None:
        self.library = library
        python = TORCH_PYTHON if library == "transformers" else sys.executable
        words = [str(python), "-m", f"bench.language.with_{library}", *map(str, arguments)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            words, env=variables, cwd=SOURCE_DIR, stdin=pipe, stdout=pipe, text=True
        )

    def ask(self, **request: Any) -> Any:
        try:
            print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
            answer = self.process.stdout.readline() if self.process.stdout else ""
        except BrokenPipeError:
            answer = ""
        if not answer:
            raise BenchError(f"{self.library} stopped; its message is above")
        return json.loads(answer)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
