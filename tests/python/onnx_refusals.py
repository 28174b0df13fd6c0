"""Gives `tenon run` a bad model, with 256 MB of address space and a second of the processor."""

import os
import re
import resource

from command import is_printable, tenon
from tree import BUILD_DIR

IS_SANITIZED = "LD_PRELOAD" in os.environ  # then it is slower, and reserves far more address space
COUNTS_LINES = BUILD_DIR.name == "coverage"  # then it is not optimised


def cap():
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (256_000_000, 256_000_000))
    if not IS_SANITIZED and not COUNTS_LINES:
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def refusal(path):
    words = ["--device", "cpu", "run", path, "-o", path.with_name("y.npy")]
    said = tenon(*words, status=1, preexec_fn=cap).stderr
    message = re.sub(r"\A( *\d+% loading, \d+ s\n)+", "", said)  # progress, on a busy machine
    assert message.startswith(f"tenon: {path}: "), message
    assert is_printable(message)
    return message
