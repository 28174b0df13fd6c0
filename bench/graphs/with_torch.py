"""The chains under torch.compile."""

import ctypes
import os
import sys
from pathlib import Path

# The code that conda's PyTorch generates needs Sleef, but is not linked with it. Then PyTorch's
# test for vector code fails, in this process or in a child, and it compiles scalar code instead.
SLEEF = Path(sys.prefix, "lib", "libsleef.so")
if SLEEF.exists():
    ctypes.CDLL(str(SLEEF), ctypes.RTLD_GLOBAL)
    os.environ["LD_PRELOAD"] = str(SLEEF)

import torch  # noqa: E402
from torch._inductor.utils import run_and_get_code  # noqa: E402

from bench.graphs.rows import Row  # noqa: E402
from bench.ops.library import Way  # noqa: E402
from bench.ops.rows import Array  # noqa: E402
from bench.ops.with_torch import DTYPES, version  # noqa: E402
from bench.settings import BenchError  # noqa: E402

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    def fresh_inputs() -> list[torch.Tensor]:
        return [torch.tensor(array).to(DTYPES[row.dtype]) for array in row.arrays()]

    torch.compiler.reset()
    compiled = torch.compile(row.function, dynamic=False, fullgraph=True)
    inputs = fresh_inputs()
    _, sources = run_and_get_code(compiled, *inputs)
    if not sources or not all("at::vec::Vectorized" in source for source in sources):
        raise BenchError(f"{row.name}: torch.compile made scalar code, which is no fair peer")

    def repeat(calls: int) -> None:
        for _ in range(calls):
            compiled(*inputs)

    def result() -> Array:
        given = fresh_inputs()
        output = compiled(*given)
        array: Array = (given[0] if row.states else output).float().numpy()
        return array

    return [Way(repeat, result)]
