"""What the package costs beside NumPy: a tiny op, and starting."""

import statistics
import sys
import tempfile
from collections.abc import Mapping

from bench import processes, report
from bench.settings import BUILD_DIR, Settings

LIBRARIES = ("tenon", "numpy")
CALLS = 200_000

# Prints the seconds of one evaluation of an expression, with its turn of the loop around it.
TIME_CALLS = """
import timeit, {library} as xp
a, b = xp.ones(1, dtype=xp.float32), xp.ones(1, dtype=xp.float32)
print(min(timeit.repeat("{expression}", globals=globals(), number={calls}, repeat=3)) / {calls})
"""
TIME_START = "import time; began = time.perf_counter(); {}; print(time.perf_counter() - began)"
STARTS = {"tenon": "import tenon; float(tenon.ones(1) + 1)", "numpy": "import numpy"}


def medians(scripts: Mapping[str, str], rounds: int, env: Mapping[str, str]) -> list[float]:
    """Of the figure that each library's script prints, in processes that take turns."""
    figures: dict[str, list[float]] = {library: [] for library in LIBRARIES}
    for library in LIBRARIES * (rounds + 1):
        printed = processes.run([sys.executable, "-c", scripts[library]], env).stdout
        figures[library].append(float(printed))
    # The first round writes Python's bytecode, as an install would have.
    return [statistics.median(figures[library][1:]) for library in LIBRARIES]


def compared(what: str, ours: float, numpys: float) -> list[str]:
    show = (lambda time: f"{time * 1e9:.0f} ns") if ours < 1e-5 else report.duration
    return report.at_most(
        f"{what} ({show(ours)} over {show(numpys)})", ours / numpys, 0.5, "{:.2f}"
    )


def rows(settings: Settings) -> list[list[str]]:
    rounds, calls = (1, CALLS // 10) if settings.quick else (9, CALLS)
    found = []
    with processes.environment(settings) as env, tempfile.TemporaryDirectory() as bytecode:
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        env |= {"PYTHONPATH": str(BUILD_DIR / "python"), "PYTHONPYCACHEPREFIX": bytecode}
        for expression in ("a + b", "xp.add(a, b)", "a + 1.0"):
            scripts = {
                library: TIME_CALLS.format(library=library, expression=expression, calls=calls)
                for library in LIBRARIES
            }
            what = f"`{expression}` of one element, over NumPy's"
            found.append(compared(what, *medians(scripts, rounds, env)))
        scripts = {library: TIME_START.format(STARTS[library]) for library in LIBRARIES}
        what = "`import tenon` and a first result, over `import numpy`"
        found.append(compared(what, *medians(scripts, 2 * rounds, env)))
    return found
