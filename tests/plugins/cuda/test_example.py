"""The example that launches a kernel of its own on a primitive's stream."""

import re

from command import succeed, tenon
from tree import BUILD_DIR

EXAMPLE = BUILD_DIR / "bin" / "extension-cuda"


def test_the_kernel_runs_between_two_queued_ops():
    heading, _, values = succeed(EXAMPLE).partition(": ")
    assert heading.endswith("on cuda:0")
    assert [float(number) for number in re.findall(r"-?[\d.]+", values)] == [-75, -50, 50, 75]


def test_without_a_usable_gpu_it_says_why():
    result = tenon(program=EXAMPLE, status=1, env={"TENON_SIM_VERSION": "11080"})
    assert "older than" in result.stderr
